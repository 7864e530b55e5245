package doctor_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ibscope/ibscope/internal/testkit/teststack"
)

func TestHoursThatWaitLongToBeSettledAreAWarning(t *testing.T) {
	p := teststack.New(t)
	p.Query(fmt.Sprintf("INSERT INTO rollup_minutes (time, source, byte_ms) SELECT %d + 3600 * number, 'agent_tx', 1 FROM numbers(2)", teststack.HoursAgo(5).Unix()))
	p.NoteAllMinutes()
	assert.Empty(t, said(examine(p), "settling"), "they have only just changed")
	p.Query("ALTER TABLE hour_states UPDATE changed_at = changed_at - 3600 WHERE true SETTINGS mutations_sync = 1")
	assert.Regexp(t, "^warning: settling is behind by 2 hours", said(examine(p), "settling"))
	p.Settle()
	assert.Empty(t, said(examine(p), "settling"))
}
