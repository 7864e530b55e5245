package doctor

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"time"

	"github.com/ibscope/ibscope/enrich"
	"github.com/ibscope/ibscope/internal/base/terminal"
	"github.com/ibscope/ibscope/sink/store"
)

var (
	//go:embed queries/clocks.sql
	clocksSQL string
	//go:embed queries/unmapped.sql
	unmappedSQL string
)

const (
	clockRemedy = "Run NTP on the receivers and on ClickHouse: rows take their time from the receivers"
	queryRemedy = "See the ClickHouse server's log"
)

type clocks struct {
	Now               time.Time `ch:"now"`
	ReceiversBehindMs int64     `ch:"receivers_behind_ms"`
}

type unmappedGroup struct {
	Fabric  string `ch:"fabric"`
	Reason  string `ch:"reason"`
	Remedy  string `ch:"remedy"`
	Ports   uint64 `ch:"ports"`
	Agents  uint64 `ch:"agents"`
	Example string `ch:"example"`
}

func (e *examination) checkClickHouse(ctx context.Context) {
	if e.Store == nil {
		e.note("clickhouse", Skipped, "no database given", "Give --clickhouse, to check rows, snapshots and mapping")
		return
	}
	if !e.checkSchema(ctx) {
		return
	}
	e.checkQuorum(ctx)
	e.checkClocks(ctx)

	fabrics, err := e.readRows(ctx)
	if e.failed("rows", err, queryRemedy) {
		return
	}
	if len(fabrics) == 0 {
		e.note("rows", Failure, "no recent rows are stored", "Mend what fails above. A port gives its first row at its second sample")
	}
	for _, fabric := range fabrics {
		e.checkRows(fabric)
	}
	e.checkSnapshots(ctx, fabrics)
	e.checkTopologyWatchers(ctx)
	e.checkMapping(ctx)
	e.checkCoverage(ctx, fabrics)
	e.checkPeerAgents(ctx)
	e.checkSettling(ctx)
	e.checkAttribution(ctx)
	e.checkJobWatchers(ctx)
	e.checkJobHosts(ctx)
	e.checkFindingsLoop(ctx)
}

func (e *examination) checkClocks(ctx context.Context) {
	rows, err := store.Select[clocks](ctx, e.Store, clocksSQL, nil)
	if e.failed("clock", err, queryRemedy) {
		return
	}
	if skew := time.Since(rows[0].Now); skew.Abs() > maxSkew {
		e.note("clock", Warning, "this machine's clock and ClickHouse's differ by "+terminal.Age(skew), clockRemedy)
	}
	if behind := time.Duration(rows[0].ReceiversBehindMs) * time.Millisecond; behind > 2*maxSkew && !e.lagging {
		e.note("clock", Warning, "the receivers' clocks are "+terminal.Age(behind)+" behind ClickHouse's, unless workers just caught up", clockRemedy)
	}
}

func (e *examination) checkSnapshots(ctx context.Context, fabrics []fabricRows) {
	refs, err := e.Store.Snapshots(ctx)
	if e.failed("snapshot", err, queryRemedy) {
		return
	}
	names := []string{e.Fabric}
	for _, fabric := range fabrics {
		names = append(names, fabric.Fabric)
	}
	for _, ref := range refs {
		if e.Fabric == "" {
			names = append(names, ref.Fabric)
		}
	}
	slices.Sort(names)
	names = slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
	if len(names) == 0 {
		e.note("snapshot", Failure, "no topology is loaded", `Run "ibnetdiscover > fabric.txt", then "ibscope topology load fabric.txt"`)
	}
	history := enrich.NewHistory(refs)
	for _, name := range names {
		id := history.At(name, time.Now().UnixMilli())
		if id == 0 {
			e.note("snapshot", Failure, fmt.Sprintf("fabric %s has no snapshot, so its rows are on no link", name),
				fmt.Sprintf(`Run "ibscope topology load --fabric %s", or correct the receiver's fabric name`, name))
			continue
		}
		e.note("snapshot", OK, fmt.Sprintf("fabric %s uses snapshot %d", name, id), "")
		if len(fabrics) > 0 && !slices.ContainsFunc(fabrics, func(f fabricRows) bool { return f.Fabric == name }) {
			e.checkFabricWithoutRows(ctx, name)
		}
	}
}

func (e *examination) checkMapping(ctx context.Context) {
	groups, err := store.Select[unmappedGroup](ctx, e.Store, unmappedSQL, store.Params{"fabric": e.Fabric})
	if e.failed("mapping", err, queryRemedy) {
		return
	}
	for _, g := range groups {
		e.note("mapping", Warning, fmt.Sprintf("fabric %s: %s of %s, such as %s, unmapped as %s; the view unmapped_ports lists them",
			g.Fabric, terminal.Count(g.Ports, "port"), terminal.Count(g.Agents, "agent"), g.Example, g.Reason), g.Remedy)
	}
}
