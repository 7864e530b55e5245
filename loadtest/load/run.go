package load

import (
	"cmp"
	"context"
	_ "embed"
	"io"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/base/terminal"
	"github.com/ibscope/ibscope/internal/base/timing"
	"github.com/ibscope/ibscope/sink/store"
)

//go:embed queries/totals.sql
var totalsSQL string

//go:embed queries/hours.sql
var hoursSQL string

const (
	// patience is how long after the last datagram the rows may take.
	patience = 45 * time.Second
	// judgeEvery leaves a worker time to find its partitions idle, and store their rollups.
	judgeEvery = 3 * time.Second
	// mostLagGrowth is within what one batch more or less makes.
	mostLagGrowth = 1.0
)

// Result is how an installation took a load.
type Result struct {
	Fabric           string  `json:"fabric"`
	SamplesPerSecond float64 `json:"samples_per_second"`
	Seconds          float64 `json:"seconds"`
	Samples          uint64  `json:"samples"`
	// MissingRows is how many are not stored, and WrongTotals how many ports' bytes differ from the
	// truth, in the raw rows, the minutes or the hours.
	MissingRows int64 `json:"missing_rows"`
	WrongTotals int   `json:"wrong_totals"`
	// The latencies are from a datagram to its row in a query's answer, in seconds.
	MedianLatency float64 `json:"median_latency_seconds"`
	P99Latency    float64 `json:"p99_latency_seconds"`
	// LagGrowth is how far the median latency of the run's last quarter is above that of its first.
	LagGrowth float64 `json:"lag_growth_seconds"`
	// Held says that nothing was lost or wrong, and that the lag did not grow.
	Held bool `json:"held"`
}

// Prepare stores the topology under a fabric's name.
func (l *Load) Prepare(ctx context.Context, db *store.Store, fabric string) error {
	agents, err := topology.ReadAgentMap("agents", strings.NewReader(l.agents().AgentMap()))
	if err == nil {
		_, err = db.LoadTopology(ctx, topology.Update{FabricName: fabric, ValidFrom: time.Now(), Dump: l.dump, Agents: agents})
	}
	return err
}

// Run sends the load to a receiver that puts it on the fabric, and times its rows. Judge must follow.
func (l *Load) Run(ctx context.Context, collector string, db *store.Store, fabric string) (Result, error) {
	l.BeginSoon()
	var result Result
	both, running := errgroup.WithContext(ctx)
	both.Go(func() error {
		_, err := l.Send(running, collector)
		return err
	})
	both.Go(func() (err error) {
		result, err = l.Watch(running, db, fabric, l.Duration)
		return err
	})
	if err := both.Wait(); err != nil {
		return Result{}, err
	}
	return result, nil
}

// Watch times the rows of the run's first stretch, while Send sends them. Its queries are a load of their own.
func (l *Load) Watch(ctx context.Context, db *store.Store, fabric string, stretch time.Duration) (Result, error) {
	waiting, cancel := context.WithDeadline(ctx, l.start.Add(stretch+patience))
	defer cancel()
	latencies, err := l.latencies(waiting, db, fabric, l.start.Add(stretch))
	return Result{
		Fabric: fabric, SamplesPerSecond: l.Rate(), Seconds: l.Duration.Seconds(), Samples: l.Samples(),
		MedianLatency: quantile(latencies, 0.5), P99Latency: quantile(latencies, 0.99), LagGrowth: lagGrowth(latencies),
	}, cmp.Or(err, ctx.Err())
}

// Judge completes a Result from what is stored. It waits a while for the last rows and rollups.
func (l *Load) Judge(ctx context.Context, db *store.Store, r *Result) (err error) {
	for pause := min(judgeEvery, time.Until(l.end().Add(judgeEvery))); timing.Sleep(ctx, pause); pause = judgeEvery {
		r.MissingRows, r.WrongTotals, err = l.Compare(ctx, db, r.Fabric)
		// The last rows carry no bytes, so the totals are right before those have come.
		if err != nil || r.WrongTotals == 0 && r.MissingRows <= 0 || time.Since(l.end()) > patience {
			break
		}
	}
	r.Held = r.MissingRows == 0 && r.WrongTotals == 0 && r.LagGrowth <= mostLagGrowth
	return cmp.Or(err, ctx.Err())
}

type totalRow struct {
	Place string `ch:"place"`
	GUID  string `ch:"guid"`
	Port  uint8  `ch:"port"`
	Bytes uint64 `ch:"bytes"`
	Rows  uint64 `ch:"rows"`
}

type hoursRow struct {
	RightPorts uint64 `ch:"ports"`
}

// Compare holds what each port sent, in its raw rows and its minutes, to the simulator's truth, and its hours to its minutes.
func (l *Load) Compare(ctx context.Context, db *store.Store, fabric string) (missingRows int64, wrongTotals int, err error) {
	const places = 3
	params := store.Params{"fabric": fabric, "from": l.start.Unix() - 60}
	rows, err := store.Select[totalRow](ctx, db, totalsSQL, params)
	if err != nil {
		return 0, 0, err
	}
	hours, err := store.Select[hoursRow](ctx, db, hoursSQL, params)
	if err != nil {
		return 0, 0, err
	}
	// A port's first sample gives no row.
	missingRows, wrongTotals = int64(l.Samples())-int64(l.Ports), places*l.Ports-int(hours[0].RightPorts)
	for _, row := range rows {
		missingRows -= int64(row.Rows)
		if row.Port != 0 && row.Bytes == l.trueBytes(store.PortOf(row.GUID, row.Port)) {
			wrongTotals--
		}
	}
	return missingRows, wrongTotals, nil
}

// Write gives the verdict first.
func (r Result) Write(w io.Writer) error {
	var page terminal.Page
	page.Line("%s %.0f samples a second for %.0f s.", map[bool]string{true: "HELD", false: "DID NOT HOLD"}[r.Held], r.SamplesPerSecond, r.Seconds)
	page.Line("Of %d samples, %d rows are missing, and %d totals differ from the truth.", r.Samples, r.MissingRows, r.WrongTotals)
	page.Line("From datagram to row: median %.1f s, 99th percentile %.1f s, and %+.1f s from the first quarter to the last.", r.MedianLatency, r.P99Latency, r.LagGrowth)
	if r.MedianLatency == 0 {
		page.Line("No row came. The receiver must put these datagrams on fabric %s, as with --listen %[1]s=:6344.", r.Fabric)
	}
	return page.Flush(w)
}
