package mad_test

import (
	"context"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/base/mad"
	"github.com/ibscope/ibscope/internal/testkit/standin"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/loadtest/simulator"
)

type bench struct {
	*standin.Fabric
	t           *testing.T
	local, leaf *standin.Node
}

// onBench runs a test in made-up time.
func onBench(t *testing.T, test func(b bench)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		tree, err := simulator.FatTree{Leaves: 2, Spines: 1, HostsPerLeaf: 2, Cables: 1, Rate: "4xNDR"}.Fabric()
		require.NoError(t, err)
		fabric := standin.New(t, tree)
		test(bench{fabric, t, fabric.Named("cn0001 mlx5_0"), fabric.Named("MF0;leaf01:MQM8700/U1")})
	})
}

func (b bench) open(options mad.Options) *mad.Port {
	port, err := mad.OpenOn(b.Host(b.local), options)
	require.NoError(b.t, err)
	b.t.Cleanup(port.Close)
	return port
}

func (b bench) askLeaf(port *mad.Port, class mad.Class) error {
	return port.Ask(b.t.Context(), mad.Query{LID: b.leaf.Ports[0].LID, Class: class, Attribute: map[mad.Class]uint16{mad.Subnet: mad.NodeInfo, mad.Performance: mad.ClassPortInfo}[class]}, new(mad.Data))
}

func TestAnAnswerThatTakesAllTheTimeASwitchMayTakeIsAccepted(t *testing.T) {
	for _, timeout := range []time.Duration{time.Millisecond, 0, time.Second, 5 * time.Second} {
		onBench(t, func(b bench) {
			b.leaf.AnswerTime = 2147 * time.Millisecond
			started := time.Now()
			require.NoError(b.t, b.askLeaf(b.open(mad.Options{Timeout: timeout}), mad.Subnet))
			assert.Equal(b.t, b.leaf.AnswerTime, time.Since(started), "it is the answer to the first try")
		})
	}
}

func TestSilenceCostsSixTriesAndABriefQueryOne(t *testing.T) {
	onBench(t, func(b bench) {
		b.LostShare = 1
		port, started := b.open(mad.Options{}), time.Now()
		require.ErrorIs(b.t, b.askLeaf(port, mad.Performance), mad.ErrNoAnswer)
		assert.Equal(b.t, 2800*time.Millisecond, time.Since(started))
		assert.Len(b.t, b.Requests(), 6)
		require.ErrorIs(b.t, port.Get(mad.Query{LID: b.leaf.Ports[0].LID, Class: mad.Subnet, Attribute: 0x33}, new(mad.Data)), mad.ErrNoAnswer)
		assert.Len(b.t, b.Requests(), 7)
	})
}

func TestABusyDeviceGetsGrowingPauses(t *testing.T) {
	onBench(t, func(b bench) {
		b.leaf.BusyUntil = time.Now().Add(time.Second)
		port := b.open(mad.Options{})
		require.NoError(b.t, b.askLeaf(port, mad.Performance))
		requests := b.Requests()
		assert.Len(b.t, requests, 8)
		for i := range requests[1:] {
			assert.GreaterOrEqual(b.t, requests[i+1].At.Sub(requests[i].At), 10*time.Millisecond<<i)
		}
		b.Change(func() { b.leaf.BusyUntil = time.Now().Add(time.Hour) })
		require.ErrorIs(b.t, b.askLeaf(port, mad.Performance), mad.ErrNoAnswer)
	})
}

func TestSubnetQueriesStayWithinFourAndGiveWayToTheContext(t *testing.T) {
	onBench(t, func(b bench) {
		b.LostShare, b.LateShare, b.LateBy = 0.05, 0.2, time.Second
		port := b.open(mad.Options{})
		var queries sync.WaitGroup
		for range 200 {
			queries.Go(func() { assert.NoError(b.t, b.askLeaf(port, mad.Subnet)) })
		}
		queries.Wait()

		ctx, cancel := context.WithTimeout(b.t.Context(), 50*time.Millisecond)
		defer cancel()
		for range 10 {
			queries.Go(func() {
				assert.ErrorIs(b.t, port.Ask(ctx, mad.Query{LID: 999, Class: mad.Subnet, Attribute: mad.NodeInfo}, new(mad.Data)), context.DeadlineExceeded)
				assert.NoError(b.t, b.askLeaf(port, mad.Subnet))
			})
		}
		queries.Wait()
		assert.Equal(b.t, 4, b.MostSubnetInFlight())
	})
}

func TestThePartitionIsFoundWhereverTheTableHasIt(t *testing.T) {
	onBench(t, func(b bench) {
		b.local.Ports[1].PKeys, b.leaf.Ports[0].PKeys = []uint16{0x8001, 0x7fff, 0xffff}, []uint16{0x7fff}
		port := b.open(mad.Options{})
		require.NoError(b.t, b.askLeaf(port, mad.Performance))
		assert.False(b.t, port.Local().IsLimitedMember())
		require.ErrorIs(b.t, b.askLeaf(b.open(mad.Options{Partition: 0x8001}), mad.Performance), mad.ErrNoAnswer)
		_, err := mad.OpenOn(b.Host(b.local), mad.Options{Partition: 2})
		require.ErrorContains(b.t, err, "mlx5_0 port 1 is not in partition 0x0002")

		// The subnet manager rewrites the table. The first query that fails has it read again.
		b.Change(func() { b.local.Ports[1].PKeys = []uint16{0xffff} })
		time.Sleep(time.Minute)
		require.ErrorIs(b.t, b.askLeaf(port, mad.Performance), mad.ErrNoAnswer)
		require.NoError(b.t, b.askLeaf(port, mad.Performance))
	})
}

func TestTheServiceLevelCanBeChosen(t *testing.T) {
	onBench(t, func(b bench) {
		b.DroppedLevels = []uint8{0}
		require.ErrorIs(b.t, b.askLeaf(b.open(mad.Options{}), mad.Performance), mad.ErrNoAnswer)
		require.NoError(b.t, b.askLeaf(b.open(mad.Options{ServiceLevel: 3}), mad.Performance))
	})
}

func TestOnlyWhatIsListedIsSent(t *testing.T) {
	onBench(t, func(b bench) {
		port, lid := b.open(mad.Options{}), b.leaf.Ports[0].LID
		for _, query := range []mad.Query{
			{Class: mad.Vendor, Attribute: 0x50}, {Class: mad.Vendor, Attribute: 0x51}, {Class: mad.Subnet, Attribute: 0xff52}, {Class: 0x03, Attribute: mad.NodeInfo},
		} {
			query.LID = lid
			require.ErrorContains(b.t, port.Ask(b.t.Context(), query, new(mad.Data)), "not one that ibscope may ask for")
		}
		require.Error(b.t, port.Get(mad.Query{LID: lid, Class: mad.Vendor, Attribute: 0x51}, new(mad.Data)))
		require.Error(b.t, port.Ask(b.t.Context(), mad.Query{Class: mad.Directed, Attribute: mad.NodeInfo, Route: mad.Route(strings.Repeat("\x01", 64))}, new(mad.Data)))
		assert.Empty(b.t, b.Requests())
	})
}

// The stand-in fails the test for any bit that is set outside the fields that mstflint calls indexes, and for any page that is not harmless.
func TestNoRequestForARegisterCanClearAnything(t *testing.T) {
	testfiles.Tool(t, "mstflint")
	onBench(t, func(b bench) {
		asked := map[string]int{}
		b.leaf.Registers = func(name string, _ uint8, _ time.Time) *standin.Values {
			asked[name]++
			return &standin.Values{}
		}
		port := b.open(mad.Options{})
		for register := range 256 {
			for index := range 256 {
				query := mad.RegisterQuery{LID: b.leaf.Ports[0].LID, Register: mad.Register(register), Index: uint8(index)}
				if err := port.ReadRegister(b.t.Context(), query, new(mad.RegisterData)); err != nil {
					require.ErrorContains(b.t, err, "not one that ibscope may ask for")
				}
			}
		}
		assert.Equal(b.t, map[string]int{
			"Physical_Layer_Statistical_Counters": 256, "RS_FEC_Histogram_group": 256, "PPHCR": 256, "Operational_info_page": 256, "Module_info_page": 256,
			"link_down_info": 256, "MTMP": 1, "MFCR": 1, "MFSM": 16, "FORE": 1, "MGIR": 1, "MSGI": 1,
		}, asked)

		// This shows that the check can fail.
		device, err := b.Host(b.local).Open("mlx5_0", 1, mad.Vendor)
		require.NoError(b.t, err)
		defer device.Close()
		clearing := mad.Datagram{0: 1, 1: 0x0a, 2: 1, 3: 1, 17: 0x51, 22: 0x50, 23: 0x08, 37: 1, 38: 0x40, 39: 0x16, 40: 0x80}
		require.NoError(b.t, device.Send(mad.Envelope{LID: b.leaf.Ports[0].LID, QueuePair: 1, QKey: 0x80010000, Timeout: time.Second}, &clearing))
		assert.Len(b.t, b.Misuses(), 1)
	})
}

// forgetful is a kernel that reports no timeout, and then fails for good.
type forgetful struct {
	*standin.Host
	mad.Device
	failsAt time.Time
}

func (f *forgetful) Open(adapter string, port uint8, classes ...mad.Class) (_ mad.Device, err error) {
	f.Device, err = f.Host.Open(adapter, port, classes...)
	return f, err
}

func (f *forgetful) Receive(into *mad.Datagram, wait time.Duration) (mad.Arrival, error) {
	if time.Now().After(f.failsAt) {
		return mad.Nothing, syscall.EIO
	}
	if arrival, err := f.Device.Receive(into, wait); arrival != mad.TimedOut {
		return arrival, err
	}
	return mad.Nothing, nil
}

func TestNoQueryHangsOnAKernelThatForgetsItOrFails(t *testing.T) {
	onBench(t, func(b bench) {
		b.LostShare = 1
		port, err := mad.OpenOn(&forgetful{Host: b.Host(b.local), failsAt: time.Now().Add(7 * time.Second)}, mad.Options{})
		require.NoError(b.t, err)
		defer port.Close()
		require.ErrorIs(b.t, b.askLeaf(port, mad.Subnet), mad.ErrNoAnswer)
		for range 6 {
			require.ErrorIs(b.t, b.askLeaf(port, mad.Subnet), syscall.EIO)
		}
	})
}
