package main

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/ingest/poller"
	"github.com/ibscope/ibscope/internal/answers/verify"
	"github.com/ibscope/ibscope/internal/base/textfile"
	"github.com/ibscope/ibscope/internal/discovery"
)

type verifyCommand struct {
	*cobra.Command
	fabric string
	poll   bool
	maps   mapFlags
	local  *portFlags
	keys   discovery.Keys
	where  *serverFlags
	input  verify.Input
}

func newTopologyVerifyCommand() *cobra.Command {
	c := &verifyCommand{Command: &cobra.Command{
		Use:   "verify PLAN [DUMP]",
		Short: "Compare the fabric with a cabling plan, or with an earlier dump",
		Long: `Compare the fabric with PLAN, which is a table of cables or an earlier dump. It lists missing, extra, swapped,
moved and slow cables, and ports with old errors. It exits with 1 for any of those, or for a row that it cannot read.

The fabric is DUMP, else with --poll what the local InfiniBand port finds now, else the stored snapshot.
Old errors come from the workers, or with --poll from the ports themselves. DUMP and --poll need no server.`,
		Example: `  sudo ibscope topology verify --poll plan.csv
  ibscope topology verify --labels racks.csv plan.csv fabric.txt
  ibscope topology verify --data ./data --json accepted.txt`,
		Args: takesNonEmpty(1, 2),
	}}
	addFabricFlag(c.Flags(), &c.fabric, "", "the stored fabric; by default the only one, or the one named default")
	c.Flags().BoolVar(&c.poll, "poll", false, "read the error counters now, through this host's InfiniBand port; with no dump, discover the fabric too")
	c.Flags().Uint64Var(&c.input.MinErrors, "min-errors", verify.DefaultMinErrors, "the least `count` of old errors that is a fault; ten times that for link downs and dropped packets")
	c.maps.addNaming(c.Command)
	c.local, c.where = addPortFlags(c.Command), addServerFlags(c.Command, asksDatabase)
	asJSON := addJSONFlag(c.Flags())
	c.RunE = func(_ *cobra.Command, args []string) error {
		report, err := c.run(args[0], args[1:])
		if err != nil {
			return err
		}
		return answerCheck(c.Command, *asJSON, report, report.Passed)
	}
	return c.Command
}

func (c *verifyCommand) run(planPath string, dumpPaths []string) (*verify.Report, error) {
	hasDump, hasServer := len(dumpPaths) > 0, c.where.data != "" || len(c.where.clickHouse.Addresses) > 0
	switch {
	case !hasDump && !hasServer && !c.poll:
		return nil, errors.New("give a dump after the plan, or --data or --clickhouse for the stored snapshot, or --poll to discover the fabric")
	case hasDump && planPath == "-" && dumpPaths[0] == "-":
		return nil, errors.New("only one of the plan and the dump can be standard input")
	}
	plan, err := textfile.ReadOptional(planPath, verify.ReadPlan)
	if err != nil {
		return nil, err
	}
	given, err := c.maps.read("")
	if err != nil {
		return nil, err
	}
	if c.poll {
		if err := c.local.open(); err != nil {
			return nil, err
		}
		defer c.local.port.Close()
		if c.keys, err = c.local.readKeys(); err != nil {
			return nil, err
		}
	}
	c.input.Now = time.Now()
	switch {
	case hasDump:
		err = c.useDump(dumpPaths[0], given)
	case hasServer:
		err = c.where.with(c.Command, func(s servers) error { return c.useSnapshot(s, given) })
	default:
		err = c.useDiscovery(given, nil)
	}
	if err == nil && c.poll {
		err = c.pollCounters()
	}
	if err != nil {
		return nil, err
	}
	return verify.Compare(plan, c.input)
}

func (c *verifyCommand) useDump(path string, given topology.Update) (err error) {
	if given.Dump, err = textfile.ReadOptional(path, topology.ReadDump); err != nil {
		return err
	}
	c.input.Source = path
	if path == "-" {
		c.input.Source = "the dump"
	}
	c.input.Counters.WhyNone = "a dump has no counters; add --poll on a host of the fabric"
	return c.build(given, nil)
}

// useDiscovery takes names and labels from the stored fabric, which may be nil, unless files give them.
func (c *verifyCommand) useDiscovery(given topology.Update, stored *topology.Fabric) error {
	survey, err := c.local.walker().Walk(c.Context(), c.keys, nil)
	if err != nil {
		return err
	}
	for _, warning := range survey.Warnings() {
		warn(c.Command, warning)
	}
	if links := survey.Unanswered(); links > 0 {
		c.input.NotChecked = append(c.input.NotChecked, verify.Unanswered(links))
	}
	if given.Dump, err = survey.Dump("discovery"); err != nil {
		return err
	}
	c.input.Source = fmt.Sprintf("the fabric at %s", c.local.port.Local())
	return c.build(given, stored)
}

// build refuses what load would, since a dump that is cut off reads as cables that are missing.
func (c *verifyCommand) build(given topology.Update, stored *topology.Fabric) error {
	fabric, problems := given.Build(stored)
	if given.Labels != nil {
		problems = append(problems, given.Labels.Check(fabric)...)
	}
	warnOf(c.Command, problems)
	c.input.Fabric = fabric
	return topology.Refusal(problems)
}

func (c *verifyCommand) useSnapshot(s servers, given topology.Update) error {
	snapshot, err := s.snapshotAt(c.Context(), c.fabric, time.Now())
	if err != nil {
		return err
	}
	// A server may be named by a variable alone, and its snapshot may be from before the work that is to be checked.
	if c.poll {
		return c.useDiscovery(given, snapshot.Fabric)
	}
	c.input.Fabric, c.input.Source = snapshot.Fabric, fmt.Sprintf("snapshot %d of fabric %s", snapshot.ID, snapshot.FabricName)
	if given.Names != nil || given.Labels != nil {
		// The proposal only applies the files. It is not stored.
		renamed, err := given.Propose(snapshot)
		if err != nil {
			return err
		}
		warnOf(c.Command, renamed.Warnings)
		if renamed.Snapshot != nil {
			c.input.Fabric = renamed.Snapshot.Fabric
		}
	}
	if c.input.NotChecked, err = verify.SnapshotDoubts(c.Context(), s.store, snapshot, c.input.Now); err == nil {
		c.input.Counters, err = verify.StoredCounters(c.Context(), s.store, snapshot)
	}
	return err
}

func (c *verifyCommand) pollCounters() error {
	config := poller.DefaultConfig()
	config.MKey = c.local.commonMKey
	// The report names the ports that gave no counters, so the poller's log is not needed.
	fabric, err := poller.NewFabric(config, c.local.port, zap.NewNop(), prometheus.NewRegistry())
	if err != nil {
		return err
	}
	c.input.Counters.WhyNone = `no port gave its counters, which takes a subnet manager; "ibscope poll --check" says more`
	var mu sync.Mutex
	_, _, err = fabric.Once(c.Context(), poller.Target{Fabric: c.input.Fabric, MKeys: c.keys.ByPort}, false, func(node poller.NodeReading) {
		mu.Lock()
		defer mu.Unlock()
		for _, port := range node.Ports {
			c.input.Counters.Add(topology.Port{Node: node.Node, Number: port.Port}, time.Now(), port.Errors[:])
		}
	})
	return err
}
