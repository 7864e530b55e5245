package store

import (
	"encoding/binary"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/ibscope/ibscope/schema"
)

// seriesKey is a series on a day. A series is a port as an agent reports it and a snapshot describes it.
type seriesKey struct {
	series uint64
	day    int64
}

// seriesRow is a row of port_series.
type seriesRow struct {
	*schema.PortSample
	key         seriesKey
	describedIn *describedSeries
}

// describedSeries is what a ledger has put in port_series. It is safe for concurrent use.
type describedSeries struct {
	mu sync.Mutex
	// days has the day for which each series was last written.
	days  map[uint64]int64
	since time.Time
}

func (d *describedSeries) add(key seriesKey) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.days[key.series] = key.day
}

// forgetNowAndThen bounds the memory. It also mends port_series, should rows of it have been lost.
func (d *describedSeries) forgetNowAndThen() {
	const longest, most = 6 * time.Hour, 250_000
	d.mu.Lock()
	defer d.mu.Unlock()
	if time.Since(d.since) > longest || len(d.days) > most {
		d.days, d.since = map[uint64]int64{}, time.Now()
	}
}

// seriesFinder gives one batch's samples their series.
type seriesFinder struct {
	described *describedSeries
	// listed has the series that it has found to need describing.
	listed map[seriesKey]struct{}
	text   []byte
}

func newSeriesFinder(described *describedSeries) *seriesFinder {
	described.forgetNowAndThen()
	return &seriesFinder{described: described, listed: map[seriesKey]struct{}{}}
}

// identify fills in a poll's series, and adds to undescribed those that port_series may lack.
// Workers compare the high half of a series with stored ones, so the way it is worked out must never change.
func (f *seriesFinder) identify(p poll, undescribed []seriesRow) []seriesRow {
	first, day := &p.samples[0], p.timeMs()/dayMs
	agent := f.hash(uint64(first.Agent.SubAgent), 0, first.Agent.Fabric, first.Agent.Address)
	node := f.hash(f.hash(agent, 0, first.Agent.HostName, p.guid()), 0, first.Attachment.Port.Name, "")

	f.described.mu.Lock()
	defer f.described.mu.Unlock()
	for i := range p.samples {
		sample, peer := &p.samples[i], &p.samples[i].Attachment.Peer
		numbers := uint64(sample.IfIndex)<<24 | uint64(sample.Mapping)<<16 | uint64(sample.Attachment.Port.Number)<<8 | uint64(peer.Number)
		description := f.hash(node^numbers, sample.CapacityBps, peer.GUID, peer.Name)
		p.series[i] = (agent>>32+uint64(sample.IfIndex))<<32 | description>>32

		if describedOn, isDescribed := f.described.days[p.series[i]]; isDescribed && describedOn == day {
			continue
		}
		key := seriesKey{p.series[i], day}
		if _, isListed := f.listed[key]; !isListed {
			f.listed[key], undescribed = struct{}{}, append(undescribed, seriesRow{sample, key, f.described})
		}
	}
	return undescribed
}

func (f *seriesFinder) hash(a, b uint64, first, second string) uint64 {
	f.text = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(f.text[:0], a), b)
	f.text = append(append(append(f.text, first...), 0), second...)
	return xxhash.Sum64(f.text)
}

func seriesColumns(rows []seriesRow) []column {
	type row = seriesRow
	return []column{
		texts("guid", rows, func(r *row) string { return r.Attachment.Port.GUID }),
		numbers("series", rows, func(r *row) uint64 { return r.key.series }),
		numbers("time", rows, func(r *row) uint32 { return uint32((r.key.day + 1) * dayMs / 1000) }),
		texts("agent", rows, func(r *row) string { return r.Agent.Address }),
		numbers("sub_agent", rows, func(r *row) uint32 { return r.Agent.SubAgent }),
		texts("agent_host", rows, func(r *row) string { return r.Agent.HostName }),
		numbers("ifindex", rows, func(r *row) uint32 { return r.IfIndex }),
		numbers("mapping", rows, func(r *row) int8 { return int8(r.Mapping) }),
		texts("name", rows, func(r *row) string { return r.Attachment.Port.Name }),
		texts("peer_guid", rows, func(r *row) string { return r.Attachment.Peer.GUID }),
		numbers("peer_port", rows, func(r *row) uint8 { return r.Attachment.Peer.Number }),
		texts("peer_name", rows, func(r *row) string { return r.Attachment.Peer.Name }),
		numbers("capacity_bps", rows, func(r *row) uint64 { return r.CapacityBps }),
	}
}
