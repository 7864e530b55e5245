package ingest

import "time"

// SetClock changes the time that the producer stamps messages with.
func (p *Producer) SetClock(now func() time.Time) { p.now = now }
