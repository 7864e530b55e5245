package notices

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestOnlyWhatAlertmanagerNeverHeardOfIsLate(t *testing.T) {
	entries := []Entry{
		{Event: Opened, Episode: "still open"}, {Event: Opened, Episode: "over by now"},
		{Event: Closed, Episode: "closed as usual"}, {Event: Closed, Episode: "came and went", Unannounced: true},
	}
	board := &Board{IsOpen: map[string]bool{"still open": true}}
	late, isLate := overUnheard(New("id", "f", time.Now(), entries), board)
	assert.True(t, isLate)
	assert.Equal(t, []Entry{entries[1], entries[3]}, late.Findings)
	_, isLate = overUnheard(New("id", "f", time.Now(), []Entry{entries[0], entries[2]}), board)
	assert.False(t, isLate)
}
