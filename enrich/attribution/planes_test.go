package attribution_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/attribution"
	"github.com/ibscope/ibscope/enrich/routing"
	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
)

// In each plane, gpu1 sends 3 GB to gpu3 and gpu2 sends 1 GB to gpu4, half through each spine.
func TestEveryPlaneHasItsPartOfAFlow(t *testing.T) {
	for _, tree := range []testfiles.PlaneTree{{}, {JoinedChips: true}} {
		dump, err := topology.ReadDump("dump", strings.NewReader(tree.Dump()))
		require.NoError(t, err)
		fabric, _ := dump.Build(nil, nil)
		network := routing.New(fabric)
		counted := attribution.Minute{Usage: map[topology.Port]attribution.Usage{}, MaxUsers: 10}
		var packets []attribution.Packets
		var uplinks []topology.Port
		for _, d := range network.Directions {
			switchOrHost := func(end topology.End) string { return fabric.Node(end.Node).Name[:5] }
			from, to := strings.TrimSpace(switchOrHost(d.From)), strings.TrimSpace(switchOrHost(d.To))
			bytes := map[string]uint64{"gpu1>leaf1": 3e9, "gpu2>leaf1": 1e9, "leaf1>spine": 2e9, "spine>leaf2": 2e9, "leaf2>gpu3": 3e9, "leaf2>gpu4": 1e9}[from+">"+to]
			counted.Usage[d.From.Port] = attribution.Usage{Bytes: bytes, Seconds: 60}
			if bytes == 2e9 {
				uplinks = append(uplinks, d.From.Port)
			}
			if peer := map[string]string{"gpu1": "gpu3", "gpu2": "gpu4"}[from]; peer != "" {
				packets = append(packets, attribution.Packets{
					Link: d.From.Port, Outbound: true, SLID: d.From.LID, DLID: d.From.LID + 2, From: from, To: peer, Count: bytes / 1e6, Bytes: bytes / 1e3, Rate: 1e3,
				})
			}
		}
		require.Len(t, uplinks, 16)
		sampled := counted
		sampled.Packets = packets
		for method, minute := range map[attribution.Method]attribution.Minute{attribution.Estimated: counted, attribution.Routed: sampled} {
			result := attribution.Attribute(network, minute)
			for _, uplink := range uplinks {
				byDestination := map[string]float64{}
				for _, part := range result.Links[uplink] {
					assert.Equal(t, method, part.Method, uplink)
					byDestination[part.To] += float64(part.Bytes)
				}
				assert.InDeltaMapValues(t, map[string]float64{"gpu3": 1.5e9, "gpu4": 0.5e9}, byDestination, 2e7, method)
			}
		}
	}
}
