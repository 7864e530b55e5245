package ufm

import (
	"slices"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/ingest/poller"
	"github.com/ibscope/ibscope/schema"
)

// sample is a port's counters and state at one time, from one endpoint.
type sample struct {
	poller.Reading
	// spellings says under which name each counter came. Those of different names may count from different starts.
	spellings [counterFields]spelling
}

// sample returns nil for a port that has neither counters nor a state.
func (p *portValues) sample(port uint8, dataInBytes bool) *sample {
	// A worker keeps a port's last state until it is given another, so even an unknown one is sent.
	s := &sample{Reading: poller.Reading{Port: port, Info: p.info(), InfoIsNew: true}}
	for i := range s.Errors {
		s.Errors[i] = schema.Unknown
	}
	for f := range counterFields {
		count := p.count(f)
		if count != schema.Unknown {
			s.spellings[f], s.HasCounters = p[f].spelling, true
			if f <= rcvData && (dataInBytes || p[f].spelling == enterprise) {
				count /= 4
			}
		}
		*counterOf(&s.Reading, f) = count
	}
	atMs := p.newestMs(xmitData, rcvData+1)
	if atMs == 0 {
		atMs = p.newestMs(xmitData, fecMode)
	}
	s.At = time.UnixMilli(atMs)
	if !s.HasCounters && s.Info == (schema.PortInfo{}) {
		return nil
	}
	return s
}

func (s *sample) hasData() bool {
	return s.spellings[xmitData] != absent || s.spellings[rcvData] != absent
}

func (s *sample) hasErrors() bool { return slices.Max(s.spellings[firstError:]) != absent }

// lacksDataOf reports a sample that has lost a data counter, though its link is not down.
func (s *sample) lacksDataOf(earlier *sample) bool {
	lacks := func(f field) bool { return s.spellings[f] == absent && earlier.spellings[f] != absent }
	return (lacks(xmitData) || lacks(rcvData)) && s.Info.State != schema.Down
}

// worth ranks what samples have: data, other counters, or a state alone.
func (s *sample) worth() int {
	switch {
	case s.hasData():
		return 2
	case s.HasCounters:
		return 1
	default:
		return 0
	}
}

// borrow fills in the error counters and the state from another endpoint's sample. Traffic and waits
// are never borrowed, since a rate needs the time of its own sample.
func (s *sample) borrow(other *sample, hasMoved bool) {
	for f := firstError; f < counterFields; f++ {
		if s.spellings[f] == absent {
			s.Errors[f-firstError], s.spellings[f] = other.Errors[f-firstError], other.spellings[f]
		}
	}
	// Traffic shows that a link has come up since a slower endpoint last saw it.
	isOutdated := hasMoved && other.Info.State != schema.Active && other.Info.State != 0
	if s.Info == (schema.PortInfo{}) && !isOutdated {
		s.Info = other.Info
	}
}

// readings returns what to send after an earlier sample, which may be nil. Counters whose name has changed
// are first sent as unknown, so that no difference is taken between two of them.
func (s *sample) readings(earlier *sample) []poller.Reading {
	s.WideErrors = s.hasErrors() && !slices.ContainsFunc(s.spellings[firstError:], func(name spelling) bool { return name != extended && name != absent })
	gap, renamed := s.Reading, false
	for f := range counterFields {
		if earlier != nil && earlier.spellings[f] != s.spellings[f] && earlier.spellings[f] != absent && s.spellings[f] != absent {
			*counterOf(&gap, f), renamed = schema.Unknown, true
		}
	}
	if !renamed {
		return []poller.Reading{s.Reading}
	}
	gap.At = s.At.Add(-time.Millisecond)
	return []poller.Reading{gap, s.Reading}
}

// Bounds on what a link can do, which a wrong unit breaks.
const (
	// A packet is 26 to about 4,220 bytes long.
	leastPacketBytes, mostPacketBytes = 24, 4400
	// enoughPackets makes up for counters that were read a moment apart.
	enoughPackets = 10_000
	// rateSlack allows for a sample's time being that of UFM's whole sweep.
	rateSlack = 1.25
)

// implausible counts the ports whose traffic no link could have carried.
type implausible struct{ tooMuch, tooLittle int }

// add judges the traffic between two samples. If earlier is nil, it judges only the packets' mean size.
func (i *implausible) add(earlier, s *sample) {
	rise := func(f field) (float64, bool) {
		now, before := *counterOf(&s.Reading, f), uint64(0)
		if earlier != nil {
			before = *counterOf(&earlier.Reading, f)
		}
		return float64(now - before), now != schema.Unknown && now >= before && now != 1<<32-1
	}
	capacity := topology.Rate{Lanes: s.Info.Width.Widest(), Speed: s.Info.Speed.Fastest()}.CapacityBps()
	if capacity == 0 {
		capacity = topology.Rate{Lanes: 4, Speed: "XDR"}.CapacityBps()
	}
	var tooMuch, tooLittle bool
	for _, direction := range [][2]field{{xmitData, xmitPackets}, {rcvData, rcvPackets}} {
		words, hasWords := rise(direction[0])
		if packets, ok := rise(direction[1]); hasWords && ok && packets >= enoughPackets {
			tooMuch, tooLittle = tooMuch || 4*words > mostPacketBytes*packets, tooLittle || 4*words < leastPacketBytes*packets
		}
		if hasWords && earlier != nil && 32*words > rateSlack*float64(capacity)*s.At.Sub(earlier.At).Seconds() {
			tooMuch = true
		}
	}
	if tooMuch {
		i.tooMuch++
	} else if tooLittle {
		i.tooLittle++
	}
}

// advice returns "" if all is plausible.
func (i *implausible) advice(dataInBytes bool) string {
	switch {
	case i.tooMuch > 0 && !dataInBytes:
		return "the rates are impossible: more than a link or its packets can carry. If UFM counts data in bytes, give --ufm-unit bytes"
	case i.tooLittle > 0 && dataInBytes:
		return "the rates are impossible: less than the shortest packets carry. If UFM counts data in 4-byte words, leave out --ufm-unit bytes"
	case i.tooMuch+i.tooLittle > 0:
		return `the rates are impossible in either unit; please report it, with the output of "ibscope poll --check --ufm URL"`
	default:
		return ""
	}
}
