package clients

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/describegroups"
	"github.com/segmentio/kafka-go/protocol/metadata"
)

// Rights are the operations that a broker allows on a topic or a group.
type Rights int32

// Allow reports whether the operation is among them.
func (r Rights) Allow(operation kafka.ACLOperationType) bool { return r&(1<<operation) != 0 }

// GroupRights asks what this user may do with the consumer group.
func (c *KafkaClient) GroupRights(ctx context.Context) (Rights, error) {
	message, err := c.transport.RoundTrip(ctx, c.Addr, &describegroups.Request{Groups: []string{c.Group}, IncludeAuthorizedOperations: true})
	if response, ok := message.(*describegroups.Response); ok && len(response.Groups) > 0 {
		if response.Groups[0].ErrorCode == int16(kafka.GroupAuthorizationFailed) {
			return 0, nil
		}
		return Rights(response.Groups[0].AuthorizedOperations), nil
	}
	return 0, fmt.Errorf("describing group %s: %w", c.Group, err)
}

// TopicRights asks what this user may do with the topic.
func (c *KafkaClient) TopicRights(ctx context.Context) (rights Rights, err error) {
	for _, broker := range c.Brokers {
		if rights, err = c.topicRightsAt(ctx, broker); err == nil {
			break
		}
	}
	return rights, err
}

// topicRightsAt goes round kafka-go's pool, which answers metadata requests from a cache without rights.
func (c *KafkaClient) topicRightsAt(ctx context.Context, broker string) (Rights, error) {
	var raw net.Conn
	dialer := *c.Dialer
	dialer.TLS, dialer.DialFunc = nil, func(ctx context.Context, network, address string) (_ net.Conn, err error) {
		if c.Dialer.TLS == nil {
			raw, err = new(net.Dialer).DialContext(ctx, network, address)
		} else {
			raw, err = (&tls.Dialer{Config: c.Dialer.TLS}).DialContext(ctx, network, address)
		}
		return raw, err
	}
	conn, err := dialer.DialContext(ctx, "tcp", broker)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	const versionWithRights = 8
	_ = raw.SetDeadline(time.Now().Add(kafkaRequestTimeout))
	message, err := protocol.RoundTrip(raw, versionWithRights, 0, kafkaClientID, &metadata.Request{TopicNames: []string{c.Topic}, IncludeTopicAuthorizedOperations: true})
	if response, ok := message.(*metadata.Response); ok && len(response.Topics) > 0 {
		if response.Topics[0].ErrorCode == int16(kafka.TopicAuthorizationFailed) {
			return 0, nil
		}
		return Rights(response.Topics[0].TopicAuthorizedOperations), nil
	}
	return 0, fmt.Errorf("looking up topic %s: %w", c.Topic, err)
}
