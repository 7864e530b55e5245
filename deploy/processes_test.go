package deploy_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/base/clients"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/simulator"
	"github.com/ibscope/ibscope/sink/store"
)

// site runs containers as processes, on Apache Kafka and ClickHouse. Each has a loopback address of its own.
type site struct {
	*teststack.Pipeline
	t *testing.T
	// names turns what only a container runtime would resolve into what is here.
	names     []string
	addresses map[string]string
	// volumes has the folder for each volume's name, and printed the output of each pod that has ended.
	volumes, printed map[string]string
	// webhook keeps what it is sent in notices.
	webhook *httptest.Server
	notices teststack.Output
}

func newSite(t *testing.T, network int, containers ...string) *site {
	t.Helper()
	t.Setenv("IBSCOPE_READER_PASSWORD", "reader")
	server := teststack.StartClickHouse(t, "")
	server.AddUsers(testfiles.Read(t, "grafana/clickhouse-reader.xml"))
	s := &site{t: t, addresses: map[string]string{}, printed: map[string]string{}, Pipeline: &teststack.Pipeline{TB: t, KafkaSettings: teststack.StartKafka(t, teststack.KafkaConfig{}).Settings}}
	s.ClickHouseSettings = clients.ClickHouse{Addresses: server.Settings.Addresses, Database: "ibscope", Credentials: server.Settings.Credentials}
	var err error
	s.Store, err = store.Open(s.ClickHouseSettings)
	require.NoError(t, err)
	t.Cleanup(func() { _ = s.Store.Close() })
	s.webhook = httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(&s.notices, r.Body) }))
	t.Cleanup(s.webhook.Close)
	for i, name := range containers {
		s.addresses[name] = fmt.Sprintf("127.%d.%d.%d", network, os.Getpid()%250, i+1)
	}
	s.names = []string{"kafka:9092", s.KafkaSettings.Brokers[0], "clickhouse:9000", server.Settings.Addresses[0]}
	return s
}

func (s *site) container(name string, args []string, env map[string]string) *teststack.Process {
	here := strings.NewReplacer(slices.Concat(s.names, []string{"=:", "=" + s.addresses[name] + ":"})...)
	process := teststack.Ibscope(s.t)
	for _, arg := range args {
		process.With(here.Replace(arg))
	}
	for variable, value := range env {
		process.Setenv(here.Replace(variable + "=" + value))
	}
	return process
}

func (s *site) awaitOK(name string, port int, path, password string) {
	s.t.Helper()
	teststack.Eventually(s.t, name+" answers "+path, func() bool {
		request, err := http.NewRequestWithContext(s.t.Context(), http.MethodGet, fmt.Sprintf("http://%s:%d%s", s.addresses[name], port, path), nil)
		require.NoError(s.t, err)
		request.SetBasicAuth("anyone", password)
		response, err := http.DefaultClient.Do(request)
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
}

// traffic is ten polls of the small tree, all within one minute even if they come late. In each
// minute link_usage picks one end of a link, and the two ends would cut the traffic differently.
func traffic(t *testing.T, poller *simulator.Poller) (*simulator.Simulator, simulator.Config) {
	t.Helper()
	config := simulator.Config{Fabric: teststack.Fabric(t, teststack.SmallTree.Dump()), Start: time.Now(), Poll: 200 * time.Millisecond, Poller: poller}
	if left := time.Minute - config.Start.Sub(config.Start.Truncate(time.Minute)); left < 20*time.Second {
		config.Start = config.Start.Add(left)
	}
	config.TrafficFrom, config.TrafficUntil = config.Start.Add(2*config.Poll), config.Start.Add(8*config.Poll)
	return simulator.New(config), config
}

func (s *site) requireBytesArrive(fabric string, poller *simulator.Poller) {
	s.t.Helper()
	source, config := traffic(s.t, poller)
	conn, err := new(net.Dialer).DialContext(s.t.Context(), "udp", s.addresses["receiver"]+":6343")
	require.NoError(s.t, err)
	defer conn.Close()
	require.NoError(s.t, source.Advance(config.Start.Add(10*config.Poll), func(d simulator.Datagram) error {
		time.Sleep(time.Until(d.Arrival))
		_, err := conn.Write(d.Payload)
		return err
	}))
	truth := teststack.Truth(source, config.Fabric, config.Start, config.TrafficUntil)
	teststack.Eventually(s.t, "link_usage has the simulator's bytes", func() bool {
		stored := s.Query("SELECT src_guid, src_port, sum(bytes) FROM link_usage WHERE fabric = '" + fabric + "' GROUP BY ALL")
		return len(teststack.Differences(truth, teststack.Numbers[uint64](s.t, stored))) == 0
	})
}

// loseASwitch has a sweep lose spine02 of a fabric that no agent watches.
func (s *site) loseASwitch() {
	s.t.Helper()
	dump := teststack.SmallTree.Dump()
	s.Load("swept", dump, "", time.Now().Add(-time.Minute))
	blocks := slices.DeleteFunc(strings.Split(dump, "\n\n"), func(block string) bool { return strings.Contains(block, `spine02:MQM8700/U1" base`) })
	lines := slices.DeleteFunc(strings.Split(strings.Join(blocks, "\n\n"), "\n"), func(line string) bool { return strings.Contains(line, "spine02") })
	swept, err := topology.ReadDump("sweep", strings.NewReader(strings.Join(lines, "\n")))
	require.NoError(s.t, err)
	_, err = s.Store.LoadTopology(s.t.Context(), topology.Update{FabricName: "swept", ValidFrom: time.Now(), Dump: swept, KeepMissing: true})
	require.NoError(s.t, err)
}

// runPod gives each container what a kubelet would, and calls its probes.
func (s *site) runPod(name string, pod podSpec, prepare func(*teststack.Process)) (running []*teststack.Process) {
	secrets := map[string]string{
		"database/password": s.ClickHouseSettings.Password, "reader/password": "reader", "map/password": "look", "m-key/m-key": "0x1f", "notices/webhook": s.webhook.URL,
	}
	for _, c := range pod.Containers {
		require.Equal(s.t, []string{"ibscope"}, c.Command)
		var paths []string
		for _, mount := range c.Mounts {
			paths = append(paths, mount.Path+"/", s.volumes[mount.Name]+"/")
		}
		mounted, env := strings.NewReplacer(paths...), map[string]string{}
		for _, v := range c.Env {
			env[v.Name] = mounted.Replace(v.Value) + secrets[v.ValueFrom.SecretKeyRef.Name+"/"+v.ValueFrom.SecretKeyRef.Key]
		}
		var args []string
		for _, arg := range c.Args {
			args = append(args, mounted.Replace(arg))
		}
		process := s.container(name, args, env)
		if prepare(process); c.Ports == nil {
			s.printed[name] = process.Succeeds()
			continue
		}
		running = append(running, process.Launch())
		for _, p := range slices.DeleteFunc([]probe{c.Liveness, c.Readiness}, func(p probe) bool { return p == probe{} }) {
			require.Equal(s.t, c.Ports[0].Name, p.HTTPGet.Port)
			process.HTTPAddress()
			s.awaitOK(name, c.Ports[0].Number, p.HTTPGet.Path, "")
		}
	}
	return running
}

func TestTheChartsContainersAsProcesses(t *testing.T) {
	order := []string{"migrate", "receiver", "worker", "attribute", "findings", "ui", "load-compute", "host-poller-storage", "poller-storage"}
	s, files, sysfs := newSite(t, 71, order...), t.TempDir(), t.TempDir()
	source, _ := traffic(t, nil)
	adapter := sysfs + "/devices/pci0000:00/0000:00:01.0/infiniband/mlx5_0"
	for name, text := range map[string]string{
		files + "/fabric.txt": teststack.SmallTree.Dump(), files + "/agents.csv": source.AgentMap(), files + "/labels.csv": "node,rack\ncn0001,r1\n",
		files + "/names": `0xb8cef60300a00000 "named-by-the-site"`, files + "/guid2mkey": "0xb8cef60300a00000 0x2f\n",
		adapter + "/node_guid": "0002:0000:0000:0001", adapter + "/ports/1/link_layer": "InfiniBand", adapter + "/ports/1/state": "4: ACTIVE",
		adapter + "/ports/1/counters/port_xmit_data": "1", adapter + "/ports/1/counters/port_rcv_data": "1",
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	}
	require.NoError(t, os.MkdirAll(sysfs+"/class/infiniband", 0o700))
	require.NoError(t, os.Symlink("../.."+strings.TrimPrefix(adapter, sysfs), sysfs+"/class/infiniband/mlx5_0"))
	s.volumes = map[string]string{"files": files, "host-sys": sysfs}
	s.names = append(s.names, "ibscope-receiver.default.svc", s.addresses["receiver"], "ibscope-receiver-pods.default.svc", s.addresses["receiver"])
	pods := render(t, "--values=testdata/processes.yaml").pods(t)
	require.Len(t, pods, len(order)+1)
	fabric := teststack.StartIBSim(t, testfiles.Root(t, "enrich/topology/testdata/fat-tree-2/ibnetdiscover.txt"))
	var running []*teststack.Process
	start := func(name string) {
		running = append(running, s.runPod(name, pods[name], func(p *teststack.Process) {
			if name == "poller-storage" {
				fabric.Attach(p)
			}
		})...)
	}
	for _, name := range order {
		start(name)
	}
	s.loseASwitch()
	s.requireBytesArrive("compute", nil)
	assert.Equal(t, "cn0001", s.Query("SELECT DISTINCT host FROM node_labels WHERE fabric = 'compute' AND rack = 'r1'"))
	s.awaitOK("ui", 9340, "/api/layout?fabric=compute", "look")
	teststack.Eventually(t, "both kinds of poller are heard", func() bool {
		return s.Query("SELECT countIf(guid != '') > 0 AND countIf(guid = '') > 0 FROM port_samples WHERE fabric = 'storage' AND measured_by = 'poller'") == "1"
	})
	assert.Equal(t, "named-by-the-site", s.Query("SELECT name FROM node_labels WHERE fabric = 'storage' AND guid = '0xb8cef60300a00000'"))

	teststack.Eventually(t, "the polled links have bytes", func() bool { return s.Query("SELECT count(bytes) FROM link_usage WHERE fabric = 'storage'") != "0" })
	teststack.Eventually(t, "the webhook hears of the dead switch", func() bool { return strings.Contains(s.notices.String(), "switch_down") })
	assert.Contains(t, s.notices.String(), "spine02")
	start("doctor")
	for _, line := range []string{`ok +receiver +` + s.addresses["receiver"] + `:9343 has had \d+ datagrams`, `ok +kafka +topic`, `ok +lag`, `ok +findings`, `ok +notices`} {
		assert.Regexp(t, line, s.printed["doctor"])
	}

	// An upgrade runs the load again, after somebody has stored a newer dump.
	s.Load("compute", strings.ReplaceAll(teststack.SmallTree.Dump(), "cn0002", "newer"), "", time.Now())
	start("load-compute")
	assert.Equal(t, "newer", s.Query("SELECT DISTINCT host FROM node_labels WHERE fabric = 'compute' AND host IN ('cn0002', 'newer')"))
	for _, process := range slices.Backward(running) {
		process.Stop()
	}
}

func TestTheComposeServicesAsProcesses(t *testing.T) {
	order := []string{"migrate", "receiver", "worker", "attribute", "findings", "ui", "simulator"}
	s := newSite(t, 72, order...)
	var project struct {
		Services map[string]struct {
			Command     []string
			Environment map[string]string
			Volumes     []struct{ Type, Source string }
		}
	}
	config := teststack.Command(t, testfiles.Tool(t, "docker-compose"), "-f", testfiles.Root(t, "deploy/compose/compose.yaml"), "config", "--format=json")
	require.NoError(t, json.Unmarshal([]byte(config.Setenv("IBSCOPE_DB_PASSWORD="+s.ClickHouseSettings.Password, "IBSCOPE_NOTIFY_WEBHOOK="+s.webhook.URL).Succeeds()), &project))
	for _, service := range project.Services {
		for _, volume := range service.Volumes {
			_, err := os.Stat(volume.Source)
			assert.True(t, volume.Type != "bind" || err == nil, volume.Source)
		}
	}
	s.names = append(s.names, "receiver:6343", s.addresses["receiver"]+":6343", "USER=ibscope_reader", "USER=ibscope_reader", "USER=ibscope", "USER="+s.ClickHouseSettings.User)
	for _, name := range order {
		switch process := s.container(name, project.Services[name].Command, project.Services[name].Environment); name {
		case "migrate":
			process.Succeeds()
		case "simulator":
			process.Launch().Await("Sending live sFlow")
		default:
			process.Launch()
			s.awaitOK(name, 9343, "/readyz", "")
		}
	}
	history := s.Query("SELECT max(time) FROM port_samples")
	teststack.Eventually(t, "the simulator's live traffic comes", func() bool { return s.Query("SELECT max(time) FROM port_samples") > history })
	assert.Equal(t, "384", s.Query("SELECT uniqExact(src_guid, src_port) FROM link_usage WHERE fabric = 'demo'"))
	s.awaitOK("ui", 9340, "/api/links?fabric=demo&near=leaf01&far=spine01", "ibscope")
	s.awaitOK("ui", 9340, "/api/health?fabric=demo", "ibscope")
	teststack.Eventually(t, "the findings loop serves the webhook", func() bool { return s.Query("SELECT uniqExact(target) FROM notice_deliveries") == "1" })
	s.Load("default", teststack.SmallTree.Dump(), "", time.Now().Add(-time.Minute))
	s.requireBytesArrive("default", &simulator.Poller{Fabric: "default"})
}
