package ufm

import (
	"slices"
	"time"

	"go.uber.org/zap"
)

// take keeps what is new in an answer.
func (r *Reader) take(e *endpoint, s *scrape) {
	now, hadSamples := time.Now(), e.newestMs != 0
	r.warnOfNames(e, s)
	var hasLight bool
	if e.light == "" {
		e.light, hasLight = s.lightUnit()
	}
	if hasLight && e.light == "" {
		r.warn(e, "optical power is left out, since its numbers fit both dBm and mW; give --ufm-light-unit")
	}
	var doubts implausible
	for port, values := range s.ports {
		state := e.ports[port]
		if state == nil {
			if port.Number == 0 || len(e.ports) >= maxPorts {
				continue // Port 0 is a switch's own, and has no link.
			}
			state = &portState{}
			e.ports[port] = state
		}
		state.listedAt, state.isNew = now, true
		r.takeCounters(state, values.sample(port.Number, r.config.DataInBytes), &doubts)
		r.takePhysical(state, values, port.Number, e.light)
	}
	if advice := doubts.advice(r.config.DataInBytes); advice != "" {
		r.warn(e, advice, zap.Int("ports", doubts.tooMuch+doubts.tooLittle))
	}
	r.noteTime(e, s.newestMs())
	if !hadSamples {
		r.log.Info("reading UFM", zap.String("endpoint", e.name), zap.Int("ports", len(e.ports)))
	}
	r.forgetUnlisted(e)
}

// seenAt returns the present, or zero for a first sample so old that it says nothing of the present.
// A sample that follows another shows that UFM is at work, whatever its clock says.
func (r *Reader) seenAt(atMs int64, isFirst bool) time.Time {
	if isFirst && !r.config.KeepStale && time.Since(time.UnixMilli(atMs)) > staleAge {
		return time.Time{}
	}
	return time.Now()
}

func (r *Reader) takeCounters(state *portState, s *sample, doubts *implausible) {
	last := state.sample
	if s == nil || last != nil && !s.At.After(last.At) {
		return
	}
	if last != nil {
		// Without this sample, the next row spans it and no byte is lost.
		if s.lacksDataOf(last) {
			return
		}
		state.period.add(s.At.Sub(last.At))
		if state.sampledAt.IsZero() {
			state.held = last
		}
	}
	doubts.add(last, s)
	state.sample, state.sampledAt = s, r.seenAt(s.At.UnixMilli(), last == nil)
}

func (r *Reader) takePhysical(state *portState, values *portValues, port uint8, light LightUnit) {
	if fields := values.physicalFields(); fields > 0 && values.physicalMs() > state.physical.GetReadUnixMs() {
		state.physicalAt = r.seenAt(values.physicalMs(), state.physical == nil)
		state.physical, state.physicalFields = values.physical(port, light), fields
	}
	if sensors := values.sensors(); sensors.GetReadUnixMs() > state.sensors.GetReadUnixMs() {
		state.sensorsAt, state.sensors = r.seenAt(sensors.ReadUnixMs, state.sensors == nil), sensors
	}
}

func (r *Reader) noteTime(e *endpoint, newestMs int64) {
	age := zap.Duration("age", time.Since(time.UnixMilli(newestMs)).Round(time.Second))
	switch {
	case newestMs < e.newestMs:
		r.warn(e, "UFM's clock has gone back; its ports are silent until it has caught up", age)
	case e.newestMs == 0 && time.Since(time.UnixMilli(newestMs)) > staleAge,
		newestMs == e.newestMs && time.Since(e.changedAt) > r.patience(e.period):
		r.warn(e, "UFM serves an old sample; check that UFM Telemetry runs, and the clocks", age)
	}
	if newestMs <= e.newestMs {
		return
	}
	if e.newestMs != 0 {
		e.period.add(time.Duration(newestMs-e.newestMs) * time.Millisecond)
		e.changes.add(time.Since(e.changedAt))
	}
	e.newestMs, e.changedAt = newestMs, time.Now()
}

// patience is how long after a sample was first seen it still stands for the present.
func (r *Reader) patience(p period) time.Duration {
	return missedPeriods * max(p.length(), r.config.Every)
}

// forgetUnlisted bounds memory as hardware is replaced.
func (r *Reader) forgetUnlisted(e *endpoint) {
	for port, state := range e.ports {
		if time.Since(state.listedAt) < 2*time.Hour {
			continue
		}
		delete(e.ports, port)
		if !slices.ContainsFunc(r.endpoints, func(other *endpoint) bool { return other.ports[port] != nil }) {
			delete(r.sent, port)
			delete(r.sensorsSent, port.Node)
		}
	}
}

func (r *Reader) warnOfNames(e *endpoint, s *scrape) {
	names := slices.DeleteFunc(s.unknownNames(), func(name string) bool { return e.named[name] })
	if len(names) > 0 && len(e.named) < maxNames {
		r.log.Warn("passing over unknown counters", zap.String("endpoint", e.name), zap.Strings("names", names))
		for _, name := range names {
			e.named[name] = true
		}
	}
	if s.leftOut > 0 {
		r.warn(e, "leaving out lines that cannot be read", zap.Int("lines", s.leftOut), zap.NamedError("first", s.firstFault))
	}
}
