package health

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ibscope/ibscope/enrich/topology"
)

func hostsBehind(fabric *topology.Fabric, findings ...Finding) Hosts {
	return Report{Findings: findings}.hostsIn(map[string]*topology.Fabric{"f": fabric})
}

func TestWhichHostsAreBehindAFinding(t *testing.T) {
	fabric := build(t, tree, "")
	for findings, want := range map[string]struct{ list, leftOut string }{
		"critical symbol_errors leaf01:2, critical link_flapping cn0003": {"cn[0002-0003]", ""},
		"critical switch_down leaf02, critical module_hot leaf03:1":      {"cn[0005-0009]", ""},
		"critical switch_flapping leaf03":                                {"cn[0009-0012]", ""},
		"critical link_down leaf01:5, critical link_down spine02:1":      {"cn[0001-0004]", ""},
		"warning symbol_errors leaf01:2":                                 {"", ""},
		"muted switch_down leaf02":                                       {"", "under a mute: switch_down at leaf02"},
		"critical link_down leaf01:5":                                    {"", "link_down at leaf01 [5] - spine01 [1]"},
		"critical link_down leaf01:5, muted link_down leaf01:6":          {"", "1 critical finding with no hosts"},
		"critical switch_down spine01":                                   {"", "switch_down at spine01"},
		"critical switch_hot leaf01":                                     {"", "switch_hot at leaf01"},
		"critical fabric_silent leaf01:1":                                {"", "fabric_silent (the whole fabric)"},
		"critical sm_missing cn0001":                                     {"", "sm_missing (the whole fabric)"},
		"warning host_down leaf01:1":                                     {"", "1 warning of a host or a link that is down"},
	} {
		var found []Finding
		for text := range strings.SplitSeq(findings, ", ") {
			words := strings.Fields(text)
			f := findingAt(t, fabric, strings.Replace(words[0], "muted", "critical", 1), words[1], words[2])
			f.Muted = words[0] == "muted"
			found = append(found, f)
		}
		hosts := hostsBehind(fabric, found...)
		assert.Equal(t, want.list, strings.TrimSpace(written(t, hosts.Write)), findings)
		assert.Contains(t, written(t, hosts.WriteCaveats), want.leftOut, findings)
		assert.Equal(t, want.leftOut == "", len(hosts.LeftOut) == 0, findings)
	}
}

func TestOnlyPlainHostNamesReachSlurm(t *testing.T) {
	fabric := build(t, renamed(
		"cn0001", "GPU1.hpc.example", "cn0002", "all", "cn0003", "x;reboot", "cn0004", "cn[1-9]",
		"cn0005", "twin.a.example", "cn0009", "twin.b.example", "cn0006", "10.0.0.6", "cn0007 mlx5_0", "MT4123 ConnectX6 Mellanox Technologies", "cn0008", "-f",
	), "")
	hosts := hostsBehind(fabric, findingAt(t, fabric, "critical", "switch_down", "leaf01"), findingAt(t, fabric, "critical", "switch_down", "leaf02"))
	assert.Equal(t, "GPU1", hosts.List)
	assert.Contains(t, written(t, hosts.WriteCaveats), "7 adapters with no host name that is safe to give to Slurm: all mlx5_0, x;reboot mlx5_0")
}
