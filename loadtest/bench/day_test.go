package bench_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/schema"
)

// copyBack stores a table's chosen rows again, that many times, each a step earlier than the last.
func (i installation) copyBack(table, chosen string, step time.Duration, first, times int, replacements ...string) {
	replaced := strings.Join(append(replacements, fmt.Sprintf("time - toIntervalSecond(number * %.0f) AS time", step.Seconds())), ", ")
	i.Query(fmt.Sprintf("INSERT INTO %[1]s SELECT t.* REPLACE (%[2]s) FROM numbers(%[4]d, %[5]d) AS n CROSS JOIN (SELECT * FROM %[1]s WHERE %[3]s) AS t",
		table, replaced, chosen, first, times))
}

// mergedBytes returns the size of some tables, once each is merged whole.
func (i installation) mergedBytes(tables ...string) (bytes float64) {
	for _, table := range tables {
		i.Query("OPTIMIZE TABLE " + table + " FINAL")
		bytes += i.number("SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND database = currentDatabase() AND table = '" + table + "'")
	}
	return bytes
}

// sampleTables are those that hold a build's samples. The first has a row for each time.
var sampleTables = map[build][]string{released: {"raw_samples"}, present: {"node_polls", "port_series"}}

// storePod puts one pod's samples through the pipeline, from so long ago that they get their final codec.
func (i installation) storePod(every, length time.Duration, edits ...func(*schema.Datagram)) (samples float64) {
	made, start := newLoad(i.TB, 1, every, length), teststack.HoursAgo(6)
	i.loadTopology(made.Files())
	worker := i.startWorker()
	defer worker.Stop()
	i.fillTopic(made.Begin(start), start.Add(length), edits...)
	i.awaitBacklog()
	return float64(made.Samples())
}

// varyPacketSizes gives each direction a mean packet size of its own, which changes by up to a fifth from poll to poll.
// The simulator's packets all have one size, which flatters a layout that stores sizes.
func varyPacketSizes() func(*schema.Datagram) {
	type direction struct{ bytes, packets, size uint64 }
	directions, random := map[string]*direction{}, rand.New(rand.NewPCG(1, 1))
	packets := func(key string, bytes uint64) uint64 {
		if directions[key] == nil {
			directions[key] = &direction{size: 500 + random.Uint64N(3000)}
		}
		d := directions[key]
		d.bytes, d.packets = bytes, d.packets+(bytes-d.bytes)/(d.size+random.Uint64N(d.size/5))
		return d.packets
	}
	return func(d *schema.Datagram) {
		for _, sample := range d.Counters {
			port := fmt.Sprint(d.Address(), " ", sample.Ifindex)
			sample.PortXmitPkts, sample.PortRcvPkts = packets(port+"tx", sample.OutOctets), packets(port+"rx", sample.InOctets)
		}
	}
}

// onePortsDay copies a few switches' samples over a day, and returns the query for one port's.
func (i installation) onePortsDay(length time.Duration) string {
	table := sampleTables[i.build][0]
	start := time.Unix(int64(i.number("SELECT toUnixTimestamp(min(time)) FROM "+table)), 0)
	chosen := fmt.Sprintf("time >= %d AND cityHash64(guid) %% 8 = 0", start.Unix())
	guid := i.Query("SELECT max(guid) FROM " + table + " WHERE " + chosen)
	i.copyBack(table, chosen, length, 1, int(24*time.Hour/length)-1)
	i.mergedBytes(table)
	return fmt.Sprintf("SELECT * FROM port_samples WHERE guid = '%s' AND port = 7 AND time >= %d ORDER BY time", guid, start.Add(length-24*time.Hour).Unix())
}

// BenchmarkDay weighs what each build stores of one pod, and asks it for one port's samples of a day.
func BenchmarkDay(b *testing.B) {
	broker, f := startKafka(b), newFigures(b)
	for every, length := range map[time.Duration]time.Duration{10 * time.Second: time.Hour, time.Second: 20 * time.Minute} {
		at := fmt.Sprintf("polled every %s, ", every)
		rows := map[build]int{}
		for _, of := range bothBuilds(0) {
			i := install(b, broker, of)
			samples := i.storePod(every, length)
			f.add(of.label(at+"Kafka's bytes a sample"), float64(broker.Bytes(i.Kafka.Topic))/samples)
			f.add(of.label(at+"bytes a raw sample"), i.mergedBytes(sampleTables[of]...)/samples)
			if length == time.Hour {
				i.weighRollups(f, samples/float64(length/every))
			}
			query := i.onePortsDay(length)
			for range 3 * queryRepeats() {
				f.add(of.label(at+"one port's day, s"), seconds(func() { rows[of] = strings.Count(i.Query(query), "\n") }))
			}
			i.clickHouse.Kill()
		}
		require.Equal(b, rows[released], rows[present])
		require.InEpsilon(b, int(24*time.Hour/every), rows[present], 0.01)
		f.compareBuilds(at+"bytes a raw sample", target{atMost: 1})
		f.compareBuilds(at+"one port's day, s", target{atMost: 1})
	}
	const varied = "polled every 10s, packet sizes varying, bytes a raw sample"
	for _, of := range bothBuilds(0) {
		i := install(b, broker, of)
		samples := i.storePod(10*time.Second, time.Hour, varyPacketSizes())
		f.add(of.label(varied), i.mergedBytes(sampleTables[of]...)/samples)
		i.clickHouse.Kill()
	}
	f.compareBuilds(varied, target{atMost: 1})
}

// weighRollups is for an installation that holds one hour.
func (i installation) weighRollups(f *figures, ports float64) {
	minutes, hours := []string{"rollup_minutes"}, "rollup_hours"
	if i.build == present {
		i.Settle()
		minutes, hours = append(minutes, "link_minutes"), "link_hours"
	}
	f.add(i.build.label("bytes of minutes, a port and a minute"), i.mergedBytes(minutes...)/ports/60)
	f.add(i.build.label("bytes of hours, a port and an hour"), i.mergedBytes(hours)/ports)
}
