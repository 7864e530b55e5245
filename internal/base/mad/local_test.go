package mad

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheChoiceOfALocalPort(t *testing.T) {
	active := func(adapter string, number uint8, guid uint64, noSubnet bool) KernelPort {
		return KernelPort{Adapter: adapter, Number: number, GUID: guid, InfiniBand: true, LinkUp: true, Active: true, NoSubnetQueries: noSubnet}
	}
	ports := []KernelPort{
		{Adapter: "mlx5_0", Number: 1, GUID: 1, LinkUp: true, Active: true}, // Ethernet.
		{Adapter: "mlx5_1", Number: 1, GUID: 2, InfiniBand: true},
		{Adapter: "mlx5_1", Number: 2, GUID: 3, InfiniBand: true, LinkUp: true},
		active("mlx5_2", 1, 4, true), // A virtual function.
		active("mlx5_3", 1, 5, true),
		active("mlx5_4", 1, 6, false),
		{Adapter: "smi0", Number: 1, GUID: 5, InfiniBand: true}, active("smi0", 2, 5, false), active("smi0", 3, 5, false),
	}
	const multiPlane = "mlx5_3 port 1, with 3 planes on smi0"
	for adapter, want := range map[string]string{"": multiPlane, "smi0": multiPlane, "mlx5_3": multiPlane, "mlx5_1": "mlx5_1 port 2", "mlx5_4": "mlx5_4 port 1"} {
		local, err := choose(ports, adapter, 0)
		require.NoError(t, err)
		assert.Equal(t, want, local.String(), adapter)
	}
	local, _ := choose(ports, "", 0)
	assert.Equal(t, []uint8{2, 3, 1}, local.Planes)
	assert.Equal(t, []KernelPort{ports[5]}, local.Others)

	_, err := choose(ports, "mlx5_0", 0)
	require.ErrorContains(t, err, "this host has mlx5_1 port 1, mlx5_1 port 2, mlx5_2 port 1, mlx5_3 port 1, mlx5_4 port 1")
	_, err = choose(ports[:1], "", 0)
	require.ErrorContains(t, err, "RoCE")
}
