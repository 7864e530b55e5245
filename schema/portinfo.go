package schema

import "math/bits"

// PortState is a port's logical state, or 0 if it is unknown.
type PortState uint8

// The states, as PortInfo numbers them.
const (
	Down PortState = iota + 1
	Init
	Armed
	Active
)

// The physical states that ibscope itself sets, as PortInfo numbers them.
const (
	Polling  = 2
	Disabled = 3
	LinkUp   = 5
)

// Speeds is a set of lane speeds. A higher bit is a faster one.
type Speeds uint16

var speedNames = [...]string{"SDR", "DDR", "QDR", "FDR10", "FDR", "EDR", "HDR", "NDR", "XDR"}

// SpeedNamed returns the set of one speed, or the empty set for a name that is unknown.
func SpeedNamed(name string) Speeds {
	for i, known := range speedNames {
		if known == name {
			return 1 << i
		}
	}
	return 0
}

// Fastest returns the name of the set's fastest speed, or "".
func (s Speeds) Fastest() string {
	if n := bits.Len16(uint16(s)); n > 0 && n <= len(speedNames) {
		return speedNames[n-1]
	}
	return ""
}

// Widths is a set of link widths. Bit n stands for n lanes.
type Widths uint16

// Widest returns the set's largest number of lanes, or 0.
func (w Widths) Widest() uint8 { return uint8(max(1, bits.Len16(uint16(w))) - 1) }

// PortInfo is what a port says of its link. A zero field is unknown.
type PortInfo struct {
	State                          PortState
	PhysicalState, LinkDownDefault uint8
	// MTU is the link's, and MTUCap the most that this port can take, in bytes.
	MTU, MTUCap                           uint16
	Width, WidthsEnabled, WidthsSupported Widths
	Speed, SpeedsEnabled, SpeedsSupported Speeds
}

// PortInfoWords is the length of CounterSample.PortInfo when it is there.
const PortInfoWords = 11

// SetInfo adds a port's PortInfo to its sample.
func (s *CounterSample) SetInfo(i PortInfo) {
	s.PortInfo = append(s.PortInfo[:0],
		uint32(i.State), uint32(i.PhysicalState), uint32(i.LinkDownDefault), uint32(i.MTU), uint32(i.MTUCap),
		uint32(i.Width), uint32(i.WidthsEnabled), uint32(i.WidthsSupported), uint32(i.Speed), uint32(i.SpeedsEnabled), uint32(i.SpeedsSupported))
}

// Info returns the sample's PortInfo, if it has one.
func (s *CounterSample) Info() (PortInfo, bool) {
	w := s.PortInfo
	if len(w) < PortInfoWords {
		return PortInfo{}, false
	}
	const lastPhysicalState = 7
	upTo := func(word, last uint32) uint8 {
		if word > last {
			return 0
		}
		return uint8(word)
	}
	return PortInfo{
		PortState(upTo(w[0], uint32(Active))), upTo(w[1], lastPhysicalState), upTo(w[2], lastPhysicalState), uint16(w[3]), uint16(w[4]),
		Widths(w[5]), Widths(w[6]), Widths(w[7]), Speeds(w[8]), Speeds(w[9]), Speeds(w[10]),
	}, true
}
