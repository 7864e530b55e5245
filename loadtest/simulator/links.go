package simulator

import (
	"cmp"
	"slices"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/schema"
)

const usualMTU = 4096

// condition is what is wrong with a link. Its two directions share one.
type condition struct {
	enabled, active topology.Rate
	mtu             uint16
	outages         []Outage
	retrainings     []Retraining
}

// applyLinkFaults puts the faults on the network, once it has its traffic.
func (s *Simulator) applyLinkFaults() {
	faults, links := &s.config.Faults, s.network.byPort
	faults.Outages, faults.Silences, faults.Restarts = slices.Clone(faults.Outages), slices.Clone(faults.Silences), slices.Clone(faults.Restarts)
	for _, off := range faults.PowerOffs {
		for _, d := range s.network.leaving[off.Node] {
			faults.Outages = append(faults.Outages, Outage{Port: d.from, From: off.From, Until: off.Until})
		}
		faults.Silences = append(faults.Silences, Silence{off.Node, off.From, orNever(off.Until)})
		faults.Restarts = append(faults.Restarts, Restart{off.Node, orNever(off.Until)})
	}
	for _, outage := range faults.Outages {
		outage.Until, outage.State = orNever(outage.Until), cmp.Or(outage.State, schema.Down)
		links[outage.Port].outages = append(links[outage.Port].outages, outage)
	}
	for _, errors := range faults.Errors {
		if d := links[errors.Port]; d != nil {
			d.errors = append(d.errors, errors)
		}
	}
	for port, utilization := range faults.Loads {
		links[port].loadSteadily(utilization)
	}
	for port, rate := range faults.Rates {
		links[port].active = rate
		for _, d := range []*direction{links[port], links[port].reverse} {
			for i := range d.loads {
				d.loads[i].bytesPerMs *= float64(rate.CapacityBps()) / float64(d.capacityBps)
			}
			d.capacityBps = rate.CapacityBps()
		}
	}
	for port, mtu := range faults.MTUs {
		links[port].mtu = mtu
	}
}

func orNever(t time.Time) time.Time {
	if t.IsZero() {
		return time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)
	}
	return t
}

func (c *condition) stateAt(t time.Time) schema.PortState {
	for _, outage := range c.outages {
		if !t.Before(outage.From) && t.Before(outage.Until) {
			return outage.State
		}
	}
	return schema.Active
}

func (c *condition) timesDowned(after, upTo time.Time) (count uint64) {
	for _, outage := range c.outages {
		if outage.From.After(after) && !outage.From.After(upTo) {
			count++
		}
	}
	for _, r := range c.retrainings {
		if r.At.After(after) && !r.At.After(upTo) {
			count++
		}
	}
	return count
}

func (c *condition) info(t time.Time) schema.PortInfo {
	widths := schema.Widths(1<<1 | 1<<c.enabled.Lanes)
	speeds := max(1, schema.SpeedNamed(c.enabled.Speed)<<1) - 1
	active := c.rateAt(t)
	info := schema.PortInfo{
		State: c.stateAt(t), PhysicalState: schema.LinkUp, LinkDownDefault: schema.Polling, MTU: c.mtu, MTUCap: c.mtu,
		Width: 1 << active.Lanes &^ 1, WidthsEnabled: widths &^ 1, WidthsSupported: widths&^1 | 1<<4,
		Speed: schema.SpeedNamed(active.Speed), SpeedsEnabled: speeds, SpeedsSupported: speeds,
	}
	if info.State == schema.Down {
		info.PhysicalState = schema.Polling
	}
	return info
}
