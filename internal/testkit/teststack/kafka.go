package teststack

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/base/clients"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/schema"
)

// KafkaListener is a further way into a broker.
type KafkaListener struct {
	Name, Protocol, Address string
	// Advertised is a proxy's address, if clients come through one.
	Advertised string
}

// KafkaConfig is what sets a broker apart from a plain one.
type KafkaConfig struct {
	Listeners  []KafkaListener
	Properties []string
	// FormatArguments go to the storage tool.
	FormatArguments []string
	// Optimized lets Java use its best compiler, which starts slower.
	Optimized bool
}

// Kafka is an Apache Kafka broker that is its own controller.
type Kafka struct {
	// Settings are for a plain listener on which everything is allowed.
	Settings   clients.Kafka
	tb         testing.TB
	java       []string
	properties string
	logs       string
	process    *Process
}

// StartKafka runs the jars that "task tools:kafka" fetches.
func StartKafka(tb testing.TB, config KafkaConfig) *Kafka {
	tb.Helper()
	jars := cmp.Or(os.Getenv("IBSCOPE_TEST_KAFKA_JARS"), testfiles.Root(tb, ".tools/kafka"))
	if found, _ := filepath.Glob(filepath.Join(jars, "kafka_2.13-4*.jar")); len(found) == 0 {
		testfiles.Missing(tb, `Apache Kafka 4, which "task tools:kafka" fetches`)
	}
	plain, controller := FreeAddress(tb), FreeAddress(tb)
	k := &Kafka{Settings: clients.Kafka{Brokers: []string{plain}, Topic: schema.DefaultTopic, Group: clients.DefaultGroup}, tb: tb, logs: tb.TempDir(), java: []string{
		testfiles.Tool(tb, "java"), "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", filepath.Join(jars, "*"),
	}}
	if config.Optimized {
		k.java = slices.DeleteFunc(k.java, func(arg string) bool { return strings.Contains(arg, "TieredStop") })
	}
	listeners, advertised, protocols := "CONTROLLER://"+controller, "CONTROLLER://"+controller, "CONTROLLER:PLAINTEXT"
	for _, l := range append(config.Listeners, KafkaListener{Name: "PLAINTEXT", Protocol: "PLAINTEXT", Address: plain}) {
		listeners += "," + l.Name + "://" + l.Address
		advertised += "," + l.Name + "://" + cmp.Or(l.Advertised, l.Address)
		protocols += "," + l.Name + ":" + l.Protocol
	}
	k.properties = testfiles.Write(tb, "server.properties", strings.Join(append([]string{
		"process.roles=broker,controller", "node.id=1", "controller.quorum.voters=1@" + controller, "controller.listener.names=CONTROLLER",
		"listeners=" + listeners, "advertised.listeners=" + advertised, "listener.security.protocol.map=" + protocols,
		"log.dirs=" + k.logs, "auto.create.topics.enable=false", "log.cleaner.enable=false",
		"offsets.topic.replication.factor=1", "offsets.topic.num.partitions=1", "group.initial.rebalance.delay.ms=0",
		"broker.session.timeout.ms=4000", "broker.heartbeat.interval.ms=500",
	}, config.Properties...), "\n"))
	k.run("kafka.tools.StorageTool", "format", "-t", "aWJzY29wZS10ZXN0LWthZg", "-c", k.properties).With(config.FormatArguments...).Succeeds()
	k.Start()
	return k
}

func (k *Kafka) run(args ...string) *Process {
	return Command(k.tb, k.java[0], k.java[1:]...).With(args...)
}

// Start returns once the broker serves.
func (k *Kafka) Start() {
	k.tb.Helper()
	k.process = k.run("kafka.Kafka", k.properties).Launch()
	k.process.Await("Kafka Server started")
}

// Kill is kill -9.
func (k *Kafka) Kill() { k.process.Kill() }

// PID returns the broker's process id.
func (k *Kafka) PID() int { return k.process.Process.Pid }

// Bytes returns what a topic's messages take on disk.
func (k *Kafka) Bytes(topic string) (total int64) {
	segments, _ := filepath.Glob(filepath.Join(k.logs, topic+"-*", "*.log"))
	for _, segment := range segments {
		info, err := os.Stat(segment)
		require.NoError(k.tb, err)
		total += info.Size()
	}
	return total
}
