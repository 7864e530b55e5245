package release_test

import (
	"fmt"
	"io"
	"mime"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/load"
)

const anyLoopbackPort = "127.0.0.1:0"

// httpAnswer is a response that has been read.
type httpAnswer struct {
	status          int
	mediaType, body string
}

func httpGet(t *testing.T, url string) httpAnswer {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")) // It is empty if there is none.
	return httpAnswer{response.StatusCode, mediaType, string(body)}
}

func (s *surface) addRoute(route string, answer httpAnswer) {
	s.addValues("route "+route, fmt.Sprintf("%d %s", answer.status, answer.mediaType))
}

// addService adds a running service's probes and metrics.
func (s *surface) addService(t *testing.T, name string, service *teststack.Process) {
	t.Helper()
	url := "http://" + service.HTTPAddress()
	teststack.Eventually(t, name+" is ready", func() bool { return httpGet(t, url+"/readyz").status != http.StatusServiceUnavailable })
	for _, path := range []string{"/metrics", "/healthz", "/readyz"} {
		s.addRoute(name+" GET "+path, httpGet(t, url+path))
	}
	s.addMetrics(t, name, service)
}

// openLabels have values that depend on the installation.
var openLabels = []string{"partition", "version"}

func (s *surface) addMetrics(t *testing.T, service string, metrics prometheus.Gatherer) {
	t.Helper()
	families, err := metrics.Gather()
	require.NoError(t, err)
	for _, family := range families {
		if !strings.HasPrefix(family.GetName(), "ibscope_") {
			continue
		}
		item := "metric " + service + " " + family.GetName()
		for _, series := range family.GetMetric() {
			var names []string
			for _, label := range series.GetLabel() {
				names = append(names, label.GetName())
				if !slices.Contains(openLabels, label.GetName()) {
					s.add(fmt.Sprintf("%s has %s=%s", item, label.GetName(), label.GetValue()))
				}
			}
			slices.Sort(names)
			s.addValues(item, fmt.Sprintf("%s {%s}", strings.ToLower(family.GetType().String()), strings.Join(names, ",")))
		}
	}
}

// addWorkerService is addService, once the worker has the metrics that come with a partition's first batch.
func (s *surface) addWorkerService(t *testing.T, name string, service *teststack.Process) {
	t.Helper()
	teststack.Eventually(t, name+" has stored a batch", func() bool {
		return teststack.Metric(t, service, "ibscope_worker_last_batch_timestamp_seconds") > 0
	})
	s.addService(t, name, service)
}

func mapURL(service *teststack.Process) string {
	return service.Await(`"serving the map","url":"([^"]+)/"`)
}

// observeOneHost adds "up", its data folder, and a load test against it.
func observeOneHost(t *testing.T, s *surface) {
	data := filepath.Join(t.TempDir(), "data")
	up := teststack.Ibscope(t, "up", "--data", data, "--fabric=load1", "--batch-wait=200ms", "--rollup-wait=1s",
		"--listen", anyLoopbackPort, "--http", anyLoopbackPort, "--ui-listen", anyLoopbackPort).Setenv("GOGC=73", "TZ=UTC").Launch()
	s.addRoute("up GET /", httpGet(t, mapURL(up)+"/"))
	for _, file := range []string{"ibscope.json", "endpoints.json"} {
		s.addJSON(t, "file "+file, testfiles.Read(t, filepath.Join(data, file)))
	}
	if teststack.Metric(t, up, "go_gc_gogc_percent") == 73 {
		s.add("variable GOGC overrules the worker's own setting")
	}
	s.addLoadTest(t, data, up.SFlowAddress())
	s.addWorkerService(t, "up", up)
	up.Stop()
}

// addLoadTest tries again if a busy machine stalls the sender, which then prints no result.
// A further run needs a fabric of its own, which no row reaches. That changes its figures, and not its keys.
func (s *surface) addLoadTest(t *testing.T, data, collector string) {
	t.Helper()
	var run *teststack.Process
	attempt := 0
	teststack.Eventually(t, "the load test's sender keeps up", func() bool {
		attempt++
		run = teststack.Ibscope(t, "loadtest", "--json", "--data", data, "--collector", collector,
			fmt.Sprintf("--fabric=load%d", attempt), "--ports=1", "--poll-every=1s", "--duration=5s")
		return run.Status() == 0 || !strings.Contains(run.Err.String(), load.ErrSenderBehind.Error())
	})
	require.NotEmpty(t, run.Out.String(), run.Err.String())
	s.addJSON(t, "loadtest", run.Out.String())
}
