// Package snapshotcache keeps what is worked out from stored snapshots. A snapshot never changes, so
// nothing in the cache goes stale.
package snapshotcache

import (
	"context"
	"maps"
	"sync"
	"time"
)

// Loader reads the snapshot with an id, and returns what is made of it and the name of its fabric.
type Loader[T any] func(ctx context.Context, id uint32) (value T, fabric string, err error)

// Cache is safe for concurrent use.
type Cache[T any] struct {
	load   Loader[T]
	linger time.Duration

	mu      sync.Mutex
	entries map[uint32]*entry[T]
	// lastUsed has the id that was asked for last, by fabric.
	lastUsed map[string]uint32
}

type entry[T any] struct {
	value  T
	fabric string
	usedAt time.Time
}

// New returns a Cache that keeps each fabric's snapshot that was asked for last. It keeps any other
// until nobody has asked for it for linger.
func New[T any](linger time.Duration, load Loader[T]) *Cache[T] {
	return &Cache[T]{load: load, linger: linger, entries: map[uint32]*entry[T]{}, lastUsed: map[string]uint32{}}
}

// Get loads one snapshot at a time, so that callers who want the same one do not each load it.
func (c *Cache[T]) Get(ctx context.Context, id uint32) (T, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	found := c.entries[id]
	if found == nil {
		value, fabric, err := c.load(ctx, id)
		if err != nil {
			return value, err
		}
		found = &entry[T]{value: value, fabric: fabric}
		c.entries[id] = found
	}
	now := time.Now()
	found.usedAt, c.lastUsed[found.fabric] = now, id
	maps.DeleteFunc(c.entries, func(id uint32, e *entry[T]) bool { return c.lastUsed[e.fabric] != id && now.Sub(e.usedAt) >= c.linger })
	return found.value, nil
}
