// Package standin plays a fabric, and a host's kernel on it, in what ibsim lacks: lost, late and busy
// answers, keys, partitions, planes, subnet managers and NVIDIA's registers.
//
// It shares no layout with the poller. Attributes follow libibmad's table of fields, and the real InfiniBand tools
// can read them. Registers are laid out by mstflint's definition file. The kernel follows Linux's user_mad.c and mad.c.
//
// New makes the fabric, and Fabric.Host a host on it. A Host is a mad.Kernel for a test in the same process, and
// Host.Environment lets a real program, with the real libibumad, see it.
package standin

import (
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/ibscope/ibscope/enrich/topology"
)

// Fabric is safe for concurrent use. While a host has a port open, change it and its parts only within Change.
type Fabric struct {
	Nodes []*Node
	// LostShare of all answers never arrive, and LateShare arrive after LateBy. The choice is seeded.
	LostShare, LateShare float64
	LateBy               time.Duration
	// Lose, if set, has the answer to a request lost when it returns true. It runs within the fabric's lock.
	Lose func(Request) bool
	// MasterLID is where every port was last told that the subnet manager is.
	MasterLID uint16
	// DroppedLevels are service levels that switches map to VL15, and so drop.
	DroppedLevels []uint8

	tb        testing.TB
	mu        sync.Mutex
	random    *rand.Rand
	requests  []Request
	misuses   []string
	reachable map[*Port]map[uint16]*Port
	// These count the subnet queries that kernels are keeping.
	subnetInFlight, mostSubnetInFlight int
}

// Request is a query that reached a node.
type Request struct {
	At        time.Time
	Node      *Node
	Class     uint8
	Attribute uint16
	Modifier  uint32
}

// Node is a switch, an adapter or a router.
type Node struct {
	GUID        topology.GUID
	Kind        topology.NodeKind
	Description string
	// Ports is by number. Port 0 is a switch's own, and nil on other nodes.
	Ports []*Port
	// Dead has the node's links down. Mute leaves them up, and answers nothing.
	Dead, Mute bool
	// AnswerTime is how long each answer takes.
	AnswerTime time.Duration
	// BusyUntil has the node answer "busy" until then.
	BusyUntil time.Time
	// Table is a switch's forwarding table, by LID. New fills it with shortest paths.
	Table []byte
	// PortStateChanged is SwitchInfo's bit.
	PortStateChanged bool
	// NarrowErrors is for a device with no 64-bit error counters.
	NarrowErrors bool
	// Ignores lists performance attributes that the node meets with silence, and Refuses those that it refuses.
	Ignores, Refuses []uint16
	// Tick is PortSamplesControl's.
	Tick uint8
	// Registers is nil for a node that has none.
	Registers Registers
	VendorKey uint64
}

// Port is one of a node's ports. A switch's LID, M_Key, P_Keys and subnet manager are on its port 0.
type Port struct {
	Node   *Node
	Number uint8
	GUID   topology.GUID
	LID    uint16
	LMC    uint8
	Peer   *Port
	Rate   topology.Rate
	// Down, at either end, has the link down.
	Down bool
	// MKey guards Gets too, as at protection level 2, unless it is 0. MKeyViolations counts the wrong ones.
	MKey           uint64
	MKeyViolations int
	PKeys          []uint16
	Manager        *Manager
	// Counters gives the port's counters at a time, by libibmad's names, such as PortXmitData. It may be nil.
	Counters func(time.Time) map[string]uint64
}

// Manager is a subnet manager that has a port open.
type Manager struct {
	// State is SMInfo's: 1 discovering, 2 standby, 3 master.
	State, Priority uint8
	// Started is when its ActCount was 0. The count rises by one a second.
	Started time.Time
	// Hung has it answer nothing.
	Hung bool
}

// New returns a healthy fabric of new devices. The test fails if anything is sent that could harm a real one.
func New(tb testing.TB, from *topology.Fabric) *Fabric {
	f := &Fabric{tb: tb, random: rand.New(rand.NewPCG(1, 2)), reachable: map[*Port]map[uint16]*Port{}}
	byGUID := map[topology.GUID]*Node{}
	for _, n := range from.Nodes {
		node := &Node{GUID: n.GUID, Kind: n.Kind, Description: n.Description, Ports: make([]*Port, int(n.Ports)+1), AnswerTime: 50 * time.Microsecond, Tick: 7}
		for number := range node.Ports {
			if number > 0 || n.Kind == topology.Switch {
				node.Ports[number] = &Port{Node: node, Number: uint8(number), GUID: n.GUID, PKeys: []uint16{0xffff}}
			}
		}
		f.Nodes, byGUID[n.GUID] = append(f.Nodes, node), node
	}
	for _, link := range from.Links {
		for _, ends := range [][2]topology.End{{link.A, link.B}, {link.B, link.A}} {
			port := byGUID[ends[0].Node].Ports[ends[0].Number]
			port.Peer, port.Rate = byGUID[ends[1].Node].Ports[ends[1].Number], link.Rate
			own := port.addressed()
			own.GUID, own.LID, own.LMC = ends[0].PortGUID, ends[0].LID, ends[0].LMC
		}
	}
	f.route()
	tb.Cleanup(func() { assert.Empty(tb, f.Misuses(), "the stand-in was sent what it must never be sent") })
	return f
}

// Named returns the node with a description.
func (f *Fabric) Named(description string) *Node {
	i := slices.IndexFunc(f.Nodes, func(n *Node) bool { return n.Description == description })
	if i < 0 {
		f.tb.Fatalf("the stand-in has no node %q", description)
	}
	return f.Nodes[i]
}

// Change runs change while no query is answered.
func (f *Fabric) Change(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
	clear(f.reachable)
}

// Requests returns every query that has reached a node.
func (f *Fabric) Requests() []Request {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.requests)
}

// Misuses returns, and forgets, the requests that could have changed a real device, or that a real kernel refuses.
func (f *Fabric) Misuses() (misuses []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	misuses, f.misuses = f.misuses, nil
	return misuses
}

// MostSubnetInFlight returns the most subnet queries that were ever under way at once.
func (f *Fabric) MostSubnetInFlight() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.mostSubnetInFlight
}

// addressed returns the port that holds this one's LID and keys.
func (p *Port) addressed() *Port {
	if p.Node.Kind == topology.Switch {
		return p.Node.Ports[0]
	}
	return p
}

func (p *Port) linkIsUp() bool {
	return p.Peer != nil && !p.Down && !p.Peer.Down && !p.Node.Dead && !p.Peer.Node.Dead
}
