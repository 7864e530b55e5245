package standin_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/testkit/standin"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/loadtest/simulator"
)

// The poller's tests mean something only if the real tools read the stand-in as they would a device.
func TestTheInfiniBandToolsReadTheStandIn(t *testing.T) {
	truth, err := simulator.FatTree{Leaves: 2, Spines: 2, HostsPerLeaf: 2, Cables: 1, Rate: "2xNDR"}.Fabric()
	require.NoError(t, err)
	fabric := standin.New(t, truth)
	leaf, far := fabric.Named("MF0;leaf01:MQM8700/U1"), fabric.Named("cn0004 mlx5_0").Ports[1]
	counters := map[string]uint64{
		"PortXmitData": 1 << 40, "PortRcvPkts": 4, "PortXmitWait": 5, "SymbolErrorCounter": 70_000, "LinkDownedCounter": 3, "VL15Dropped": 9,
		"SyncHeaderErrorCounter": 6, "UnknownBlockCounter": 7,
	}
	leaf.Ports[2].Counters = func(time.Time) map[string]uint64 { return counters }
	far.Manager = &standin.Manager{State: 3, Priority: 14, Started: time.Now()}
	environment := fabric.Host(fabric.Named("cn0001 mlx5_0")).Environment(t)
	run := func(name string, args ...string) (string, error) {
		command := exec.CommandContext(t.Context(), testfiles.Tool(t, name), args...)
		command.Env = environment
		output, err := command.CombinedOutput()
		return string(output), err
	}
	prints := func(name string, args ...string) string {
		output, err := run(name, args...)
		require.NoError(t, err, output)
		return output
	}

	dump, err := topology.ReadDump("ibnetdiscover", strings.NewReader(prints("ibnetdiscover")))
	require.NoError(t, err)
	found, _ := dump.Build(nil, nil)
	assert.Equal(t, truth.Links, found.Links)

	lid := fmt.Sprint(leaf.Ports[0].LID)
	wide, speeds := prints("perfquery", "-x", lid, "2"), prints("perfquery", "-T", lid, "2")
	for name, value := range counters {
		assert.Regexp(t, fmt.Sprintf(`(?m)^%s:\.*%d$`, name, value), wide+speeds)
	}
	assert.Regexp(t, `(?s)SymbolErrorCounter:\.*65535\n.*PortXmitData:\.*4294967295\n`, prints("perfquery", lid, "2"))
	assert.Regexp(t, `Tick:\.*0x07`, prints("perfquery", "-c", lid, "2"))
	assert.Contains(t, prints("sminfo", fmt.Sprint(far.LID)), "priority 14 state 3 SMINFO_MASTER")
	assert.Contains(t, prints("ibtracert", fmt.Sprint(fabric.Named("cn0001 mlx5_0").Ports[1].LID), fmt.Sprint(far.LID)), "spine01")

	fabric.Change(func() { far.MKey = 5 })
	_, err = run("smpquery", "-t", "10", "nodeinfo", fmt.Sprint(far.LID))
	require.Error(t, err)
	prints("smpquery", "-y", "5", "nodeinfo", fmt.Sprint(far.LID))

	_, err = run("perfquery", "-t", "100", "-R", lid, "2")
	require.Error(t, err)
	assert.NotEmpty(t, fabric.Misuses(), "a Set is noticed")
}
