package ingest

import "sync/atomic"

// throttle lets something happen once a minute. The zero value is ready.
type throttle struct{ minute atomic.Int64 }

func (t *throttle) allow(nowMs int64) bool {
	minute := nowMs / 60_000
	return t.minute.Swap(minute) != minute
}
