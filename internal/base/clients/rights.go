package clients

import (
	"context"
	"fmt"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/describegroups"
	"github.com/segmentio/kafka-go/protocol/metadata"
)

// Rights are the operations that a broker allows on a topic or a group.
type Rights int32

// Allow reports whether the operation is among them.
func (r Rights) Allow(operation kafka.ACLOperationType) bool { return r&(1<<operation) != 0 }

// GroupRights asks what this user may do with the consumer group.
func (c *KafkaClient) GroupRights(ctx context.Context) (Rights, error) {
	message, err := c.Transport.RoundTrip(ctx, c.Addr, &describegroups.Request{Groups: []string{c.Group}, IncludeAuthorizedOperations: true})
	if response, ok := message.(*describegroups.Response); ok && len(response.Groups) > 0 {
		switch code := kafka.Error(response.Groups[0].ErrorCode); code {
		case 0, kafka.GroupIdNotFound:
			return Rights(response.Groups[0].AuthorizedOperations), nil
		case kafka.GroupAuthorizationFailed:
			return 0, nil
		default:
			err = code
		}
	}
	return 0, fmt.Errorf("describing group %s: %w", c.Group, err)
}

// TopicRights asks what this user may do with the topic.
func (c *KafkaClient) TopicRights(ctx context.Context) (_ Rights, err error) {
	const versionWithRights = 8
	for _, broker := range c.Brokers {
		var response *metadata.Response
		if response, err = c.metadataAt(ctx, broker, versionWithRights); err != nil {
			continue
		}
		if response.Topics[0].ErrorCode == int16(kafka.TopicAuthorizationFailed) {
			return 0, nil
		}
		return Rights(response.Topics[0].TopicAuthorizedOperations), nil
	}
	return 0, err
}
