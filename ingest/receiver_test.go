package ingest_test

import (
	"context"
	"net"
	"net/netip"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/ibscope/ibscope/ingest"
	"github.com/ibscope/ibscope/ingest/sflow"
	"github.com/ibscope/ibscope/internal/base/clients"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/schema"
)

func TestMain(m *testing.M) { teststack.Main(m) }

type receiver struct {
	*ingest.Receiver
	t         *testing.T
	producer  *ingest.Producer
	addresses []net.Addr
	metrics   *prometheus.Registry
	log       *observer.ObservedLogs
}

func listen(t *testing.T, client *clients.KafkaClient, edit func(*ingest.Config)) *receiver {
	t.Helper()
	config := ingest.DefaultConfig()
	config.Listeners = []ingest.Listener{{Address: "127.0.0.1:0", Fabric: "a"}}
	edit(&config)
	core, logs := observer.New(zap.InfoLevel)
	r := &receiver{t: t, producer: ingest.NewProducer(client), metrics: prometheus.NewRegistry(), log: logs}
	var err error
	r.Receiver, err = ingest.NewReceiver(config, r.producer, zap.New(core), r.metrics)
	require.NoError(t, err)
	r.addresses, err = r.Listen(t.Context())
	require.NoError(t, err)
	return r
}

func (r *receiver) run() (stop func()) {
	ctx, cancel := context.WithCancel(r.t.Context())
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(r.t, r.Run(ctx)) })
	return func() {
		cancel()
		running.Wait()
	}
}

func (r *receiver) send(listener int, from string, payloads ...[]byte) {
	dialer := net.Dialer{LocalAddr: &net.UDPAddr{IP: net.ParseIP(from)}}
	conn, err := dialer.DialContext(r.t.Context(), "udp", r.addresses[listener].String())
	require.NoError(r.t, err)
	defer conn.Close()
	for _, payload := range payloads {
		_, err := conn.Write(payload)
		require.NoError(r.t, err)
	}
}

func (r *receiver) count(name string, labels ...string) int {
	return int(teststack.Metric(r.t, r.metrics, "ibscope_receiver_"+name, labels...))
}

func from(agent string, sequence uint32) []byte {
	return sflow.Append(nil, &schema.Datagram{
		Agent: netip.MustParseAddr(agent).AsSlice(), Sequence: sequence, Counters: []*schema.CounterSample{{Ifindex: 1, HasInterface: true}},
	})
}

// inKafka visits the topic's messages, each partition's in order.
func inKafka(t *testing.T, client *clients.KafkaClient, visit func(partition int, d *schema.Datagram)) {
	t.Helper()
	progress, err := client.Progress(t.Context())
	require.NoError(t, err)
	for partition, p := range progress {
		require.NoError(t, client.Reader(partition).Read(t.Context(), 0, p.End, func(m clients.Message) {
			d := &schema.Datagram{}
			require.NoError(t, d.ReadValue(m.Value))
			visit(partition, d)
		}))
	}
}

func TestFabricsAreToldApartByListenerAndByNetwork(t *testing.T) {
	if probe, err := new(net.ListenConfig).ListenPacket(t.Context(), "udp", "[::1]:0"); err != nil || probe.Close() != nil {
		testfiles.Missing(t, "IPv6 on loopback")
	}
	p := teststack.New(t)
	r := listen(t, p.Kafka, func(c *ingest.Config) {
		c.Listeners = append(c.Listeners, ingest.Listener{Address: "[::1]:0", Fabric: "b"})
		c.FabricNetworks = []ingest.FabricNetwork{
			{Network: netip.MustParsePrefix("10.2.3.0/24"), Fabric: "narrow"}, {Network: netip.MustParsePrefix("10.2.0.0/16"), Fabric: "wide"},
		}
	})
	stop, began := r.run(), time.Now()
	r.send(0, "127.0.0.1", from("10.1.0.1", 1), from("10.2.0.1", 1), from("10.2.3.1", 1))
	r.send(1, "::1", from("10.1.0.1", 1), from("fd00::1", 1))
	stop() // What is still in the sockets must reach Kafka too.

	var got []string
	inKafka(t, p.Kafka, func(_ int, d *schema.Datagram) {
		got = append(got, d.Fabric+" "+d.Address().String())
		assert.WithinRange(t, time.UnixMilli(d.ReceivedUnixMs), began.Add(-time.Millisecond), time.Now())
	})
	assert.ElementsMatch(t, []string{"a 10.1.0.1", "wide 10.2.0.1", "narrow 10.2.3.1", "b 10.1.0.1", "b fd00::1"}, got)
}

func TestEveryDatagramIsSentOrCountedUnderOneReason(t *testing.T) {
	r := listen(t, teststack.New(t).Kafka, func(c *ingest.Config) {
		c.Allow, c.Sockets = []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}, 1
		c.SocketBufferBytes = 16 << 10
	})
	r.send(0, "127.0.0.2", from("127.0.0.1", 1))
	r.send(0, "127.0.0.1", []byte{0, 9, 0, 1}, []byte("hello"), sflow.Append(nil, &schema.Datagram{Agent: []byte{1, 2, 3, 4}}))
	// Nobody reads yet, so the kernel drops most of these.
	for sequence := range uint32(996) {
		r.send(0, "127.0.0.1", from("10.0.0.1", sequence))
	}
	r.run()()
	for _, reason := range []string{"not_allowed", "netflow", "not_sflow", "nothing_to_store"} {
		assert.Equal(t, 1, r.count("dropped_datagrams_total", reason), reason)
	}
	assert.Positive(t, r.count("dropped_datagrams_total", "kernel"))
	assert.Equal(t, 1000, r.count("dropped_datagrams_total")+r.count("sent_datagrams_total"))
}

func TestACappedSocketBufferIsWarnedOf(t *testing.T) {
	client := teststack.New(t).Kafka
	for bytes, warnings := range map[int]int{1 << 30: 1, 64 << 10: 0} {
		r := listen(t, client, func(c *ingest.Config) { c.SocketBufferBytes = bytes })
		r.run()()
		assert.Equal(t, warnings, r.log.FilterMessageSnippet("rmem_max").Len())
	}
}

func TestAPortThatIsTakenIsNotShared(t *testing.T) {
	first := listen(t, teststack.New(t).Kafka, func(*ingest.Config) {})
	defer first.run()()
	config := ingest.DefaultConfig()
	config.Listeners = []ingest.Listener{{Address: first.addresses[0].String(), Fabric: "a"}}
	second, err := ingest.NewReceiver(config, nil, zap.NewNop(), prometheus.NewRegistry())
	require.NoError(t, err)
	_, err = second.Listen(t.Context())
	assert.ErrorContains(t, err, "address already in use")
}
