package store

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// The engine can make neither a Replicated database nor a shared table, so these servers are only described.
func TestOnlyCloudMayHaveAReplicatedDatabase(t *testing.T) {
	behindOneAddress := func(plansEngine string) deployment {
		return deployment{addresses: []string{"db"}, behind: map[string][]probedServer{"db": {
			{Name: "a", DatabaseEngine: "Replicated", PlansEngine: plansEngine}, {Name: "b", DatabaseEngine: "Replicated", PlansEngine: plansEngine},
		}}}
	}
	for _, isCluster := range []bool{false, true} {
		fresh, inUse := behindOneAddress(""), behindOneAddress("MergeTree")
		fresh.isCluster, inUse.isCluster = isCluster, isCluster
		assert.ErrorContains(t, fresh.check(), "the database has the engine Replicated")
		assert.False(t, fresh.isInUse())
		assert.ErrorContains(t, inUse.check(), "the database has the engine Replicated")
		assert.True(t, inUse.isInUse())
	}

	cloud := behindOneAddress("SharedMergeTree")
	cloud.onCloud = true
	assert.NoError(t, cloud.check())
	cloud.isCluster = true
	assert.ErrorContains(t, cloud.check(), "without --cluster")
}
