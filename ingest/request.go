package ingest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/produce"

	"github.com/ibscope/ibscope/internal/base/timing"
)

// sharedPatience is how long a broker may wait for its replicas before it answers a request that partitions share.
// It then names those that are stuck, so this is the longest that one can delay the others.
const sharedPatience = time.Second

var errNoAnswer = errors.New("the broker's reply leaves the partition out")

// share is one partition's part of a request.
type share struct {
	partition int
	messages  []message
}

// request writes to partitions that have one leader, and returns an error or nil for each share.
// It does without kafka-go's own Produce, which takes one partition at a time.
func (p *Producer) request(ctx context.Context, patience time.Duration, shares ...share) []error {
	topic := produce.RequestTopic{Topic: p.client.Topic}
	for _, s := range shares {
		set := protocol.RecordSet{Attributes: protocol.Snappy, Records: &records{rest: s.messages, time: p.now()}}
		topic.Partitions = append(topic.Partitions, produce.RequestPartition{Partition: int32(s.partition), RecordSet: set})
	}
	limited, cancel := context.WithTimeout(ctx, p.client.Timeout)
	defer cancel()
	reply, err := p.client.Transport.RoundTrip(limited, p.client.Addr, &produce.Request{
		Acks: int16(kafka.RequireAll), Timeout: int32(patience.Milliseconds()), Topics: []produce.RequestTopic{topic},
	})
	response, _ := reply.(*produce.Response)
	// Over a quota, the broker reads no request for this long. One that timed out meanwhile would be written twice.
	if err == nil && response.ThrottleTimeMs > 0 {
		timing.Sleep(ctx, time.Duration(response.ThrottleTimeMs)*time.Millisecond)
	}
	errs := make([]error, len(shares))
	for i, s := range shares {
		errs[i] = err
		if err == nil {
			errs[i] = answerFor(response, s.partition)
		}
		if errs[i] != nil {
			errs[i] = fmt.Errorf("writing to partition %d: %w", s.partition, errs[i])
		}
	}
	return errs
}

func answerFor(response *produce.Response, partition int) error {
	for _, topic := range response.Topics {
		if i := slices.IndexFunc(topic.Partitions, func(p produce.ResponsePartition) bool { return int(p.Partition) == partition }); i >= 0 {
			answer := topic.Partitions[i]
			switch {
			case answer.ErrorCode == 0:
				return nil
			case answer.ErrorMessage == "":
				return kafka.Error(answer.ErrorCode)
			}
			return fmt.Errorf("%w: %s", kafka.Error(answer.ErrorCode), answer.ErrorMessage)
		}
	}
	return errNoAnswer
}

// records is a kafka.RecordReader that allocates nothing.
type records struct {
	rest       []message
	time       time.Time
	record     kafka.Record
	key, value recordBytes
}

type recordBytes struct{ bytes.Reader }

func (*recordBytes) Close() error { return nil }

func (r *records) ReadRecord() (*kafka.Record, error) {
	if len(r.rest) == 0 {
		return nil, io.EOF
	}
	r.key.Reset(r.rest[0].key)
	r.value.Reset(r.rest[0].value)
	r.record, r.rest = kafka.Record{Time: r.time, Key: &r.key, Value: &r.value}, r.rest[1:]
	return &r.record, nil
}
