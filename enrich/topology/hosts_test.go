package topology_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/topology"
)

func hostsOf(fabric *topology.Fabric) (hosts []string) {
	for _, node := range fabric.Nodes {
		if node.Kind == topology.Adapter {
			hosts = append(hosts, node.Host)
		}
	}
	return hosts
}

func TestTheNameMapCorrectsAStaleHost(t *testing.T) {
	names, err := topology.ReadNameMap("names", strings.NewReader(readCase(t, "names-stale-description.map")))
	require.NoError(t, err)
	dump := readCase(t, "names-stale-description.txt")
	fabric, _ := readDump(t, dump).Build(names, nil)
	assert.Equal(t, []string{"cn01", "cn02"}, hostsOf(fabric))
	assert.Equal(t, 2, fabric.Count().Hosts)

	for _, c := range []struct{ description, name, want string }{
		{"cn01 mlx5_0", "cn010", "cn010"},
		{"gpu mlx5_0", "gpu-01 mlx5_0", "gpu-01"},
		{"gpu mlx5_0", "gpu-01", "gpu-01"},
		{"node mlx5_0", "node-a", "node-a"},
		{"login mlx5_0", "login-hca0", "login"},
		{"cn01 mlx5_0", "cn01-2", "cn01"},
		{"cn01 mlx5_0", "cn01-hca0", "cn01"},
		{"cn-01.example.test mlx5_0", "rack 3, CN-01", "cn-01.example.test"},
		{"cn01 mlx5_0", "MT4123 ConnectX6", "cn01"},
		{"MT4123 ConnectX6", "cn07 mlx5_0", "cn07"},
	} {
		fabric, _ := readDump(t, strings.ReplaceAll(dump, "image mlx5_0", c.description)).Build(topology.NameMap{0x0200000000000020: c.name}, nil)
		assert.Equal(t, c.want, hostsOf(fabric)[0], "%+v", c)
	}
}

func TestAStaleDescriptionDoesNotHideTheNodeThatHasItsName(t *testing.T) {
	swapped := topology.NameMap{0x0200000000000030: "cn102 mlx5_0", 0x0200000000000040: "cn101 mlx5_0"}
	fabric, _ := readDump(t, readCase(t, "small.txt")).Build(swapped, nil)
	for _, name := range []string{"cn101", "cn101 mlx5_0"} {
		place, err := fabric.FindPlace(name)
		require.NoError(t, err)
		assert.Equal(t, []topology.GUID{0x0200000000000040}, place.Nodes)
	}
}

func TestADisplayNameFindsItsNode(t *testing.T) {
	fabric := whole(t, readCase(t, "hosts-domain-and-case.txt"))
	guid := fabric.Nodes[1].GUID
	for suffix, port := range map[string]uint8{"": 0, ":1": 1, " [1]": 1, " [1] (panel 1/12/1)": 1} {
		place, err := fabric.FindPlace("Quantum Mellanox Technologies (" + guid.String() + ")" + suffix)
		require.NoError(t, err)
		assert.Equal(t, topology.Place{Nodes: []topology.GUID{guid}, Port: port}, place)
	}
}

func TestAHostIsOneInAnyCaseAndWithItsDomain(t *testing.T) {
	dump := readCase(t, "hosts-domain-and-case.txt")
	fabric := whole(t, dump)
	assert.Equal(t, 1, fabric.Count().Hosts)
	assert.Equal(t, []string{"cn02", "cn02", "cn02"}, hostsOf(fabric))
	for text, port := range map[string]uint8{"CN02": 0, "cn02.example.test": 0, "cn02.example.test:1": 1} {
		place, err := fabric.FindPlace(text)
		require.NoError(t, err)
		assert.Len(t, place.Nodes, 3, text)
		assert.Equal(t, port, place.Port, text)
	}
	for _, text := range []string{"cn02.ib,cn03.ib", "cn02.ib,cn[03-16]", "cn02.ib[1]", "cn02.*", "cn02.ib/mlx5_1", "cn02.ib;cn03", "cn02.ib\ncn03", "cn02.ib,cn03:1"} {
		_, err := fabric.FindPlace(text)
		assert.ErrorContains(t, err, "no node or host", "%q is more than a host and its domain", text)
	}

	twoDomains := whole(t, strings.ReplaceAll(dump, "CN02", "cn02.other.test"))
	assert.Equal(t, []string{"cn02", "cn02.example.test", "cn02.other.test"}, hostsOf(twoDomains))
	addresses := strings.NewReplacer("cn02.example.test", "10.0.0.1", "CN02", "10.0.0.2").Replace(dump)
	assert.Equal(t, 3, whole(t, addresses).Count().Hosts)
}

func TestHostsNamedLikeAChipAreHosts(t *testing.T) {
	assert.Equal(t, []string{"mt01", "mt02"}, hostsOf(whole(t, readCase(t, "hosts-named-mt.txt"))))
	assert.False(t, topology.IsFactoryName("mt4123 mlx5_0"))
	for _, name := range []string{"MT4123 ConnectX6", "MT25408 ConnectX Mellanox Technologies", "MT47396 Infiniscale-III", "MT41692 BlueField3"} {
		assert.True(t, topology.IsFactoryName(name), name)
	}
}
