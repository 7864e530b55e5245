package poller

import (
	"errors"
	"slices"
	"time"

	"github.com/ibscope/ibscope/internal/base/mad"
	"github.com/ibscope/ibscope/schema"
)

// readCounters fills node with nothing unless the LID was the device's before, and after a visit to many ports too.
func (v *visit) readCounters(node *NodeReading) error {
	if err := v.begin(); err != nil {
		return err
	}
	if err := v.readSwitch(); err != nil {
		return err
	}
	node.Ports = make([]Reading, 0, len(v.ports))
	for i := range v.ports {
		port := &v.ports[i]
		switch reading, err := v.readPort(port); {
		case err == nil && (reading.HasCounters || reading.InfoIsNew):
			if sample := v.readExtendedSpeeds(port, &reading); sample != nil {
				node.Physical = append(node.Physical, sample)
			}
			node.Ports = append(node.Ports, reading)
		case err == nil || errors.Is(err, mad.ErrRefused):
		// One port's silence costs only itself, as long as the device is still there.
		case !errors.Is(err, mad.ErrNoAnswer) || v.get(mad.Performance, mad.ClassPortInfo, 0) != nil:
			return err
		}
	}
	if len(v.ports) == 1 {
		return nil
	}
	return v.confirm()
}

// readSwitch reads what holds for all of a switch's ports.
func (v *visit) readSwitch() error {
	if !v.portInfo || !v.isSwitch() {
		return nil
	}
	if err := v.get(mad.Subnet, mad.PortInfo, 0); err != nil {
		return err
	}
	v.speeds = mad.ReadSpeedFields(&v.data)
	linked := slices.IndexFunc(v.ports, func(port devicePort) bool { return port.link != nil })
	if v.getOptional(&v.samplesControl, mad.Performance, mad.PortSamplesControl, v.ports[linked].number) == nil {
		v.waitTick = readWaitTick(&v.data)
	}
	return nil
}

func (v *visit) readInfo(port *devicePort, r *Reading) error {
	if err := v.get(mad.Subnet, mad.PortInfo, port.number); err != nil {
		return err
	}
	if !v.isSwitch() {
		v.speeds = mad.ReadSpeedFields(&v.data)
	}
	port.info = mad.ReadPortInfo(&v.data, v.speeds)
	// Only a vendor's attribute tells FDR10 from QDR, and discovery has asked it.
	if port.link != nil && port.link.Rate.Speed == "FDR10" && port.info.Speed.Fastest() == "QDR" {
		port.info.Speed = schema.SpeedNamed("FDR10")
	}
	r.Info, r.InfoIsNew = port.info, true
	return nil
}

// readPort reads PortInfo out of turn while a link is not active, and when it has just been down.
func (v *visit) readPort(port *devicePort) (Reading, error) {
	r := newReading(port.number)
	r.Info, r.WaitTick = port.info, v.waitTick
	if v.portInfo || port.link != nil && port.info.State != schema.Active && port.info.State != 0 {
		if err := v.readInfo(port, &r); err != nil {
			return r, err
		}
	}
	r.At = v.fabric.clock.now()
	if port.link == nil && port.info.State <= schema.Down {
		return r, nil
	}
	if err := v.readPortCounters(&r); err != nil {
		return r, err
	}
	if downs := r.Errors[schema.LinkDownedCounter]; downs != port.downs {
		port.downs, port.registersAt = downs, time.Time{} // The port knows why it went down.
		if !r.InfoIsNew && port.info.State != 0 {
			return r, v.readInfo(port, &r)
		}
	}
	return r, nil
}

func (v *visit) readPortCounters(r *Reading) error {
	if !v.support.wideErrors {
		if err := v.getPromptly(mad.PortCounters, r.Port); err != nil {
			return err
		}
		r.readPortCounters(&v.data, v.support)
	}
	if v.support.wideErrors || v.support.wideTraffic && !v.errorsOnly {
		if err := v.getPromptly(mad.PortCountersExtended, r.Port); err != nil {
			return err
		}
		r.readPortCountersExtended(&v.data, v.support)
	}
	r.At, r.HasCounters = v.fabric.clock.now(), true
	if v.errorsOnly {
		r.XmitData, r.RcvData, r.XmitPkts, r.RcvPkts = schema.Unknown, schema.Unknown, schema.Unknown, schema.Unknown
	}
	return nil
}

// getPromptly asks again for counters that were slow to come, since nobody knows when the device read them.
// One second's error would put a full link at 110% in one interval of ten seconds, and at 90% in the next.
func (v *visit) getPromptly(attribute uint16, port uint8) error {
	const prompt, mostQueries = 50 * time.Millisecond, 5
	for queries := 1; ; queries++ {
		if err := v.get(mad.Performance, attribute, port); err != nil {
			return err
		}
		if v.took < prompt || v.answersSlowly || queries == mostQueries {
			v.answersSlowly = v.took >= prompt
			return nil
		}
	}
}

// readExtendedSpeeds adds the counters of bad blocks to a reading, and returns the corrected symbols if they are due.
func (v *visit) readExtendedSpeeds(port *devicePort, r *Reading) *schema.PhysicalSample {
	if !v.rareCounters || !r.HasCounters || r.Info.State == schema.Down || port.link == nil || schema.SpeedNamed(port.link.Rate.Speed) < schema.SpeedNamed("FDR") {
		return nil
	}
	if v.getOptional(&v.extendedSpeeds, mad.Performance, mad.PortExtendedSpeedsCounters, port.number) != nil {
		return nil
	}
	r.readExtendedSpeedsCounters(&v.data)
	counts := readCorrectedSymbols(&v.data)
	if counts == nil || port.hasBitCounters || !v.isDue(port.correctedAt, v.fabric.config.SlowEvery) {
		return nil
	}
	port.correctedAt = time.Now()
	sample := v.newPhysicalSample(port)
	sample.Counts = counts
	return sample
}
