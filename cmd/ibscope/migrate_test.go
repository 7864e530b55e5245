package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ibscope/ibscope/internal/testkit/teststack"
)

func TestMigratePrintsTheCommandForTheTopic(t *testing.T) {
	t.Parallel()
	for want, flags := range map[string][]string{
		"--create --topic t --partitions 8 --replication-factor 3 --config cleanup.policy=delete --config min.insync.replicas=2 --config retention.ms=259200000\n": nil,
		"--create --topic t --partitions 8 --replication-factor 1 --config cleanup.policy=delete --config retention.ms=864000000\n":                                {"--replicas=1", "--topic-retention=10d"},
		"--config retention.ms=-1\n":          {"--topic-retention=-1ms"},
		"--alter --topic t --partitions 16\n": {"--add-partitions", "--partitions=16"},
	} {
		assert.Contains(t, teststack.Ibscope(t, "migrate", "--print", "--kafka-topic=t").With(flags...).Succeeds(), want)
	}
	assert.Contains(t, teststack.Ibscope(t, "migrate", "--print", "--replicas=0").Fails(), "above zero")
}

func TestMigrateWarnsOfFlagsThatLoseDataOrDoNothing(t *testing.T) {
	t.Parallel()
	p := teststack.Unmigrated(t)
	warnings := func(flags ...string) string {
		migrate := teststack.Ibscope(t, "migrate").With(flags...).With(p.Flags("kafka")...)
		migrate.Succeeds()
		return migrate.Err.String()
	}
	assert.Empty(t, warnings())
	assert.Empty(t, warnings("--topic-retention=3d", "--partitions=8", "--replicas=1"))
	assert.Contains(t, warnings("--topic-retention=0s"), "loses messages")
	assert.Contains(t, warnings("--keep-raw=3d"), "changed nothing")
	assert.Contains(t, warnings("--add-partitions", "--partitions=4"), "cannot lose partitions")
}
