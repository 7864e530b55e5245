package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
)

func TestPrometheusRules(t *testing.T) {
	said := teststack.Command(t, testfiles.Tool(t, "promtool"), "test", "rules", testfiles.Root(t, "deploy/prometheus/rules_test.yaml")).Succeeds()
	assert.Contains(t, said, "SUCCESS")
}

func TestThePipelineDashboardOnARealPrometheus(t *testing.T) {
	server, promtool := testfiles.Tool(t, "prometheus"), testfiles.Tool(t, "promtool")
	demo := teststack.Ibscope(t, "demo", "--data", t.TempDir(), "--log-level=info", "--ui-listen=off").Launch()
	defer demo.Stop()
	config := fmt.Sprintf("scrape_configs: [{job_name: ibscope, scrape_interval: 1s, static_configs: [{targets: ['%s']}]}]", demo.HTTPAddress())
	address := teststack.FreeAddress(t)
	teststack.Command(t, server, "--config.file", testfiles.Write(t, "prometheus.yaml", config), "--storage.tsdb.path", t.TempDir(), "--web.listen-address", address).Launch()
	demo.Await("Sending live sFlow")
	panels := read[committed](t, "dashboards/pipeline").Panels
	assert.NotEmpty(t, panels)
	for _, panel := range panels {
		assert.NotEmpty(t, panel.Targets, panel.Title)
		for _, target := range panel.Targets {
			teststack.Eventually(t, target.Expr+" has a value", func() bool {
				query := teststack.Command(t, promtool, "query", "instant", "http://"+address, strings.ReplaceAll(target.Expr, "$__rate_interval", "1m"))
				return query.Status() == 0 && strings.Contains(query.Out.String(), "=>") && !strings.Contains(query.Out.String(), "NaN")
			})
		}
	}
}
