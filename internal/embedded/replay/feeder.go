// Package replay feeds recorded or made-up sFlow through the pipeline at times of its own.
package replay

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/ibscope/ibscope/ingest"
	"github.com/ibscope/ibscope/ingest/sflow"
	"github.com/ibscope/ibscope/internal/base/clients"
	"github.com/ibscope/ibscope/internal/base/timing"
	"github.com/ibscope/ibscope/schema"
)

// batchesAhead keeps a Feeder from outrunning the workers by more than the embedded broker keeps.
const batchesAhead = 32

// Feeder does a receiver's work for datagrams that do not come from a socket. It waits where a
// receiver would drop. It is not safe for concurrent use.
type Feeder struct {
	client   *clients.KafkaClient
	producer *ingest.Producer
	fabric   string
	log      *zap.Logger

	decoder  sflow.Decoder
	datagram schema.Datagram
	batch    *ingest.Batch
	batches  int
	// skip, if set, is asked about each datagram that would be sent.
	skip func(*schema.Datagram) bool
}

// NewFeeder returns a Feeder that puts on one fabric all but what a poller puts on its own.
func NewFeeder(client *clients.KafkaClient, fabric string, log *zap.Logger) *Feeder {
	return &Feeder{client: client, producer: ingest.NewProducer(client), fabric: fabric, log: log, batch: &ingest.Batch{}}
}

// Add takes a UDP payload as if it had arrived at that time.
func (f *Feeder) Add(ctx context.Context, payload []byte, sender netip.Addr, at time.Time) error {
	d := &f.datagram
	if !f.decoder.Decode(payload, sender, d) || d.IsEmpty() {
		return nil
	}
	d.Fabric, d.ReceivedUnixMs = cmp.Or(d.Fabric, f.fabric), at.UnixMilli()
	if f.skip != nil && f.skip(d) {
		return nil
	}
	if !f.batch.HasRoomFor(d) {
		send := f.Flush
		f.batches++
		if f.batches%batchesAhead == 0 {
			send = f.Await
		}
		if err := send(ctx); err != nil {
			return err
		}
	}
	f.batch.Add(d)
	return nil
}

// Flush returns once Kafka has all that was added.
func (f *Feeder) Flush(ctx context.Context) error {
	batch := f.batch
	f.batch = &ingest.Batch{}
	var failure error
	unsent := f.producer.Send(ctx, batch, func(err error) {
		failure = err
		f.log.Warn("cannot write to Kafka", zap.Error(err))
	})
	if unsent > 0 {
		return cmp.Or(ctx.Err(), failure)
	}
	return nil
}

// Await returns once ClickHouse has all that was added, which takes a running worker.
func (f *Feeder) Await(ctx context.Context) error {
	if err := f.Flush(ctx); err != nil {
		return err
	}
	return AwaitStored(ctx, f.client)
}

// AwaitStored returns once the workers have stored all that Kafka held when it was called.
func AwaitStored(ctx context.Context, client *clients.KafkaClient) error {
	goal, err := client.Progress(ctx)
	for now := goal; err == nil; now, err = client.Progress(ctx) {
		for i := range goal {
			now[i].End = goal[i].End
		}
		if !slices.ContainsFunc(now[:len(goal)], func(p clients.Progress) bool { return p.Lag() > 0 }) {
			return nil
		}
		if !timing.Sleep(ctx, 50*time.Millisecond) {
			return ctx.Err()
		}
	}
	return err
}
