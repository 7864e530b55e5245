package bench_test

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/ingest"
	"github.com/ibscope/ibscope/ingest/sflow"
	"github.com/ibscope/ibscope/internal/embedded/replay"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/simulator"
	"github.com/ibscope/ibscope/schema"
)

// build is a version of ibscope.
type build struct{ name string }

var present, released = build{"present"}, build{"released"}

// bothBuilds takes turns in which goes first, so that a machine whose speed drifts favours neither.
func bothBuilds(turn int) []build {
	if turn%2 == 0 {
		return []build{released, present}
	}
	return []build{present, released}
}

// label names one of the build's figures.
func (of build) label(measure string) string { return of.name + ", " + measure }

func (of build) program(tb testing.TB) string {
	tb.Helper()
	if of == released {
		return testfiles.Tool(tb, "ibscope-009bff8") // "task tools:released" builds it.
	}
	return teststack.Binary(tb)
}

func (of build) command(tb testing.TB, args ...string) *teststack.Process {
	tb.Helper()
	return teststack.Command(tb, of.program(tb), args...)
}

// service is a command whose memory is measured. It runs from a new copy of the program, because Linux counts
// some megabytes more for a file that the linker has just written than for the same bytes in a copy.
func (of build) service(tb testing.TB, args ...string) *teststack.Process {
	tb.Helper()
	copied := filepath.Join(tb.TempDir(), "ibscope")
	teststack.Command(tb, "cp", of.program(tb), copied).Succeeds()
	return teststack.Command(tb, copied, args...)
}

func (of build) startReceiver(p *teststack.Pipeline) *teststack.Process {
	receiver := of.service(p.TB, "ingest", "--listen=127.0.0.1:0", "--http=127.0.0.1:0", "--fabric", fabric).With(p.Flags("kafka")...).Launch()
	receiver.HTTPAddress()
	return receiver
}

// installation is a new topic and a new ClickHouse, with a build's schema and defaults.
// The Pipeline's own Load and StartWorker run the present code, so they suit only that build.
type installation struct {
	*teststack.Pipeline
	clickHouse *teststack.ClickHouse
	build      build
}

func install(tb testing.TB, broker *teststack.Kafka, of build) installation {
	tb.Helper()
	server := teststack.StartClickHouse(tb, "")
	p := teststack.Open(tb, broker.Settings, server.Settings)
	of.command(tb, "migrate", fmt.Sprint("--partitions=", partitions)).With(p.Flags("kafka", "clickhouse")...).Succeeds()
	p.CreateTopic(partitions) // It is there, but may have no leaders yet.
	tb.Cleanup(func() { deleteTopic(p) })
	return installation{p, server, of}
}

// loadTopology stores a dump and an agent map as the fabric's first snapshot.
func (i installation) loadTopology(dump, agents string) {
	i.build.command(i.TB, "topology", "load", testfiles.Write(i.TB, "dump.txt", dump), "--fabric", fabric,
		"--agents", testfiles.Write(i.TB, "agents.csv", agents)).With(i.Flags("clickhouse")...).Succeeds()
}

// startWorker raises --max-ports, by which eight partitions would follow only 800,000.
func (i installation) startWorker() *teststack.Process {
	worker := i.build.service(i.TB, "worker", "--http=127.0.0.1:0", "--max-ports=200000").With(i.Flags("kafka", "clickhouse")...).Launch()
	worker.Await("joined the consumer group")
	return worker
}

// fillTopic leaves a backlog in Kafka, which a Feeder will not do.
func (i installation) fillTopic(source *simulator.Simulator, until time.Time, edits ...func(*schema.Datagram)) {
	producer, batch := ingest.NewProducer(i.Kafka), &ingest.Batch{}
	flush := func() {
		require.Zero(i.TB, producer.Send(i.TB.Context(), batch, func(err error) { require.NoError(i.TB, err) }))
		batch = &ingest.Batch{}
	}
	var decoder sflow.Decoder
	var d schema.Datagram
	require.NoError(i.TB, source.Advance(until, func(sent simulator.Datagram) error {
		decoder.Decode(sent.Payload, sent.Agent, &d)
		for _, edit := range edits {
			edit(&d)
		}
		if d.Fabric, d.ReceivedUnixMs = fabric, sent.Arrival.UnixMilli(); !batch.HasRoomFor(&d) {
			flush()
		}
		batch.Add(&d)
		return nil
	}))
	flush()
}

// awaitBacklog waits for as long as a slow machine needs.
func (i installation) awaitBacklog() {
	require.NoError(i.TB, replay.AwaitStored(i.TB.Context(), i.Kafka))
}

func (i installation) number(query string) float64 {
	return teststack.Numbers[float64](i.TB, i.Query(query))[""]
}

// settle waits until ClickHouse has stopped merging.
func (i installation) settle() {
	for quiet := 0; quiet < 3; time.Sleep(time.Second) {
		if quiet++; i.number("SELECT count() FROM system.merges") > 0 {
			quiet = 0
		}
	}
}
