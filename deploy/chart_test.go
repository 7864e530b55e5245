package deploy_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
)

func helm(t *testing.T, args ...string) *teststack.Process {
	t.Helper()
	process := teststack.Command(t, testfiles.Tool(t, "helm"), args...)
	process.Dir = testfiles.Root(t, "deploy")
	return process
}

// workloads returns the pod template of each rendered object that has one, by the object's name.
func workloads(t *testing.T, args ...string) map[string]*yaml.Node {
	t.Helper()
	found := map[string]*yaml.Node{}
	for objects := yaml.NewDecoder(strings.NewReader(helm(t, "template", "ibscope", "helm").With(args...).Succeeds())); ; {
		var object struct {
			Metadata struct{ Name string }
			Spec     struct{ Template struct{ Spec yaml.Node } }
		}
		err := objects.Decode(&object)
		if errors.Is(err, io.EOF) {
			return found
		}
		if require.NoError(t, err); !object.Spec.Template.Spec.IsZero() {
			found[strings.TrimPrefix(object.Metadata.Name, "ibscope-")] = &object.Spec.Template.Spec
		}
	}
}

func TestTheChartOnARealAPIServer(t *testing.T) {
	everything, privileged := "--values=testdata/everything.yaml", "--values=testdata/privileged.yaml"
	helm(t, "lint", "--strict", "helm").Succeeds()
	helm(t, "lint", "--strict", "helm", everything).Succeeds()
	s := startAPIServer(t)
	for namespace, level := range map[string]string{"strict": "restricted", "open": "privileged"} {
		s.create("/api/v1/namespaces", fmt.Sprintf(`{metadata: {name: %s, labels: {pod-security.kubernetes.io/enforce: %s}}}`, namespace, level))
		go s.completeJobs(t.Context(), namespace, "ibscope-migrate", "ibscope-load-storage")
	}
	for _, kind := range []string{"ServiceMonitor", "PrometheusRule"} {
		s.create("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", fmt.Sprintf(`{metadata: {name: %ss.monitoring.coreos.com}, spec: {
			group: monitoring.coreos.com, scope: Namespaced, names: {plural: %[1]ss, kind: %s}, versions: [{name: v1, served: true, storage: true,
			schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`, strings.ToLower(kind), kind))
	}
	run := func(namespace string, args ...string) string {
		return helm(t, args...).With("--kubeconfig", s.kubeconfig, "--namespace", namespace).Succeeds()
	}
	list := func(path string) string { return s.call(t.Context(), http.MethodGet, path, "") }

	assert.Contains(t, run("strict", "install", "ibscope", "helm", "--set=kafka.brokers={k:9092},clickhouse.addresses={c:9000}"), "Fabric default is on UDP port 6343")
	run("strict", "upgrade", "ibscope", "helm", everything)
	assert.Contains(t, list("/api/v1/namespaces/strict/services/ibscope-receiver"), `"externalTrafficPolicy":"Local"`)
	assert.Contains(t, list("/api/v1/namespaces/strict/configmaps/ibscope-dashboards"), "ibscope-fabric.json")
	assert.Contains(t, list("/apis/monitoring.coreos.com/v1/namespaces/strict/prometheusrules"), "IbscopeNothingStored")
	run("strict", "uninstall", "ibscope")
	assert.NotContains(t, list("/apis/apps/v1/namespaces/strict/deployments"), "ibscope")
	run("open", "install", "ibscope", "helm", everything, privileged)

	// The level is enforced on pods, which nothing here would make.
	admit := func(namespace string, spec *yaml.Node) string {
		pod, err := yaml.Marshal(map[string]*yaml.Node{"spec": spec})
		require.NoError(t, err)
		return s.call(t.Context(), http.MethodPost, "/api/v1/namespaces/"+namespace+"/pods?dryRun=All&fieldValidation=Strict", "metadata: {name: p}\n"+string(pod))
	}
	pods := workloads(t, everything)
	assert.Len(t, pods, 7)
	for name, spec := range pods {
		assert.Contains(t, admit("strict", spec), `"creationTimestamp"`, name)
	}
	pods = workloads(t, everything, privileged)
	for _, name := range []string{"receiver", "poller-compute", "poller-storage"} {
		assert.Contains(t, admit("strict", pods[name]), "violates PodSecurity", name)
		assert.Contains(t, admit("open", pods[name]), `"creationTimestamp"`, name)
	}
}

func TestWrongValuesAreRefused(t *testing.T) {
	for set, want := range map[string]string{
		"kafka.brokers=null":                        "set kafka.brokers",
		"worker.replica=3":                          "additional properties 'replica' not allowed",
		"worker.autoscaling.maxReplicas=9":          "more workers than migrate.partitions",
		"kafka.sasl=kerberos":                       "must be one of",
		"kafka.existingSecret=":                     "kafka.sasl, kafka.user and kafka.existingSecret go together",
		"clickhouse.password=s3cret":                "additional properties 'password' not allowed",
		"ui.existingSecret=":                        "the map needs ui.existingSecret",
		"fabrics[1].port=6343":                      "two fabrics have the port 6343",
		"fabrics[0].name=Compute Fabric":            "/fabrics/0/name",
		"fabrics[0].poller.deviceResource=rdma/hca": "missing property 'nodeSelector'",
	} {
		assert.Contains(t, helm(t, "template", "ibscope", "helm", "--values=testdata/everything.yaml", "--set", set).Fails(), want)
	}
}
