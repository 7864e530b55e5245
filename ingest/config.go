package ingest

import (
	"errors"
	"net/netip"
	"slices"

	"github.com/ibscope/ibscope/ingest/sflow"
	"github.com/ibscope/ibscope/schema"
)

// Listener is a UDP address, and the fabric whose agents send to it.
type Listener struct {
	Address string
	Fabric  string
}

// FabricNetwork puts the agents in a network on a fabric, whichever listener they send to.
type FabricNetwork struct {
	Network netip.Prefix
	Fabric  string
}

// Config is a Receiver's settings.
type Config struct {
	Listeners []Listener
	// FabricNetworks may overlap: the longest prefix wins.
	FabricNetworks []FabricNetwork
	// Allow lists the networks that may send. If it is empty, all may.
	Allow []netip.Prefix
	// Sockets is how many share each listener's port, on Linux.
	Sockets           int
	SocketBufferBytes int
	// QueueBytes is how much to hold while Kafka is away.
	QueueBytes int
	// Enterprise is the number that pollers send their records under.
	Enterprise sflow.Enterprise
}

// DefaultConfig has everything but the listeners.
func DefaultConfig() Config {
	return Config{Sockets: 2, SocketBufferBytes: 16 << 20, QueueBytes: 32 << 20, Enterprise: sflow.DefaultEnterprise}
}

func (c *Config) check() error {
	if len(c.Listeners) == 0 || c.Sockets < 1 || c.SocketBufferBytes < 1 || c.QueueBytes < 1 {
		return errors.New("a receiver needs a listener, and sockets, a socket buffer and a queue above zero")
	}
	var errs []error
	for _, listener := range c.Listeners {
		errs = append(errs, schema.CheckFabricName(listener.Fabric))
	}
	for _, network := range c.FabricNetworks {
		errs = append(errs, schema.CheckFabricName(network.Fabric))
	}
	return errors.Join(errs...)
}

func (c *Config) allows(sender netip.Addr) bool {
	return len(c.Allow) == 0 || slices.ContainsFunc(c.Allow, func(network netip.Prefix) bool { return network.Contains(sender) })
}

func (c *Config) fabricOf(agent netip.Addr, listener string) string {
	fabric, bits := listener, -1
	for _, candidate := range c.FabricNetworks {
		if candidate.Network.Bits() > bits && candidate.Network.Contains(agent) {
			fabric, bits = candidate.Fabric, candidate.Network.Bits()
		}
	}
	return fabric
}
