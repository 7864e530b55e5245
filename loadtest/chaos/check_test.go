package chaos_test

import (
	"fmt"
	"math/big"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/schema"
)

// expectation is what each table must hold, worked out from the topic alone. It shares no code with
// enrich or the sink. It may be this simple because the run has no restart and no long silence.
type expectation struct {
	tables            map[string]map[string]uint64
	messages, dropped int
	// aheadMs is the furthest that a row ran ahead of its receive time.
	aheadMs int64
	guids   map[string]string
	ports   map[string]lastSample
	// samplers has the sequence number of each port's last packet sample.
	samplers map[string]uint32
}

type lastSample struct {
	*schema.CounterSample
	uptimeMs, endMs int64
}

// minutesSQL keys a minute by the port that measured it. It takes the column that names the source, and a table or view.
const minutesSQL = `SELECT if(%[1]s = 'agent_tx', src_guid, dst_guid), if(%[1]s = 'agent_tx', src_port, dst_port), toUnixTimestamp(time),
	replaceOne(toString(%[1]s), 'agent_', ''), sum(bytes) FROM %s GROUP BY ALL`

var storedSQL = map[string]string{
	"port_samples": `SELECT guid, port, toUnixTimestamp64Milli(time), side, sum(if(side = 'tx', tx_bytes, rx_bytes) + 1)
		FROM port_samples ARRAY JOIN ['tx', 'rx'] AS side GROUP BY ALL`,
	"raw_errors":     "SELECT guid, port, toUnixTimestamp64Milli(time), sum(increase) FROM raw_errors GROUP BY ALL",
	"raw_packets":    "SELECT guid, port, toUnixTimestamp64Milli(time), sum(bytes) FROM raw_packets GROUP BY ALL",
	"rollup_minutes": fmt.Sprintf(minutesSQL, "source", "rollup_minutes"),
}

func expect(t *testing.T, r *rig) *expectation {
	t.Helper()
	e := &expectation{tables: map[string]map[string]uint64{}, guids: map[string]string{}, ports: map[string]lastSample{}, samplers: map[string]uint32{}}
	for table := range storedSQL {
		e.tables[table] = map[string]uint64{}
	}
	for line := range strings.Lines(r.simulator.AgentMap()) {
		agent, guid, _ := strings.Cut(strings.TrimSpace(line), ",")
		e.guids[agent] = guid
	}
	for partition, progress := range r.progressNow() {
		reader := kafka.NewReader(kafka.ReaderConfig{Brokers: r.Kafka.Brokers, Topic: r.Kafka.Topic, Partition: partition, MaxWait: 100 * time.Millisecond})
		for range progress.End {
			message, err := reader.ReadMessage(t.Context())
			require.NoError(t, err)
			var d schema.Datagram
			require.NoError(t, proto.Unmarshal(message.Value, &d))
			e.add(&d)
		}
		require.NoError(t, reader.Close())
	}
	require.LessOrEqual(t, e.aheadMs, int64(15_000), "first samples came so late that rows are anchored anew, which this check cannot follow")
	return e
}

func (e *expectation) add(d *schema.Datagram) {
	e.messages++
	agent, _ := netip.AddrFromSlice(d.Agent)
	for _, packet := range d.Packets {
		if port := fmt.Sprintf("%s %d", e.guids[agent.String()], packet.Ifindex); packet.Sequence > e.samplers[port] {
			e.samplers[port] = packet.Sequence
			e.tables["raw_packets"][fmt.Sprintf("%s %d", port, d.ReceivedUnixMs)] += uint64(packet.Length)
		}
	}
	for _, sample := range d.Counters {
		port := fmt.Sprintf("%s %d", e.guids[agent.String()], sample.Ifindex)
		last, now := e.ports[port], lastSample{sample, int64(d.UptimeMs), d.ReceivedUnixMs}
		if last.CounterSample != nil {
			if now.uptimeMs <= last.uptimeMs {
				e.dropped++
				continue
			}
			now.endMs = last.endMs + now.uptimeMs - last.uptimeMs
			e.aheadMs = max(e.aheadMs, now.endMs-d.ReceivedUnixMs)
			e.addRow(port, "tx", last.endMs, now.endMs, sample.OutOctets-last.OutOctets)
			e.addRow(port, "rx", last.endMs, now.endMs, sample.InOctets-last.InOctets)
			if increase := sample.Errors[schema.PortRcvErrors] - last.Errors[schema.PortRcvErrors]; increase > 0 {
				e.tables["raw_errors"][fmt.Sprintf("%s %d", port, now.endMs)] = increase
			}
		}
		e.ports[port] = now
	}
}

func (e *expectation) addRow(port, side string, startMs, endMs int64, bytes uint64) {
	// The extra 1 shows a doubled row of an idle port.
	e.tables["port_samples"][fmt.Sprintf("%s %d %s", port, endMs, side)] = bytes + 1
	sentBy := func(ms int64) uint64 {
		share := new(big.Int).Mul(new(big.Int).SetUint64(bytes), big.NewInt(min(max(ms, startMs), endMs)-startMs))
		return share.Div(share, big.NewInt(endMs-startMs)).Uint64()
	}
	const minuteMs = 60_000
	for from := startMs - startMs%minuteMs; from < endMs; from += minuteMs {
		e.tables["rollup_minutes"][fmt.Sprintf("%s %d %s", port, from/1000, side)] += sentBy(from+minuteMs) - sentBy(from)
	}
}

func (e *expectation) compare(r *rig) []string {
	var all []string
	note := func(table string, want, got map[string]uint64) {
		require.NotEmpty(r.t, want, table)
		for _, difference := range teststack.Differences(want, got) {
			all = append(all, table+" "+difference)
		}
	}
	numbers := func(query string) map[string]uint64 { return teststack.Numbers[uint64](r.t, r.Query(query)) }
	for table, query := range storedSQL {
		note(table, e.tables[table], numbers(query))
	}
	// A batch that reached two tables under two snapshots has the same bytes, and other capacities.
	note("capacity", numbers("SELECT guid, port, sum(intDiv(capacity_bps, 1000000000) * toUInt64(round(seconds * 1000))) FROM port_samples GROUP BY ALL"),
		numbers("SELECT src_guid, src_port, toUInt64(round(sum(capacity_bits) / 1e6)) FROM rollup_minutes WHERE source = 'agent_tx' GROUP BY ALL"))

	// The usage views must show each minute once, with all the bytes of the end that they name, however settling was disturbed.
	shown, wanted := numbers(fmt.Sprintf(minutesSQL, "measured_by", "link_usage")), map[string]uint64{}
	for key := range shown {
		wanted[key] = e.tables["rollup_minutes"][key]
	}
	note("link_usage", wanted, shown)
	note("link_usage rows", numbers("SELECT src_guid, src_port, uniqExact(time) FROM rollup_minutes GROUP BY ALL"), numbers("SELECT src_guid, src_port, count() FROM link_usage GROUP BY ALL"))
	const hoursSQL = "SELECT src_guid, src_port, toUnixTimestamp(toStartOfHour(time)), sum(bytes) FROM %s GROUP BY ALL"
	note("link_usage_hourly", numbers(fmt.Sprintf(hoursSQL, "link_usage")), numbers(fmt.Sprintf(hoursSQL, "link_usage_hourly")))
	return all
}
