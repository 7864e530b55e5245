// Package clients holds the settings for reaching Kafka and ClickHouse, and makes the clients.
package clients

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"
)

// DefaultGroup is the workers' consumer group.
const DefaultGroup = "ibscope"

const (
	kafkaClientID       = "ibscope"
	kafkaDialTimeout    = 5 * time.Second
	kafkaRequestTimeout = 15 * time.Second
)

// Kafka says how to reach the brokers, and what our topic and consumer group are called.
type Kafka struct {
	Brokers []string
	Topic   string
	Group   string
	// SASL is plain, scram-sha-256, scram-sha-512 or empty.
	SASL string
	Credentials
	TLS TLS
}

// KafkaClient is a connection pool for one topic.
type KafkaClient struct {
	*kafka.Client
	Brokers      []string
	Topic, Group string
	// Dialer is for kafka-go's consumer groups, which do not use the pool.
	Dialer *kafka.Dialer
	router *router
}

// Open returns a client. It dials nothing yet.
func (k Kafka) Open() (*KafkaClient, error) {
	if k.Topic == "" || k.Group == "" {
		return nil, errors.New("the Kafka topic and consumer group need names")
	}
	tlsConfig, tlsErr := k.TLS.config()
	mechanism, saslErr := k.mechanism()
	brokers, addressErr := withPort(k.Brokers, "9092")
	if err := errors.Join(tlsErr, saslErr, addressErr); err != nil {
		return nil, fmt.Errorf("settings for Kafka: %w", err)
	}
	transport := &kafka.Transport{
		ClientID: kafkaClientID, DialTimeout: kafkaDialTimeout, TLS: tlsConfig, SASL: mechanism,
		MetadataTopics: []string{k.Topic}, MetadataTTL: 2 * time.Second,
	}
	c := &KafkaClient{
		Client:  &kafka.Client{Addr: kafka.TCP(brokers...), Timeout: kafkaRequestTimeout},
		Brokers: brokers, Topic: k.Topic, Group: k.Group,
		Dialer: &kafka.Dialer{ClientID: kafkaClientID, Timeout: kafkaDialTimeout, TLS: tlsConfig, SASLMechanism: mechanism},
	}
	c.router = &router{client: c, transport: transport}
	c.Transport = c.router
	return c, nil
}

// Close ends the client's connections.
func (c *KafkaClient) Close() { c.router.close() }

func (k Kafka) mechanism() (sasl.Mechanism, error) {
	password, err := k.Secret()
	if err != nil {
		return nil, err
	}
	algorithm := scram.SHA512
	switch strings.ToLower(k.SASL) {
	case "":
		if k.User != "" {
			return nil, errors.New("a user needs a SASL mechanism: plain, scram-sha-256 or scram-sha-512")
		}
		return nil, nil
	case "plain":
		return plain.Mechanism{Username: k.User, Password: password}, nil
	case "scram-sha-256":
		algorithm = scram.SHA256
	case "scram-sha-512":
	default:
		return nil, fmt.Errorf("SASL mechanism %q: use plain, scram-sha-256 or scram-sha-512", k.SASL)
	}
	mechanism, err := scram.Mechanism(algorithm, k.User, password)
	if err != nil {
		// The library's error quotes the password.
		return nil, errors.New("the user or password has a character that SCRAM forbids")
	}
	return mechanism, nil
}
