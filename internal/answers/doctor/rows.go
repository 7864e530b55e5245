package doctor

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"time"

	"github.com/ibscope/ibscope/internal/base/terminal"
	"github.com/ibscope/ibscope/sink/store"
)

var (
	//go:embed queries/fabrics.sql
	fabricsSQL string
	//go:embed queries/unmeasured.sql
	unmeasuredSQL string
	//go:embed queries/measured_fabrics.sql
	measuredFabricsSQL string
)

// A port is overdue when its own period and rowDelay have passed with no row, and at least leastSilence.
const (
	rowDelay     = 2 * time.Minute
	leastSilence = 3 * time.Minute
)

const silenceRemedy = `Check that the poller or the agents, a receiver and a worker run. For old data, give top a range with --since`

// fabricRows is what a fabric's last 20 minutes of rows show.
type fabricRows struct {
	Fabric             string    `ch:"fabric"`
	Newest             time.Time `ch:"newest"`
	Ports              uint64    `ch:"ports"`
	LinkedPorts        uint64    `ch:"linked_ports"`
	OverduePorts       uint64    `ch:"overdue_ports"`
	OverdueAgent       string    `ch:"overdue_agent"`
	AgentsWithoutBytes uint64    `ch:"agents_without_bytes"`
	AgentWithoutBytes  string    `ch:"agent_without_bytes"`
	PortsOverCapacity  uint64    `ch:"ports_over_capacity"`
	PortOverCapacity   string    `ch:"port_over_capacity"`
}

func (f fabricRows) isSilent() bool { return f.OverduePorts == f.Ports }

func (e *examination) readRows(ctx context.Context) ([]fabricRows, error) {
	return store.Select[fabricRows](ctx, e.Store, fabricsSQL, store.Params{
		"fabric": e.Fabric, "now_ms": time.Now().UnixMilli(), "least_silence_ms": leastSilence.Milliseconds(), "delay_ms": rowDelay.Milliseconds(),
	})
}

func (e *examination) checkRows(f fabricRows) {
	switch age := time.Since(f.Newest); {
	case f.isSilent():
		e.note("rows", Failure, fmt.Sprintf("fabric %s has stopped reporting: the newest row is from %s", f.Fabric, ago(f.Newest)), silenceRemedy)
	case age < -maxSkew:
		e.note("clock", Warning, fmt.Sprintf("fabric %s has rows from %s in the future", f.Fabric, terminal.Age(age)), clockRemedy)
	default:
		e.note("rows", OK, fmt.Sprintf("fabric %s: %s report, %d of them on links; the newest row is from %s",
			f.Fabric, terminal.Count(f.Ports, "port"), f.LinkedPorts, ago(f.Newest)), "")
	}
	if f.OverduePorts > 0 && !f.isSilent() {
		status := Warning
		if f.OverduePorts > f.Ports/2 {
			status = Failure
		}
		e.note("rows", status, fmt.Sprintf("fabric %s: %d of its %s have stopped reporting, such as those of agent %s",
			f.Fabric, f.OverduePorts, terminal.Count(f.Ports, "port"), f.OverdueAgent), `Check that agent or poller; "ibscope health" shows whether the ports are down`)
	}
	if f.AgentsWithoutBytes > 0 {
		e.note("bytes", Warning,
			fmt.Sprintf("fabric %s: ports of %s, such as %s, have no usable byte counters, so their utilization is unknown",
				f.Fabric, terminal.Count(f.AgentsWithoutBytes, "agent"), f.AgentWithoutBytes),
			"Have the agent send the generic interface record (0:1), from 64-bit counters")
	}
	if f.PortsOverCapacity > 0 {
		e.note("capacity", Warning,
			fmt.Sprintf("fabric %s: %s, such as %s, ran above the link's capacity", f.Fabric, terminal.Count(f.PortsOverCapacity, "port"), f.PortOverCapacity),
			"Load a newer dump if the link has retrained; otherwise check the agent map's ifindex_offset")
	}
}

type unmeasuredLinks struct {
	Fabric     string `ch:"fabric"`
	Links      uint64 `ch:"links"`
	Unmeasured uint64 `ch:"unmeasured_links"`
	Example    string `ch:"example"`
}

// checkCoverage finds the links that checkRows knows nothing of, because they have long given no row, or never did.
func (e *examination) checkCoverage(ctx context.Context, fabrics []fabricRows) {
	const check = "coverage"
	var names []string
	for _, f := range fabrics {
		if !f.isSilent() {
			names = append(names, f.Fabric)
		}
	}
	if names == nil {
		return
	}
	rows, err := store.Select[unmeasuredLinks](ctx, e.Store, unmeasuredSQL, store.Params{"fabrics": names})
	if e.failed(check, err, queryRemedy) {
		return
	}
	for _, f := range rows {
		status := Warning
		if f.Unmeasured == f.Links {
			status = Failure
		}
		e.note(check, status, fmt.Sprintf("fabric %s: no bytes were measured in 20 minutes on %d of its %s, such as that at %s",
			f.Fabric, f.Unmeasured, terminal.Count(f.Links, "link"), f.Example), `Poll them, or put their agents in the agent map; "ibscope health" shows whether they are down`)
	}
}

// checkFabricWithoutRows only warns of a fabric that nobody has measured in a week, since it may be retired or only planned.
func (e *examination) checkFabricWithoutRows(ctx context.Context, name string) {
	measured, err := store.Value[[]string](ctx, e.Store, measuredFabricsSQL, nil)
	if e.failed("rows", err, queryRemedy) {
		return
	}
	status := Warning
	if slices.Contains(measured, name) {
		status = Failure
	}
	e.note("rows", status, fmt.Sprintf("fabric %s has a snapshot and no recent rows", name), "Check its agents, and the receiver's fabric name")
}
