package accuracy_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/simulator"
)

// A churn runs for 40 minutes, of which the middle 20 are scored.
const (
	churnLength               = 40 * time.Minute
	scoredAfter, scoredLength = 10 * time.Minute, 20 * time.Minute
	churnPoll                 = 10 * time.Second
)

// scenario is jobs that start, end and change pace on a fabric. Only the switches are read, each at its own second.
type scenario struct {
	fabric   routedFabric
	habit    simulator.Habit
	adaptive bool
	seed     uint64
	// withoutRoles loads no labels, so that the file servers are just hosts with no job.
	withoutRoles bool
}

func (s scenario) String() string {
	return fmt.Sprintf("%s, %s, %s", s.fabric.name, s.habit, map[bool]string{false: "tables", true: "adaptive"}[s.adaptive])
}

// churn is a scenario, ready to be played.
type churn struct {
	*simulator.Simulator
	tb     testing.TB
	update topology.Update
	fabric *topology.Fabric
	start  time.Time
}

func (s scenario) prepare(tb testing.TB, name string) *churn {
	tb.Helper()
	c := &churn{tb: tb, start: teststack.HoursAgo(3).Truncate(time.Hour)}
	c.update = topology.Update{FabricName: name, ValidFrom: c.start.Add(-time.Hour)}
	c.update.Dump, c.update.Routes = readFabric(tb, s.fabric.find)
	c.Simulator = simulator.New(simulator.Config{
		Fabric: c.propose(), Seed: s.seed, Start: c.start, Poll: churnPoll, SwitchesOnly: true, Adaptive: s.adaptive,
		JobSizes: s.fabric.jobSizes, Churn: &simulator.Churn{Length: churnLength, Habit: s.habit},
	})
	c.update.Adaptive = &s.adaptive
	var err error
	c.update.Agents, err = topology.ReadAgentMap("agents", strings.NewReader(c.AgentMap()))
	require.NoError(tb, err)
	if !s.withoutRoles {
		c.update.Labels, err = topology.ReadLabels("roles", strings.NewReader(c.RoleLabels()))
		require.NoError(tb, err)
	}
	c.fabric = c.propose()
	return c
}

func (c *churn) propose() *topology.Fabric {
	proposal, err := c.update.Propose(nil)
	require.NoError(c.tb, err)
	return proposal.Snapshot.Fabric
}

func (c *churn) scoredMinutes() (starts []time.Time) {
	for at := scoredAfter; at < scoredAfter+scoredLength; at += time.Minute {
		starts = append(starts, c.start.Add(at))
	}
	return starts
}

func linkMinute(port topology.Port, start time.Time) string {
	return fmt.Sprint(teststack.Key(port), " ", start.Unix())
}

// truth has each direction of each link between switches, in each of some minutes.
func (c *churn) truth(minutes []time.Time) shares {
	truth := shares{}
	for _, link := range c.fabric.Links {
		for _, start := range minutes {
			for _, port := range []topology.Port{link.A.Port, link.B.Port} {
				if link.Kind == topology.SwitchLink {
					truth[linkMinute(port, start)] = c.Users(port, start, start.Add(time.Minute))
				}
			}
		}
	}
	return truth
}

// store puts the fabric, the jobs and the counters up to a time into the database, the last through Kafka and a worker.
func (c *churn) store(p *teststack.Pipeline, until time.Time) {
	c.tb.Helper()
	_, err := p.Store.LoadTopology(c.tb.Context(), c.update)
	require.NoError(c.tb, err)
	p.Query("TRUNCATE TABLE job_runs")
	p.LoadJobs(c.Sacct())
	p.Send(c.update.FabricName, c.Simulator, until)
	p.AwaitStored()
}

// storedEstimates reads some minutes of link_users.
func (c *churn) storedEstimates(p *teststack.Pipeline, minutes []time.Time) estimates {
	found, query := newEstimates(), `SELECT src_guid, src_port, toUnixTimestamp(time), from_host, to_host, job, share, coalesce(margin, 0)
		FROM link_users WHERE kind = 'switch' AND fabric = '%s' AND time BETWEEN %d AND %d`
	for line := range strings.Lines(p.Query(fmt.Sprintf(query, c.update.FabricName, minutes[0].Unix(), minutes[len(minutes)-1].Unix()))) {
		cells := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		key, user := strings.Join(cells[:3], " "), simulator.User{From: cells[3], To: cells[4], Job: cells[5]}
		found.shares.add(key, user, teststack.Numbers[float64](c.tb, cells[6])[""])
		found.margins.add(key, user, teststack.Numbers[float64](c.tb, cells[7])[""])
	}
	return found
}
