package main

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
)

func caseFile(t *testing.T, name string) string {
	t.Helper()
	return testfiles.Root(t, "enrich/topology/testdata/cases/"+name)
}

func TestCheckCountsTheHostsOfOddDumps(t *testing.T) {
	for dump, c := range map[string]struct {
		flags []string
		hosts int
	}{
		"names-stale-description.txt": {[]string{"--names", caseFile(t, "names-stale-description.map")}, 2},
		"hosts-domain-and-case.txt":   {nil, 1},
		"hosts-named-mt.txt":          {nil, 2},
	} {
		var result checkResult
		require.NoError(t, json.Unmarshal([]byte(teststack.Ibscope(t, "topology", "check", "--json", caseFile(t, dump)).With(c.flags...).Succeeds()), &result))
		assert.Equal(t, c.hosts, result.Hosts, dump)
	}
	assert.Contains(t, teststack.Ibscope(t, "topology", "check", caseFile(t, "iblinkinfo.txt")).Fails(), "this is the output of iblinkinfo")
}

func TestPathReadsOddTables(t *testing.T) {
	for tables, dump := range map[string]string{
		"routes-port-guid-differs.dump": "routes-port-guid-differs.txt", "ibdiagnet2.fdbs": "small.txt", "routes-cr.dump": "small.txt",
	} {
		var path struct {
			Hops []json.RawMessage `json:"hops"`
		}
		text := teststack.Ibscope(t, "path", "--json", "--topology", caseFile(t, dump), "--routes", caseFile(t, tables), "cn101", "cn201").Succeeds()
		require.NoError(t, json.Unmarshal([]byte(text), &path))
		assert.Len(t, path.Hops, 4, tables)
	}
}

func TestPathWarnsOfARateThatItsDumpLeavesInDoubt(t *testing.T) {
	command := teststack.Ibscope(t, "path", "--topology", caseFile(t, "rate-differs.txt"), "cn101", "cn201")
	assert.Contains(t, command.Succeeds(), "50 Gb/s")
	assert.Contains(t, command.Err.String(), "rate-differs.txt:7: the link runs at 1xHDR here and at 4xHDR at line 15")
}

func TestLoadStoresTheTiersAndRatesOfOddDumps(t *testing.T) {
	p := teststack.New(t)
	load := func(fabric string) string {
		return teststack.Ibscope(t, "topology", "load", "--json", "--fabric", fabric, caseFile(t, fabric+".txt")).With(p.Flags("clickhouse")...).Succeeds()
	}
	for fabric, want := range map[string]string{
		"tiers-edge-switch":       "edge\t1\nleaf\t1\nspine\t2",
		"tiers-storage-on-spines": "leaf\t1\nspine\t2",
	} {
		load(fabric)
		assert.Equal(t, want, p.Query("SELECT DISTINCT extract(name, '[a-z]+'), tier FROM node_labels WHERE kind = 'switch' AND fabric = '"+fabric+"' ORDER BY ALL"))
	}
	assert.Contains(t, load("rate-differs"), "rate-differs.txt:7: the link runs at 1xHDR here and at 4xHDR at line 15")
	assert.Equal(t, "50000000000", p.Query("SELECT min(capacity_bps) FROM links WHERE fabric = 'rate-differs'"))
}
