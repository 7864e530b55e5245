package teststack

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/base/clients"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/schema"
)

// KafkaVersion is a release of Apache Kafka.
type KafkaVersion string

// The versions that "task tools:kafka" fetches.
const (
	Kafka4  KafkaVersion = "4"
	Kafka39 KafkaVersion = "3.9"
)

// KafkaListener is a further way into a broker.
type KafkaListener struct {
	Name, Protocol, Address string
	// Advertised is a proxy's address, if clients come through one.
	Advertised string
}

// KafkaConfig is what sets a broker apart from a plain one.
type KafkaConfig struct {
	// Version is Kafka4 if it is empty.
	Version    KafkaVersion
	Listeners  []KafkaListener
	Properties []string
	// FormatArguments go to the storage tool.
	FormatArguments []string
	// Optimized lets Java use its best compiler, which starts slower.
	Optimized bool
	// controllerAt is the IP address that the name "controller" has for this process.
	controllerAt string
}

// Kafka is one Apache Kafka process.
type Kafka struct {
	// Settings are for a plain listener on which everything is allowed.
	Settings   clients.Kafka
	tb         testing.TB
	java       []string
	properties string
	logs       string
	process    *Process
}

// StartKafka runs a broker that is its own controller.
func StartKafka(tb testing.TB, config KafkaConfig) *Kafka {
	tb.Helper()
	controller := FreeAddress(tb)
	config.Listeners = append(config.Listeners, KafkaListener{Name: "CONTROLLER", Protocol: "PLAINTEXT", Address: controller})
	k := newKafkaBroker(tb, config, "process.roles=broker,controller", "node.id=1", "controller.quorum.voters=1@"+controller, "offsets.topic.replication.factor=1")
	k.Start()
	return k
}

// newKafkaBroker prepares a process that has the config's listeners and a plain one.
func newKafkaBroker(tb testing.TB, config KafkaConfig, properties ...string) *Kafka {
	tb.Helper()
	plain := FreeAddress(tb)
	listeners, advertised, protocols := "PLAINTEXT://"+plain, "PLAINTEXT://"+plain, "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT"
	for _, l := range config.Listeners {
		listeners += "," + l.Name + "://" + l.Address
		advertised += "," + l.Name + "://" + cmp.Or(l.Advertised, l.Address)
		protocols += "," + l.Name + ":" + l.Protocol
	}
	k := newKafka(tb, config, append(properties, "listeners="+listeners, "advertised.listeners="+advertised, "listener.security.protocol.map="+protocols)...)
	k.Settings = clients.Kafka{Brokers: []string{plain}, Topic: schema.DefaultTopic, Group: clients.DefaultGroup}
	return k
}

// newKafka writes a process's settings, and formats its folder.
func newKafka(tb testing.TB, config KafkaConfig, properties ...string) *Kafka {
	tb.Helper()
	jars := cmp.Or(os.Getenv("IBSCOPE_TEST_KAFKA_JARS"), testfiles.Root(tb, ".tools/kafka"))
	if config.Version == Kafka39 {
		jars = testfiles.Root(tb, ".tools/kafka-3.9")
	}
	if found, _ := filepath.Glob(filepath.Join(jars, "kafka_2.13-*.jar")); len(found) == 0 {
		testfiles.Missing(tb, `Apache Kafka, which "task tools:kafka" fetches`)
	}
	k := &Kafka{tb: tb, logs: tb.TempDir(), java: []string{
		testfiles.Tool(tb, "java"), "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", filepath.Join(jars, "*"),
	}}
	if config.controllerAt != "" {
		host, err := os.Hostname()
		require.NoError(tb, err)
		k.java = append(k.java, "-Djdk.net.hosts.file="+testfiles.Write(tb, "hosts", config.controllerAt+" controller\n127.0.0.1 localhost "+host+"\n"))
	}
	if config.Optimized {
		k.java = slices.DeleteFunc(k.java, func(arg string) bool { return strings.Contains(arg, "TieredStop") })
	}
	k.properties = testfiles.Write(tb, "server.properties", strings.Join(slices.Concat([]string{
		"controller.listener.names=CONTROLLER", "log.dirs=" + k.logs, "auto.create.topics.enable=false", "log.cleaner.enable=false",
		"offsets.topic.num.partitions=1", "group.initial.rebalance.delay.ms=0", "broker.session.timeout.ms=4000", "broker.heartbeat.interval.ms=500",
	}, properties, config.Properties), "\n"))
	k.run("kafka.tools.StorageTool", "format", "-t", "aWJzY29wZS10ZXN0LWthZg", "-c", k.properties).With(config.FormatArguments...).Succeeds()
	return k
}

func (k *Kafka) run(args ...string) *Process {
	return Command(k.tb, k.java[0], k.java[1:]...).With(args...)
}

// Start returns once the broker serves.
func (k *Kafka) Start() {
	k.tb.Helper()
	startTogether(k)
}

func startTogether(all ...*Kafka) {
	for _, k := range all {
		k.process = k.run("kafka.Kafka", k.properties).Launch()
	}
	for _, k := range all {
		k.process.Await("Kafka Server started")
	}
}

// Kill is kill -9.
func (k *Kafka) Kill() { k.process.Kill() }

// Stop lets the broker hand its partitions over, as in a rolling restart.
func (k *Kafka) Stop() {
	k.process.Signal(syscall.SIGTERM)
	k.process.Status()
}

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
