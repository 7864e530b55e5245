package store_test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink/store"
)

func TestMain(m *testing.M) { teststack.Main(m) }

// madeRows returns one row of each kind for each of many ports.
func madeRows(ports int, at time.Time) *schema.Rows {
	rows := &schema.Rows{}
	for i := range ports {
		port := schema.Port{GUID: topology.GUID(i / 40).String(), Number: uint8(1 + i%40), Name: fmt.Sprintf("leaf%04d", i/40)}
		origin := schema.Origin{
			Agent: &schema.Agent{Fabric: "f", Address: fmt.Sprintf("10.0.%d.%d", i/40/256, i/40%256)}, IfIndex: uint32(port.Number),
			Attachment: &schema.Attachment{Port: port, Peer: port},
		}
		bytes := uint64(i+1) * 2654435761 % 1e11
		usage := schema.LinkUsage{Fabric: "f", StartS: at.Unix(), Src: &port, Dst: &port, Source: schema.AgentTx, Usage: schema.Usage{Bytes: bytes, ByteMs: 1}}
		rows.Samples = append(rows.Samples, schema.PortSample{Origin: origin, EndMs: at.UnixMilli(), Mapping: schema.MappedToLink, TxBytes: bytes})
		rows.Minutes, rows.Hours = append(rows.Minutes, usage), append(rows.Hours, usage)
		rows.Errors = append(rows.Errors, schema.PortError{Origin: origin, EndMs: at.UnixMilli(), Increase: 1})
	}
	return rows
}

func TestABatchThatTheServerForgotUnderItsTokenIsCompleted(t *testing.T) {
	const totalsSQL = `SELECT (SELECT sum(tx_bytes) FROM raw_samples), (SELECT sum(bytes) FROM rollup_minutes),
		(SELECT sum(bytes) FROM rollup_hours), (SELECT sum(increase) FROM raw_errors)`
	p, today := teststack.New(t), time.Now().Truncate(time.Hour)
	earlier, rows, yesterday := madeRows(3, today), madeRows(3, today), madeRows(2, today.AddDate(0, 0, -1))
	for i := range earlier.Samples {
		earlier.Samples[i].EndMs, earlier.Errors[i].EndMs = today.UnixMilli()+1, today.UnixMilli()+1
	}
	rows.Samples, rows.Errors = append(yesterday.Samples, rows.Samples...), append(rows.Errors, yesterday.Errors...)
	rows.Minutes, rows.Hours = append(rows.Minutes, yesterday.Minutes...), append(rows.Hours, yesterday.Hours...)
	plan := store.Plan{Position: store.Position{Number: 2}, Token: 7}

	// Deleting the rows leaves their tokens behind, as a badly timed kill -9 does.
	require.NoError(t, p.Store.Ledger("topic", 0).InsertRows(t.Context(), plan, rows))
	require.NoError(t, p.Store.Ledger("topic", 0).CompleteRows(t.Context(), plan, rows))
	whole := strings.Split(p.Query(totalsSQL), "\t")
	for _, table := range []string{"raw_samples", "rollup_minutes", "rollup_hours", "raw_errors"} {
		p.Query(fmt.Sprintf("DELETE FROM %s WHERE time >= %d", table, today.Unix()))
	}
	require.NoError(t, p.Store.Ledger("topic", 0).InsertRows(t.Context(), store.Plan{Position: store.Position{Number: 1}, Token: 6}, earlier))
	before := p.Query(totalsSQL)
	require.NoError(t, p.Store.Ledger("topic", 0).InsertRows(t.Context(), plan, rows))
	require.Equal(t, before, p.Query(totalsSQL), "the server should ignore the token")

	for range 2 {
		require.NoError(t, p.Store.Ledger("topic", 0).CompleteRows(t.Context(), plan, rows))
		assert.Equal(t, p.Query(fmt.Sprintf("SELECT %[1]s + %[2]d, %[1]s + %[2]d, %[1]s + %[2]d, %[3]s + 3", whole[0], 6*2654435761, whole[3])), p.Query(totalsSQL))
	}
}

func TestAForgottenRollupIsCompletedThoughAnotherLedgerHasHigherNumbers(t *testing.T) {
	p, rows := teststack.New(t), madeRows(1, time.Now().Truncate(time.Hour))
	rows.Samples, rows.Errors = nil, nil
	plan := func(number uint64) store.Plan {
		return store.Plan{Position: store.Position{Number: number}, Token: number, Version: 2}
	}
	for i, ledger := range []store.Ledger{p.Store.Ledger("topic", 4), p.Store.Ledger("other topic", 0)} {
		young := plan(uint64(3 + i))
		require.NoError(t, ledger.InsertRows(t.Context(), young, rows))
		for _, table := range []string{"rollup_minutes", "rollup_hours"} {
			p.Query("DELETE FROM " + table + " WHERE true")
		}
		// The port's former partition adds to the same minute and hour.
		require.NoError(t, p.Store.Ledger("topic", 0).InsertRows(t.Context(), plan(uint64(1000+i)), rows))
		for range 2 {
			require.NoError(t, ledger.CompleteRows(t.Context(), young, rows))
			p.Query("OPTIMIZE TABLE rollup_hours FINAL")
			assert.Equal(t, "2\t2", p.Query("SELECT (SELECT sum(byte_ms) FROM rollup_minutes), sum(byte_ms) FROM rollup_hours"))
		}
	}
}

func TestARollupOfTheFirstReleaseIsFoundWithoutItsLedger(t *testing.T) {
	p, hour := teststack.New(t), time.Now().Truncate(time.Hour)
	rows := &schema.Rows{Hours: madeRows(1, hour).Hours}
	p.Query(fmt.Sprintf("INSERT INTO rollup_hours (fabric, time, src_guid, src_port, source, byte_ms, last_batch) SELECT 'f', %d, '%s', 1, 'agent_tx', 1, 7", hour.Unix(), rows.Hours[0].Src.GUID))
	require.NoError(t, p.Store.Ledger("topic", 0).CompleteRows(t.Context(), store.Plan{Position: store.Position{Number: 7}, Version: 1}, rows))
	assert.Equal(t, "1", p.Query("SELECT sum(byte_ms) FROM rollup_hours"))
}

func TestForgottenPacketsAreCompletedThoughTheBatchBeforeHasTheirMillisecond(t *testing.T) {
	p, now := teststack.New(t), time.Now()
	ledger, origin := p.Store.Ledger("topic", 0), madeRows(1, now).Samples[0].Origin
	batch := func(number uint64, bytes uint32) (store.Plan, *schema.Rows) {
		return store.Plan{Position: store.Position{Number: number}, Token: number},
			&schema.Rows{Packets: []schema.PacketRow{{Origin: origin, TimeMs: now.UnixMilli(), Packet: schema.Packet{Bytes: bytes}}}}
	}
	plan, rows := batch(1, 1)
	require.NoError(t, ledger.InsertRows(t.Context(), plan, rows))
	plan, rows = batch(2, 10)
	require.NoError(t, ledger.InsertRows(t.Context(), plan, rows))
	p.Query("DELETE FROM raw_packets WHERE bytes = 10")
	for range 2 {
		require.NoError(t, ledger.CompleteRows(t.Context(), plan, rows))
		assert.Equal(t, "11", p.Query("SELECT sum(bytes) FROM raw_packets"))
	}
}

func TestOfRivalPlansOneWins(t *testing.T) {
	ledger := teststack.New(t).Store.Ledger("topic", 3)
	for number := range uint64(10) {
		var winners atomic.Int32
		var rivals sync.WaitGroup
		for token := range uint64(4) {
			rivals.Go(func() {
				if err := ledger.Claim(t.Context(), store.Plan{Position: store.Position{Number: number + 1}, Token: token}); err == nil {
					winners.Add(1)
				} else {
					assert.ErrorIs(t, err, store.ErrSuperseded)
				}
			})
		}
		rivals.Wait()
		require.EqualValues(t, 1, winners.Load())
	}
}

func TestASnapshotComesBackAsItWasStored(t *testing.T) {
	p := teststack.New(t)
	dump := strings.ReplaceAll(testfiles.Read(t, testfiles.Root(t, "enrich/topology/testdata/made-odd-forms.txt")), "router east", `'); DROP TABLE x --\ @id ? $1`)
	want := p.Load("f", dump, "agent,node,sub_agent,ifindex_offset,ifindex,port\nfd00::1,gpu001,3,,7,2\n10.0.0.1,0xa00010,,-5", time.UnixMilli(1e12).UTC()).Snapshot
	got, err := p.Store.SnapshotAt(t.Context(), "f", time.Now())
	require.NoError(t, err)
	want.Fabric.Names = topology.NameMap{}
	assert.Equal(t, want, got)
	assert.Nil(t, p.Load("f", dump, "", time.Now()).Snapshot)
}

func TestLoadsAtOnceGetIDsOfTheirOwn(t *testing.T) {
	p := teststack.New(t)
	var loads sync.WaitGroup
	for _, fabric := range []string{"a", "b", "c", "c"} {
		loads.Go(func() { p.Load(fabric, teststack.SmallTree.Dump(), "", time.Now()) })
	}
	loads.Wait()
	assert.Equal(t, "[1,2,3]\t3", p.Query("SELECT arraySort(groupArray(id)), uniqExact(fabric) FROM snapshots"))
}

func BenchmarkInsert(b *testing.B) {
	const ports = 50_000
	p, rows := teststack.New(b), madeRows(ports, time.Now())
	rows.Errors = nil
	var plan store.Plan
	for b.Loop() {
		plan.Token++
		require.NoError(b, p.Store.Ledger("topic", 0).InsertRows(b.Context(), plan, rows))
	}
	b.ReportMetric(float64(b.N*ports)/b.Elapsed().Seconds(), "samples/s")
}
