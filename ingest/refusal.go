package ingest

import (
	"errors"
	"fmt"

	"github.com/segmentio/kafka-go"
)

// refusalRemedies is for the errors that a broker would give the same messages again, however long we waited.
// A missing ACL is not among them: once it is granted, all that waited goes through.
var refusalRemedies = map[kafka.Error]string{
	kafka.InvalidTimestamp: "this machine's clock and the broker's differ by more than the topic's message.timestamp.after.max.ms " +
		"or message.timestamp.before.max.ms; set the clocks right",
	kafka.MessageSizeTooLarge:         "raise the topic's max.message.bytes",
	kafka.RecordListTooLarge:          "raise the topic's segment.bytes",
	kafka.InvalidRecord:               "turn off the topic's validation of records",
	kafka.PolicyViolation:             "ask the brokers' operators which policy applies to the topic",
	kafka.UnsupportedForMessageFormat: "give the topic a current message format",
	kafka.UnsupportedCompressionType:  "let the topic take Snappy",
}

// asRefusal returns err with its remedy, or nil if another attempt may succeed.
func asRefusal(err error) error {
	if code, ok := errors.AsType[kafka.Error](err); ok && refusalRemedies[code] != "" {
		return fmt.Errorf("%s: %w", refusalRemedies[code], err)
	}
	return nil
}

// isTooLarge reports whether fewer messages in one request may be taken.
func isTooLarge(err error) bool {
	return errors.Is(err, kafka.MessageSizeTooLarge) || errors.Is(err, kafka.RecordListTooLarge)
}
