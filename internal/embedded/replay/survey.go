package replay

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/ibscope/ibscope/ingest/capture"
	"github.com/ibscope/ibscope/ingest/sflow"
	"github.com/ibscope/ibscope/schema"
)

// Capture is a file that has been read through once, and found sound.
type Capture struct {
	path string
	// digest is of the sFlow and its times, so it is the same for a pcap and its pcapng.
	digest string
	// udpDatagrams counts those that are not sFlow too.
	udpDatagrams int64

	Datagrams   int
	First, Last time.Time
	File        capture.Stats
	Decoded     sflow.Stats
}

// Survey reads a capture without storing anything.
func Survey(ctx context.Context, path string) (*Capture, error) {
	c, hash := &Capture{path: path}, sha256.New()
	var decoder sflow.Decoder
	var decoded schema.Datagram
	var err error
	c.File, err = c.each(ctx, func(d capture.Datagram) error {
		c.udpDatagrams++
		if !decoder.Decode(d.Payload, d.Sender, &decoded) {
			return nil
		}
		c.Datagrams++
		if c.Datagrams == 1 || d.Time.Before(c.First) {
			c.First = d.Time
		}
		if d.Time.After(c.Last) {
			c.Last = d.Time
		}
		hash.Write(binary.BigEndian.AppendUint64(nil, uint64(d.Time.UnixMilli())))
		hash.Write(d.Payload)
		return nil
	})
	if err != nil {
		return nil, err
	}
	if c.Datagrams == 0 {
		return nil, fmt.Errorf("%s: none of its %d packets is sFlow version 5", path, c.File.Packets)
	}
	c.digest, c.Decoded = hex.EncodeToString(hash.Sum(nil)[:16]), decoder.Stats
	return c, nil
}

func (c *Capture) each(ctx context.Context, visit func(capture.Datagram) error) (capture.Stats, error) {
	file, err := os.Open(c.path)
	if err != nil {
		return capture.Stats{}, err
	}
	defer file.Close()
	reader, err := capture.NewReader(file)
	if err != nil {
		return capture.Stats{}, fmt.Errorf("%s: %w", c.path, err)
	}
	for ctx.Err() == nil {
		datagram, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return reader.Stats, fmt.Errorf("%s: %w", c.path, err)
		}
		if err := visit(datagram); err != nil {
			return reader.Stats, err
		}
	}
	return reader.Stats, ctx.Err()
}
