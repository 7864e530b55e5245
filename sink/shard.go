package sink

import (
	"context"
	"sync"
)

// concurrentInserts bounds the memory for a shard's rows, however many partitions a worker has.
const concurrentInserts = 2

// shard is what the partitions of one ClickHouse shard share. Each shard has its own,
// since an insert keeps its turn for as long as the shard stalls.
type shard struct {
	turns  chan struct{}
	rounds rounds
	// checkpointing keeps the copies of baselines in memory to one partition's.
	checkpointing sync.Mutex
}

// inTurn calls insert once fewer than concurrentInserts others are under way.
func (s *shard) inTurn(ctx context.Context, insert func() error) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case s.turns <- struct{}{}:
		defer func() { <-s.turns }()
		return insert()
	}
}

// shards is safe for concurrent use. The zero value is ready.
type shards struct {
	mu       sync.Mutex
	byNumber map[uint32]*shard
}

func (s *shards) of(number uint32) *shard {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byNumber == nil {
		s.byNumber = map[uint32]*shard{}
	}
	if s.byNumber[number] == nil {
		s.byNumber[number] = &shard{turns: make(chan struct{}, concurrentInserts)}
	}
	return s.byNumber[number]
}
