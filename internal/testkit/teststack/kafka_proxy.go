package teststack

import (
	"encoding/binary"
	"io"
	"net"
	"slices"
	"testing"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// KafkaReply is a broker's whole reply to one request.
type KafkaReply struct {
	Key     kmsg.Key
	version int16
	// frame starts with the request's correlation id.
	frame []byte
}

// StartKafkaProxy shows each reply to tap, which may change it or block, and returns false to cut the connection instead.
func StartKafkaProxy(tb testing.TB, broker string, tap func(*KafkaReply) bool) *Proxy {
	tb.Helper()
	return proxyFrom(tb, listenOnLoopback(tb), broker, func(client, server net.Conn) {
		for {
			request, err := readFrame(client)
			if err != nil || writeFrame(server, request) != nil {
				return
			}
			reply := KafkaReply{Key: kmsg.Key(binary.BigEndian.Uint16(request)), version: int16(binary.BigEndian.Uint16(request[2:]))}
			if reply.frame, err = readFrame(server); err != nil || !tap(&reply) || writeFrame(client, reply.frame) != nil {
				return
			}
		}
	})
}

const correlationIDBytes = 4

// decode reports whether the reply is of that kind. It knows only the versions that kafka-go asks for.
func (r *KafkaReply) decode(into kmsg.Response) bool {
	into.SetVersion(r.version)
	return r.Key.Int16() == into.Key() && !into.IsFlexible() && into.ReadFrom(r.frame[correlationIDBytes:]) == nil
}

// IsThrottled reports whether the broker applied a quota to a fetch or a write.
func (r *KafkaReply) IsThrottled() bool {
	var fetch kmsg.FetchResponse
	var produce kmsg.ProduceResponse
	return r.decode(&fetch) && fetch.ThrottleMillis > 0 || r.decode(&produce) && produce.ThrottleMillis > 0
}

// DropMessages leaves a fetch's reply with no messages and no error, as tiered storage does when it is slow.
// It reports whether there were any.
func (r *KafkaReply) DropMessages() (dropped bool) {
	var fetch kmsg.FetchResponse
	if !r.decode(&fetch) {
		return false
	}
	for _, topic := range fetch.Topics {
		for i := range topic.Partitions {
			dropped = dropped || len(topic.Partitions[i].RecordBatches) > 0
			topic.Partitions[i].RecordBatches = []byte{}
		}
	}
	r.replaceWith(&fetch)
	return dropped
}

// ShowOldEnd makes a list of offsets end so many messages early, as that of a broker which is cut off does.
// It reports whether the reply was such a list.
func (r *KafkaReply) ShowOldEnd(messages int64) bool {
	var list kmsg.ListOffsetsResponse
	if !r.decode(&list) {
		return false
	}
	for _, topic := range list.Topics {
		for i := range topic.Partitions {
			// Only the answer to a search by time has a time.
			if p := &topic.Partitions[i]; p.Timestamp >= 0 {
				p.Offset, p.Timestamp = -1, -1
			} else if p.Offset > 0 {
				p.Offset = max(1, p.Offset-messages)
			}
		}
	}
	r.replaceWith(&list)
	return true
}

// WrittenPartitions returns those that a reply to a write is about, in rising order. Any other reply has none.
func (r *KafkaReply) WrittenPartitions() (partitions []int32) {
	if produce := (kmsg.ProduceResponse{}); r.decode(&produce) {
		for _, answer := range produce.Topics[0].Partitions {
			partitions = append(partitions, answer.Partition)
		}
	}
	slices.Sort(partitions)
	return partitions
}

// FailWritesTo puts an error in the reply to a write to that partition.
func (r *KafkaReply) FailWritesTo(partition int32, failure kafka.Error) {
	var produce kmsg.ProduceResponse
	if !r.decode(&produce) {
		return
	}
	for i := range produce.Topics[0].Partitions {
		if answer := &produce.Topics[0].Partitions[i]; answer.Partition == partition {
			answer.ErrorCode = int16(failure)
		}
	}
	r.replaceWith(&produce)
}

func (r *KafkaReply) replaceWith(response kmsg.Response) {
	r.frame = response.AppendTo(slices.Clone(r.frame[:correlationIDBytes]))
}

func readFrame(from io.Reader) ([]byte, error) {
	var size uint32
	if err := binary.Read(from, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	frame := make([]byte, size)
	_, err := io.ReadFull(from, frame)
	return frame, err
}

func writeFrame(to io.Writer, frame []byte) error {
	_, err := to.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(frame))), frame...))
	return err
}
