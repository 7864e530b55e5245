package chaos_test

import (
	"testing"

	"github.com/ibscope/ibscope/internal/base/clients"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
)

type broker interface {
	Kill()
	Start()
}

// brokerStarter starts a broker behind a proxy, and returns the settings for the test's own client.
type brokerStarter func(t *testing.T, address, proxy string) (broker, clients.Kafka)

func startEmbedded(t *testing.T, address, proxy string) (broker, clients.Kafka) {
	t.Helper()
	b := teststack.StartEmbeddedBroker(t, address, proxy)
	return b, b.Settings
}

func startApache(t *testing.T, address, proxy string) (broker, clients.Kafka) {
	t.Helper()
	b := teststack.StartKafka(t, teststack.KafkaConfig{Listeners: []teststack.KafkaListener{
		{Name: "PROXIED", Protocol: "PLAINTEXT", Address: address, Advertised: proxy},
	}})
	return b, b.Settings
}

// onEachBroker runs a test as the subtests "embedded" and "apache".
func onEachBroker(t *testing.T, test func(*testing.T, brokerStarter)) {
	t.Helper()
	for name, start := range map[string]brokerStarter{"embedded": startEmbedded, "apache": startApache} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, start)
		})
	}
}
