package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
)

func TestUFMReachesLinkUsageToTheByte(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	up := f.up()
	f.ibscope(loadSmallTree(t)...).With("--at=10m").Succeeds()

	// Each direction has a rate of its own, and counters with more digits than a float64 holds.
	const lastSample, origin = 4, 1<<60 + 1
	words, peer, truth := map[topology.Port]uint64{}, map[topology.Port]topology.Port{}, map[string]uint64{}
	for i, link := range teststack.Fabric(t, teststack.SmallTree.Dump()).Links {
		words[link.A.Port], words[link.B.Port] = 1e9+uint64(2*i), 1e9+uint64(2*i+1)
		peer[link.A.Port], peer[link.B.Port] = link.B.Port, link.A.Port
	}
	for port, each := range words {
		truth[teststack.Key(port)] = 4 * each * lastSample
	}
	var served atomic.Uint64
	start := time.Now().Add(-2 * time.Second)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "hunter2" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		n := min(served.Load()/3, lastSample) // Each sample is served three times.
		if r.URL.Path == "/metrics" {
			served.Add(1)
		}
		for port := range words {
			line := func(name, labels string, value uint64) {
				_, _ = fmt.Fprintf(w, `%s{node_guid="%x", port_num="%d"%s} %d %d`+"\n", name, uint64(port.Node), port.Number, labels, value, start.UnixMilli()+1000*int64(n))
			}
			if r.URL.Path == "/metrics" {
				line("PortXmitDataExtended", "", origin+n*words[port])
				line("PortRcvDataExtended", "", origin+n*words[peer[port]])
				line("PortNovelty", "", 1)
			} else {
				line("Module_Temperature", fmt.Sprintf(`, Cable_SN="MT%d"`, min(words[port], words[peer[port]])), 51)
				line("phy_received_bits", "", origin+n*2e11)
				line("phy_corrected_bits", "", n*2000)
				line("Chip_Temp", "", 63)
			}
		}
	}))
	defer server.Close()
	url := strings.Replace(server.URL, "//", "//admin:hunter2@", 1)
	poll := func(args ...string) *teststack.Process {
		return teststack.Ibscope(t, "poll", "--ufm", url, "--ufm", url+"/xcset/low_freq_debug", "--collector", up.SFlowAddress()).With(args...)
	}

	poll("--once").Succeeds()
	service := poll("--poll-every=100ms", "--http=127.0.0.1:0").Launch()
	teststack.Eventually(t, "the last sample is stored", func() bool { return f.query("SELECT count() FROM port_samples") == fmt.Sprint(len(words)*lastSample) })
	teststack.Eventually(t, "an error rate is stored", func() bool {
		return f.query("SELECT uniqExact(guid, port) FROM link_quality WHERE raw_ber > 0") == "64"
	})
	service.Stop()
	health := f.ibscope("health")
	health.Status()
	assert.Contains(t, strings.Join(strings.Fields(health.Out.String()), " "), "whether the link is up at 64 link ends whose source gives no state")
	poll("--once").Succeeds()
	assert.Equal(t, len(words), strings.Count(poll("--once", "--json").Succeeds(), `"PortXmitData":`))
	report := poll("--check").Succeeds()
	assert.Contains(t, report, "Ports: 64 on 22 nodes\nOf those: 64 with traffic")
	assert.Regexp(t, `PortNovelty +unknown +64`, report)
	assert.NotContains(t, report+service.Err.String(), "hunter2")
	assert.NotContains(t, report, "MT1000")
	teststack.Eventually(t, "the rollups have caught up", func() bool {
		return f.query("SELECT (SELECT sum(bytes) FROM link_usage_hourly) >= sum(tx_bytes) FROM port_samples") == "1"
	})
	teststack.RequireTotals(t, truth, f.query)
	assert.Equal(t, "32\t[51]\t[1e-8]\t[63]", f.query(`SELECT uniqExact(serial), groupUniqArray(temperature_c),
		(SELECT groupUniqArray(round(toFloat64(raw_ber), 12)) FROM link_quality), (SELECT groupUniqArray(temperature_c) FROM node_sensors) FROM cables`))
}
