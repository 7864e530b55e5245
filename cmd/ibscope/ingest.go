package main

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ibscope/ibscope/ingest"
	"github.com/ibscope/ibscope/schema"
)

func newIngestCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ingest",
		Short: "Receive sFlow, and write it to Kafka",
		Long:  "Receive sFlow, and write it to Kafka. A receiver holds no state, so run as many as you like.",
		Example: `  ibscope ingest --listen :6343 --kafka kafka1:9092,kafka2:9092
  ibscope ingest --listen compute=:6343,storage=:6344 --allow 10.20.0.0/16 --kafka kafka1:9092`,
		Args: takes(0, 0),
	}
	receiver, logging, where := addReceiverFlags(cmd), addServiceFlags(cmd, "127.0.0.1:9343"), addServerFlags(cmd, needsKafka|createsData)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		config, err := receiver.config()
		if err != nil {
			return err
		}
		return logging.withProcess(cmd, where, func(p *process) error {
			if _, err := p.addReceiver(cmd.Context(), config); err != nil {
				return err
			}
			return p.serve(cmd.Context())
		})
	}
	return cmd
}

type receiverFlags struct {
	ingest.Config
	fabric                  string
	listen, networks, allow []string
}

func addReceiverFlags(cmd *cobra.Command) *receiverFlags {
	f, flags := &receiverFlags{Config: ingest.DefaultConfig()}, cmd.Flags()
	flags.StringSliceVar(&f.listen, "listen", []string{":6343"}, "UDP addresses for sFlow, as `[fabric=]host:port`,...")
	addFabricFlag(flags, &f.fabric, schema.DefaultFabric, "the fabric of a listener that names none")
	flags.StringSliceVar(&f.networks, "fabric-network", nil, "put agents on a fabric by their address, as `fabric=network`,...")
	flags.StringSliceVar(&f.allow, "allow", nil, "take datagrams only from these `networks`; by default, from all")
	flags.IntVar(&f.Sockets, "sockets", f.Sockets, "sockets for each listener, on Linux")
	flags.Var((*byteSize)(&f.SocketBufferBytes), "socket-buffer", "the kernel buffer to ask for, for each socket")
	flags.Var((*byteSize)(&f.QueueBytes), "queue", "memory for datagrams while Kafka is away")
	addEnterpriseFlag(flags, &f.Enterprise)
	return f
}

func (f *receiverFlags) config() (ingest.Config, error) {
	config := f.Config
	for _, text := range f.listen {
		fabric, address, named := strings.Cut(text, "=")
		if !named {
			fabric, address = f.fabric, text
		}
		config.Listeners = append(config.Listeners, ingest.Listener{Address: address, Fabric: fabric})
	}
	for _, text := range f.networks {
		fabric, prefix, _ := strings.Cut(text, "=")
		network, err := parseNetwork(prefix)
		if err != nil {
			return config, fmt.Errorf("--fabric-network %q: expected a name and a network, such as storage=10.30.0.0/16", text)
		}
		config.FabricNetworks = append(config.FabricNetworks, ingest.FabricNetwork{Network: network, Fabric: fabric})
	}
	for _, text := range f.allow {
		network, err := parseNetwork(text)
		if err != nil {
			return config, fmt.Errorf("--allow %q: expected an address or a network, such as 10.20.0.0/16", text)
		}
		config.Allow = append(config.Allow, network)
	}
	return config, nil
}

func parseNetwork(text string) (netip.Prefix, error) {
	text = strings.TrimSpace(text)
	if address, err := netip.ParseAddr(text); err == nil {
		return address.Prefix(address.BitLen())
	}
	return netip.ParsePrefix(text)
}

// addReceiver binds a receiver's sockets, and returns their addresses.
func (p *process) addReceiver(ctx context.Context, config ingest.Config) ([]net.Addr, error) {
	receiver, err := ingest.NewReceiver(config, ingest.NewProducer(p.kafka), p.log, p.registry)
	if err != nil {
		return nil, err
	}
	p.stages = append(p.stages, receiver.Run)
	return receiver.Listen(ctx)
}
