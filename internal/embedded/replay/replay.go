package replay

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"go.uber.org/zap"

	"github.com/ibscope/ibscope/ingest/capture"
	"github.com/ibscope/ibscope/internal/base/clients"
	"github.com/ibscope/ibscope/internal/base/terminal"
	"github.com/ibscope/ibscope/internal/embedded"
	"github.com/ibscope/ibscope/schema"
)

const datagramsBetweenBookmarks = 10_000

// bookmark is how far a capture has come. It is kept in the data folder.
type bookmark struct {
	ShiftMs int64 `json:"shift_ms"`
	// Sent is how many UDP datagrams Kafka has for sure. It may have some more, from Offsets on.
	Sent    int64   `json:"sent"`
	Offsets []int64 `json:"offsets"`
}

// Options say where and when a capture is to be stored.
type Options struct {
	DataDir, Fabric string
	// Now shifts the capture to end at present. A capture that was begun before keeps its shift.
	Now bool
	// Retention is how long raw rows are kept, or 0 for no limit.
	Retention time.Duration
}

// Replay is one capture on its way into one fabric.
type Replay struct {
	capture  *Capture
	fabric   string
	path     string
	bookmark bookmark
}

// Begin takes up a capture where it was left, or refuses it.
func Begin(c *Capture, options Options) (*Replay, error) {
	r := &Replay{capture: c, fabric: options.Fabric, path: filepath.Join(options.DataDir, "replays", options.Fabric+"-"+c.digest+".json")}
	var err error
	if r.bookmark, err = embedded.ReadJSON[bookmark](r.path); !errors.Is(err, fs.ErrNotExist) {
		return r, err
	}
	if options.Now {
		r.bookmark.ShiftMs = time.Since(c.Last).Milliseconds()
	}
	if age := time.Since(r.Start()); options.Retention > 0 && age > options.Retention {
		remedy := "--now shifts it to end at present"
		if options.Now {
			remedy = `keep them longer with "ibscope migrate --keep-raw"`
		}
		return nil, fmt.Errorf("%s starts %s ago, and raw rows are kept for %s; %s", c.path, terminal.Age(age), terminal.Age(options.Retention), remedy)
	}
	return r, os.MkdirAll(filepath.Dir(r.path), 0o700)
}

// Shift returns how far the capture is moved in time.
func (r *Replay) Shift() time.Duration { return time.Duration(r.bookmark.ShiftMs) * time.Millisecond }

// Start returns when the capture starts, once shifted.
func (r *Replay) Start() time.Time { return r.capture.First.Add(r.Shift()) }

// Sent reports whether an earlier run gave Kafka the whole capture.
func (r *Replay) Sent() bool { return r.bookmark.Sent == r.capture.udpDatagrams }

// Run sends what Kafka does not have yet, and returns when the workers have stored it all.
func (r *Replay) Run(ctx context.Context, client *clients.KafkaClient, log *zap.Logger, messages io.Writer) error {
	if r.Sent() {
		return AwaitStored(ctx, client)
	}
	feeder := NewFeeder(client, r.fabric, log)
	var err error
	if r.bookmark.Offsets == nil {
		err = r.mark(ctx, feeder, 0)
	} else {
		feeder.skip, err = r.sentSinceBookmark(ctx, client)
	}
	if err != nil {
		return err
	}

	progress := terminal.NewProgress(messages, "Replaying "+terminal.Count(r.capture.Datagrams, "datagram"), r.capture.udpDatagrams)
	defer progress.Done()
	var count int64
	_, err = r.capture.each(ctx, func(d capture.Datagram) error {
		// A capture that is still growing is taken as it was surveyed.
		count++
		if count <= r.bookmark.Sent || count > r.capture.udpDatagrams {
			return nil
		}
		progress.Set(count)
		err := feeder.Add(ctx, d.Payload, d.Sender, d.Time.Add(r.Shift()))
		if err == nil && (count%datagramsBetweenBookmarks == 0 || count == r.capture.udpDatagrams) {
			feeder.skip = nil
			return r.mark(ctx, feeder, count)
		}
		return err
	})
	if err != nil {
		return err
	}
	return feeder.Await(ctx)
}

func (r *Replay) mark(ctx context.Context, feeder *Feeder, sent int64) error {
	if err := feeder.Flush(ctx); err != nil {
		return err
	}
	progress, err := feeder.client.Progress(ctx)
	if err != nil {
		return err
	}
	r.bookmark.Sent, r.bookmark.Offsets = sent, nil
	for _, partition := range progress {
		r.bookmark.Offsets = append(r.bookmark.Offsets, partition.End)
	}
	return embedded.WriteJSON(r.path, r.bookmark)
}

// sentSinceBookmark returns a test for the datagrams that an interrupted run got into Kafka.
func (r *Replay) sentSinceBookmark(ctx context.Context, client *clients.KafkaClient) (func(*schema.Datagram) bool, error) {
	sent := map[[sha256.Size]byte]bool{}
	for partition, offset := range r.bookmark.Offsets {
		first, end, err := client.Bounds(ctx, partition)
		if err == nil {
			err = client.Reader(partition).Read(ctx, max(offset, first), end, func(m clients.Message) { sent[sha256.Sum256(m.Value)] = true })
		}
		if err != nil {
			return nil, err
		}
	}
	return func(d *schema.Datagram) bool { return sent[sha256.Sum256(d.AppendValue(nil))] }, nil
}
