package hostlist_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/base/hostlist"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
)

func TestCompress(t *testing.T) {
	for want, names := range map[string]string{
		"":                         "",
		"cn[001-003,020],login1":   "cn020 cn002 login1 cn001 cn003 cn002",
		"cn[9-10]":                 "cn10 cn9",
		"cn[1,09-10,011]":          "cn09 cn10 cn011 cn1",
		"cn,cn[1-2],cn1-ib,cn2-ib": "cn1-ib cn2-ib cn cn1 cn2",
		"r1n[1-2],r2n1":            "r1n1 r1n2 r2n1",
		"CN1,cn2":                  "CN1 cn2",
		"n9999999998,n9999999999":  "n9999999998 n9999999999",
	} {
		assert.Equal(t, want, hostlist.Compress(strings.Fields(names)))
	}
}

// randomNames crowds its numbers around the places where they gain a digit, with and without padding.
func randomNames(random *rand.Rand) (names []string) {
	prefixes := []string{"cn", "CN", "gpu-", "r1n", "r01n", "a_b", ""}
	for range 1 + random.IntN(150) {
		number := []int{0, 5, 95, 995, 999_999_995}[random.IntN(5)] + random.IntN(9)
		name := fmt.Sprintf("%s%0*d", prefixes[random.IntN(len(prefixes))], random.IntN(5), number)
		names = append(names, name+[]string{"", "", "", "", "-ib"}[random.IntN(5)])
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func TestACompressedListExpandsToItsNames(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		names := randomNames(random)
		list, err := hostlist.Parse(hostlist.Compress(names))
		require.NoError(t, err)
		require.Equal(t, names, slices.Sorted(slices.Values(list.Expand())))
	}
}

func TestSlurmReadsACompressedListAlike(t *testing.T) {
	scontrol, random := testfiles.Tool(t, "scontrol"), rand.New(rand.NewPCG(3, 4))
	// Without a file of settings, scontrol would look for a controller. This command asks none.
	settings := testfiles.Write(t, "slurm.conf", "ClusterName=test\nSlurmctldHost=localhost\n")
	for range 30 {
		names := randomNames(random)
		command := exec.CommandContext(t.Context(), scontrol, "show", "hostnames", hostlist.Compress(names))
		command.Env = append(os.Environ(), "SLURM_CONF="+settings)
		expanded, err := command.Output()
		require.NoError(t, err)
		require.Equal(t, names, slices.Sorted(slices.Values(strings.Fields(string(expanded)))), command.Args)
	}
}
