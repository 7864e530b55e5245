package health

import (
	"context"
	_ "embed"
	"time"

	"github.com/ibscope/ibscope/internal/base/timerange"
	"github.com/ibscope/ibscope/sink/store"
)

//go:embed queries/ports.sql
var portsSQL string

//go:embed queries/ports_during.sql
var portsDuringSQL string

// Port is a row of port_status.
type Port struct {
	GUID     string `ch:"guid"`
	Number   uint8  `ch:"port"`
	PeerGUID string `ch:"peer_guid"`
	LinkKind string `ch:"kind"`
	// Watched is false for a port that nobody hears from, whose health is unknown.
	Watched bool    `ch:"watched"`
	MTU     *uint16 `ch:"mtu"`
	// State and SpeedBps have held from Since until LastSeen. Polled says that the poller read them, and not an agent.
	State    string     `ch:"state"`
	SpeedBps *uint64    `ch:"speed_bps"`
	Since    *time.Time `ch:"since"`
	LastSeen *time.Time `ch:"last_seen"`
	Polled   bool       `ch:"polled"`
}

// Ports returns each end of a fabric's links, and each other port that is watched.
func Ports(ctx context.Context, db *store.Store, fabric string) ([]Port, error) {
	return store.Select[Port](ctx, db, portsSQL, store.Params{"fabric": fabric})
}

// PortsDuring returns the ports that were heard from in a range, with only their last state, MTU and rate in it.
func PortsDuring(ctx context.Context, db *store.Store, fabric string, span timerange.Range) ([]Port, error) {
	return store.Select[Port](ctx, db, portsDuringSQL, store.Params{"fabric": fabric, "from_ms": span.From.UnixMilli(), "until_ms": span.Until.UnixMilli()})
}
