package mad

import (
	"context"
	"encoding/binary"
	"fmt"
)

// Register is one of NVIDIA's registers, or one page of it. These are all that can be read.
//
// A Get of a register is not always harmless: one bit in a request for PPCNT clears the counters, and some pages
// of PDDR clear what they report. So a caller gives only a Register and an index, and every other bit of the request is zero.
type Register uint8

// The registers. The first six take a port's number as their index.
const (
	BitCounters Register = iota
	FECHistogram
	FECHistogramBins
	LinkOperation
	ModuleInfo
	LinkDownInfo
	ChipTemperature
	FittedFans
	// FanSpeed takes a tachometer's number as its index.
	FanSpeed
	FanAlarms
	DeviceInfo
	SystemInfo
)

// RegisterData is the start of a register, which is as much as one datagram holds.
type RegisterData [DatagramBytes - registerAt]byte

const (
	accessRegister = 0x51
	registerAt     = 36

	// byInfiniBandNumber has the device take the index for a port's number in the fabric, and not on its chip.
	byInfiniBandNumber = 1 << 14
	powerInMicrowatts  = 1 << 29
)

// indexField is where an index goes in a request's first word.
type indexField struct{ shift, bits uint }

var portIndex, fanIndex = indexField{16, 8}, indexField{24, 4}

// registerRequests has each register's id and the first two words of its request.
var registerRequests = [...]struct {
	name  string
	id    uint16
	words [2]uint32
	index indexField
}{
	BitCounters:      {"PPCNT 0x16", 0x5008, [2]uint32{byInfiniBandNumber | 0x16}, portIndex},
	FECHistogram:     {"PPCNT 0x23", 0x5008, [2]uint32{byInfiniBandNumber | 0x23}, portIndex},
	FECHistogramBins: {"PPHCR", 0x503e, [2]uint32{byInfiniBandNumber}, portIndex},
	LinkOperation:    {"PDDR page 0", 0x5031, [2]uint32{byInfiniBandNumber, 0}, portIndex},
	ModuleInfo:       {"PDDR page 3", 0x5031, [2]uint32{byInfiniBandNumber, 3 | powerInMicrowatts}, portIndex},
	LinkDownInfo:     {"PDDR page 6", 0x5031, [2]uint32{byInfiniBandNumber, 6}, portIndex},
	ChipTemperature:  {name: "MTMP", id: 0x900a},
	FittedFans:       {name: "MFCR", id: 0x9001},
	FanSpeed:         {name: "MFSM", id: 0x9003, index: fanIndex},
	FanAlarms:        {name: "FORE", id: 0x9007},
	DeviceInfo:       {name: "MGIR", id: 0x9020},
	SystemInfo:       {name: "MSGI", id: 0x9021},
}

// String returns NVIDIA's name.
func (r Register) String() string { return registerRequests[r].name }

// RegisterQuery asks the device at a LID for a register.
type RegisterQuery struct {
	LID       uint16
	VendorKey uint64
	Register  Register
	Index     uint8
}

// HasRegisters reads GeneralInfo.
func HasRegisters(data *Data) bool {
	const capabilitiesAt, registersByGet = 160 - dataAt, 1 << 20
	return binary.BigEndian.Uint32(data[capabilitiesAt:])&registersByGet != 0
}

// ReadRegister is Ask for a register.
func (p *Port) ReadRegister(ctx context.Context, q RegisterQuery, data *RegisterData) error {
	if int(q.Register) >= len(registerRequests) || uint(q.Index)>>registerRequests[q.Register].index.bits != 0 {
		return fmt.Errorf("register %d with index %d is not one that ibscope may ask for", q.Register, q.Index)
	}
	request := registerRequests[q.Register]
	query := Query{LID: q.LID, Class: Vendor, Attribute: accessRegister, VendorKey: q.VendorKey}
	return p.exchange(ctx, query, func(d *Datagram) {
		query.encode(d)
		binary.BigEndian.PutUint32(d[modifierAt:], uint32(request.id))
		binary.BigEndian.PutUint32(d[registerAt:], request.words[0]|uint32(q.Index)<<request.index.shift)
		binary.BigEndian.PutUint32(d[registerAt+4:], request.words[1])
	}, data[:], registerAt)
}
