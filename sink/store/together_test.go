package store_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink/store"
)

// sharedBatches returns a batch of one node's 40 ports for each partition, all under one token.
func sharedBatches(p *teststack.Pipeline, partitions int) (batches []store.Batch) {
	all := madeRows(40*partitions, time.Now().Truncate(time.Minute))
	for i := range partitions {
		from, to := 40*i, 40*(i+1)
		rows := &schema.Rows{Samples: all.Samples[from:to], Minutes: all.Minutes[from:to], Errors: all.Errors[from:to]}
		batches = append(batches, store.Batch{Ledger: p.Store.Ledger("topic", i), Plan: compactPlan(5, 77), Rows: rows})
	}
	return batches
}

func sendAlone(t *testing.T, b store.Batch) {
	t.Helper()
	require.NoError(t, b.Ledger.InsertRows(t.Context(), b.Plan, b.Rows))
	require.NoError(t, b.Ledger.CompleteRows(t.Context(), b.Plan, b.Rows))
}

const rowCountsSQL = "SELECT (SELECT count() FROM port_samples WHERE name != ''), (SELECT sum(byte_ms) FROM rollup_minutes), count() FROM raw_errors"

func TestBatchesThatWereInsertedTogetherAreNotDoubledAlone(t *testing.T) {
	p := teststack.New(t)
	batches := sharedBatches(p, 8)
	require.NoError(t, p.Store.InsertTogether(t.Context(), batches))
	assert.Equal(t, "1", p.Query("SELECT uniqExact(_part) FROM node_polls"))
	for _, b := range batches {
		sendAlone(t, b)
	}
	assert.Equal(t, "320\t320\t320", p.Query(rowCountsSQL))
}

func TestAWorkerLearnsThatANewOwnerUsedTheSharedTokenUp(t *testing.T) {
	p := teststack.New(t)
	batches := sharedBatches(p, 8)
	sendAlone(t, batches[0])
	require.ErrorIs(t, p.Store.InsertTogether(t.Context(), batches), store.ErrSentAlone)
	require.Equal(t, "40\t40\t40", p.Query(rowCountsSQL), "the tables should have dropped the shared insert")
	for _, b := range batches {
		sendAlone(t, b)
	}
	assert.Equal(t, "320\t320\t320", p.Query(rowCountsSQL))
}

func TestOfPlansClaimedTogetherOnlyThoseWithARivalLose(t *testing.T) {
	p := teststack.New(t)
	batches := sharedBatches(p, 4)
	require.NoError(t, batches[0].Ledger.Claim(t.Context(), compactPlan(4, 1)), "an earlier plan is no rival")
	require.NoError(t, batches[1].Ledger.Claim(t.Context(), compactPlan(5, 1)))
	require.NoError(t, batches[2].Ledger.Claim(t.Context(), compactPlan(6, 1)))
	require.NoError(t, p.Store.Ledger("other topic", 3).Claim(t.Context(), compactPlan(5, 1)))
	for range 2 {
		won, err := p.Store.ClaimTogether(t.Context(), batches)
		require.NoError(t, err)
		assert.Equal(t, []bool{true, false, false, true}, won)
	}
	assert.ErrorIs(t, batches[0].Ledger.Claim(t.Context(), compactPlan(5, 1)), store.ErrSuperseded)
}
