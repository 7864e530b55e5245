package topology_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/topology"
)

func TestAnAcceptedRateLastsAsLongAsItsLink(t *testing.T) {
	cable := func(host string, port int, rate string) string {
		return fmt.Sprintf("CA 2 1 %[1]s %[3]s - SW 1 %[2]d 0x10 ( 'cn' - 'leaf' )\nSW 1 %[2]d 0x10 %[3]s - CA 2 1 %[1]s ( 'leaf' - 'cn' )\n", host, port, rate)
	}
	others := cable("0x30", 7, "4x HDR") + cable("0x40", 8, "4x HDR")
	// The story starts with a snapshot at HDR, and an acceptance of the EDR that the poller has seen since.
	for story, want := range map[string]struct{ accepted, former uint64 }{
		"sweep EDR":                             {100e9, 0},
		"load HDR":                              {100e9, 0},
		"sweep EDR, load HDR, sweep EDR":        {100e9, 0},
		"sweep EDR, sweep nothing, sweep EDR":   {100e9, 0},
		"sweep EDR, sweep QDR":                  {100e9, 100e9},
		"sweep EDR, sweep QDR, sweep EDR":       {100e9, 0},
		"sweep EDR, sweep HDR, sweep EDR":       {0, 200e9},
		"sweep EDR, sweep elsewhere":            {0, 0},
		"sweep EDR, sweep elsewhere, sweep EDR": {0, 0},
	} {
		first, err := topology.Update{Dump: readDump(t, cable("0x20", 1, "4x HDR")+others)}.Propose(nil)
		require.NoError(t, err)
		isOurs := func(link topology.Link) bool { return link.B.Node == 0x20 }
		accepted := first.Snapshot.AcceptRates(isOurs, func(topology.Link) uint64 { return 100e9 }, time.UnixMilli(1))
		require.Len(t, accepted.Changes, 1)
		assert.Equal(t, "rate_accepted 100 Gb/s", string(accepted.Changes[0].Kind)+" "+accepted.Changes[0].After)
		stored := accepted.Snapshot
		for step := range strings.SplitSeq(story, ", ") {
			how, what, _ := strings.Cut(step, " ")
			ours, isSpecial := map[string]string{"nothing": "", "elsewhere": cable("0x20", 2, "4x EDR")}[what]
			if !isSpecial {
				ours = cable("0x20", 1, "4x "+what)
			}
			proposal, err := topology.Update{Dump: readDump(t, ours+others), ValidFrom: time.UnixMilli(2), KeepMissing: how == "sweep"}.Propose(stored)
			require.NoError(t, err, story)
			if proposal.Snapshot != nil {
				stored = proposal.Snapshot
			}
		}
		link := stored.Fabric.Links[0]
		require.True(t, isOurs(link))
		assert.Equal(t, [2]uint64{want.accepted, want.former}, [2]uint64{link.AcceptedBps, link.FormerBps}, story)
	}
}
