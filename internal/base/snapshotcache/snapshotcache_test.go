package snapshotcache_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/base/snapshotcache"
)

func TestEachFabricsLastSnapshotStaysAndTheOthersLinger(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var loaded []uint32
		// Snapshots 11 and 12 are of one fabric, and 21 is of another.
		cache := snapshotcache.New(time.Minute, func(_ context.Context, id uint32) (uint32, string, error) {
			loaded = append(loaded, id)
			if id == 0 {
				return 0, "", errors.New("no such snapshot")
			}
			return 2 * id, fmt.Sprint(id / 10), nil
		})
		get := func(ids ...uint32) {
			for _, id := range ids {
				value, err := cache.Get(t.Context(), id)
				require.NoError(t, err)
				require.Equal(t, 2*id, value)
			}
		}
		get(11, 21, 12, 11, 12)
		assert.Equal(t, []uint32{11, 21, 12}, loaded)
		time.Sleep(time.Hour)
		get(12, 21, 11)
		assert.Equal(t, []uint32{11, 21, 12, 11}, loaded)

		for range 2 {
			_, err := cache.Get(t.Context(), 0)
			require.Error(t, err)
		}
		assert.Len(t, loaded, 6, "a failure is not kept")
	})
}
