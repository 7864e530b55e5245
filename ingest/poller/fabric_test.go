package poller_test

import (
	"context"
	"encoding/binary"
	"math"
	"net/netip"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/ingest/poller"
	"github.com/ibscope/ibscope/ingest/sflow"
	"github.com/ibscope/ibscope/ingest/umad"
	"github.com/ibscope/ibscope/loadtest/simulator"
	"github.com/ibscope/ibscope/schema"
)

// devices is another program's Getter, with newer and older devices, M_Keys, and answers that take time.
// Its layouts are those of libibmad's field table.
type devices struct {
	fabric        *topology.Fabric
	mask, mask2   uint32
	keys          map[topology.GUID]uint64
	dead          map[topology.GUID]bool
	beforeCounter func(lid uint16)

	mu                      sync.Mutex
	byLID                   map[uint16]topology.End
	underWay                map[uint16]int
	all, mostAll, mostAtOne int
	queries                 map[uint16]int
	readings                map[topology.GUID][]poller.NodeReading
}

func newDevices(t *testing.T) *devices {
	t.Helper()
	fabric, err := simulator.FatTree{Leaves: 20, Spines: 2, HostsPerLeaf: 4, Cables: 1, Rate: "4xNDR"}.Fabric()
	require.NoError(t, err)
	d := &devices{
		fabric: fabric, mask: 1<<9 | 1<<12, byLID: map[uint16]topology.End{}, underWay: map[uint16]int{}, queries: map[uint16]int{},
		readings: map[topology.GUID][]poller.NodeReading{}, dead: map[topology.GUID]bool{}, beforeCounter: func(uint16) {},
	}
	for _, link := range fabric.Links {
		d.byLID[link.A.LID], d.byLID[link.B.LID] = link.A, link.B
	}
	return d
}

func (d *devices) Get(q umad.Query, data *umad.Data) error {
	d.mu.Lock()
	if q.Attribute == 0x1d {
		d.beforeCounter(q.LID)
	}
	end := d.byLID[q.LID]
	d.all, d.underWay[q.LID], d.queries[q.LID] = d.all+1, d.underWay[q.LID]+1, d.queries[q.LID]+1
	d.mostAll, d.mostAtOne = max(d.mostAll, d.all), max(d.mostAtOne, d.underWay[q.LID])
	d.mu.Unlock()
	defer func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.all, d.underWay[q.LID] = d.all-1, d.underWay[q.LID]-1
	}()
	if d.dead[end.Node] || q.Class == umad.Subnet && q.MKey != d.keys[end.PortGUID] {
		time.Sleep(200 * time.Millisecond)
		return umad.ErrNoAnswer
	}
	time.Sleep(100 * time.Microsecond)
	*data = umad.Data{}
	put := binary.BigEndian
	switch q.Attribute {
	case 0x11:
		put.PutUint64(data[12:], uint64(end.Node))
		put.PutUint64(data[20:], uint64(end.PortGUID))
	case 0x15:
		put.PutUint32(data[20:], 1<<14)
		copy(data[29:], []byte{0x03, 0x13, 0x02, 0x74, 0x52, 0, 0x47, 0x50})
		data[41], data[62], data[63] = 5, 0x8f, 0x0c
	case 0x01:
		put.PutUint16(data[2:], uint16(d.mask))
		put.PutUint32(data[4:], d.mask2<<5)
	case 0x12:
		put.PutUint32(data[24:], math.MaxUint32)
		put.PutUint32(data[28:], 100)
	case 0x1d:
		for word := uint64(1); word <= 22; word++ {
			put.PutUint64(data[8*word:], word<<40)
		}
	case 0x1f:
		copy(data[16:], []byte{0, 3, 0, 4})
		put.PutUint32(data[140:], 999)
		put.PutUint32(data[144:], 5)
	}
	return nil
}

func (d *devices) emit(node poller.NodeReading) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.readings[node.Node] = append(d.readings[node.Node], node)
}

func (d *devices) poller(t *testing.T, config poller.Config) *poller.Fabric {
	t.Helper()
	fabric, err := poller.NewFabric(config, d, zap.NewNop(), prometheus.NewRegistry())
	require.NoError(t, err)
	return fabric
}

func (d *devices) once(t *testing.T, config poller.Config) {
	t.Helper()
	_, _, err := d.poller(t, config).Once(t.Context(), poller.Target{Fabric: d.fabric}, true, d.emit)
	require.NoError(t, err)
}

// run takes no real time, since it is called in a synctest bubble.
func (d *devices) run(t *testing.T, config poller.Config, target poller.Target, length time.Duration) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(length, cancel)
	targets := make(chan poller.Target, 1)
	targets <- target
	require.NoError(t, d.poller(t, config).Run(ctx, targets, d.emit))
}

type wire struct {
	t         *testing.T
	datagrams []*schema.Datagram
}

func (w *wire) Write(payload []byte) (int, error) {
	d := &schema.Datagram{}
	require.LessOrEqual(w.t, len(payload), 1400)
	require.True(w.t, (&sflow.Decoder{Enterprise: 77}).Decode(payload, netip.Addr{}, d))
	w.datagrams = append(w.datagrams, d)
	return len(payload), nil
}

// received returns a node's reading as a receiver gets it.
func received(t *testing.T, node poller.NodeReading) (samples []*schema.CounterSample) {
	t.Helper()
	w := &wire{t: t}
	poller.NewSender(w, "storage", 77, zap.NewNop(), prometheus.NewRegistry()).Send(node)
	for _, d := range w.datagrams {
		require.Equal(t, "storage", d.Fabric)
		require.EqualValues(t, node.Node, d.NodeGuid)
		samples = append(samples, d.Counters...)
	}
	require.Len(t, samples, len(node.Ports))
	return samples
}

func TestANewDeviceGivesWideCounters(t *testing.T) {
	d := newDevices(t)
	d.mask2 = 2
	d.once(t, poller.DefaultConfig())
	sample := received(t, d.readings[d.fabric.Nodes[0].GUID][0])[19]
	assert.Equal(t, []uint64{20, 4 << 40, 8 << 40, 3 << 40, 21 << 40, 400e9}, []uint64{uint64(sample.Ifindex), sample.OutOctets, sample.InOctets, sample.PortXmitPkts, sample.PortXmitWait, sample.IfSpeed})
	assert.Equal(t, []uint64{9 << 40, 10 << 40, 11 << 40, 12 << 40, 13 << 40, 14 << 40, 15 << 40, 16 << 40, 17 << 40, 18 << 40, 19 << 40, 20 << 40, 3, 4, 5}, sample.Errors)
	assert.True(t, sample.WideErrors)
	info, _ := sample.Info()
	assert.Equal(t, schema.PortInfo{
		State: schema.Active, PhysicalState: schema.LinkUp, LinkDownDefault: schema.Polling, MTU: 4096, MTUCap: 4096,
		Width: 1 << 4, WidthsEnabled: 1<<1 | 1<<4, WidthsSupported: 1<<1 | 1<<2 | 1<<4, Speed: 0x80, SpeedsEnabled: 0xc7, SpeedsSupported: 0xf7,
	}, info)
}

func TestASaturatedDataCounterIsUnknown(t *testing.T) {
	d := newDevices(t)
	d.mask = 0
	d.once(t, poller.DefaultConfig())
	sample := received(t, d.readings[d.fabric.Nodes[0].GUID][0])[0]
	assert.Equal(t, []uint64{schema.Unknown, 400, schema.Unknown}, []uint64{sample.OutOctets, sample.InOctets, sample.PortXmitWait})
}

func TestALIDThatMovesDuringAVisitGivesNothing(t *testing.T) {
	d := newDevices(t)
	first, second := d.byLID[1], d.byLID[2]
	d.beforeCounter = func(lid uint16) {
		if lid == 1 {
			d.byLID[1] = second
		}
	}
	d.once(t, poller.DefaultConfig())
	assert.Empty(t, d.readings[first.Node])
	assert.Len(t, d.readings[second.Node], 1)
}

func TestNodesThatTradedLIDsAreFoundAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDevices(t)
		d.byLID[1], d.byLID[2] = d.byLID[2], d.byLID[1]
		d.run(t, poller.DefaultConfig(), poller.Target{Fabric: d.fabric}, time.Minute)
		assert.GreaterOrEqual(t, len(d.readings[d.byLID[1].Node]), 4)
	})
}

func TestMKeys(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, config := newDevices(t), poller.DefaultConfig()
		d.keys, config.MKey = map[topology.GUID]uint64{d.byLID[1].PortGUID: 5, d.byLID[2].PortGUID: 6}, 5
		d.run(t, config, poller.Target{Fabric: d.fabric, MKeys: map[topology.GUID]uint64{d.byLID[2].PortGUID: 6}}, 20*time.Second)
		assert.Len(t, d.readings, 2)
	})
}

func TestQueriesStayWithinTheirBounds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, c := range []struct{ rate, nodeRate int }{{100, 1e6}, {1e6, 20}} {
			d, config, began := newDevices(t), poller.DefaultConfig(), time.Now()
			config.InFlight, config.Rate, config.NodeRate = 5, c.rate, c.nodeRate
			d.once(t, config)
			total, seconds := 0, time.Since(began).Seconds()+0.05
			for _, count := range d.queries {
				total += count
				assert.LessOrEqual(t, float64(count), seconds*float64(c.nodeRate))
			}
			assert.LessOrEqual(t, float64(total), seconds*float64(c.rate))
			assert.LessOrEqual(t, d.mostAll, 5)
			assert.Equal(t, 1, d.mostAtOne)
			assert.Len(t, d.readings, len(d.fabric.Nodes))
		}
	})
}

func TestDeadSwitchesDelayNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, config := newDevices(t), poller.DefaultConfig()
		config.InFlight, config.Every = 4, time.Second
		for _, node := range d.fabric.Nodes[1:] {
			d.dead[node.GUID] = true
		}
		d.run(t, config, poller.Target{Fabric: d.fabric}, 2*time.Minute)
		// Finding out who is dead takes the first seconds.
		visits := d.readings[d.fabric.Nodes[0].GUID][10:]
		require.Greater(t, len(visits), 95)
		infos := 0
		for i, visit := range visits[1:] {
			assert.InDelta(t, time.Second, visit.Ports[0].At.Sub(visits[i].Ports[0].At), float64(5*time.Millisecond))
			if visit.Ports[0].InfoIsNew {
				infos++
			}
		}
		assert.InDelta(t, 1.5, infos, 0.5, "PortInfo is read once a minute")
	})
}
