package health

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/sink/store"
)

func namesOf(fabric *topology.Fabric, targets Targets) string {
	var names []string
	for _, port := range targets.Ports {
		names = append(names, nameOf(fabric, port))
	}
	slices.Sort(names)
	return strings.ReplaceAll(strings.Join(names, ","), " mlx5_", "/")
}

func TestTheFormsOfAMute(t *testing.T) {
	fabric := build(t, renamed("cn0002 mlx5_0", "cn0001 mlx5_1", "spine02", "sp*", "cn0011 mlx5_0", "twin", "leaf03", "twin"), "")
	for text, want := range map[string]string{
		"leaf01:3":                    "leaf01:3",
		"cn0001 mlx5_1":               "cn0001/1",
		"CN[0001,0003-0004], cn0005":  "cn0001/0,cn0001/1,cn0003/0,cn0004/0,cn0005/0",
		"cn0003.hpc.example,cn0003":   "cn0003/0",
		"cn0003.ib,cn0004.ib":         "cn0003/0,cn0004/0",
		"cn0003.ib,cn[0004-0005]":     "cn0003/0,cn0004/0,cn0005/0",
		"leaf01 [3] (panel 1/2/1)":    "leaf01:3",
		"leaf01 [3]":                  "leaf01:3",
		"leaf[01-02]:5,spine01":       "leaf01:5,leaf02:5,spine01",
		"LEAF0*":                      "leaf01,leaf02",
		"leaf0?:2":                    "leaf01:2,leaf02:2",
		"* mlx5_1":                    "cn0001/1",
		"sp*":                         "sp*",
		"s*":                          "sp*,spine01",
		"cn0003,0x020000fffe100000":   "cn0003/0,spine01",
		"cn0003,cn9,twin,leaf01:99,.": "cn0003/0 without [cn9 twin leaf01:99 .]",
	} {
		targets, err := FindTargets(fabric, text)
		require.NoError(t, err, text)
		got := namesOf(fabric, targets)
		if targets.Unmatched != nil {
			got += fmt.Sprint(" without ", targets.Unmatched)
		}
		assert.Equal(t, want, got, text)
	}
	for text, want := range map[string]string{
		"": "no node or host", ",": "no node or host", "gpu*": "no node or host", "leaf.*": "no node or host", "cn0001 mlx5_9": "no node or host",
		"twin": "2 nodes are named", "cn[1-": "not closed", "cn[9-1]": "no range",
		"cn[1-999999]": "more than 100000 hosts", "cn[1-101]*": "more than 100 patterns",
	} {
		_, err := FindTargets(fabric, text)
		assert.ErrorContains(t, err, want, text)
	}

	relabelled := build(t, tree, "node,name\nleaf01,top1\n")
	for text, want := range map[string]string{"leaf01": "top1", "leaf01:2,leaf02": "leaf02,top1:2", "leaf0*": "leaf02,leaf03"} {
		targets, err := FindTargets(relabelled, text)
		require.NoError(t, err, text)
		assert.Equal(t, want, namesOf(relabelled, targets), text)
	}

	planes := build(t, testfiles.PlaneTree{}.Dump(), "")
	for _, text := range []string{"leaf[1]:2", "l??f1:2"} {
		targets, err := FindTargets(planes, text)
		require.NoError(t, err)
		assert.Equal(t, "leaf1/U1:2,leaf1/U2:2,leaf1/U3:2,leaf1/U4:2", namesOf(planes, targets))
	}
}

func TestAMuteOfARack(t *testing.T) {
	fabric := build(t, tree, "node,rack\nleaf01,A1\ncn0001,A1\ncn0002,A10\n")
	targets, err := FindRacks(fabric, "a1")
	require.NoError(t, err)
	assert.Equal(t, "cn0001/0,leaf01", namesOf(fabric, targets))
	for _, rack := range []string{"", "B"} {
		_, err = FindRacks(fabric, "A1", rack)
		assert.ErrorContains(t, err, "the labels have A1, A10")
	}
	_, err = FindRacks(build(t, tree, ""), "A1")
	assert.ErrorContains(t, err, "no node has a rack")
}

func TestManyMutesShareALine(t *testing.T) {
	until := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	all := []store.Mute{{Fabric: "f", Until: until, Reason: "firmware"}, {Fabric: "f", GUID: "0x1", Name: "leaf01", Port: 3, Until: until, Reason: "firmware"}}
	for i := range 1000 {
		all = append(all, store.Mute{Fabric: "f", GUID: fmt.Sprint(i), Name: fmt.Sprintf("cn%03d mlx5_%d", 1+i/2, i%2), Until: until, Reason: "firmware"})
		all = append(all, store.Mute{Fabric: "f", GUID: fmt.Sprint("g", i), Name: fmt.Sprint("gpu", 2*i), Until: until, Reason: "scattered"})
	}
	lines := strings.Split(strings.TrimSpace(written(t, Mutes{all}.Write)), "\n")
	require.Len(t, lines, 5)
	for i, want := range []string{"everywhere", "leaf01 [3]", "1000 nodes: cn[001-500] mlx5_[0-1] ", "1000 nodes: gpu[0,2,4,"} {
		assert.Contains(t, lines[i+1], want)
		assert.Less(t, len(lines[i+1]), 160)
	}
}
