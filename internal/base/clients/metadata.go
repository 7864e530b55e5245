package clients

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/metadata"
)

// metadataAt asks one broker about our topic. It goes round kafka-go's pool, which answers from a cache
// that has one broker's word and no rights.
func (c *KafkaClient) metadataAt(ctx context.Context, broker string, version int16) (*metadata.Response, error) {
	ctx, cancel := context.WithTimeout(ctx, kafkaRequestTimeout)
	defer cancel()
	var raw net.Conn
	dialer := *c.Dialer
	dialer.TLS, dialer.DialFunc = nil, func(dialing context.Context, network, address string) (_ net.Conn, err error) {
		if c.Dialer.TLS == nil {
			raw, err = new(net.Dialer).DialContext(dialing, network, address)
		} else {
			raw, err = (&tls.Dialer{Config: c.Dialer.TLS}).DialContext(dialing, network, address)
		}
		if err == nil {
			// This ends the connection on return, and also a login or a request that gets no answer.
			context.AfterFunc(ctx, func() { _ = raw.Close() })
		}
		return raw, err
	}
	if _, err := dialer.DialContext(ctx, "tcp", broker); err != nil {
		return nil, err
	}
	message, err := protocol.RoundTrip(raw, version, 0, kafkaClientID, &metadata.Request{TopicNames: []string{c.Topic}, IncludeTopicAuthorizedOperations: true})
	if response, ok := message.(*metadata.Response); ok && len(response.Topics) > 0 {
		return response, nil
	}
	return nil, c.lookUpError(cmp.Or[error](err, protocol.ErrNoTopic))
}

func (c *KafkaClient) lookUpError(err error) error {
	return fmt.Errorf("looking up topic %s: %w", c.Topic, err)
}
