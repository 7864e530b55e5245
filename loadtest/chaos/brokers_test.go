package chaos_test

import (
	"testing"

	"github.com/ibscope/ibscope/internal/base/clients"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
)

// brokers are the embedded broker, or a cluster of Apache Kafka.
type brokers struct {
	killable
	// settings are for the test's own client. Receivers and workers come through the proxies, one for each broker.
	settings clients.Kafka
	proxies  []*teststack.Proxy
	// cluster is nil for the embedded broker.
	cluster *teststack.KafkaCluster
}

type killable interface {
	Kill()
	Start()
}

type brokerStarter func(t *testing.T, tap func(*teststack.KafkaReply) bool) brokers

func startEmbedded(t *testing.T, tap func(*teststack.KafkaReply) bool) brokers {
	t.Helper()
	address := teststack.FreeAddress(t)
	proxy := teststack.StartKafkaProxy(t, address, tap)
	broker := teststack.StartEmbeddedBroker(t, address, proxy.Address)
	return brokers{killable: broker, settings: broker.Settings, proxies: []*teststack.Proxy{proxy}}
}

func startCluster(version teststack.KafkaVersion) brokerStarter {
	return func(t *testing.T, tap func(*teststack.KafkaReply) bool) brokers {
		t.Helper()
		var listeners [3]teststack.KafkaListener
		var proxies []*teststack.Proxy
		for id := range listeners {
			address := teststack.FreeAddress(t)
			proxies = append(proxies, teststack.StartKafkaProxy(t, address, tap))
			listeners[id] = teststack.KafkaListener{Name: "PROXIED", Protocol: "PLAINTEXT", Address: address, Advertised: proxies[id].Address}
		}
		cluster := teststack.StartKafkaCluster(t, version, listeners)
		return brokers{killable: cluster, settings: cluster.Settings, proxies: proxies, cluster: cluster}
	}
}
