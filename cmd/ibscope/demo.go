package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/ingest"
	"github.com/ibscope/ibscope/internal/answers/describe"
	"github.com/ibscope/ibscope/internal/answers/top"
	"github.com/ibscope/ibscope/internal/base/textfile"
	"github.com/ibscope/ibscope/internal/base/timerange"
	"github.com/ibscope/ibscope/internal/embedded"
	attributionloop "github.com/ibscope/ibscope/internal/loops/attribution"
	"github.com/ibscope/ibscope/internal/loops/findings"
	"github.com/ibscope/ibscope/loadtest/demo"
	"github.com/ibscope/ibscope/sink"
)

type demoCommand struct {
	*cobra.Command
	demo.Options
	dump, collector string
	once            bool
	hasNewFolder    bool
	fabricMap       *uiFlags
	sqlPort         *clickHouseHTTP
	mapURL, sqlURL  string
	logging         *processFlags
	where           *serverFlags
}

func newDemoCommand() *cobra.Command {
	c := &demoCommand{Command: &cobra.Command{
		Use:   "demo",
		Short: "Simulate a fabric, and show its busiest links",
		Long: `Put an hour of simulated traffic through the whole pipeline, print the busiest links, and go on
with live sFlow over UDP. Without --data, it starts afresh in a folder in the user's cache.
In a new folder it also records the findings of that hour's planted faults.
With --kafka, --clickhouse and --collector, it feeds an installation whose stages already run.`,
		Example: `  ibscope demo
  ibscope demo --topology fabric.txt --data ./demo --once`,
		Args: takes(0, 0),
	}}
	c.Flags().StringVar(&c.dump, "topology", "", "simulate the fabric in this ibnetdiscover `dump`, not a made-up fat tree")
	c.Flags().StringVar(&c.collector, "collector", "127.0.0.1:6343", "with real servers: where to send live sFlow, as `host:port`")
	c.Flags().BoolVar(&c.once, "once", false, "stop after the simulated hour")
	c.Flags().Uint64Var(&c.Seed, "seed", 1, "the seed of the simulated jobs")
	c.Flags().BoolVar(&c.Healthy, "healthy", false, "plant no faults")
	addFabricFlag(c.Flags(), &c.Fabric, "demo", "the name to store the simulated fabric under")
	c.logging, c.where = addLogFlags(c.Command, "warn"), addServerFlags(c.Command, needsKafka|asksDatabase|createsData)
	c.fabricMap, c.sqlPort = addUIFlags(c.Command), addClickHouseHTTPFlag(c.Command)
	c.RunE = func(*cobra.Command, []string) error { return c.run() }
	return c.Command
}

func (c *demoCommand) run() error {
	if c.sqlPort.IsValid() && len(c.where.clickHouse.Addresses) > 0 {
		return errors.New("--clickhouse-http is for the embedded stack; a real server has an HTTP port of its own")
	}
	dump, err := textfile.ReadOptional(c.dump, topology.ReadDump)
	if err != nil {
		return err
	}
	simulation, err := demo.New(dump, c.Options)
	if err != nil {
		return err
	}
	if c.where.data == "" && len(c.where.kafka.Brokers)+len(c.where.clickHouse.Addresses) == 0 {
		cache, err := os.UserCacheDir()
		if err != nil {
			return fmt.Errorf("%w; give --data", err)
		}
		c.where.data = filepath.Join(cache, "ibscope", "demo")
		if err := embedded.Discard(c.where.data); err != nil {
			return err
		}
	}
	files, _ := os.ReadDir(c.where.data) // A folder that is not there has none.
	c.hasNewFolder = len(files) == 0
	c.PrintErrln("Simulating " + describe.Counts(simulation.Counts()))
	return c.where.with(c.Command, func(s servers) error { return c.runOn(s, simulation) })
}

func (c *demoCommand) runOn(s servers, simulation *demo.Demo) error {
	if s.stack == nil {
		return c.feed(s, simulation)
	}
	worker := sink.DefaultConfig()
	worker.BatchWait = time.Second
	p, err := c.logging.newWorkerProcess(c.Command, s, worker)
	if err != nil {
		return err
	}
	receiver := ingest.DefaultConfig()
	receiver.Listeners = []ingest.Listener{{Address: "127.0.0.1:0", Fabric: c.Fabric}}
	receiver.SocketBufferBytes = 200 << 10 // What every kernel grants.
	addresses, err := p.addReceiver(c.Context(), receiver)
	if err != nil {
		return err
	}
	if !c.once {
		if c.mapURL, err = c.fabricMap.addTo(c.Context(), p); err != nil {
			return err
		}
		if c.sqlURL, err = c.sqlPort.addTo(c.Context(), p); err != nil {
			return err
		}
	}
	p.stages = append(p.stages, func(ctx context.Context) error { return c.play(ctx, p, simulation, addresses[0]) })
	p.http = "127.0.0.1:0"
	return p.serveAnnounced(c.Context())
}

func (c *demoCommand) play(ctx context.Context, p *process, simulation *demo.Demo, receiver net.Addr) error {
	attributing := attributionloop.DefaultConfig()
	attributing.Fabric = c.Fabric
	hasPastFindings, err := c.storePast(ctx, p, simulation, attributing)
	if err != nil {
		return err
	}
	now := time.Now()
	top, err := top.Query{Range: timerange.Range{From: now.Add(-time.Hour), Until: now}, Limit: 10, Fabric: c.Fabric}.Run(ctx, p.store)
	if err != nil {
		return err
	}
	say(c.Command, "")
	if err := top.Write(c.OutOrStdout()); err != nil {
		return err
	}
	fabrics, err := p.store.Fabrics(ctx)
	if err != nil {
		return err
	}
	if err := c.printTour(c.tour(simulation, hasPastFindings, len(fabrics) == 1)); err != nil || c.once {
		return err
	}
	if c.mapURL != "" {
		say(c.Command, "\nThe map is at "+c.mapURL)
	}
	if c.sqlURL != "" {
		say(c.Command, fmt.Sprintf("\nClickHouse's HTTP interface is at %s, and \"%s credentials\" says how to log in.", c.sqlURL, invocation()))
	}
	say(c.Command, fmt.Sprintf("\nSending live sFlow to %s. Use another terminal for the commands above; Ctrl-C stops.", receiver))
	// The stages of p run already, so the loops get a process of their own.
	live := &process{servers: p.servers, log: p.log, registry: p.registry}
	if err := errors.Join(live.addAttributor(attributing), live.addFindings(findings.DefaultConfig())); err != nil {
		return err
	}
	return live.runWith(ctx, func(ctx context.Context) error { return simulation.RunLive(ctx, receiver.String(), p.store, p.log) })
}

// feed leaves all the work to stages that run elsewhere.
func (c *demoCommand) feed(s servers, simulation *demo.Demo) error {
	p, err := c.logging.newProcess(c.Command, s)
	if err != nil {
		return err
	}
	if err := simulation.StoreHistory(c.Context(), p.kafka, p.store, p.log, c.ErrOrStderr()); err != nil || c.once {
		return err
	}
	say(c.Command, "Sending live sFlow to "+c.collector+".")
	return simulation.RunLive(c.Context(), c.collector, p.store, p.log)
}
