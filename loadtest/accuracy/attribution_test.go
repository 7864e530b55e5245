package accuracy_test

import (
	"flag"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/jobs"
	"github.com/ibscope/ibscope/enrich/routing"
	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/base/textfile"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/simulator"
)

var trials = flag.Int("trials", 1, "how many seeds to score the estimates on")

// routedFabric is a dump with the tables that a subnet manager gave it, and the sizes of its jobs.
type routedFabric struct {
	name string
	// find gives the paths of the dump, and of the files of tables.
	find     func(testing.TB) (dump string, tables []string)
	jobSizes []int
}

var routedFabrics = []routedFabric{
	{"2-level fat tree", madeUp("fat-tree-2"), []int{5, 4, 3, 2}},
	{"3-level fat tree", madeUp("fat-tree-3"), []int{16, 9, 8, 12, 4, 6, 4, 2}},
	{"torus", madeUp("torus-lmc2"), []int{5, 4, 4, 3}},
	{"avakas", realSite("avakas"), []int{64, 48, 32, 32, 24, 16, 16, 8, 4}},
}

func madeUp(name string) func(testing.TB) (string, []string) {
	return func(tb testing.TB) (string, []string) {
		return testfiles.Routed(tb, name+"/ibnetdiscover.txt"), []string{testfiles.Routed(tb, name+"/dump_fts.txt")}
	}
}

func realSite(name string) func(testing.TB) (string, []string) {
	return func(tb testing.TB) (string, []string) {
		dump := testfiles.Reference(tb, "dumps/"+name+"/ports.txt")
		tables, _ := filepath.Glob(filepath.Join(filepath.Dir(dump), "ibroute-*"))
		require.NotEmpty(tb, tables)
		return dump, tables
	}
}

// readFabric reads the dump and the tables whose paths find gives.
func readFabric(tb testing.TB, find func(testing.TB) (dump string, tables []string)) (*topology.Dump, *topology.Routes) {
	tb.Helper()
	dumpPath, tablePaths := find(tb)
	dump, err := textfile.ReadOptional(dumpPath, topology.ReadDump)
	require.NoError(tb, err)
	routes, err := textfile.ReadAll[topology.Routes](tablePaths)
	require.NoError(tb, err)
	return dump, routes
}

// onEachFabric makes each a subtest, so that a real site's may skip by itself.
func onEachFabric(t *testing.T, test func(*testing.T, routedFabric)) {
	t.Helper()
	for _, f := range routedFabrics {
		t.Run(f.name, func(t *testing.T) {
			f.find(t)
			test(t, f)
		})
	}
}

// shares is who has what on each link, by the port that sends.
type shares map[string]map[simulator.User]float64

func (s shares) add(port string, user simulator.User, weight float64) {
	if s[port] == nil {
		s[port] = map[simulator.User]float64{}
	}
	s[port][user] += weight
}

func byJob(u simulator.User) simulator.User  { return simulator.User{Job: u.Job} }
func byPair(u simulator.User) simulator.User { return simulator.User{From: u.From, To: u.To} }

func byDestination(u simulator.User) simulator.User { return simulator.User{To: u.To} }

func grouped(users map[simulator.User]float64, by func(simulator.User) simulator.User) (groups map[simulator.User]float64, total float64) {
	groups = map[simulator.User]float64{}
	for user, weight := range users {
		groups[by(user)], total = groups[by(user)]+weight, total+weight
	}
	return groups, total
}

// score is the overlap of true and found shares on each link, weighted by its bytes, in percent.
func score(truth, found shares, by func(simulator.User) simulator.User) float64 {
	var overlap, all float64
	for port, users := range truth {
		want, bytes := grouped(users, by)
		got, total := grouped(found[port], by)
		for user, weight := range want {
			overlap += min(weight, bytes*got[user]/max(total, 1e-9))
		}
		all += bytes
	}
	return 100 * overlap / all
}

// trial is one minute of simulated jobs, put through the whole pipeline.
type trial struct {
	*teststack.Pipeline
	*simulator.Simulator
	name   string
	fabric *topology.Fabric
	minute time.Time
	truth  shares
}

func runTrial(p *teststack.Pipeline, name string, f routedFabric, withJobs bool, edit func(*simulator.Config)) *trial {
	tb := p.TB
	tb.Helper()
	tr := &trial{Pipeline: p, name: name, minute: teststack.HoursAgo(2), truth: shares{}}
	update := topology.Update{FabricName: name, ValidFrom: tr.minute.Add(-time.Hour)}
	update.Dump, update.Routes = readFabric(tb, f.find)
	proposal, err := update.Propose(nil)
	require.NoError(tb, err)
	tr.fabric = proposal.Snapshot.Fabric

	config := simulator.Config{Fabric: tr.fabric, Seed: 1, Start: tr.minute.Add(-time.Minute), Poll: 10 * time.Second, JobSizes: f.jobSizes}
	edit(&config)
	tr.Simulator, update.Adaptive = simulator.New(config), &config.Adaptive
	update.Agents, err = topology.ReadAgentMap("agents", strings.NewReader(tr.AgentMap()))
	require.NoError(tb, err)
	_, err = p.Store.LoadTopology(tb.Context(), update)
	require.NoError(tb, err)
	p.Query("TRUNCATE TABLE job_runs")
	if withJobs {
		p.LoadJobs(tr.Sacct())
	}
	p.Send(name, tr.Simulator, tr.minute.Add(75*time.Second))
	p.AwaitStored()
	for _, link := range tr.fabric.Links {
		for _, port := range []topology.Port{link.A.Port, link.B.Port} {
			if link.Kind == topology.SwitchLink {
				tr.truth[teststack.Key(port)] = tr.Users(port, tr.minute, tr.minute.Add(time.Minute))
			}
		}
	}
	return tr
}

// attributed returns link_users, once it has seen that each link's rows add up to its measured bytes.
func (tr *trial) attributed() shares {
	tr.TB.Helper()
	tr.Attribute(tr.name, tr.minute, tr.minute.Add(time.Minute))
	where := fmt.Sprintf(" WHERE fabric = '%s' AND time = %d AND bytes > 0", tr.name, tr.minute.Unix())
	teststack.RequireSame(tr.TB,
		teststack.Numbers[uint64](tr.TB, tr.Query("SELECT src_guid, src_port, bytes FROM link_usage"+where)),
		teststack.Numbers[uint64](tr.TB, tr.Query("SELECT src_guid, src_port, sum(bytes) FROM link_users"+where+" GROUP BY ALL")), "the users' bytes")
	found := shares{}
	for line := range strings.Lines(tr.Query("SELECT src_guid, src_port, from_host, to_host, job, share FROM link_users" + where)) {
		cells := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		found.add(cells[0]+" "+cells[1], simulator.User{From: cells[2], To: cells[3], Job: cells[4]}, teststack.Numbers[float64](tr.TB, cells[5])[""])
	}
	return found
}

func (tr *trial) mainMethod() string {
	return tr.Query(fmt.Sprintf("SELECT method FROM link_users WHERE fabric = '%s' AND kind = 'switch' GROUP BY method ORDER BY sum(bytes) DESC LIMIT 1", tr.name))
}

// evenSplit gives the same to every pair of ports that jobs allow, on each link of its route.
func (tr *trial) evenSplit(withJobs bool) shares {
	list, err := jobs.Reader{Zone: time.UTC}.Read("jobs", strings.NewReader(tr.Sacct()))
	require.NoError(tr.TB, err)
	jobOf := map[string]string{}
	for _, job := range list {
		for _, host := range job.Hosts {
			if withJobs {
				jobOf[host] = job.ID
			}
		}
	}
	snapshot, err := tr.Store.SnapshotAt(tr.TB.Context(), tr.name, tr.minute)
	require.NoError(tr.TB, err)
	network, even := routing.New(snapshot.Fabric), shares{}
	hosts := map[routing.Way]string{}
	for way, d := range network.Directions {
		if node := tr.fabric.Node(d.From.Node); node.Kind == topology.Adapter {
			hosts[routing.Way(way)] = node.HostOrGUID()
		}
	}
	for src, from := range hosts {
		for dst, to := range hosts {
			a, b := jobOf[jobs.HostKey(from)], jobOf[jobs.HostKey(to)]
			if a != "" && b != "" && a != b {
				continue
			}
			_, all, _ := network.Path(src, dst, network.Directions[dst].From.LID)
			for _, share := range all {
				even.add(teststack.Key(network.Directions[share.Way].From.Port), simulator.User{To: to, Job: max(a, b)}, share.Part)
			}
		}
	}
	return even
}

func TestEstimatesBeatAnEvenSplit(t *testing.T) {
	onEachFabric(t, func(t *testing.T, f routedFabric) {
		p := running(t)
		for seed := range uint64(*trials) {
			tr := runTrial(p, fmt.Sprintf("static%d", seed), f, true, func(c *simulator.Config) { c.Seed = seed + 1 })
			static, even := score(tr.truth, tr.attributed(), byJob), score(tr.truth, tr.evenSplit(true), byJob)
			assert.Equal(t, "estimated", tr.mainMethod())
			assert.GreaterOrEqual(t, static, 75.0, f.name)
			assert.LessOrEqual(t, 100-static, (100-even)/2, f.name)

			tr = runTrial(p, fmt.Sprintf("adaptive%d", seed), f, true, func(c *simulator.Config) { c.Seed, c.Adaptive = seed+1, true })
			adaptive, adaptiveEven := score(tr.truth, tr.attributed(), byJob), score(tr.truth, tr.evenSplit(true), byJob)
			assert.Greater(t, adaptive, adaptiveEven, f.name)

			tr = runTrial(p, fmt.Sprintf("jobless%d", seed), f, false, func(c *simulator.Config) { c.Seed = seed + 1 })
			jobless, joblessEven := score(tr.truth, tr.attributed(), byDestination), score(tr.truth, tr.evenSplit(false), byDestination)
			assert.Greater(t, jobless, joblessEven, f.name)
			t.Logf("%-16s by job %.1f (even %.1f); adaptive %.1f (even %.1f); no jobs, by destination %.1f (even %.1f)",
				f.name, static, even, adaptive, adaptiveEven, jobless, joblessEven)
		}
	})
}

func TestSamplesAreCountedAsWellAsTheyCanBe(t *testing.T) {
	onEachFabric(t, func(t *testing.T, f routedFabric) {
		p := running(t)
		// Some hundreds of samples a minute on a full link.
		rate := uint32(1 << 20)
		if f.name == "avakas" {
			rate /= 8
		}
		for method, sampling := range map[string]simulator.Sampling{"sampled": {AtSwitches: rate}, "routed": {AtHosts: rate}} {
			ideal := shares{}
			sampling.Seen = func(sample simulator.Sample) {
				if method == "sampled" {
					sample.Path = []topology.Port{sample.Link}
				}
				for _, port := range sample.Path {
					if sample.Time.Truncate(time.Minute).Equal(teststack.HoursAgo(2)) {
						ideal.add(teststack.Key(port), sample.User, float64(sample.Bytes))
					}
				}
			}
			tr := runTrial(p, method, f, true, func(c *simulator.Config) { c.Sampling = sampling })
			found := tr.attributed()
			got, best := score(tr.truth, found, byPair), score(tr.truth, ideal, byPair)
			assert.Equal(t, method, tr.mainMethod())
			assert.Greater(t, best, 80.0, "ideal counting is no yardstick if it saw too little")
			assert.Greater(t, got, best-2, f.name)
			t.Logf("%-16s %-7s by pair %.1f (ideal counting %.1f); by job %.1f", f.name, method, got, best, score(tr.truth, found, byJob))
		}
	})
}

func TestPacketsSampledAtEveryHopCountOnce(t *testing.T) {
	p := teststack.New(t)
	p.StartWorker()
	var sent uint64
	tr := runTrial(p, "both", routedFabrics[0], true, func(c *simulator.Config) {
		c.Faults.Repeat = 0.2
		c.Sampling = simulator.Sampling{AtHosts: 1 << 17, AtSwitches: 1 << 19, Seen: func(simulator.Sample) { sent++ }}
	})
	assert.Equal(t, fmt.Sprint(sent, "\t65535\t0"), p.Query("SELECT count(), max(pkey), countIf(queue_pair != slid + 256 OR from_host LIKE 'lid:%') FROM packet_samples"))
	assert.Greater(t, score(tr.truth, tr.attributed(), byPair), 90.0)

	var want float64
	for _, link := range tr.fabric.Links {
		for _, port := range []topology.Port{link.A.Port, link.B.Port} {
			for user, bytes := range tr.Users(port, tr.minute, tr.minute.Add(time.Minute)) {
				if user.Job == "4101" && tr.fabric.Node(port.Node).Kind == topology.Adapter {
					want += bytes
				}
			}
		}
	}
	for _, query := range []string{"SELECT sum(bytes) FROM host_traffic WHERE job = '4101' AND to_host != ''", "SELECT sum(tx_bytes) FROM job_usage WHERE job = '4101'"} {
		assert.InEpsilon(t, want, teststack.Numbers[float64](t, p.Query(query))[""], 0.02, query)
	}
}
