package teststack

import (
	"fmt"
	"net"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/base/clients"
)

// KafkaCluster is three Apache Kafka brokers and their controller.
type KafkaCluster struct {
	// Settings lead to every broker's plain listener.
	Settings clients.Kafka
	// Brokers are indexed by their ids.
	Brokers [3]*Kafka
	// ToController has the proxy through which each broker reaches the controller.
	ToController [3]*Proxy
}

// shortQuotaWindow has a quota act on a burst of a few seconds, where by default it takes over ten.
const shortQuotaWindow = "quota.window.num=4"

// StartKafkaCluster gives each broker its own further listener, indexed by its id.
func StartKafkaCluster(tb testing.TB, version KafkaVersion, listeners [3]KafkaListener) *KafkaCluster {
	tb.Helper()
	c, address := &KafkaCluster{}, FreeAddress(tb)
	_, port, _ := net.SplitHostPort(address)
	// Brokers use the address that the controller advertises. So that each can come through its own proxy,
	// that is a name, which stands for another loopback address in each.
	voters := "controller.quorum.voters=100@controller:" + port
	controller := newKafka(tb, KafkaConfig{Version: version, controllerAt: "127.0.0.1"},
		"process.roles=controller", "node.id=100", voters, "listeners=CONTROLLER://controller:"+port)
	var plain []string
	for id := range c.Brokers {
		config := KafkaConfig{Version: version, Listeners: listeners[id : id+1], controllerAt: fmt.Sprint("127.0.1.", id+1)}
		listener, err := new(net.ListenConfig).Listen(tb.Context(), "tcp", net.JoinHostPort(config.controllerAt, port))
		require.NoError(tb, err)
		c.ToController[id] = proxyFrom(tb, listener, address, relayChunks(nil))
		c.Brokers[id] = newKafkaBroker(tb, config, "process.roles=broker", fmt.Sprint("node.id=", id), voters, shortQuotaWindow)
		plain = append(plain, c.Brokers[id].Settings.Brokers...)
	}
	startTogether(append(c.Brokers[:], controller)...)
	c.Settings = c.Brokers[0].Settings
	c.Settings.Brokers = plain
	return c
}

// Kill is kill -9 for every broker.
func (c *KafkaCluster) Kill() {
	for _, broker := range c.Brokers {
		broker.Kill()
	}
}

// Start returns once every broker serves again.
func (c *KafkaCluster) Start() { startTogether(c.Brokers[:]...) }
