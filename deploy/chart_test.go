package deploy_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/ibscope/ibscope/internal/testkit/testfiles"
)

// namespace is one that enforces a Pod Security level.
type namespace struct {
	t      *testing.T
	server *apiServer
	name   string
}

func newNamespace(t *testing.T, s *apiServer, name, level string) namespace {
	t.Helper()
	s.create("/api/v1/namespaces", fmt.Sprintf(`{metadata: {name: %s, labels: {pod-security.kubernetes.io/enforce: %s}}}`, name, level))
	go s.completeHooks(t.Context(), name, "ibscope-migrate", "ibscope-load-storage")
	return namespace{t, s, name}
}

func (n namespace) helm(args ...string) string {
	n.t.Helper()
	return helm(n.t, args...).With("--kubeconfig", n.server.kubeconfig, "--namespace", n.name).Succeeds()
}

func (n namespace) get(api, path string) string {
	n.t.Helper()
	return n.server.get(api + "/namespaces/" + n.name + "/" + path)
}

// follow runs the commands of a section on upgrading. It deletes the workers itself, since no controller here would finish kubectl's deletion.
func (n namespace) follow(section, chart string) {
	n.t.Helper()
	for _, command := range testfiles.ManualCommands(n.t, "upgrading.md", section) {
		if arguments, isHelm := strings.CutPrefix(command, "helm "); isHelm {
			n.helm(strings.Fields(strings.Replace(arguments, "deploy/helm", chart, 1))...)
			continue
		}
		require.Equal(n.t, "kubectl delete deployment ibscope-worker --cascade=foreground", command)
		require.Contains(n.t, n.server.call(n.t.Context(), http.MethodDelete, "/apis/apps/v1/namespaces/"+n.name+"/deployments/ibscope-worker", ""), `"Success"`)
	}
	assert.Regexp(n.t, `"replicas":[1-9]`, n.get("/apis/apps/v1", "deployments/ibscope-worker"))
}

// admit returns the API server's answer to a pod. The level is enforced only on pods, which nothing here would make.
func (n namespace) admit(template podTemplate) string {
	pod, err := yaml.Marshal(map[string]yaml.Node{"spec": template.Spec})
	require.NoError(n.t, err)
	return n.server.call(n.t.Context(), http.MethodPost, "/api/v1/namespaces/"+n.name+"/pods?dryRun=All&fieldValidation=Strict", "metadata: {name: p}\n"+string(pod))
}

// requireDashboardsAndRules compares what is installed with the originals, which are outside the chart.
func (n namespace) requireDashboardsAndRules() {
	t := n.t
	dashboards := parse[object](t, n.get("/api/v1", "configmaps/ibscope-dashboards"))
	originals, err := filepath.Glob("grafana/dashboards/*.json")
	require.NoError(t, err)
	require.NotEmpty(t, originals)
	require.Len(t, dashboards.Data, len(originals))
	for _, path := range originals {
		assert.JSONEq(t, testfiles.Read(t, path), dashboards.Data["ibscope-"+filepath.Base(path)], path)
	}
	rules, err := yaml.Marshal(parse[object](t, n.get("/apis/monitoring.coreos.com/v1", "prometheusrules/ibscope-alerts")).Spec)
	require.NoError(t, err)
	assert.YAMLEq(t, testfiles.Read(t, "prometheus/rules.yaml"), string(rules))
}

func TestTheChartOnARealAPIServer(t *testing.T) {
	chart := copyOfChart(t)
	helm(t, "lint", "--strict", chart).Succeeds()
	helm(t, "lint", "--strict", chart, everything, extras).Succeeds()
	s := startAPIServer(t)
	for _, kind := range []string{"ServiceMonitor", "PrometheusRule"} {
		s.create("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", fmt.Sprintf(`{metadata: {name: %ss.monitoring.coreos.com}, spec: {
			group: monitoring.coreos.com, scope: Namespaced, names: {plural: %[1]ss, kind: %s}, versions: [{name: v1, served: true, storage: true,
			schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`, strings.ToLower(kind), kind))
	}

	t.Run("the defaults, and then more", func(t *testing.T) {
		n := newNamespace(t, s, "strict", "restricted")
		notes := n.helm("install", "ibscope", chart, "--set=kafka.brokers={k:9092},clickhouse.addresses={c:9000}")
		assert.Contains(t, notes, "Fabric default is on UDP port 6343")
		assert.Contains(t, notes, "docker.io/library/ibscope")
		assert.Contains(t, notes, "no notice tells of a dead switch")
		assert.Contains(t, notes, "helm -n strict test ibscope --logs")
		assert.Regexp(t, `TEST SUITE: +ibscope-doctor(?s:.*)Phase: +Succeeded`, n.helm("test", "ibscope"))
		n.helm("upgrade", "ibscope", chart, everything)
		assert.Contains(t, n.get("/api/v1", "services/ibscope-receiver"), `"externalTrafficPolicy":"Local"`)
		n.helm("uninstall", "ibscope")
		assert.NotContains(t, n.get("/apis/apps/v1", "deployments"), "ibscope")
	})

	t.Run("every value", func(t *testing.T) {
		n := newNamespace(t, s, "whole", "privileged")
		notes := n.helm("install", "ibscope", chart, everything, extras)
		assert.NotContains(t, notes, "WARNING")
		assert.Contains(t, notes, "https://map.example.org")
		assert.Contains(t, notes, "exec deployment/ibscope-findings -- ibscope findings test")
		assert.Contains(t, notes, "GRANT INSERT ON ibscope.finding_rounds TO attribute")
		n.requireDashboardsAndRules()
		alerts := parse[object](t, n.get("/api/v1", "configmaps/ibscope-grafana-alerts"))
		assert.Equal(t, testfiles.Read(t, "grafana/provisioning/alerting/ibscope.json"), alerts.Data["ibscope.json"])
		for _, c := range []struct{ api, path, want string }{
			{"/api/v1", "configmaps?labelSelector=grafana_dashboard=1", "ibscope-dashboards"},
			{"/api/v1", "configmaps?labelSelector=grafana_alert=1", "ibscope-grafana-alerts"},
			{"/api/v1", "configmaps?labelSelector=grafana_datasource=1", "ibscope-datasource"},
			{"/api/v1", "services/ibscope-receiver", `"nodePort":30343`},
			{"/api/v1", "services/ibscope-receiver", `"loadBalancerIP":"192.0.2.10","loadBalancerSourceRanges":["10.20.0.0/16"]`},
			{"/api/v1", "services/ibscope-ui", `"nodePort":30340`},
			{"/api/v1", "serviceaccounts/ibscope", `"owner":"hpc"`},
			{"/api/v1", "serviceaccounts/ibscope-migrate", `"owner":"hpc"`},
			{"/apis/networking.k8s.io/v1", "ingresses/ibscope-ui", `"tls":[{"hosts":["map.example.org"],"secretName":"map-tls"}]`},
			{"/apis/networking.k8s.io/v1", "ingresses/ibscope-ui", `"backend":{"service":{"name":"ibscope-ui","port":{"name":"map"}}}`},
		} {
			assert.Contains(t, n.get(c.api, c.path), c.want)
		}
		// Helm keeps a release in a secret, which holds 1 MiB. This fails well before that.
		release := parse[object](t, n.get("/api/v1", "secrets/sh.helm.release.v1.ibscope.v1")).Data["release"]
		assert.Less(t, len(release)*3/4, 1<<19)
		t.Logf("the release takes %d KiB, and the dashboards %d KiB", len(release)*3/4>>10, len(n.get("/api/v1", "configmaps/ibscope-dashboards"))>>10)
	})

	// first-release.tgz is "helm package" of that release's chart. Its defaults stand in for today's under --reuse-values.
	t.Run("from the first release", func(t *testing.T) {
		n := newNamespace(t, s, "upgraded", "privileged")
		n.helm("install", "ibscope", "testdata/first-release.tgz", everything, privileged)
		assert.Contains(t, n.get("/apis/apps/v1", "deployments/ibscope-poller-compute"), "$(IBSCOPE_M_KEY)")
		n.follow("Helm", chart)
		assert.NotContains(t, n.get("/apis/apps/v1", "deployments/ibscope-poller-compute"), "$(IBSCOPE_M_KEY)")
		n.requireDashboardsAndRules()
		fresh := newNamespace(t, s, "fresh", "privileged")
		fresh.helm("install", "ibscope", chart, everything, privileged)
		for _, part := range []string{"manifest", "hooks"} {
			assert.Equal(t, fresh.helm("get", part, "ibscope"), strings.ReplaceAll(n.helm("get", part, "ibscope"), n.name, fresh.name))
		}
		n.follow("Going back", chart)
		assert.Contains(t, n.get("/apis/apps/v1", "deployments/ibscope-poller-compute"), "$(IBSCOPE_M_KEY)")
		n.helm("upgrade", "ibscope", chart, "--reuse-values", "--set=grafanaAlerts.enabled=true,grafanaDatasource.enabled=true,serviceAccount.create=true,findings.webhook.existingSecret=chat")
		assert.Contains(t, n.get("/apis/apps/v1", "deployments/ibscope-findings"), `{"name":"IBSCOPE_NOTIFY_WEBHOOK","valueFrom":{"secretKeyRef":{"name":"chat","key":"webhook"}}}`)
		assert.Contains(t, n.get("/api/v1", "configmaps?labelSelector=grafana_datasource=1"), "ibscope-datasource")
	})

	t.Run("Pod Security", func(t *testing.T) {
		restricted, baseline, open := newNamespace(t, s, "r", "restricted"), newNamespace(t, s, "b", "baseline"), newNamespace(t, s, "p", "privileged")
		pods := render(t, everything, privileged).templates(t)
		assert.Contains(t, baseline.admit(pods["poller-storage"]), `"creationTimestamp"`, "with a device plugin")
		for _, name := range []string{"receiver", "poller-compute", "host-poller-compute"} {
			assert.Contains(t, baseline.admit(pods[name]), "violates PodSecurity", name)
			assert.Contains(t, open.admit(pods[name]), `"creationTimestamp"`, name)
		}
		assert.Contains(t, restricted.admit(pods["poller-storage"]), "violates PodSecurity")
		pods = render(t, everything).templates(t)
		assert.Len(t, pods, 8)
		for name, pod := range pods {
			assert.Contains(t, restricted.admit(pod), `"creationTimestamp"`, name)
		}
	})
}
