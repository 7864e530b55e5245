package poller

import (
	"errors"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/ibscope/ibscope/internal/base/mad"
	"github.com/ibscope/ibscope/schema"
)

// isDue reports whether something of the physical layer is to be read at this chance, given how often the chance comes.
func (v *visit) isDue(last time.Time, chanceEvery time.Duration) bool {
	return v.unpaced || last.IsZero() || time.Since(last) > v.fabric.config.PhysicalEvery-chanceEvery/2
}

func (v *visit) newPhysicalSample(port *devicePort) *schema.PhysicalSample {
	sample := &schema.PhysicalSample{Port: uint32(port.number), ReadUnixMs: v.fabric.clock.now().UnixMilli(), ChipNm: v.chipNm}
	if port.info.State > schema.Down {
		sample.Lanes, sample.Speed = uint32(port.info.Width.Widest()), port.info.Speed.Fastest()
	}
	return sample
}

// readPhysical reads the registers that are due. A switch's firmware is slow with them, so each visit
// takes an even share of the ports, and stops halfway to the next visit.
func (v *visit) readPhysical(node *NodeReading) error {
	every, started := v.fabric.every(v.device), time.Now()
	if v.node.Aggregation {
		return nil
	}
	if v.isDue(v.sensorsAt, every) {
		v.sensorsAt = started
		node.Sensors = v.readDevice()
	}
	if !v.hasRegisters {
		return nil
	}
	for _, port := range v.duePorts(every) {
		if !v.unpaced && len(node.Physical) > 0 && time.Since(started) > every/2 || v.ctx.Err() != nil {
			break
		}
		port.registersAt = time.Now()
		if sample := v.readPortRegisters(port); sample.Counts != nil || sample.Cable != nil || sample.LinkDown != nil {
			node.Physical = append(node.Physical, sample)
		}
	}
	if node.Sensors == nil && len(node.Physical) == 0 {
		return nil
	}
	return v.confirm()
}

// duePorts returns this visit's share of them, those that have waited longest first.
func (v *visit) duePorts(every time.Duration) (due []*devicePort) {
	for i := range v.ports {
		if v.isDue(v.ports[i].registersAt, every) {
			due = append(due, &v.ports[i])
		}
	}
	if v.unpaced {
		return due
	}
	slices.SortStableFunc(due, func(a, b *devicePort) int { return a.registersAt.Compare(b.registersAt) })
	share := 1 + int(time.Duration(len(v.ports))*every/v.fabric.config.PhysicalEvery)
	return due[:min(len(due), share)]
}

// register returns nil if the device does not give the register. It may refuse it for one port alone, so only silence makes it rest.
func (v *visit) register(register mad.Register, index uint8) *mad.RegisterData {
	if v.registers == nil {
		v.registers = map[mad.Register]*optional{}
	}
	if v.registers[register] == nil {
		v.registers[register] = new(optional)
	}
	data, query := new(mad.RegisterData), mad.RegisterQuery{LID: v.lid, VendorKey: v.vendorKey, Register: register, Index: index}
	var refused bool
	err := v.registers[register].ask(func() error {
		err := v.paced(subject{isRegister: true, register: register}, func() error { return v.fabric.port.ReadRegister(v.ctx, query, data) })
		refused = errors.Is(err, mad.ErrRefused)
		if refused {
			return nil
		}
		return err
	})
	if err != nil || refused {
		return nil
	}
	return data
}

// readDevice finds out whether the device has registers, and returns a switch's sensors.
func (v *visit) readDevice() *schema.SensorSample {
	err := v.getOptional(&v.generalInfo, mad.Vendor, mad.GeneralInfo, 0)
	if errors.Is(err, mad.ErrNoAnswer) {
		const cause = "no answer about registers. If the subnet manager sets VS_Keys, give its file with --guid2vskey"
		v.fabric.survey.countDevice(v.device, cause)
		v.fabric.vendorSilenceLogged.Do(func() {
			v.fabric.log.Warn("cannot read the physical layer of this node, and perhaps of others", zap.String("name", v.node.Name), zap.String("error", cause))
		})
		return nil
	}
	v.hasRegisters = err == nil && mad.HasRegisters(&v.data)
	if !v.hasRegisters {
		v.fabric.survey.countDevice(v.device, "has no registers that can be read this way")
		return nil
	}
	sensors := &schema.SensorSample{ReadUnixMs: v.fabric.clock.now().UnixMilli()}
	if data := v.register(mad.DeviceInfo, 0); data != nil {
		v.chipNm = readDeviceInfo(data, sensors)
	}
	if !v.isSwitch() {
		return nil
	}
	if data := v.register(mad.SystemInfo, 0); data != nil {
		readSystemInfo(data, sensors)
	}
	if data := v.register(mad.ChipTemperature, 0); data != nil {
		readChipTemperature(data, sensors)
	}
	sensors.Fans = v.readFans()
	if sensors.Firmware == "" && sensors.TemperatureC == nil && sensors.Fans == nil {
		return nil
	}
	return sensors
}

// readFans returns all or none, since a list that lacks the failed fan would be an all-clear.
func (v *visit) readFans() (fans []*schema.Fan) {
	fitted := v.register(mad.FittedFans, 0)
	if fitted == nil {
		return nil
	}
	alarms := v.register(mad.FanAlarms, 0)
	if alarms == nil {
		return nil
	}
	fans = readFittedFans(fitted, alarms)
	for _, fan := range fans {
		speed := v.register(mad.FanSpeed, uint8(fan.Index))
		if speed == nil {
			return nil
		}
		fan.Rpm = readFanSpeed(speed)
	}
	return fans
}

func (v *visit) readPortRegisters(port *devicePort) *schema.PhysicalSample {
	sample := v.newPhysicalSample(port)
	if data := v.register(mad.ModuleInfo, port.number); data != nil {
		sample.Cable = readModuleInfo(data, lanesOf(port))
	}
	isUp := port.info.State > schema.Down || port.info.State == 0 && port.link != nil
	if !isUp && port.link == nil {
		return sample
	}
	if data := v.register(mad.LinkDownInfo, port.number); data != nil {
		sample.LinkDown = readLinkDownInfo(data)
	}
	if !isUp {
		return sample
	}
	if data := v.register(mad.LinkOperation, port.number); data != nil {
		sample.FecMode = new(readFECMode(data))
	}
	if bins := v.register(mad.FECHistogramBins, port.number); bins != nil {
		if data := v.register(mad.FECHistogram, port.number); data != nil {
			sample.FecHistogram = readFECHistogram(data, bins)
		}
	}
	if data := v.register(mad.BitCounters, port.number); data != nil {
		sample.Counts, sample.ReadUnixMs = readBitCounters(data), v.fabric.clock.now().UnixMilli()
	}
	port.hasBitCounters = sample.Counts != nil
	return sample
}

// lanesOf returns how many lanes the port's link uses, or used. It is 0 if that is unknown.
func lanesOf(port *devicePort) int {
	switch {
	case port.info.State > schema.Down:
		return int(port.info.Width.Widest())
	case port.link != nil:
		return int(port.link.Rate.Lanes)
	}
	return 0
}
