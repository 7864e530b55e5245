package poller

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ibscope/ibscope/internal/base/mad"
	"github.com/ibscope/ibscope/schema"
)

// This file has the layouts of NVIDIA's registers. A test holds them to mstflint's definition file.

// layout is a register, or one page of it.
type layout []byte

// page skips the two words that select a page of PPCNT or PDDR.
func page(data *mad.RegisterData) layout { return data[8:] }

// bits returns the bits from high down to low of the word at a byte offset, as NVIDIA's manuals give them.
func (l layout) bits(at, high, low int) uint32 {
	return binary.BigEndian.Uint32(l[at:]) << (31 - high) >> (31 - high + low)
}

func (l layout) counter(at int) uint64 { return binary.BigEndian.Uint64(l[at:]) }

// text keeps only printable ASCII, since a module's memory may hold anything.
func (l layout) text(at, length int) string {
	text, _, _ := bytes.Cut(bytes.TrimLeft(l[at:at+length], "\x00"), []byte{0})
	text = bytes.ReplaceAll(text, []byte{0xff}, nil) // Memory that was never written.
	return strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' {
			return '?'
		}
		return r
	}, strings.Trim(string(text), " "))
}

// readBitCounters returns nil for a port that counts no bits.
func readBitCounters(data *mad.RegisterData) *schema.BitCounts {
	const lanes = 8
	p := page(data)
	if p.counter(0x08) == 0 {
		return nil
	}
	var raw uint64
	for lane := range lanes {
		raw += p.counter(0x20 + 8*lane)
	}
	return &schema.BitCounts{
		MsSinceClear: new(p.counter(0x00)), ReceivedBits: new(p.counter(0x08)),
		// Some devices do not count by lane, and have only the bits that they corrected.
		RawErrors: new(max(raw, p.counter(0x18))), EffectiveErrors: new(p.counter(0x7c)), SymbolErrors: new(p.counter(0x10)),
	}
}

// readFECHistogram counts a bin that spans several numbers of symbols under the highest of them.
func readFECHistogram(data, ranges *mad.RegisterData) (histogram []uint64) {
	const mostBins = 21
	bins := layout(ranges[:])
	for bin := range min(mostBins, int(bins.bits(0x04, 23, 16))) {
		symbols := int(bins.bits(0x10+4*bin, 21, 16))
		if symbols < len(histogram) {
			return nil // Ranges that do not rise cannot be believed.
		}
		histogram = append(append(histogram, make([]uint64, symbols-len(histogram))...), page(data).counter(8*bin))
	}
	return histogram
}

func readFECMode(data *mad.RegisterData) uint32 { return page(data).bits(0x1c, 31, 16) }

func readLinkDownInfo(data *mad.RegisterData) *schema.LinkDownCause {
	p := page(data)
	return &schema.LinkDownCause{Blame: p.bits(0x00, 3, 0), LocalReason: p.bits(0x04, 7, 0), RemoteReason: p.bits(0x08, 7, 0)}
}

// readModuleInfo gives the light on as many lanes as the link uses, since a module's other lanes are rightly dark.
func readModuleInfo(data *mad.RegisterData, lanes int) *schema.Cable {
	p := page(data)
	cable := &schema.Cable{Medium: schema.Cable_Medium(p.bits(0x04, 31, 28))}
	if cable.Medium == schema.Cable_UNPLUGGED {
		return cable
	}
	if cable.Medium > schema.Cable_UNPLUGGED {
		cable.Medium = schema.Cable_MEDIUM_UNKNOWN
	}
	cable.Vendor, cable.Part, cable.Revision, cable.Serial = p.text(0x14, 16), p.text(0x24, 16), p.text(0x34, 4), p.text(0x3c, 16)
	if cable.Medium == schema.Cable_MEDIUM_UNKNOWN && cable.Serial == "" {
		return nil
	}
	if p.bits(0x38, 31, 0) != 0 {
		cable.Firmware = fmt.Sprintf("%d.%d.%d", p.bits(0x38, 31, 24), p.bits(0x38, 23, 16), p.bits(0x38, 15, 0))
	}
	cable.LengthM = unlessZero(cableMetres(p.bits(0x04, 15, 8), p.bits(0x04, 23, 16)))
	// A cable with no sensors leaves all of these at zero.
	cable.TemperatureC = unlessZero(float32(int16(p.bits(0x4c, 31, 16))) / 256)
	cable.TemperatureHighC = unlessZero(float32(int16(p.bits(0x80, 31, 16))) / 256)
	cable.VoltageV = unlessZero(float32(p.bits(0x4c, 15, 0)) / 10_000)
	if cable.Medium != schema.Cable_PASSIVE_COPPER {
		inMicrowatts := layout(data[:]).bits(0x04, 30, 29) == 1 // Older firmware ignores our wish, and does not give it back.
		cable.RxPowerMw, cable.RxPowerLowMw = readLight(p, 0x50, 0x88, lanes, inMicrowatts)
		cable.TxPowerMw, cable.TxPowerLowMw = readLight(p, 0x60, 0x8c, lanes, inMicrowatts)
	}
	return cable
}

func cableMetres(form, length uint32) float32 {
	if isCMIS := slices.Contains([]uint32{5, 6, 7, 8, 10}, form); isCMIS {
		return float32(length&0x3f) * [...]float32{1, 10, 100, 1000}[length>>6] / 10
	}
	return float32(length)
}

// readLight returns the lanes' power and the module's low limit. A module that has no limits and reads zero measures no light.
func readLight(p layout, lanesAt, limitsAt, lanes int, inMicrowatts bool) (milliwatts []float32, lowLimit *float32) {
	const mostLanes = 8
	if p.bits(limitsAt, 31, 0) == 0 && p.counter(lanesAt)|p.counter(lanesAt+8) == 0 {
		return nil, nil
	}
	// No module gives 32 mW, so a value with its top bit set is in dBm, whatever was asked for.
	convert := func(value uint16) float32 {
		if inMicrowatts && int16(value) >= 0 {
			return float32(value) / 1000
		}
		return float32(math.Pow(10, float64(int16(value))/10))
	}
	for lane := range min(lanes, mostLanes) {
		milliwatts = append(milliwatts, convert(binary.BigEndian.Uint16(p[lanesAt+2*lane:])))
	}
	if limit := uint16(p.bits(limitsAt, 15, 0)); limit != 0 {
		lowLimit = new(convert(limit))
	}
	return milliwatts, lowLimit
}

func unlessZero(value float32) *float32 {
	if value == 0 {
		return nil
	}
	return &value
}

// readDeviceInfo returns the chip's process in nanometres, or 0.
func readDeviceInfo(data *mad.RegisterData, into *schema.SensorSample) (chipNm uint32) {
	l := layout(data[:])
	if l.bits(0x44, 31, 0) != 0 {
		into.Firmware = fmt.Sprintf("%d.%d.%04d", l.bits(0x44, 31, 0), l.bits(0x48, 31, 0), l.bits(0x4c, 31, 0))
	}
	if uptime := l.bits(0x1c, 31, 0); uptime != 0 {
		into.UptimeS = &uptime
	}
	return map[uint32]uint32{1: 40, 2: 28, 3: 16, 4: 7, 5: 5}[l.bits(0x04, 15, 11)]
}

func readSystemInfo(data *mad.RegisterData, into *schema.SensorSample) {
	l := layout(data[:])
	into.Serial, into.Part, into.Product = l.text(0x00, 24), l.text(0x20, 20), l.text(0x40, 64)
}

func readChipTemperature(data *mad.RegisterData, into *schema.SensorSample) {
	l := layout(data[:])
	into.TemperatureC, into.TemperatureHighC = unlessZero(float32(int16(l.bits(0x04, 15, 0)))/8), unlessZero(float32(int16(l.bits(0x0c, 15, 0)))/8)
}

func readFittedFans(fitted, alarms *mad.RegisterData) (fans []*schema.Fan) {
	const mostFans = 16
	has := func(data *mad.RegisterData, at, fan int) bool { return layout(data[:]).bits(at, 16+fan, 16+fan) != 0 }
	for fan := range mostFans {
		if has(fitted, 0x04, fan) {
			fans = append(fans, &schema.Fan{Index: uint32(fan), TooSlow: has(alarms, 0x00, fan), TooFast: has(alarms, 0x04, fan)})
		}
	}
	return fans
}

func readFanSpeed(data *mad.RegisterData) uint32 { return layout(data[:]).bits(0x04, 15, 0) }
