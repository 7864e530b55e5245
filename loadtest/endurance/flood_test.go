// Package endurance_test runs the real program against floods and long stretches of time.
package endurance_test

import (
	"encoding/binary"
	"math/rand/v2"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/ingest/sflow"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/simulator"
	"github.com/ibscope/ibscope/schema"
)

func TestMain(m *testing.M) { teststack.Main(m) }

// junk returns random bytes, a real datagram cut short, or a made-up agent's, whole or damaged.
func junk(random *rand.Rand, genuine []byte) []byte {
	kind := random.IntN(4)
	if kind == 0 {
		return genuine[:random.IntN(len(genuine))]
	}
	d := &schema.Datagram{Agent: make([]byte, 4), UptimeMs: random.Uint32(), HostName: strings.Repeat("h", random.IntN(255))}
	for range 1 + random.IntN(sflow.SamplesPerDatagram) {
		d.Counters = append(d.Counters, &schema.CounterSample{Ifindex: random.Uint32(), HasInterface: true, OutOctets: random.Uint64()})
	}
	payload := sflow.Append(nil, d)
	for range []int{1: 0, 2: 8, 3: 4 * len(payload)}[kind] {
		payload[random.IntN(len(payload))] = byte(random.Uint32())
	}
	// sFlow cannot tell a forgery in a real agent's name from the truth, so these stay in 10.0.0.0/8.
	binary.BigEndian.PutUint32(payload[8:], 10<<24|random.Uint32N(1<<24))
	return payload
}

// flood sends junk amid a fabric's real traffic, and requires that fabric's rows to be exact.
func flood(tb testing.TB, datagrams int, workerFlags ...string) (receiver, worker *teststack.Process) {
	tb.Helper()
	p := teststack.Unmigrated(tb).Migrate(8)
	worker = teststack.Ibscope(tb, "worker", "--http=127.0.0.1:0", "--checkpoint-every=5s").With(p.Flags("kafka", "clickhouse")...).With(workerFlags...).Launch()
	receiver = teststack.Ibscope(tb, "ingest", "--listen=127.0.0.1:0", "--http=127.0.0.1:0").With(p.Flags("kafka")...).Launch()
	conn, err := new(net.Dialer).DialContext(tb.Context(), "udp", receiver.SFlowAddress())
	require.NoError(tb, err)
	defer conn.Close()

	config := simulator.Config{Fabric: teststack.Fabric(tb, teststack.SmallTree.Dump()), Start: time.Now(), Poll: time.Second, SteadyUtilization: 0.5}
	config.TrafficFrom, config.TrafficUntil = config.Start.Add(time.Second), config.Start.Add(time.Duration(2+datagrams/40_000)*time.Second)
	fabric := simulator.New(config)
	p.Load(schema.DefaultFabric, teststack.SmallTree.Dump(), fabric.AgentMap(), config.Start)
	var genuine []byte
	sent := 0
	send := func(payload []byte) error {
		sent++
		_, err := conn.Write(payload)
		return err
	}
	// It waits for the receiver, so that the junk meets our code and not the kernel's full buffer.
	catchUp := func() {
		require.NoError(tb, fabric.Advance(time.Now(), func(d simulator.Datagram) error {
			genuine = d.Payload
			return send(d.Payload)
		}))
		metric := func(name string, labels ...string) int {
			return int(teststack.Metric(tb, receiver, "ibscope_receiver_"+name, labels...))
		}
		for metric("datagrams_total")+metric("dropped_datagrams_total", "kernel") < sent {
			time.Sleep(time.Millisecond)
		}
	}
	time.Sleep(time.Until(config.TrafficFrom))
	random := rand.New(rand.NewPCG(1, 1))
	for i := range datagrams {
		if i%500 == 0 {
			catchUp()
		}
		require.NoError(tb, send(junk(random, genuine)))
	}
	time.Sleep(max(config.Poll, time.Until(config.TrafficUntil.Add(config.Poll))))
	catchUp()
	teststack.Eventually(tb, "the receiver has passed all on", func() bool {
		return int(teststack.Metric(tb, receiver, "ibscope_receiver_sent_datagrams_total")+teststack.Metric(tb, receiver, "ibscope_receiver_dropped_datagrams_total")) == sent
	})
	p.AwaitStored()

	teststack.RequireSame(tb, teststack.Truth(fabric, config.Fabric, config.Start, config.TrafficUntil),
		teststack.Numbers[uint64](tb, p.Query(teststack.TotalsSQL["port_samples, sent"])), "raw rows")
	assert.Zero(tb, teststack.Metric(tb, worker, "ibscope_worker_messages_total", "damaged"))
	worker.Await("refusing new agents or ports")
	return receiver, worker
}

func TestAFloodOfJunkAndMadeUpAgentsCausesNoWrongRow(t *testing.T) {
	_, worker := flood(t, 40_000, "--max-agents=1000", "--max-ports=2000")
	assert.EqualValues(t, 8*2000, teststack.Metric(t, worker, "ibscope_worker_ports"))
}

func BenchmarkFlood(b *testing.B) {
	for b.Loop() {
		receiver, worker := flood(b, 2_000_000)
		for name, c := range map[string]struct {
			process *teststack.Process
			capMiB  float64
		}{"receiver": {receiver, 256}, "worker": {worker, 1024}} {
			peak := teststack.MemoryMiB(b, c.process.Process.Pid, "VmHWM")
			b.ReportMetric(peak, name+"-peak-MiB")
			assert.Less(b, peak, c.capMiB, name)
		}
		b.ReportMetric(teststack.Metric(b, worker, "ibscope_worker_ports"), "ports-held")
	}
}
