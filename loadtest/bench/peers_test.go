package bench_test

import (
	"errors"
	"flag"
	"fmt"
	"net"
	"net/netip"
	"os"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/ipv4"

	"github.com/ibscope/ibscope/ingest/sflow"
	"github.com/ibscope/ibscope/internal/base/clients"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/load"
)

var peerHold = flag.Duration("peer-hold", time.Minute, "how long a collector must hold a rate into Kafka")

// collector is a program that takes sFlow into Kafka.
type collector struct {
	name string
	// It writes this many messages for each full datagram, and for each new agent.
	perDatagram, perAgent int
	start                 func(*teststack.Pipeline) (process *teststack.Process, address string)
}

var (
	goflow2 = collector{"goflow2", 1, 0, startGoflow2}
	sfacctd = collector{"sfacctd", 2 * sflow.SamplesPerDatagram, 1, startSfacctd}
)

func receiverOf(of build) collector {
	return collector{of.name, 1, 0, func(p *teststack.Pipeline) (*teststack.Process, string) {
		receiver := of.startReceiver(p)
		return receiver, receiver.SFlowAddress()
	}}
}

// startGoflow2 uses the only mode that keeps counters. It flushes each second, so that its lag can be seen,
// and has many sockets, since it cannot ask for a larger buffer.
func startGoflow2(p *teststack.Pipeline) (*teststack.Process, string) {
	address := teststack.FreeAddress(p.TB)
	process := teststack.Command(p.TB, testfiles.Tool(p.TB, "goflow2"), "-listen", "sflow://"+address+"?count=16", "-addr", teststack.FreeAddress(p.TB),
		"-produce", "raw", "-format", "json", "-transport", "kafka", "-transport.kafka.brokers", p.Kafka.Brokers[0],
		"-transport.kafka.topic", p.Kafka.Topic, "-transport.kafka.flushfreq", "1s").Launch()
	teststack.Eventually(p.TB, "it listens", func() bool { return len(kernelDrops(p.TB, address)) == 16 })
	return process, address
}

// startSfacctd gives it the one plugin that it cannot run without, which gets no flows here.
func startSfacctd(p *teststack.Pipeline) (*teststack.Process, string) {
	address := teststack.FreeAddress(p.TB)
	host, port, _ := net.SplitHostPort(address)
	brokerHost, brokerPort, _ := net.SplitHostPort(p.Kafka.Brokers[0])
	config := testfiles.Write(p.TB, "sfacctd.conf", strings.Join([]string{
		"sfacctd_ip: " + host, "sfacctd_port: " + port, "sfacctd_pipe_size: 16777216", "plugins: print", "print_output_file: " + os.DevNull,
		"sfacctd_counter_output: json", "sfacctd_counter_kafka_topic: " + p.Kafka.Topic,
		"sfacctd_counter_kafka_broker_host: " + brokerHost, "sfacctd_counter_kafka_broker_port: " + brokerPort, "",
	}, "\n"))
	process := teststack.Command(p.TB, testfiles.Tool(p.TB, "sfacctd"), "-f", config).Launch()
	process.Await("waiting for sFlow data")
	return process, address
}

// kernelDrops returns what each socket on an address has dropped.
func kernelDrops(tb testing.TB, address string) (drops []int) {
	local := fmt.Sprintf("0100007F:%04X", netip.MustParseAddrPort(address).Port())
	for line := range strings.Lines(testfiles.Read(tb, "/proc/net/udp")) {
		if fields := strings.Fields(line); fields[1] == local {
			count, _ := strconv.Atoi(fields[len(fields)-1])
			drops = append(drops, count)
		}
	}
	return drops
}

type collected struct {
	// held says that Kafka had everything two seconds after the last datagram, and share how much it had.
	held              bool
	share             float64
	microsPerDatagram float64
	// cores is how many it kept busy.
	cores, peakMiB float64
}

func intoKafka(b *testing.B, broker *teststack.Kafka, c collector, made *load.Load) (result collected) {
	p := teststack.Open(b, broker.Settings, clients.ClickHouse{Addresses: []string{"127.0.0.1:1"}})
	p.CreateTopic(partitions)
	defer deleteTopic(p)
	process, address := c.start(p)
	pids, spent := family(process.Process.Pid), 0.0
	defer func() {
		for _, pid := range pids {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}()
	for _, pid := range pids {
		spent -= cpuSeconds(b, pid)
	}
	made.BeginSoon()
	datagrams, err := made.Send(b.Context(), address)
	if !errors.Is(err, load.ErrSenderBehind) {
		require.NoError(b, err)
	}
	time.Sleep(2 * time.Second)
	progress, progressErr := p.Kafka.Progress(b.Context())
	require.NoError(b, progressErr)
	written, due := 0, datagrams*c.perDatagram+made.Agents()*c.perAgent
	for _, partition := range progress {
		written += int(partition.End)
	}
	for _, pid := range pids {
		spent, result.peakMiB = spent+cpuSeconds(b, pid), result.peakMiB+teststack.MemoryMiB(b, pid, "VmHWM")
	}
	result.held, result.share = err == nil && written == due, float64(written)/float64(due)
	result.microsPerDatagram, result.cores = spent*1e6/float64(datagrams), spent/made.Duration.Seconds()
	fmt.Printf("%s at %.0f samples a second wrote %d of %d messages, in %.1f µs a datagram; its sockets dropped %v\n",
		c.name, made.Rate(), written, due, result.microsPerDatagram, kernelDrops(b, address))
	return result
}

// readAlone is the floor: a thread that takes datagrams from the kernel in bursts, and does nothing with them.
func readAlone(b *testing.B, made *load.Load) (microsPerDatagram float64) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	conn, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(b, err)
	require.NoError(b, conn.SetReadBuffer(16<<20))
	messages := make([]ipv4.Message, 32)
	for i := range messages {
		messages[i].Buffers = [][]byte{make([]byte, 2048)}
	}
	made.BeginSoon()
	go func() {
		_, err := made.Send(b.Context(), conn.LocalAddr().String())
		assert.NoError(b, errors.Join(err, conn.Close()))
	}()
	for before, total, reader := threadSeconds(b, "/proc/thread-self"), 0, ipv4.NewPacketConn(conn); ; {
		count, err := reader.ReadBatch(messages, 0)
		if err != nil {
			return (threadSeconds(b, "/proc/thread-self") - before) * 1e6 / float64(total)
		}
		if total += count; count < len(messages) {
			time.Sleep(16 * time.Millisecond)
		}
	}
}

// BenchmarkReceiverCPU compares the collectors at the first of a few rates that sfacctd holds.
// It lets goflow2 drop a few datagrams, which only flatters it.
func BenchmarkReceiverCPU(b *testing.B) {
	const cpu = "µs of CPU a datagram"
	broker, f := startKafka(b), newFigures(b)
	record := func(c collector, result collected) {
		f.add(c.name+", "+cpu, result.microsPerDatagram)
		f.add(c.name+", peak memory in MiB", result.peakMiB)
	}
	var made *load.Load
	for ports, held := 20_000, 0; held < *repeats; {
		require.Greater(b, ports, 2000, "sfacctd holds no rate")
		made = newLoad(b, ports, time.Second, *peerHold)
		result := intoKafka(b, broker, sfacctd, made)
		if held++; !result.held {
			ports, held = ports*2/3, 0
			f.forget()
			continue
		}
		record(sfacctd, result)
	}
	f.add("the rate, samples/s", made.Rate())
	for range *repeats {
		f.add("recvmmsg alone, "+cpu, readAlone(b, made))
		for _, c := range []collector{receiverOf(present), receiverOf(released), goflow2} {
			result := intoKafka(b, broker, c, made)
			require.True(b, result.held || c.name == goflow2.name && result.share > 0.9, c.name)
			record(c, result)
		}
	}
	f.compareBuilds(cpu, target{})
	f.addRatio("sfacctd over present, "+cpu, "sfacctd, "+cpu, present.label(cpu), target{atLeast: 14})
	f.addRatio("goflow2 over present, "+cpu, "goflow2, "+cpu, present.label(cpu), target{})
}
