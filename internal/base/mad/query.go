// Package mad asks an InfiniBand fabric questions, in management datagrams (MADs), through libibumad.
// The only method that it can send is Get.
package mad

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

// Class is a management class.
type Class uint8

// The classes that a Port speaks.
const (
	// Subnet queries are routed by LID, and Directed ones by a list of ports, which needs no subnet manager.
	Subnet      Class = 0x01
	Directed    Class = 0x81
	Performance Class = 0x04
	// Vendor is NVIDIA's own class.
	Vendor Class = 0x0a
)

// onVL15 reports whether the class travels on the subnet's own lane, which has no flow control.
func (c Class) onVL15() bool { return c == Subnet || c == Directed }

// The attributes of the classes Subnet and Directed.
const (
	NodeDescription       = 0x10
	NodeInfo              = 0x11
	SwitchInfo            = 0x12
	PortInfo              = 0x15
	LinearForwardingTable = 0x19
	SMInfo                = 0x20
	// NvidiaPortInfo tells FDR10 from QDR.
	NvidiaPortInfo = 0xff90
)

// The attributes of the class Performance.
const (
	ClassPortInfo              = 0x01
	PortSamplesControl         = 0x10
	PortCounters               = 0x12
	PortCountersExtended       = 0x1d
	PortExtendedSpeedsCounters = 0x1f
)

// GeneralInfo is the attribute of the class Vendor that says whether a device has registers to read.
const GeneralInfo = 0x17

var subnetAttributes = []uint16{NodeDescription, NodeInfo, SwitchInfo, PortInfo, LinearForwardingTable, SMInfo, NvidiaPortInfo}

// allowed is all that Ask sends. Registers have a list of their own, in register.go.
var allowed = map[Class][]uint16{
	Subnet:      subnetAttributes,
	Directed:    subnetAttributes,
	Performance: {ClassPortInfo, PortSamplesControl, PortCounters, PortCountersExtended, PortExtendedSpeedsCounters},
	Vendor:      {GeneralInfo},
}

// Route is the port by which a Directed query leaves each node, a byte each. The empty route leads to the local node.
type Route string

// MaxHops is the length of the longest route.
const MaxHops = 63

// Then returns the route that goes one hop further.
func (r Route) Then(port uint8) Route { return r + Route([]byte{port}) }

// Query asks a node for an attribute.
type Query struct {
	LID       uint16
	Class     Class
	Attribute uint16
	// Port is the port that the attribute is wanted for, if it has one for each.
	Port uint8
	// MKey is for the classes Subnet and Directed, and VendorKey for the class Vendor.
	MKey, VendorKey uint64
	// Block is the block of 64 LIDs that is wanted of a forwarding table.
	Block uint16
	// Route takes the place of LID in the class Directed.
	Route Route
	// Plane is the one of Local.Planes that a Subnet or Directed query leaves by. 0 is the first.
	Plane uint8
	// Brief gives up after one try, for a query that may well get no answer.
	Brief bool
}

// Data is an attribute as it came.
type Data [DatagramBytes - dataAt]byte

// The ways in which a device can fail a query.
var (
	ErrNoAnswer = errors.New("no answer")
	ErrRefused  = errors.New("the device does not support the query")
)

// DatagramBytes is the length of every management datagram.
const DatagramBytes = 256

// Datagram is a query or an answer as it travels.
type Datagram [DatagramBytes]byte

// The layout of a datagram.
const (
	classAt, methodAt, statusAt, hopCountAt = 1, 3, 4, 7
	transactionAt, attributeAt, modifierAt  = 12, 16, 20
	keyAt, directedLIDsAt, dataAt, routeAt  = 24, 32, 64, 128

	get, getResponse = 0x01, 0x81
	permissiveLID    = 0xffff
)

func (q Query) check() error {
	if !slices.Contains(allowed[q.Class], q.Attribute) {
		return fmt.Errorf("attribute %#x of class %#x is not one that ibscope may ask for", q.Attribute, uint8(q.Class))
	}
	if len(q.Route) > MaxHops {
		return fmt.Errorf("a route of %d hops is longer than InfiniBand allows", len(q.Route))
	}
	return nil
}

// encode fills an empty datagram, all but its transaction id.
func (q Query) encode(d *Datagram) {
	copy(d[:], []byte{1, byte(q.Class), 1, get})
	binary.BigEndian.PutUint16(d[attributeAt:], q.Attribute)
	switch q.Class {
	case Performance:
		d[dataAt+1] = q.Port
	case Vendor:
		binary.BigEndian.PutUint64(d[keyAt:], q.VendorKey)
	case Directed:
		d[hopCountAt] = byte(len(q.Route))
		binary.BigEndian.PutUint32(d[directedLIDsAt:], permissiveLID<<16|permissiveLID)
		copy(d[routeAt+1:], q.Route)
		fallthrough
	case Subnet:
		binary.BigEndian.PutUint32(d[modifierAt:], uint32(q.Port)|uint32(q.Block))
		binary.BigEndian.PutUint64(d[keyAt:], q.MKey)
	}
}

// status returns an answer's status, without the bit that marks a directed one's way back.
func (d *Datagram) status() uint16 {
	status := binary.BigEndian.Uint16(d[statusAt:])
	if Class(d[classAt]) == Directed {
		status &^= 1 << 15
	}
	return status
}
