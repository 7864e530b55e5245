package store

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"github.com/ibscope/ibscope/schema"
)

// poll is a row of node_polls: samples that follow each other in a batch, and have the same agent, node and time.
type poll struct {
	samples []schema.PortSample
	// series has each sample's.
	series []uint64
}

func (p *poll) timeMs() int64 { return p.samples[0].EndMs }
func (p *poll) guid() string  { return p.samples[0].Attachment.Port.GUID }

// appendPolls adds a batch's polls, and those of its series that its ledger has not described yet.
func appendPolls(polls []poll, undescribed []seriesRow, b Batch) ([]poll, []seriesRow) {
	samples, series := b.Rows.Samples, make([]uint64, len(b.Rows.Samples))
	finder := newSeriesFinder(b.Ledger.described)
	for len(samples) > 0 {
		first, length := &samples[0], 1
		for length < len(samples) && areOnePoll(first, &samples[length]) {
			length++
		}
		p := poll{samples[:length], series[:length]}
		undescribed = finder.identify(p, undescribed)
		polls, samples, series = append(polls, p), samples[length:], series[length:]
	}
	return polls, undescribed
}

func areOnePoll(a, b *schema.PortSample) bool {
	return a.EndMs == b.EndMs && (a.Agent == b.Agent || *a.Agent == *b.Agent) && a.Snapshot == b.Snapshot && a.Attachment.Port.GUID == b.Attachment.Port.GUID
}

// sortPolls puts polls in the order of the table's key, which spares ClickHouse copying every column.
func sortPolls(polls []poll) []poll {
	const tenMinutesMs = 600_000
	slices.SortFunc(polls, func(a, b poll) int {
		return cmp.Or(cmp.Compare(a.timeMs()/tenMinutesMs, b.timeMs()/tenMinutesMs), strings.Compare(a.guid(), b.guid()), cmp.Compare(a.timeMs(), b.timeMs()))
	})
	return polls
}

func pollParams(p *poll) Params {
	return Params{"fabric": p.samples[0].Agent.Fabric, "guid": p.guid(), "interface": uint32(p.series[0] >> 32)}
}

// splitPackets returns the two numbers from which, with the bytes, the view port_samples works the packets out again.
func splitPackets(bytes, packets uint64) (size uint16, rest uint64) {
	if packets == 0 || bytes < packets || bytes/packets > math.MaxUint16 {
		return 0, packets
	}
	meanSize := bytes / packets
	return uint16(meanSize), bytes/meanSize - packets
}

// pollColumns reads the samples once, and writes all the arrays side by side in the Native format.
func pollColumns(polls []poll) []column {
	order := binary.LittleEndian
	// An array column starts with the position at which each row's array ends.
	ends, count := make([]byte, 0, 8*len(polls)), 0
	for i := range polls {
		count += len(polls[i].samples)
		ends = order.AppendUint64(ends, uint64(count))
	}
	columns := []column{
		texts("fabric", polls, func(p *poll) string { return p.samples[0].Agent.Fabric }),
		numbers("time", polls, (*poll).timeMs),
		texts("guid", polls, (*poll).guid),
		numbers("polled", polls, func(p *poll) bool { return p.samples[0].Agent.Polled }),
		numbers("snapshot", polls, func(p *poll) uint32 { return p.samples[0].Snapshot }),
	}
	array := func(name string, valueBytes int) []byte {
		values := make([]byte, valueBytes*count)
		columns = append(columns, nativeColumn("ports."+name, len(polls), ends, values))
		return values
	}
	series, port, duration, known := array("series", 8), array("port", 1), array("duration_ms", 4), array("known", 1)
	txBytes, txSize, txRest := array("tx_bytes", 8), array("tx_packet_size", 2), array("tx_packet_rest", 8)
	rxBytes, rxSize, rxRest := array("rx_bytes", 8), array("rx_packet_size", 2), array("rx_packet_rest", 8)
	waits := array("xmit_wait_ticks", 8)

	at := 0
	putDirection := func(bytesTo, sizeTo, restTo []byte, bytes, packets uint64) {
		size, rest := splitPackets(bytes, packets)
		order.PutUint64(bytesTo[8*at:], bytes)
		order.PutUint16(sizeTo[2*at:], size)
		order.PutUint64(restTo[8*at:], rest)
	}
	for _, p := range polls {
		for i := range p.samples {
			sample := &p.samples[i]
			port[at], known[at] = sample.Attachment.Port.Number, byte(sample.Known)
			order.PutUint64(series[8*at:], p.series[i])
			order.PutUint32(duration[4*at:], sample.DurationMs)
			order.PutUint64(waits[8*at:], sample.XmitWaitTicks)
			putDirection(txBytes, txSize, txRest, sample.TxBytes, sample.TxPackets)
			putDirection(rxBytes, rxSize, rxRest, sample.RxBytes, sample.RxPackets)
			at++
		}
	}
	return columns
}
