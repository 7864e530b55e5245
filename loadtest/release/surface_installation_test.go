package release_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/simulator"
	"github.com/ibscope/ibscope/schema"
)

// surfaceTree has room for two jobs that share a segment.
var surfaceTree = simulator.FatTree{Leaves: 4, Spines: 2, HostsPerLeaf: 8, Cables: 1, Rate: "4xHDR"}

// observedInstallation is the stages apart, with data that gives every JSON key a value.
type observedInstallation struct {
	*teststack.Pipeline
	t       *testing.T
	surface *surface
	// began is the start of the minute in which the test began.
	began time.Time
	// contended is a port that two jobs send through.
	contended topology.Port
}

func observeInstallation(t *testing.T, s *surface) {
	teststack.Binary(t) // Building may take minutes, which must pass before the clock is read.
	o := &observedInstallation{Pipeline: teststack.New(t), t: t, surface: s, began: time.Now().Truncate(time.Minute)}
	o.addViews()
	o.storeTraffic()
	o.addAnswers()
	o.addMap()
	o.addTopologyAnswers()
	s.addService(t, "ingest", o.startService("ingest", append(o.Flags("kafka"), "--listen", anyLoopbackPort)...))
	s.addService(t, "attribute", o.startService("attribute", o.Flags("clickhouse")...))
}

func (o *observedInstallation) ibscope(args ...string) *teststack.Process {
	return teststack.Ibscope(o.t, args...).With(o.Flags("clickhouse")...)
}

func (o *observedInstallation) startService(command string, flags ...string) *teststack.Process {
	return teststack.Ibscope(o.t, command, "--http", anyLoopbackPort).With(flags...).Launch()
}

// ask adds the JSON of a command that asks the database. The command's words name it on the list, and the further arguments do not.
func (o *observedInstallation) ask(command string, args ...string) {
	o.t.Helper()
	o.surface.addPrintedJSON(o.t, command, o.ibscope(append(strings.Fields(command), args...)...))
}

func (o *observedInstallation) addViews() {
	for _, row := range linesOf(o.Query(`SELECT table, position, name, type FROM system.columns
		WHERE database = currentDatabase() AND table IN (SELECT name FROM system.tables WHERE database = currentDatabase() AND engine = 'View')`)) {
		cells := strings.Split(row, "\t")
		o.surface.addValues(fmt.Sprintf("view %s column %02s %s", cells[0], cells[1], cells[2]), cells[3])
	}
}

// storeTraffic stores a fabric whose traffic and faults are steady from the past into the future.
// So the commands that ask about the present find the same, for five minutes.
func (o *observedInstallation) storeTraffic() {
	t, dump := o.t, surfaceTree.Dump()
	// The views take a time over five minutes ahead for a wrong clock's.
	start, end := o.began.Add(-8*time.Minute), time.Now().Add(290*time.Second)
	config := simulator.Config{
		Fabric: teststack.Fabric(t, dump), Seed: 1, Start: start, Poll: 20 * time.Second, Contention: true,
		Poller: &simulator.Poller{Fabric: schema.DefaultFabric}, Sampling: simulator.Sampling{AtHosts: 1 << 19},
	}
	o.contended = simulator.New(config).Contended()[0]
	config.Faults.Waits = map[topology.Port]float64{o.contended: 1e8}
	for _, link := range config.Fabric.Links {
		config.Faults.Errors = append(config.Faults.Errors, simulator.Errors{Port: link.A.Port, Counter: schema.SymbolErrorCounter, From: start, Until: end, PerSecond: 1})
	}
	unwatched := config.Fabric.Nodes[len(config.Fabric.Nodes)-1].GUID
	config.Faults.Silences = []simulator.Silence{{Node: unwatched, From: start, Until: end}}
	source := simulator.New(config)

	o.ask("topology load", testfiles.Write(t, "fabric.txt", dump), "--at", start.UTC().Format(time.DateTime),
		"--routes", testfiles.Write(t, "routes.txt", source.Tables()), "--agents", testfiles.Write(t, "agents.csv", source.AgentMap()))
	endedJobs := strings.ReplaceAll(source.Sacct(), "Unknown", strconv.FormatInt(o.began.Unix(), 10))
	o.ibscope("jobs", "load", testfiles.Write(t, "jobs.txt", endedJobs)).Succeeds()
	o.Send(schema.DefaultFabric, source, end)
	worker := o.startService("worker", append(o.Flags("kafka", "clickhouse"), "--batch-wait=200ms", "--rollup-wait=1s")...)
	o.AwaitStored()
	o.surface.addWorkerService(t, "worker", worker)
	worker.Stop()
	o.ibscope("attribute", "--once", "--back=1h").Succeeds()
}

func (o *observedInstallation) addAnswers() {
	o.surface.addPrintedJSON(o.t, "version", teststack.Ibscope(o.t, "version"))
	o.ask("top", "--since=1h")
	o.ask("top --segments", "--since=1h")
	o.ask("who", fmt.Sprintf("%s:%d", o.contended.Node, o.contended.Number), "--since=1h")
	o.ask("who --job", "4101")
	o.ask("path", "cn0001", "cn0009")
	o.ask("sql", `SELECT 'a' AS String, toUInt64(1) AS UInt64, 0.5 AS Float64, true AS Bool, now() AS DateTime, [toUInt8(1)] AS Array`)

	o.ibscope("health", "mute", "leaf03", "--until=1h", "--reason=a test").Succeeds()
	o.ask("health")
	o.ask("health mutes")
	o.ask("health thresholds")

	// Only a check that fails has a remedy.
	noReceiver := httptest.NewServer(http.NotFoundHandler())
	defer noReceiver.Close()
	o.ask("doctor", "--receiver", noReceiver.Listener.Addr().String())
}

func (o *observedInstallation) addMap() {
	service := o.startService("ui", append(o.Flags("clickhouse"), "--ui-listen", anyLoopbackPort)...)
	o.surface.addService(o.t, "ui", service)
	url := mapURL(service)
	o.surface.addRoute("ui GET /", httpGet(o.t, url+"/"))
	add := func(route, request string) {
		answer := httpGet(o.t, url+request)
		o.surface.addRoute("ui GET "+route, answer)
		if answer.mediaType == "application/json" {
			o.surface.addJSON(o.t, "GET "+route, answer.body)
		}
	}
	for path, question := range map[string]string{
		"/api/fabrics": "", "/api/layout": "", "/api/usage": "", "/api/health": "",
		"/api/links": "&near=leaf01&far=spine01", "/api/path": "&src=cn0001&dst=cn0009", "/api/job": "&id=4101",
	} {
		add(path, fmt.Sprintf("%s?fabric=%s&at=%d%s", path, schema.DefaultFabric, o.began.Add(-3*time.Minute).Unix(), question))
	}
	add("/api/layout with a bad question", "/api/layout?at=never")
	service.Stop()
}

// addTopologyAnswers changes the stored fabric, so it comes after the other questions.
func (o *observedInstallation) addTopologyAnswers() {
	t := o.t
	slowerDump := func(leaves int) string {
		tree := surfaceTree
		tree.Leaves, tree.Rate = leaves, "4xEDR"
		return testfiles.Write(t, "slower.txt", tree.Dump())
	}
	// An agent of no node causes a warning.
	stored, strayAgent := testfiles.Write(t, "stored.txt", surfaceTree.Dump()), testfiles.Write(t, "agents.csv", "agent,node\n192.0.2.1,no-such-node\n")
	o.surface.addPrintedJSON(t, "topology check", teststack.Ibscope(t, "topology", "check", stored, "--agents", strayAgent))
	o.surface.addPrintedJSON(t, "topology diff", teststack.Ibscope(t, "topology", "diff", stored, slowerDump(surfaceTree.Leaves)))
	o.ask("topology load", slowerDump(6), "--agents", strayAgent)
	// A sweep that lacks a leaf gives missing links to accept.
	o.ibscope("topology", "watch", "--once", "--discover", "cat "+slowerDump(5)).Succeeds()
	o.ask("topology accept")
}
