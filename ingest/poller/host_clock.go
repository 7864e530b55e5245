package poller

import "github.com/cespare/xxhash/v2"

// UseClockOf is for readings that another host timed, and comes before the first Send. Senders that name
// the same source count as one poller, so a sample that is sent again, as after a restart, adds nothing.
func (s *Sender) UseClockOf(source string) { s.id = uint32(xxhash.Sum64String(source)) }
