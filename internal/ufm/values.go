package ufm

import (
	"math"
	"math/bits"
	"strconv"
	"strings"

	"github.com/ibscope/ibscope/ingest/poller"
	"github.com/ibscope/ibscope/schema"
)

// portValues is what one answer says of a port, still as text.
type portValues [fieldCount]value

type value struct {
	text     string
	atMs     int64
	spelling spelling
}

// set keeps the newest value of the best spelling. Two that differ, with nothing to choose between them, leave it unknown.
func (p *portValues) set(m meaning, text string, atMs int64) {
	switch old := &p[m.field]; {
	case m.spelling > old.spelling, m.spelling == old.spelling && atMs > old.atMs:
		*old = value{shorten(text), atMs, m.spelling}
	case m.spelling == old.spelling && atMs == old.atMs && shorten(text) != old.text:
		old.text = ""
	}
}

// newestMs returns the latest time of the fields from first up to end, or 0 if there are none.
func (p *portValues) newestMs(first, end field) (atMs int64) {
	for _, v := range p[first:end] {
		atMs = max(atMs, v.atMs)
	}
	return atMs
}

func (p *portValues) text(f field) string {
	if text := p[f].text; !strings.EqualFold(text, "N/A") && text != "NA" {
		return text
	}
	return ""
}

// number allows one of some units after it.
func (p *portValues) number(f field, units ...string) (float64, bool) {
	text := p[f].text
	for _, unit := range units {
		text = strings.TrimSuffix(text, unit)
	}
	if text == "" {
		return 0, false
	}
	number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	return number, err == nil && !math.IsNaN(number) && !math.IsInf(number, 0)
}

// count keeps every digit of an integer. What is no count gives schema.Unknown.
func (p *portValues) count(f field) uint64 {
	if p[f].text == "" {
		return schema.Unknown
	}
	if count, err := strconv.ParseUint(p[f].text, 10, 64); err == nil {
		return count
	}
	if number, ok := p.number(f); ok && number >= 0 && number < 1<<63 && number == math.Trunc(number) {
		return uint64(number)
	}
	return schema.Unknown
}

// code returns a number up to most, or 0.
func (p *portValues) code(f field, most uint64) uint32 {
	if code := p.count(f); code <= most {
		return uint32(code)
	}
	return 0
}

// counterOf returns where a reading keeps one of the counterFields.
func counterOf(r *poller.Reading, f field) *uint64 {
	if f >= firstError {
		return &r.Errors[f-firstError]
	}
	return [...]*uint64{&r.XmitData, &r.RcvData, &r.XmitPkts, &r.RcvPkts, &r.XmitWait}[f]
}

// info reads names, or numbers: states as PortInfo has them, and the rate as NVIDIA's PDDR register does.
func (p *portValues) info() (info schema.PortInfo) {
	info.PhysicalState = uint8(p.code(physicalState, 7))
	if named := physicalStateNames[fold(p[physicalState].text)]; named != 0 {
		info.PhysicalState = named
	}
	info.State = schema.PortState(p.code(logicalState, uint64(schema.Active)))
	if named := stateNames[fold(p[logicalState].text)]; named != 0 {
		info.State = named
	}
	if info.PhysicalState == schema.Polling || info.PhysicalState == schema.Disabled {
		info.State = schema.Down
	}
	if info.State == schema.Down {
		return info
	}
	const xdrBit = 1 << 8
	if code := p.code(speed, xdrBit); bits.OnesCount32(code) == 1 {
		info.Speed = schema.Speeds(code)
	} else {
		info.Speed = schema.SpeedNamed(strings.TrimPrefix(strings.ToUpper(p[speed].text), "IB-"))
	}
	if lanes, ok := p.number(width, "x", "X"); ok && (lanes == 1 || lanes == 2 || lanes == 4 || lanes == 8) {
		info.Width = 1 << int(lanes)
	}
	return info
}

var stateNames = map[string]schema.PortState{
	"down": schema.Down, "init": schema.Init, "initialize": schema.Init, "arm": schema.Armed, "armed": schema.Armed, "active": schema.Active,
}

var physicalStateNames = map[string]uint8{"polling": schema.Polling, "disabled": schema.Disabled, "linkup": schema.LinkUp}
