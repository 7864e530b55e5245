package store_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink/store"
)

func compactPlan(number, token uint64) store.Plan {
	return store.Plan{Position: store.Position{Number: number}, Token: token, Version: store.CompactPlanVersion}
}

// oddSamples draws every field from a few values, so that samples often differ in only one. They lie on both sides of a midnight.
func oddSamples(random *rand.Rand, count int) (samples []schema.PortSample) {
	oneOf := func(texts ...string) string { return texts[random.IntN(len(texts))] }
	counter := func() uint64 {
		return []uint64{0, 1, math.MaxUint16, math.MaxUint16 + 1, math.MaxUint64, random.Uint64(), random.Uint64() >> random.IntN(64)}[random.IntN(7)]
	}
	port := func() schema.Port {
		return schema.Port{GUID: oneOf("", "0x1", "0x2"), Number: uint8(random.IntN(2)), Name: oneOf("", "a", "a'\x00\tb")}
	}
	midnightMs := time.Now().Truncate(24 * time.Hour).UnixMilli()
	for len(samples) < count {
		agent := &schema.Agent{Fabric: oneOf("f", "g"), Address: oneOf("10.0.0.1", "::1"), SubAgent: random.Uint32N(2), HostName: oneOf("", "h"), Polled: random.IntN(2) == 0}
		node, endMs := port(), midnightMs-2+random.Int64N(4)
		for range 1 + random.IntN(8) {
			node.Number = uint8(random.IntN(2))
			samples = append(samples, schema.PortSample{
				Origin: schema.Origin{Agent: agent, IfIndex: []uint32{0, 1, math.MaxUint32}[random.IntN(3)], Attachment: &schema.Attachment{Port: node, Peer: port()}},
				EndMs:  endMs, DurationMs: random.Uint32N(86_400_000), Snapshot: uint32(random.IntN(9) / 8), Mapping: schema.Mapping(1 + random.IntN(7)),
				Known:   schema.Known(random.IntN(32)),
				TxBytes: counter(), RxBytes: counter(), TxPackets: counter(), RxPackets: counter(), XmitWaitTicks: counter(), CapacityBps: uint64(random.IntN(3)) * 1e11,
			})
		}
	}
	return samples
}

func TestBothLayoutsShowTheSameSamplesAlike(t *testing.T) {
	released, compact, random := teststack.New(t), teststack.New(t), rand.New(rand.NewPCG(1, 14))
	ledger, count := compact.Store.Ledger("topic", 0), 0
	for token := range uint64(3) {
		rows := &schema.Rows{Samples: oddSamples(random, 2000)}
		count += len(rows.Samples)
		require.NoError(t, released.Store.Ledger("topic", 0).InsertRows(t.Context(), store.Plan{Token: token}, rows))
		require.NoError(t, ledger.InsertRows(t.Context(), compactPlan(1, token), rows))
	}
	require.Equal(t, fmt.Sprint(count, "\t0"), compact.Query("SELECT count(), (SELECT count() FROM raw_samples) FROM port_samples"))
	for _, query := range []string{
		"SELECT * FROM port_samples ORDER BY ALL",
		"SELECT * FROM port_samples WHERE guid = '0x1' AND port = 1 AND peer_name = 'a' ORDER BY ALL",
	} {
		assert.Equal(t, strings.Split(released.Query(query), "\n"), strings.Split(compact.Query(query), "\n"), query)
	}
}

func TestAPortIsDescribedOnceADayAndOutlivesItsSamples(t *testing.T) {
	p, today := teststack.New(t), time.Now().Truncate(24*time.Hour)
	ledger := p.Store.Ledger("topic", 0)
	p.Query("SYSTEM STOP MERGES port_series")
	for i, at := range []time.Time{today.Add(-time.Hour), today.Add(-time.Minute), today, today.Add(time.Minute)} {
		require.NoError(t, ledger.InsertRows(t.Context(), compactPlan(1, uint64(i)), &schema.Rows{Samples: madeRows(50, at).Samples}))
	}
	assert.Equal(t, "4\t8", p.Query("SELECT uniqExact(time), count() FROM node_polls"), "a row for each poll of each node")
	assert.Equal(t, "100\t50", p.Query("SELECT count(), uniqExact(series) FROM port_series"))
	assert.Equal(t, "1", p.Query("SELECT min(toDate(time)) > (SELECT max(day) FROM node_polls) FROM port_series FINAL"))
}

func TestPollsGetAStrongerCodecOnceTheyAreOldWhateverTheirRetention(t *testing.T) {
	p := teststack.New(t)
	_, err := p.Store.Migrate(t.Context(), schema.Cluster{}, store.Retention{RawDays: 30})
	require.NoError(t, err)
	for i, at := range []time.Time{time.Now().Add(-24 * time.Hour), time.Now()} {
		require.NoError(t, p.Store.Ledger("topic", 0).InsertRows(t.Context(), compactPlan(1, uint64(i)), &schema.Rows{Samples: madeRows(40, at).Samples}))
	}
	teststack.Eventually(t, "the older part is recompressed", func() bool {
		return p.Query("SELECT default_compression_codec FROM system.parts WHERE active AND database = currentDatabase() AND table = 'node_polls' ORDER BY partition") == "ZSTD(1)\nLZ4"
	})
	tables, err := p.Store.TableRetentions(t.Context())
	require.NoError(t, err)
	assert.EqualValues(t, 30, tables[slices.IndexFunc(tables, func(table store.TableRetention) bool { return table.Name == "node_polls" })].Days())
}

func TestAPortIsDescribedAgainIfThatFailed(t *testing.T) {
	p, rows := teststack.New(t), &schema.Rows{Samples: madeRows(1, time.Now()).Samples}
	ledger := p.Store.Ledger("topic", 0)
	p.Query("ALTER TABLE port_series ADD CONSTRAINT fails CHECK guid = ''")
	require.Error(t, ledger.InsertRows(t.Context(), compactPlan(1, 1), rows))
	assert.Equal(t, "0", p.Query("SELECT count() FROM port_samples"))
	p.Query("ALTER TABLE port_series DROP CONSTRAINT fails")
	require.NoError(t, ledger.InsertRows(t.Context(), compactPlan(1, 1), rows))
	assert.Equal(t, "leaf0000", p.Query("SELECT name FROM port_samples"))
}

func TestAForgottenPollIsCompletedThoughOtherPortsHaveItsMillisecond(t *testing.T) {
	p, now := teststack.New(t), time.Now()
	ledger := p.Store.Ledger("topic", 0)
	for i, origin := range []struct {
		agent   string
		ifIndex uint32
	}{{"10.0.0.1", 1}, {"10.0.0.1", 2}, {"10.0.0.2", 1}} {
		unmapped := schema.Origin{Agent: &schema.Agent{Fabric: "f", Address: origin.agent}, IfIndex: origin.ifIndex, Attachment: &schema.Attachment{}}
		rows := &schema.Rows{Samples: []schema.PortSample{{Origin: unmapped, EndMs: now.UnixMilli(), Mapping: schema.NoSnapshot}}}
		// The first two have one token, which the first uses up.
		for range 2 {
			require.NoError(t, ledger.CompleteRows(t.Context(), compactPlan(uint64(i), uint64(i/2)), rows))
		}
	}
	assert.Equal(t, "10.0.0.1\t1\n10.0.0.1\t2\n10.0.0.2\t1", p.Query("SELECT agent, ifindex FROM port_samples ORDER BY ALL"))
}

func TestFiltersOnTimeOrANodeReachTheIndexesOfPollsAndSeries(t *testing.T) {
	p, start := teststack.New(t), time.Now().Truncate(24*time.Hour)
	rows := &schema.Rows{}
	for i := range 12 {
		rows.Samples = append(rows.Samples, madeRows(20_000, start.Add(time.Duration(i)*5*time.Minute)).Samples...)
	}
	require.NoError(t, p.Store.Ledger("topic", 0).InsertRows(t.Context(), compactPlan(1, 1), rows))
	rowsRead := func(filter string) map[string]uint64 {
		return teststack.Numbers[uint64](t, p.Query("SELECT table, rows FROM (EXPLAIN ESTIMATE SELECT * FROM port_samples WHERE "+filter+")"))
	}
	all, ofNode := rowsRead("1"), rowsRead("guid = '"+rows.Samples[10_000].Attachment.Port.GUID+"' AND port = 1")
	require.EqualValues(t, 6000, all["node_polls"])
	assert.Less(t, ofNode["node_polls"], all["node_polls"]/2)
	assert.Less(t, ofNode["port_series"], all["port_series"]/2)
	assert.Less(t, rowsRead(fmt.Sprint("time < ", start.Unix()+60))["node_polls"], all["node_polls"]/2)
}

// ClickHouse 26.7 takes "time < 60" for "time <= 59" when it skips parts by their least and greatest time.
func TestAFilterInWholeSecondsKeepsThePollsBesideItsBound(t *testing.T) {
	p, bound := teststack.New(t), time.Now().Truncate(time.Hour)
	p.Query("SYSTEM STOP MERGES node_polls")
	for i, ms := range []time.Duration{-1500, -500, 500, 1500} {
		rows := &schema.Rows{Samples: madeRows(1, bound.Add(ms*time.Millisecond)).Samples}
		require.NoError(t, p.Store.Ledger("topic", 0).InsertRows(t.Context(), compactPlan(1, uint64(i)), rows))
	}
	for _, filter := range []string{"< %d", "> %d", "< toDateTime(%d)", "> toDateTime(%d)", "<= toDateTime(%d)", ">= toDateTime(%d)"} {
		assert.Equal(t, "2", p.Query(fmt.Sprintf("SELECT sum(port) FROM port_samples WHERE time "+filter, bound.Unix())), filter)
	}
}
