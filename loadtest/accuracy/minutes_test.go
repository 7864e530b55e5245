package accuracy_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/ibscope/ibscope/internal/answers/doctor"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/simulator"
	"github.com/ibscope/ibscope/schema"
)

func TestAMinuteCountsOnceHoweverOftenItIsWorkedOut(t *testing.T) {
	p, s := teststack.New(t), teststack.NewScenario(t, 10*time.Minute)
	p.StartWorker()
	p.Load("default", s.Dump, s.AgentMap(), s.Config.Start)
	attribute := func() int { return p.Attribute("", s.Config.Start, s.End) }
	requireWhole := func() {
		teststack.RequireSame(t,
			teststack.Numbers[uint64](t, p.Query("SELECT src_guid, src_port, time, bytes FROM link_usage WHERE bytes > 0")),
			teststack.Numbers[uint64](t, p.Query("SELECT src_guid, src_port, time, sum(bytes) FROM link_users GROUP BY ALL")), "link_users")
	}
	p.Send("default", s.Simulator, s.At(4*time.Minute+30*time.Second))
	p.AwaitStored()
	assert.Equal(t, 5, attribute())
	assert.Zero(t, attribute())

	p.Send("default", s.Simulator, s.End)
	p.AwaitStored()
	assert.Equal(t, 6, attribute(), "the new minutes, and the one that late data completed")
	requireWhole()
	assert.Equal(t, "0", p.Query("SELECT countIf(job != '') FROM link_users"))

	p.LoadJobs(strings.ReplaceAll(s.Sacct(), "Unknown", fmt.Sprint(s.At(6*time.Minute).Unix())))
	var both sync.WaitGroup
	for range 2 {
		both.Go(func() { attribute() })
	}
	both.Wait()
	requireWhole()
	assert.Equal(t, "4", p.Query("SELECT uniqExact(time) FROM link_users WHERE job != ''"))
	assert.Zero(t, attribute())
}

func TestJobsAsTheSchedulerChangesThem(t *testing.T) {
	p, start := teststack.New(t), teststack.HoursAgo(3).Unix()
	load := func(rows string, values ...any) string {
		p.LoadJobs("JobID|State|Start|End|NodeList\n" + fmt.Sprintf(rows, values...))
		return p.Query(fmt.Sprintf("SELECT job, state, toInt64(start) - %d, toInt64(end) - %[1]d FROM jobs ORDER BY job, start", start))
	}
	assert.Equal(t, "1\tRUNNING\t0\t\\N", load("1|RUNNING|%d|Unknown|a", start))
	assert.Equal(t, "1\tREQUEUED\t0\t600\n1\tRUNNING\t600\t\\N", load("1|RUNNING|%d|Unknown|b", start+600))
	done := "1\tREQUEUED\t0\t600\n1\tCOMPLETED\t600\t900"
	assert.Equal(t, done, load("1|COMPLETED|%d|%d|b", start+600, start+900))
	assert.Equal(t, done, load("1|RUNNING|%d|Unknown|b", start+600), "an older file")
}

func TestMulticastSharedHostsAndTheFoldedTail(t *testing.T) {
	p, s := teststack.New(t), teststack.NewScenario(t, 8*time.Minute, func(c *simulator.Config) { c.SteadyUtilization = 0.5 })
	p.StartWorker()
	p.Play("default", s)
	p.LoadJobs(fmt.Sprintf("JobID|User|Start|End|NodeList\n1|a|%d||cn000[1-3]\n2|b|%[1]d||cn000[1-2]\n", s.Config.Start.Unix()))
	// The first agent is spine01's, and cn0001 to cn0003 have the LIDs 4 to 6.
	d := &schema.Datagram{Fabric: "default", Agent: []byte{198, 18, 0, 1}, ReceivedUnixMs: s.At(150 * time.Second).UnixMilli(), UptimeMs: 1}
	add := func(slid, dlid, bytes uint32) {
		d.Packets = append(d.Packets, &schema.PacketSample{Ifindex: 1, Input: 1, Sequence: uint32(len(d.Packets) + 1), Slid: slid, Dlid: dlid, Length: bytes, SamplingRate: 1000})
	}
	add(4, 0xc001, 5000)
	add(4, 5, 3000)
	add(4, 6, 1900)
	for lid := range uint32(100) {
		add(1000+lid, 2000, 1)
	}
	d.SubAgent = 1
	p.Write(time.Now(), d.AppendValue(nil))
	p.AwaitStored()
	p.Attribute("", s.Config.Start, s.End)
	assert.Equal(t, "cn0001\tmulticast:0xc001\t1,2\ta,b\t0.5\t0\ncn0001\tcn0002\t1,2\ta,b\t0.3\t0\ncn0001\tcn0003\t1\ta\t0.19\t0\n\t\t\t\t0.007\t73",
		p.Query("SELECT from_host, to_host, job, user, round(share, 3), folded FROM link_users WHERE method = 'sampled' ORDER BY bytes DESC LIMIT 4"))
	assert.Equal(t, "31", p.Query("SELECT count() FROM link_users WHERE method = 'sampled'"))
	assert.Equal(t, "1\t1\t2\t750000000000\n2\t0\t2\t\\N",
		p.Query(fmt.Sprintf("SELECT job, hosts, shared_hosts, round(tx_bytes, -9) FROM job_usage WHERE time = %d ORDER BY job", s.At(3*time.Minute).Unix())))
}

func TestDoctorSeesWhenCountersContradictTheTables(t *testing.T) {
	onEachFabric(t, func(t *testing.T, f routedFabric) {
		for _, adaptive := range []bool{false, true} {
			p := teststack.New(t)
			worker := p.StartWorker()
			tr := runTrial(p, "default", f, true, func(c *simulator.Config) { c.Adaptive = adaptive })
			worker.Stop()
			p.Query("ALTER TABLE snapshots UPDATE adaptive = false WHERE true SETTINGS mutations_sync = 1")
			p.LoadJobs(fmt.Sprintf("JobID,Start,End,NodeList\n9,%d,,typo[1-2]\n", tr.minute.Unix()))
			tr.attributed()
			said := fmt.Sprint(doctor.Patient{Store: p.Store}.Examine(t.Context()))
			t.Log(f.name, adaptive, p.Query("SELECT misfit FROM attributed_minutes"))
			assert.Equal(t, adaptive, strings.Contains(said, "the counters contradict the forwarding tables"), said)
			assert.Contains(t, said, "match no adapter: typo1, typo2")
		}
	})
}
