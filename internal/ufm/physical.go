package ufm

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ibscope/ibscope/schema"
)

// chipNanometres has the chips for which NVIDIA gives limits, by PCI device id: Quantum, ConnectX-6, Quantum-2 and ConnectX-7.
var chipNanometres = map[uint64]uint32{0xd2f0: 16, 4123: 16, 0xd2f2: 7, 4129: 7}

// physicalFields counts what a port has of the physical layer. The first bins of the histogram alone, which UFM's traffic set has, are of no use.
func (p *portValues) physicalFields() (count int) {
	for f := minutesSinceClear; f < firstBin; f++ {
		if p[f].spelling != absent && f != chipTemperature && f != firmware {
			count++
		}
	}
	return count
}

// physicalMs is the time of the error counts, whose differences depend on it, or else of the newest field.
func (p *portValues) physicalMs() int64 {
	if atMs := max(p.newestMs(minutesSinceClear, downBlame), p.newestMs(firstRawErrors, firstRxPower)); atMs != 0 {
		return atMs
	}
	return p.newestMs(downBlame, firstBin)
}

func (p *portValues) physical(port uint8, light LightUnit) *schema.PhysicalSample {
	info := p.info()
	id, _ := strconv.ParseUint(p[deviceID].text, 0, 16)
	sample := &schema.PhysicalSample{
		Port: uint32(port), ReadUnixMs: p.physicalMs(), Lanes: uint32(info.Width.Widest()), Speed: info.Speed.Fastest(), ChipNm: chipNanometres[id],
	}
	if mode := p.count(fecMode); mode <= math.MaxUint16 {
		sample.FecMode = new(uint32(mode))
	}
	if counts := p.bitCounts(); counts.SizeVT() > 0 {
		sample.Counts = counts
	}
	for bin := firstBin; bin < fieldCount && p.count(bin) != schema.Unknown; bin++ {
		sample.FecHistogram = append(sample.FecHistogram, p.count(bin))
	}
	if p.count(localReason) != schema.Unknown || p.count(remoteReason) != schema.Unknown {
		sample.LinkDown = &schema.LinkDownCause{
			Blame: p.code(downBlame, 2), LocalReason: p.code(localReason, math.MaxUint8), RemoteReason: p.code(remoteReason, math.MaxUint8),
		}
	}
	if cable := p.cable(int(sample.Lanes), light); cable.SizeVT() > 0 {
		sample.Cable = cable
	}
	return sample
}

func known(count uint64) *uint64 {
	if count == schema.Unknown {
		return nil
	}
	return &count
}

func (p *portValues) bitCounts() *schema.BitCounts {
	counts := &schema.BitCounts{
		MsSinceClear: known(p.count(msSinceClear)), ReceivedBits: known(p.count(receivedBits)), RawErrors: known(p.rawErrors()),
		EffectiveErrors: known(p.count(effectiveErrors)), SymbolErrors: known(p.count(symbolErrors)),
	}
	// The manual says milliseconds, but the name and NVIDIA's own scripts say minutes.
	const tenYears = 10 * 365 * 24 * 60
	if minutes, ok := p.number(minutesSinceClear); ok && minutes >= 0 && minutes < tenYears && counts.MsSinceClear == nil {
		counts.MsSinceClear = new(uint64(math.Round(minutes * 60_000)))
	}
	if ber, ok := p.number(meanRawBER); ok && ber >= 0 && ber <= 1 && counts.RawErrors == nil {
		if ber < 1e-200 {
			ber = 0 // 15E-255 stands for no errors.
		}
		counts.MeanRawBer = &ber
	}
	return counts
}

// rawErrors adds up the lanes. A sum that lacks a lane of the link would look too good.
func (p *portValues) rawErrors() (sum uint64) {
	lanes := field(max(1, p.info().Width.Widest()))
	for lane := range field(maxLanes) {
		if count := p.count(firstRawErrors + lane); count != schema.Unknown {
			sum += count
		} else if lane < lanes {
			return p.count(correctedBits)
		}
	}
	return sum
}

func (p *portValues) cable(lanes int, light LightUnit) *schema.Cable {
	medium := p.medium()
	if medium == schema.Cable_UNPLUGGED {
		return &schema.Cable{Medium: medium}
	}
	cable := &schema.Cable{
		Medium: medium, Vendor: p.text(cableVendor), Part: p.text(cablePart), Serial: p.text(cableSerial),
		Revision: p.text(cableRevision), Firmware: p.text(cableFirmware),
		TemperatureC: p.celsius(cableTemperature), TemperatureHighC: p.celsius(temperatureHigh),
	}
	if metres, ok := p.number(cableLength, "m"); ok && metres > 0 && metres < 1e5 {
		cable.LengthM = new(float32(metres))
	}
	// A module runs at 3.3 V, so the number itself tells volts from millivolts and the register's 100 µV.
	if voltage, ok := p.number(cableVoltage); ok {
		for _, perVolt := range []float64{1, 1000, 10_000} {
			if volts := voltage / perVolt; volts > 1 && volts < 6 {
				cable.VoltageV = new(float32(volts))
			}
		}
	}
	if medium != schema.Cable_PASSIVE_COPPER {
		p.addLight(cable, lanes, light)
	}
	return cable
}

func (p *portValues) medium() schema.Cable_Medium {
	switch name := fold(p[cableType].text); {
	case strings.Contains(name, "unplugged"):
		return schema.Cable_UNPLUGGED
	case strings.HasPrefix(name, "passive"):
		return schema.Cable_PASSIVE_COPPER
	case strings.HasPrefix(name, "active"):
		return schema.Cable_ACTIVE_CABLE
	case strings.HasPrefix(name, "opticalmodule"):
		return schema.Cable_OPTICAL_MODULE
	default:
		return schema.Cable_Medium(p.code(cableType, uint64(schema.Cable_UNPLUGGED)))
	}
}

// celsius takes 0 for the reading of a part with no sensor.
func (p *portValues) celsius(f field) *float32 {
	if degrees, ok := p.number(f, "C"); ok && degrees != 0 && degrees > -60 && degrees < 200 {
		return new(float32(degrees))
	}
	return nil
}

func (p *portValues) sensors() *schema.SensorSample {
	temperature := p.celsius(chipTemperature)
	if temperature == nil {
		return nil
	}
	return &schema.SensorSample{ReadUnixMs: p[chipTemperature].atMs, TemperatureC: temperature, Firmware: p.text(firmware)}
}

// LightUnit is the unit of optical power, which NVIDIA's manuals do not give.
type LightUnit string

// The units. The zero value is unknown.
const (
	DBm        LightUnit = "dBm"
	Milliwatts LightUnit = "mW"
	Microwatts LightUnit = "uW"
)

// noLightDBm is below every real reading. NVIDIA's tools give -999 for a lane that measures nothing.
const noLightDBm = -100

// lightUnit returns the unit that the port's numbers prove, or "". A reading of 1.2 fits both dBm and mW.
func (p *portValues) lightUnit() (unit LightUnit, hasLight bool) {
	for f := rxPowerLow; f < firstBin; f++ {
		isLimit := f == rxPowerLow || f == txPowerLow
		if !isLimit && f < firstRxPower {
			continue
		}
		power, ok := p.number(f)
		switch {
		case !ok || power == 0 || power < noLightDBm || power >= math.MaxUint16:
			continue
		case power < 0:
			return DBm, true
		case power > 20:
			unit = Microwatts
		case isLimit && power < 1 && unit == "":
			unit = Milliwatts // No module raises its alarm for low light at over 0 dBm.
		}
		hasLight = true
	}
	return unit, hasLight
}

func (p *portValues) milliwatts(f field, unit LightUnit) (float32, bool) {
	power, ok := p.number(f)
	switch unit {
	case DBm:
		ok, power = ok && power > noLightDBm, math.Pow(10, power/10)
	case Microwatts:
		power /= 1000
	}
	const mostMilliwatts = 50
	return float32(power), ok && unit != "" && power >= 0 && power < mostMilliwatts
}

// addLight leaves out the lanes that the link does not use, which would pass for dark ones.
func (p *portValues) addLight(cable *schema.Cable, lanes int, unit LightUnit) {
	lit := 0
	for lane := range field(maxLanes) {
		if slices.ContainsFunc([]field{firstRxPower + lane, firstTxPower + lane}, func(f field) bool {
			power, ok := p.number(f)
			return ok && power != 0 && power > noLightDBm
		}) {
			lit = int(lane) + 1
		}
	}
	if lit == 0 {
		return
	}
	if lanes == 0 {
		lanes = lit
	}
	read := func(first, limit field) (powers []float32, low *float32) {
		for lane := range field(lanes) {
			power, ok := p.milliwatts(first+lane, unit)
			if !ok {
				break
			}
			powers = append(powers, power)
		}
		if given, _ := p.number(limit); given != 0 {
			if power, ok := p.milliwatts(limit, unit); ok {
				low = &power
			}
		}
		return powers, low
	}
	cable.RxPowerMw, cable.RxPowerLowMw = read(firstRxPower, rxPowerLow)
	cable.TxPowerMw, cable.TxPowerLowMw = read(firstTxPower, txPowerLow)
}
