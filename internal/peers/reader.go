// Package peers reads a host's RDMA connections from its kernel, which takes no privileges, and reports them once a minute.
package peers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"time"

	"github.com/mdlayher/netlink"
	"github.com/prometheus/procfs"
	"golang.org/x/time/rate"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/ingest/poller"
	"github.com/ibscope/ibscope/schema"
)

// Options say what is read besides the connection manager's connections.
type Options struct {
	QueuePairs bool
	// KernelHasFix is the site's word that listing queue pairs is safe here.
	KernelHasFix bool
}

// Report is a port's connections, with its counters as they were just after.
type Report struct {
	Port   poller.LocalPort
	Sample *schema.PeerSample
}

// Reader reads this host's connections. It is not safe for concurrent use.
type Reader struct {
	options                 Options
	ports                   func() []poller.LocalPort
	kernel                  kernel
	proc                    procfs.FS
	connections, queuePairs lister

	// last has each port's previous round.
	last map[topology.Port]round
	// neighbours outlasts the kernel's table, which forgets an address that only RDMA uses.
	neighbours map[netip.Addr]uint64
}

// round is a sighting with what is needed to compare the next one with it.
type round struct {
	sighting
	at time.Time
	// packetsBefore is the port's count from just before.
	packetsBefore uint64
}

// NewReader returns a Reader of the ports that a function lists. It refuses to list queue pairs on a kernel that this may crash.
func NewReader(options Options, ports func() []poller.LocalPort) (*Reader, error) {
	if options.QueuePairs && !options.KernelHasFix {
		if err := checkFix(os.DirFS("/")); err != nil {
			return nil, err
		}
	}
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return nil, fmt.Errorf("connections can be read only on Linux, with /proc: %w", err)
	}
	return newReader(options, ports, kernel{func(protocol int) (*netlink.Conn, error) { return netlink.Dial(protocol, nil) }}, proc), nil
}

func newReader(options Options, ports func() []poller.LocalPort, k kernel, proc procfs.FS) *Reader {
	const aboutAPage = 32
	return &Reader{
		options: options, ports: ports, kernel: k, proc: proc,
		connections: lister{k, connections, mostConnections, rate.NewLimiter(rate.Inf, 0)},
		queuePairs:  lister{k, queuePairs, mostQueuePairs, rate.NewLimiter(queuePairsASecond, aboutAPage)},
	}
}

// Read returns a report on each port. What goes wrong is in the reports, so that it never looks like a port with no peers.
func (r *Reader) Read(ctx context.Context) (reports []Report) {
	started, rounds := time.Now(), r.look(ctx)
	r.learnNeighbours(ctx, rounds)
	hostName, _ := os.Hostname() // The snapshot's name for the host comes first anyway.
	known := &owners{proc: r.proc, byThread: map[uint32]*schema.ConnectionOwner{}}
	for _, port := range r.ports() {
		now, seen := rounds[port.Port]
		if !seen {
			continue
		}
		sample := &schema.PeerSample{
			Port: uint32(port.Number), ReadUnixMs: started.UnixMilli(), HostName: hostName, Device: port.Devices[0], ListsQueuePairs: r.options.QueuePairs,
		}
		last := r.last[port.Port]
		since := interval{length: now.at.Sub(last.at), packets: port.Packets - last.packetsBefore}
		if port.Packets == schema.Unknown || port.Packets < last.packetsBefore {
			since.packets = schema.Unknown
		}
		reportWriter{sample, known, r.neighbours, last.queuePairs, since}.write(now.sighting)
		reports = append(reports, Report{port, sample})
	}
	r.last = rounds
	return reports
}

// deviceListing is all of a device's resources, on whichever port.
type deviceListing struct {
	connections, queuePairs listing
	at                      time.Time
	problem                 error
}

// look lists each device once, and sorts what it has by port.
func (r *Reader) look(ctx context.Context) map[topology.Port]round {
	indexes, err := r.kernel.devices(ctx)
	devices, rounds := map[string]deviceListing{}, map[topology.Port]round{}
	for _, port := range r.ports() {
		now := round{sighting: sighting{queuePairs: map[queuePairKey]resource{}}, packetsBefore: port.Packets}
		for _, name := range port.Devices {
			device, listed := devices[name]
			switch index, known := indexes[name]; {
			case listed:
			case known:
				device = r.list(ctx, index)
			default:
				device.problem = fmt.Errorf("cannot ask the kernel about %s: %w", name, cmp.Or(err, errNotListed))
			}
			devices[name], now.at = device, device.at
			now.add(name, device, uint32(port.Number))
		}
		rounds[port.Port] = now
	}
	return rounds
}

var errNotListed = errors.New("netlink does not list it, as from a network namespace that is not its own")

// list takes the queue pairs first, so that one which the connection manager makes meanwhile is not taken for one without an address.
func (r *Reader) list(ctx context.Context, index uint32) (device deviceListing) {
	var connectionsErr, queuePairsErr error
	device.at = time.Now()
	if r.options.QueuePairs {
		device.queuePairs, queuePairsErr = r.queuePairs.list(ctx, index)
	}
	device.connections, connectionsErr = r.connections.list(ctx, index)
	device.problem = cmp.Or(connectionsErr, queuePairsErr)
	return device
}

func (s *sighting) add(name string, device deviceListing, port uint32) {
	s.problem = cmp.Or(s.problem, device.problem)
	for _, r := range device.connections {
		if r.port == port && r.isEstablished() {
			s.connections = append(s.connections, connection{r, name})
		}
	}
	for _, r := range device.queuePairs {
		if r.port == port && r.isConnected() {
			s.queuePairs[queuePairKey{name, r.queuePair}] = r
		}
	}
}

// learnNeighbours keeps what it knew of an address for as long as that is connected to.
func (r *Reader) learnNeighbours(ctx context.Context, rounds map[topology.Port]round) {
	table, _ := r.kernel.neighbours(ctx) // Without it, peers that run no agent show by address alone.
	known := map[netip.Addr]uint64{}
	for _, port := range rounds {
		for _, c := range port.connections {
			guid, listed := table[c.destination]
			if !listed {
				guid = r.neighbours[c.destination]
			}
			known[c.destination] = guid
		}
	}
	r.neighbours = known
}
