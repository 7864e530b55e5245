package health

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/loadtest/simulator"
)

// tree has the hosts cn0001 to cn0012 at the ports 1 to 4 of three leaves. Port 5 leads to spine01, and 6 to spine02.
var tree = simulator.FatTree{Leaves: 3, Spines: 2, HostsPerLeaf: 4, Cables: 1, Rate: "4xHDR"}.Dump()

func renamed(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(tree) }

func build(t *testing.T, dump, labels string) *topology.Fabric {
	t.Helper()
	var update topology.Update
	var err error
	update.Dump, err = topology.ReadDump("dump", strings.NewReader(dump))
	require.NoError(t, err)
	if labels != "" {
		update.Labels, err = topology.ReadLabels("labels", strings.NewReader(labels))
		require.NoError(t, err)
	}
	proposal, err := update.Propose(nil)
	require.NoError(t, err)
	return proposal.Snapshot.Fabric
}

// findingAt names the first link of a place, as link_health does.
func findingAt(t *testing.T, fabric *topology.Fabric, severity, kind, where string) Finding {
	t.Helper()
	place, err := fabric.FindPlace(where)
	require.NoError(t, err)
	link := LinksAt(fabric, place)[0]
	return Finding{
		Fabric: "f", Severity: severity, Kind: kind, GUID: link.A.Node.String(), Port: link.A.Number, Name: fabric.Node(link.A.Node).Name,
		PeerGUID: link.B.Node.String(), PeerPort: link.B.Number, PeerName: fabric.Node(link.B.Node).Name,
	}
}

func nameOf(fabric *topology.Fabric, port topology.Port) string {
	return strings.TrimSuffix(fmt.Sprintf("%s:%d", fabric.Node(port.Node).Name, port.Number), ":0")
}

func written(t *testing.T, write func(io.Writer) error) string {
	t.Helper()
	var text strings.Builder
	require.NoError(t, write(&text))
	return text.String()
}
