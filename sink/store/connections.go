package store

import (
	"context"
	"time"
)

// Connection is all that one port saw of its connections to one peer port, for one job, in some minutes.
// If the peer reports too, it has a Connection of its own in the other direction. Neither says which way data flows.
type Connection struct {
	// The adapter may be in no snapshot.
	GUID string `ch:"guid"`
	Port uint8  `ch:"port"`
	// PeerHost is empty if the peer is unknown or ambiguous. PeerGUID and PeerPort may be unknown although it is not.
	PeerHost string `ch:"peer_host"`
	PeerGUID string `ch:"peer_guid"`
	PeerPort uint8  `ch:"peer_port"`
	// First and Last are the starts of the first and the last minute that had it.
	First time.Time `ch:"first"`
	Last  time.Time `ch:"last"`
	// Idle says that sequence numbers show it to have carried nothing in the minute before each report.
	Idle bool `ch:"idle"`
}

// Connections returns what hosts saw in the minutes that start from one time and before another, in a fixed order.
// It leaves out a minute in which a port lists more than mostPerPort, which keeps all-to-all jobs cheap.
// Without the grants on host_peers and peer_reports, the error satisfies IsAccessDenied.
func (s *Store) Connections(ctx context.Context, fabric string, from, until time.Time, mostPerPort int) ([]Connection, error) {
	return Select[Connection](ctx, s, sql("connections"), Params{"fabric": fabric, "from": from.Unix(), "until": until.Unix(), "most": mostPerPort})
}

// PeerMinute stands for the reports of a fabric's minute. Hash changes when one is added or replaced.
type PeerMinute struct {
	Fabric string `ch:"fabric"`
	StartS int64  `ch:"start_s"`
	Hash   uint64 `ch:"hash"`
}

// PeerMinutes returns those of the minutes from one time and before another in which a host reported.
// Without the grant on peer_reports, the error satisfies IsAccessDenied.
func (s *Store) PeerMinutes(ctx context.Context, from, until time.Time) ([]PeerMinute, error) {
	return Select[PeerMinute](ctx, s, sql("peer_minutes"), Params{"from": from.Unix(), "until": until.Unix()})
}
