package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/sink/store"
)

func TestRetentionIsEachTablesOwn(t *testing.T) {
	p := teststack.New(t)
	assert.Contains(t, ask(t, p, "migrate").Succeeds(), "It keeps raw rows 14 days, minutes 100, hours 1826 and errors 1826.")
	for _, change := range []string{
		"raw_samples MODIFY TTL toDateTime(time) + INTERVAL 3 DAY",
		"rollup_minutes MODIFY TTL toDate(time) + toIntervalDay(1) + toIntervalDay(30)",
		"rollup_hours REMOVE TTL",
		"raw_errors MODIFY TTL day + INTERVAL 2 WEEK",
		"tier_minutes MODIFY TTL time + INTERVAL 9 DAY WHERE fabric = 'lab'",
	} {
		p.Query("ALTER TABLE " + change)
	}
	for range 2 {
		report := ask(t, p, "migrate").Succeeds()
		for _, line := range []string{
			"raw_samples: 3 days", "raw_packets: 14 days", "rollup_minutes: 30 days", "link_user_minutes: 100 days", "rollup_hours: for good",
			"raw_errors: 14 days", "port_states: 1826 days", "tier_minutes: by TTL time + toIntervalDay(9) WHERE fabric = 'lab'",
		} {
			assert.Contains(t, report, line)
		}
	}
	kept, err := p.Store.Retention(t.Context())
	require.NoError(t, err)
	assert.Equal(t, store.Retention{RawDays: 3, MinuteDays: 30, ErrorDays: 14}, kept)
}
