package teststack

import (
	"context"
	"fmt"
	"net"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/ibscope/ibscope/internal/base/clients"
	"github.com/ibscope/ibscope/internal/embedded"
	"github.com/ibscope/ibscope/schema"
)

// brokerVariable tells a test binary to be an EmbeddedBroker.
const brokerVariable = "IBSCOPE_TEST_BROKER"

const brokerReady = "the broker serves"

// EmbeddedBroker is the embedded stack's broker in a process of its own, which a test may kill.
type EmbeddedBroker struct {
	// Settings lead to the advertised address, since the broker has only one listener.
	Settings  clients.Kafka
	tb        testing.TB
	arguments []string
	process   *Process
}

// StartEmbeddedBroker listens on one address, and sends its clients to another, such as a proxy's.
func StartEmbeddedBroker(tb testing.TB, address, advertised string) *EmbeddedBroker {
	tb.Helper()
	b := &EmbeddedBroker{
		Settings: clients.Kafka{Brokers: []string{advertised}, Topic: schema.DefaultTopic, Group: clients.DefaultGroup},
		tb:       tb, arguments: []string{tb.TempDir(), address, advertised},
	}
	b.Start()
	return b
}

// Start returns once the broker serves.
func (b *EmbeddedBroker) Start() {
	b.tb.Helper()
	self, err := os.Executable()
	require.NoError(b.tb, err)
	b.process = Command(b.tb, self, b.arguments...).Setenv(brokerVariable + "=1").Launch()
	b.process.Await(brokerReady)
}

// Kill is kill -9.
func (b *EmbeddedBroker) Kill() { b.process.Kill() }

func runIfBroker() {
	if os.Getenv(brokerVariable) == "" {
		return
	}
	if err := openBroker(os.Args[1], os.Args[2], os.Args[3]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Println(brokerReady)
	select {}
}

func openBroker(dir, address, advertised string) error {
	shown, err := net.ResolveTCPAddr("tcp", advertised)
	if err != nil {
		return err
	}
	_, err = embedded.StartBroker(dir, kfake.ListenFn(func(network, _ string) (net.Listener, error) {
		listener, err := new(net.ListenConfig).Listen(context.Background(), network, address)
		return advertisingListener{listener, shown}, err
	}))
	return err
}

// advertisingListener works because kfake advertises what its listener says that its address is.
type advertisingListener struct {
	net.Listener
	advertised net.Addr
}

func (l advertisingListener) Addr() net.Addr { return l.advertised }
