package poller_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/counters"
	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/base/mad"
	"github.com/ibscope/ibscope/internal/testkit/standin"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/loadtest/simulator"
	"github.com/ibscope/ibscope/schema"
)

func TestLostAndLateAnswersCostNoByteAndBendNoRate(t *testing.T) {
	onRig(t, smallTree(t), func(t *testing.T, r *rig) {
		// Every switch port runs flat out, where the smallest error in a reading's time shows as more than the link can carry.
		const wordsPerMs, length = 400e9 / 32 / 1000, 20 * time.Minute
		started, ports := time.Now(), 0
		for _, node := range r.Nodes {
			for _, port := range node.Ports[1:] {
				if node.Kind == topology.Switch && port.Peer != nil {
					ports++
					port.Counters = func(now time.Time) map[string]uint64 {
						return map[string]uint64{"PortXmitData": uint64(min(now.Sub(started), length).Milliseconds()-min(now.Sub(started), time.Minute).Milliseconds()) * wordsPerMs}
					}
				}
			}
		}
		r.LostShare, r.LateShare, r.LateBy = 0.05, 0.05, time.Second
		r.run(length + time.Minute)

		tracker, batch := counters.NewTracker(counters.DefaultSettings()), counters.Batch{}
		for _, d := range r.datagrams {
			tracker.Observe(d, &batch)
		}
		var bytes uint64
		var busiest float64
		for _, interval := range batch.Intervals {
			bytes += interval.Traffic[counters.TxBytes]
			busiest = max(busiest, float64(interval.Traffic[counters.TxBytes])/4/wordsPerMs/float64(interval.DurationMs))
			assert.False(t, interval.Down)
		}
		assert.Equal(t, uint64(ports)*4*wordsPerMs*uint64((length-time.Minute).Milliseconds()), bytes)
		assert.InDelta(t, 1, busiest, 0.001)
		assert.Empty(t, batch.Errors)
		assert.Zero(t, r.logs.Len())
		assert.LessOrEqual(t, r.MostSubnetInFlight(), 4)
	})
}

func TestADeviceThatIsAlwaysSlowIsReadAndNotAskedOverAndOver(t *testing.T) {
	onRig(t, smallTree(t), func(t *testing.T, r *rig) {
		r.leaf.AnswerTime = 100 * time.Millisecond
		assert.Len(t, r.Nodes, r.once())
		asked := 0
		for _, request := range r.Requests() {
			if request.Node == r.leaf && request.Class == 4 && request.Attribute == mad.PortCountersExtended {
				asked++
			}
		}
		assert.Equal(t, 8+4, asked, "four more for the first of eight ports")
	})
}

func TestOneLostAnswerLeavesTheFECCountersOn(t *testing.T) {
	onRig(t, smallTree(t), func(t *testing.T, r *rig) {
		lost := map[*standin.Node]bool{}
		r.Lose = func(request standin.Request) (lose bool) {
			if request.Attribute == mad.PortExtendedSpeedsCounters {
				lose, lost[request.Node] = !lost[request.Node], true
			}
			return lose
		}
		r.leaf.Ports[1].Counters = always(map[string]uint64{"PortFECUncorrectableBlockCtr": 9})
		r.once()
		assert.EqualValues(t, 9, r.counters(r.leaf, 1)[0].Errors[schema.PortFECUncorrectableBlockCounter])
	})
}

func TestWhatADeviceIgnoresIsSeldomAskedAndComesBackWithNewFirmware(t *testing.T) {
	onRig(t, smallTree(t), func(t *testing.T, r *rig) {
		r.leaf.Ignores = []uint16{mad.PortExtendedSpeedsCounters, mad.PortSamplesControl}
		time.AfterFunc(10*time.Minute, func() { r.Change(func() { r.leaf.Ignores = nil }) })
		r.run(18 * time.Minute)
		samples := r.counters(r.leaf, 1)
		assert.GreaterOrEqual(t, len(samples), 18*6-1)
		assert.Zero(t, samples[0].WaitTick)
		assert.EqualValues(t, 8, samples[len(samples)-1].WaitTick)
	})
}

func TestAModelThatIgnoresAnAttributeIsNotWaitedForAgainAndAgain(t *testing.T) {
	tree, err := simulator.FatTree{Leaves: 1, Spines: 1, HostsPerLeaf: 64 + 70, Cables: 1, Rate: "4xNDR"}.Fabric()
	require.NoError(t, err)
	onRig(t, tree, func(t *testing.T, r *rig) {
		for _, node := range r.Nodes {
			if node.Kind == topology.Adapter {
				node.Ignores = []uint16{mad.PortExtendedSpeedsCounters}
			}
		}
		r.config.InFlight = 1
		r.once()
		tries := 0
		for _, request := range r.Requests() {
			if request.Node.Kind == topology.Adapter && request.Attribute == mad.PortExtendedSpeedsCounters {
				tries++
			}
		}
		assert.Equal(t, 8*6+56+70/7, tries)
		assert.Len(t, r.counters(r.leaf, 1)[0].Errors, schema.ErrorCounters, "the switches are another model")
	})
}

func TestEachSwitchGivesItsOwnWaitTick(t *testing.T) {
	onRig(t, smallTree(t), func(t *testing.T, r *rig) {
		r.leaf.Tick = 31
		r.run(30 * time.Second)
		for node, want := range map[*standin.Node]uint32{r.leaf: 32, r.Nodes[0]: 8, r.local: 0} {
			require.NotEmpty(t, r.counters(node, 1))
			for _, sample := range r.counters(node, 1) {
				assert.Equal(t, want, sample.WaitTick, node.Description)
			}
		}
	})
}

func TestLimitedMembersAreDiagnosed(t *testing.T) {
	onRig(t, smallTree(t), func(t *testing.T, r *rig) {
		for _, node := range r.Nodes {
			if node.Kind == topology.Adapter {
				node.Ports[1].PKeys = []uint16{0x7fff}
			}
		}
		r.Named("cn0009 mlx5_0").Dead = true
		assert.Equal(t, 6, r.once())
		assert.Equal(t, 1, r.logged("the local port is a limited member"))
		assert.Equal(t, 23, r.logged("two limited members cannot talk"))
		r.run(30 * time.Minute)
		assert.Equal(t, 23, r.logged("two limited members cannot talk"), "once for each, and not for the one that is off")

		r.Change(func() { r.local.Ports[1].PKeys = []uint16{0x7fff, 0xffff} })
		assert.Equal(t, 29, r.once())
	})
}

func TestAWrongMKeyIsDiagnosedSoon(t *testing.T) {
	onRig(t, smallTree(t), func(t *testing.T, r *rig) {
		for _, node := range r.Nodes {
			node.Ports[map[topology.NodeKind]int{topology.Adapter: 1}[node.Kind]].MKey = 5
		}
		fabric, emit := r.poller()
		started := time.Now()
		_, _, err := fabric.Once(t.Context(), r.target, true, emit)
		require.ErrorContains(t, err, "Check its M_Key")
		assert.Less(t, time.Since(started), 10*time.Second)
		r.config.MKey = 5
		assert.Len(t, r.Nodes, r.once())
	})
}

func TestDeadHostsLeaveTheSubnetsLaneToTheLivingAndASlowOneReturns(t *testing.T) {
	onRig(t, smallTree(t), func(t *testing.T, r *rig) {
		slow := r.Named("cn0009 mlx5_0")
		for _, node := range r.Nodes {
			node.Dead = node.Kind == topology.Adapter && node != r.local
		}
		time.AfterFunc(3*time.Minute, func() { r.Change(func() { slow.Dead, slow.AnswerTime = false, time.Second }) })
		r.run(10 * time.Minute)
		samples := r.counters(r.leaf, 1)
		require.Len(t, samples, 60)
		for i := range samples[1:] {
			assert.InDelta(t, 10_000, samples[i+1].ReadUnixMs-samples[i].ReadUnixMs, 5)
		}
		assert.GreaterOrEqual(t, len(r.counters(slow, 1)), 4)
	})
}

func TestAMultiPlaneAdapterPollsEveryPlaneOnce(t *testing.T) {
	dump, err := topology.ReadDump("xdr", strings.NewReader(testfiles.Read(t, testfiles.Reference(t, "cases/xdr-planes.txt"))))
	require.NoError(t, err)
	fabric, _ := dump.Build(nil, nil)
	onRig(t, fabric, func(t *testing.T, r *rig) {
		assert.Equal(t, 4+2, r.once())
		for _, link := range fabric.Links {
			for _, end := range []topology.End{link.A, link.B} {
				samples := r.counters(&standin.Node{GUID: end.Node}, uint32(end.Number))
				require.Len(t, samples, 1)
				info, _ := samples[0].Info()
				assert.Equal(t, []string{"XDR", "XDR", "XDR"}, []string{info.Speed.Fastest(), info.SpeedsEnabled.Fastest(), info.SpeedsSupported.Fastest()})
				assert.EqualValues(t, uint64(200e9), samples[0].IfSpeed)
			}
		}
	})
}

func TestCorrectedSymbolsAreSentEveryFiveMinutesAndNeverAsAFalseZero(t *testing.T) {
	onRig(t, smallTree(t), func(t *testing.T, r *rig) {
		r.leaf.Ports[1].Counters = always(map[string]uint64{"FECCorrectableSymbolCtrLane0": 3e9, "FECCorrectableSymbolCtrLane3": 2e9, "PortFECCorrectedSymbolCtr": 5e9})
		r.leaf.Ports[2].Counters = always(map[string]uint64{"PortFECCorrectedSymbolCtr": 70})
		r.leaf.Ports[3].Counters = always(map[string]uint64{"FECCorrectableSymbolCtrLane1": 5e9, "FECCorrectableSymbolCtrLane2": 1})
		r.run(12 * time.Minute)
		for port, want := range map[uint32]uint64{1: 5e9, 2: 70, 3: math.MaxUint32 + 1} {
			samples := r.physical(r.leaf, port)
			require.Len(t, samples, 3)
			assert.InDelta(t, 300_000, samples[1].ReadUnixMs-samples[0].ReadUnixMs, 10)
			assert.Equal(t, want, samples[0].Counts.GetCorrectedSymbols())
			assert.Equal(t, port == 3, samples[0].Counts.CorrectedSymbolsStuck)
			assert.Equal(t, "4xNDR", topology.Rate{Lanes: uint8(samples[0].Lanes), Speed: samples[0].Speed}.String())
		}
		assert.Empty(t, r.physical(r.leaf, 4))
		for _, request := range r.Requests() {
			require.NotEqualValues(t, mad.Vendor, request.Class, "registers are opt-in")
		}
	})
}
