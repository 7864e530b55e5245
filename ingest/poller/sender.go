package poller

import (
	"io"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/ingest/sflow"
	"github.com/ibscope/ibscope/schema"
)

// maxDatagramBytes fits an Ethernet frame, with room for IPv6 and a tunnel.
const maxDatagramBytes = 1400

// Sender turns readings into sFlow in which each node is an agent, and this poller a sub-agent.
// It is safe for concurrent use.
type Sender struct {
	collector    io.Writer
	fabric       string
	enterprise   sflow.Enterprise
	id           uint32
	started      time.Time
	sent, failed prometheus.Counter
	log          *zap.Logger

	mu        sync.Mutex
	sequences map[topology.Port]uint32
	warnedAt  time.Time
	datagram  schema.Datagram
	payload   []byte
}

// NewSender returns a Sender that writes each datagram to collector.
func NewSender(collector io.Writer, fabric string, enterprise sflow.Enterprise, log *zap.Logger, registry prometheus.Registerer) *Sender {
	datagrams := factoryOn(registry).NewCounterVec(prometheus.CounterOpts{Name: "datagrams_total", Help: "sFlow datagrams."}, []string{"result"})
	return &Sender{
		collector: collector, fabric: fabric, enterprise: enterprise, id: rand.Uint32(), started: time.Now(),
		sent: datagrams.WithLabelValues("sent"), failed: datagrams.WithLabelValues("failed"), log: log, sequences: map[topology.Port]uint32{},
	}
}

// UseClockOf is for readings that another host timed, and comes before the first Send. Senders that name
// the same source count as one poller, so a sample that is sent again, as after a restart, adds nothing.
func (s *Sender) UseClockOf(source string) { s.id = uint32(xxhash.Sum64String(source)) }

// next counts a port's samples, or with port 0 a node's datagrams.
func (s *Sender) next(node topology.GUID, port uint8) uint32 {
	key := topology.Port{Node: node, Number: port}
	s.sequences[key]++
	return s.sequences[key]
}

// Send is an Emit.
func (s *Sender) Send(node NodeReading) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sendCounters(node)
	s.sendPhysical(node)
	s.sendPeers(node)
}

// begin empties the datagram, and makes it the node's next.
func (s *Sender) begin(node NodeReading) *schema.Datagram {
	d := &s.datagram
	d.ResetVT()
	d.Agent, d.SubAgent, d.Sequence = schema.NodeAddress(uint64(node.Node)).AsSlice(), s.id, s.next(node.Node, 0)
	d.UptimeMs = uint32(time.Since(s.started).Milliseconds())
	d.Fabric, d.NodeGuid, d.SweepMs = s.fabric, uint64(node.Node), uint32(node.Every.Milliseconds())
	return d
}

// encode makes the datagram the payload, and returns its length.
func (s *Sender) encode() int {
	s.payload = s.enterprise.Append(s.payload[:0], &s.datagram)
	return len(s.payload)
}

func (s *Sender) sendCounters(node NodeReading) {
	for ports := node.Ports; len(ports) > 0; {
		d := s.begin(node)
		for size := s.encode(); len(d.Counters) < len(ports); {
			sample := d.AddCounters()
			ports[len(d.Counters)-1].fill(sample)
			size += sflow.SampleBytes(sample)
			if size > maxDatagramBytes {
				d.Counters = d.Counters[:len(d.Counters)-1]
				break
			}
			sample.Sequence = s.next(node.Node, uint8(sample.Ifindex))
		}
		ports = ports[len(d.Counters):]
		s.encode()
		s.write()
	}
}

func (s *Sender) sendPhysical(node NodeReading) {
	const recordFraming = 16
	for ports, sensors := node.Physical, node.Sensors; len(ports) > 0 || sensors != nil; sensors = nil {
		d := s.begin(node)
		d.Sensors = sensors
		fitting := 0
		for size := s.encode(); fitting < len(ports); fitting++ {
			size += ports[fitting].SizeVT() + recordFraming
			if size > maxDatagramBytes && (fitting > 0 || sensors != nil) {
				break
			}
		}
		d.Physical, ports = ports[:fitting], ports[fitting:]
		s.encode()
		s.write()
		d.Physical = nil // The samples are the caller's, and the next reset would empty them.
	}
}

func (s *Sender) sendPeers(node NodeReading) {
	if node.Peers == nil {
		return
	}
	for _, part := range node.Peers.Split(sflow.PeerSampleBytes) {
		s.begin(node).Peers = part
		s.encode()
		s.write()
	}
}

func (s *Sender) write() {
	_, err := s.collector.Write(s.payload)
	if err == nil {
		s.sent.Inc()
		return
	}
	s.failed.Inc()
	if time.Since(s.warnedAt) > time.Minute {
		s.warnedAt = time.Now()
		s.log.Warn("cannot send sFlow; is a receiver listening at --collector?", zap.Error(err))
	}
}
