package sink

import (
	"sync"

	"github.com/ibscope/ibscope/enrich"
)

// concurrentInserts bounds the memory for a shard's rows, however many partitions a worker has.
const concurrentInserts = 3

// shardMemory is what the partitions of one ClickHouse shard take turns with. Each shard has its own,
// since an insert keeps its turn for as long as the shard stalls.
type shardMemory struct {
	builders chan *enrich.RowBuilder
	// checkpointing keeps the copies of baselines in memory to one partition's.
	checkpointing sync.Mutex
}

// shardMemories is safe for concurrent use. The zero value is ready.
type shardMemories struct {
	mu      sync.Mutex
	byShard map[uint32]*shardMemory
}

func (s *shardMemories) of(shard uint32) *shardMemory {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byShard == nil {
		s.byShard = map[uint32]*shardMemory{}
	}
	if s.byShard[shard] == nil {
		memory := &shardMemory{builders: make(chan *enrich.RowBuilder, concurrentInserts)}
		for range concurrentInserts {
			memory.builders <- &enrich.RowBuilder{}
		}
		s.byShard[shard] = memory
	}
	return s.byShard[shard]
}
