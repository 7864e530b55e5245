package sink

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"

	"go.uber.org/zap"

	"github.com/ibscope/ibscope/internal/base/clients"
	"github.com/ibscope/ibscope/sink/store"
)

var errLogBehind = errors.New("the log ends before what is stored, and holds nothing new: its broker is behind, or it was emptied")

// logWasReplaced reports whether the partition holds other messages than those that were stored from it.
// A log that is merely too short proves nothing, since a broker that is cut off from its controller shows an old end.
// Until such a log has a message that differs, the result is errLogBehind. Waiting loses nothing, as all that it has is stored.
func (p *partition) logWasReplaced(ctx context.Context, first, end int64) (bool, error) {
	switch {
	case p.stored.Number == 0 || p.stored.ToOffset <= first:
		return false, nil // No stored message is left to compare.
	case p.stored.ToOffset <= end:
		return p.lastMessageDiffers(ctx, p.stored)
	}
	replaced, err := p.shortLogDiffers(ctx, first, end)
	if err == nil && !replaced {
		err = fmt.Errorf("%w (it ends at offset %d, and %d is next)", errLogBehind, end, p.stored.ToOffset)
	}
	return replaced, err
}

// shortLogDiffers compares the latest batch that the log has room for. If there is none, it goes by the last message's time.
func (p *partition) shortLogDiffers(ctx context.Context, first, end int64) (bool, error) {
	limited, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	batch, err := p.ledger.LastBatchUpTo(limited, end)
	if err != nil {
		return false, err
	}
	if batch.ToOffset > first {
		return p.lastMessageDiffers(ctx, batch)
	}
	newer := false
	err = p.reader.Read(ctx, max(first, end-1), end, func(message clients.Message) { newer = message.Time.UnixMilli() > p.stored.LastUnixMs })
	return newer, err
}

func (p *partition) lastMessageDiffers(ctx context.Context, batch store.Position) (bool, error) {
	same := false
	err := p.reader.Read(ctx, batch.ToOffset-1, batch.ToOffset, func(message clients.Message) {
		same = crc32.ChecksumIEEE(message.Value) == batch.LastChecksum
	})
	return err == nil && !same, err
}

// resumeInNewLog goes on where the messages start to be newer than the last one stored. It does not start
// at the log's beginning, since a log that only lost its tail still holds messages that are stored.
func (p *partition) resumeInNewLog(ctx context.Context, end int64) error {
	offset, err := p.kafka.OffsetAfter(ctx, p.id, p.stored.LastUnixMs)
	if err != nil {
		return err
	}
	if offset < 0 {
		offset = end
	}
	// A stored message from a clock that was ahead looks new too, but older ones follow it.
	err = p.reader.Read(ctx, offset, min(end, p.stored.ToOffset), func(message clients.Message) {
		if message.Time.UnixMilli() <= p.stored.LastUnixMs {
			offset = message.Offset + 1
		}
	})
	if err != nil {
		return err
	}
	p.incident(logReplaced, "the topic was recreated or lost its newest messages; going on with new baselines",
		zap.Int64("old_offset", p.stored.ToOffset), zap.Int64("offset", offset))
	p.beginWithoutBaselines(offset)
	return nil
}
