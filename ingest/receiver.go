package ingest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/ibscope/ibscope/ingest/sflow"
	"github.com/ibscope/ibscope/internal/base/timing"
	"github.com/ibscope/ibscope/schema"
)

// drainTimeout is how long Kafka gets, at shutdown, to take what is queued.
const drainTimeout = 10 * time.Second

// Receiver stamps and decodes sFlow datagrams, and forwards them to Kafka. It knows nothing about
// agents or ports, so any number can run side by side.
type Receiver struct {
	config   Config
	producer *Producer
	queue    *queue
	metrics  *metrics
	log      *zap.Logger
	sockets  []*socket
	// warnings keeps a flood of bad datagrams to one log line a minute for each cause.
	warnings       [sflow.Reasons]throttle
	refusals       throttle
	overflow       throttle
	brokerRefusals throttle
}

// NewReceiver returns a Receiver that is not listening yet.
func NewReceiver(config Config, producer *Producer, log *zap.Logger, registry prometheus.Registerer) (*Receiver, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	queue := newQueue(config.QueueBytes)
	return &Receiver{config: config, producer: producer, queue: queue, metrics: newMetrics(registry, queue), log: log}, nil
}

// Listen binds the sockets and returns each listener's address. Run must follow.
func (r *Receiver) Listen(ctx context.Context) ([]net.Addr, error) {
	var addresses []net.Addr
	for _, listener := range r.config.Listeners {
		sockets, err := listen(ctx, listener, r.config.Sockets, r.config.SocketBufferBytes)
		r.sockets = append(r.sockets, sockets...)
		if err != nil {
			return nil, errors.Join(fmt.Errorf("listening for sFlow: %w", err), r.closeSockets())
		}
		addresses = append(addresses, sockets[0].address)
		r.log.Info("listening for sFlow", zap.Stringer("address", sockets[0].address), zap.String("fabric", listener.Fabric))
	}
	granted := r.sockets[0].bufferBytes
	r.metrics.socketBuffer.Set(float64(granted))
	if granted < r.config.SocketBufferBytes {
		r.log.Warn("the kernel capped the socket buffer, so bursts may be dropped; raise net.core.rmem_max on the host",
			zap.Int("asked_bytes", r.config.SocketBufferBytes), zap.Int("granted_bytes", granted))
	}
	return addresses, nil
}

// Run receives until ctx ends, then hands Kafka what the sockets and the queue still hold.
func (r *Receiver) Run(ctx context.Context) error {
	readers, ctx := errgroup.WithContext(ctx)
	if len(r.sockets) > 0 {
		readers.Go(func() error { return readSockets(ctx, r.sockets, r.handlerFor) })
	}
	readers.Go(func() error {
		for timing.Sleep(ctx, time.Second) {
			r.countKernelDrops()
		}
		return nil
	})

	sending, cancel := timing.Draining(ctx, drainTimeout)
	defer cancel()
	reading, readersDone := context.WithCancel(sending)
	var sender sync.WaitGroup
	sender.Go(func() { r.send(sending, reading) })

	err := readers.Wait()
	r.countKernelDrops()
	err = errors.Join(err, r.closeSockets())
	readersDone()
	sender.Wait()
	return err
}

func (r *Receiver) closeSockets() error {
	var errs []error
	for _, socket := range r.sockets {
		errs = append(errs, socket.close())
	}
	return errors.Join(errs...)
}

func (r *Receiver) countKernelDrops() {
	for _, socket := range r.sockets {
		r.metrics.kernelDrops.Add(float64(socket.newDrops()))
	}
}

func (r *Receiver) handlerFor(socket *socket) datagramHandler {
	decoder := sflow.Decoder{Enterprise: r.config.Enterprise}
	var datagram schema.Datagram
	return func(payload []byte, sender netip.Addr, receivedMs int64) {
		r.metrics.received.Inc()
		if !r.config.allows(sender) {
			r.metrics.notAllowed.Inc()
			if r.refusals.allow(receivedMs) {
				r.log.Warn("dropping datagrams from a sender outside --allow", zap.Stringer("sender", sender))
			}
			return
		}
		decoder.Stats = sflow.Stats{}
		decoded := decoder.Decode(payload, sender, &datagram)
		r.report(&decoder.Stats, sender, receivedMs)
		if decoded {
			datagram.ReceivedUnixMs = receivedMs
			if datagram.Fabric == "" {
				datagram.Fabric = r.config.fabricOf(datagram.Address(), socket.fabric)
			}
			r.forward(&datagram)
		}
	}
}

func (r *Receiver) report(stats *sflow.Stats, sender netip.Addr, nowMs int64) {
	r.metrics.addDecoded(stats)
	for reason := range sflow.Reasons {
		// Every agent sends records that are of no use here.
		if stats.Skipped[reason] > 0 && reason != sflow.UnknownRecord && reason != sflow.NotInfiniBand && r.warnings[reason].allow(nowMs) {
			r.log.Warn("cannot read all that a sender sends", zap.Stringer("sender", sender), zap.Stringer("reason", reason))
		}
	}
}

func (r *Receiver) forward(d *schema.Datagram) {
	if d.IsEmpty() {
		r.metrics.noCounters.Inc()
	} else if dropped := r.queue.offer(d); dropped > 0 {
		r.metrics.queueFull.Add(float64(dropped))
		if r.overflow.allow(d.ReceivedUnixMs) {
			r.log.Warn("the queue for Kafka is full; dropping datagrams", zap.Int("queue_bytes", r.config.QueueBytes))
		}
	}
}
