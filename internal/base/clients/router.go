package clients

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/metadata"
)

// How often other brokers are asked for their view of the cluster: while all is well, and after a request has failed.
const compareEvery, compareAfterFailure = 10 * time.Second, time.Second

// router chooses the broker from which kafka-go learns who leads each partition. Left alone, kafka-go keeps to
// one broker for as long as that answers. But a broker that is cut off from its controller goes on answering,
// with the leaders of old, and its clients would write and read nothing until it is back.
type router struct {
	client    *KafkaClient
	transport *kafka.Transport

	mu sync.Mutex
	// source is empty until a broker has disagreed with the one that kafka-go chose among those configured.
	source string
	// live has the addresses of the brokers that were last known to be in the cluster.
	live       []string
	comparedAt time.Time
	comparing  bool
	closed     bool
}

// view is what a broker says of the cluster and of our topic.
type view struct {
	// brokers has each live broker's address, and leaders each partition's leader, by id.
	brokers    map[int32]string
	leaders    map[int32]int32
	topicError kafka.Error
}

func viewOf(response *metadata.Response) view {
	v := view{brokers: map[int32]string{}, leaders: map[int32]int32{}}
	for _, broker := range response.Brokers {
		v.brokers[broker.NodeID] = net.JoinHostPort(broker.Host, strconv.Itoa(int(broker.Port)))
	}
	for _, topic := range response.Topics {
		v.topicError = kafka.Error(topic.ErrorCode)
		for _, partition := range topic.Partitions {
			v.leaders[partition.PartitionIndex] = partition.LeaderID
		}
	}
	return v
}

// RoundTrip makes the router a kafka.RoundTripper.
func (r *router) RoundTrip(ctx context.Context, configured net.Addr, request protocol.Message) (protocol.Message, error) {
	response, err := r.transport.RoundTrip(ctx, r.sourceOr(configured), request)
	wait := compareEvery
	if err != nil {
		wait = compareAfterFailure
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.comparing && !r.closed && time.Since(r.comparedAt) > wait {
		r.comparing = true
		go r.compareInBackground(context.WithoutCancel(ctx))
	}
	return response, err
}

func (r *router) sourceOr(configured net.Addr) net.Addr {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.source == "" {
		return configured
	}
	return kafka.TCP(r.source)
}

func (r *router) compareInBackground(ctx context.Context) {
	r.compare(ctx)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.comparing, r.comparedAt = false, time.Now()
	if r.closed {
		r.transport.CloseIdleConnections()
	}
}

// compare asks two of the live brokers, and takes the first that disagrees for its source. That leads away from
// a broker that is cut off and never back to it, since the others no longer list it as live.
func (r *router) compare(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, kafkaRequestTimeout)
	defer cancel()
	var ours view
	cached, _ := r.transport.RoundTrip(ctx, r.sourceOr(r.client.Addr), &metadata.Request{TopicNames: []string{r.client.Topic}})
	r.mu.Lock()
	if response, ok := cached.(*metadata.Response); ok {
		ours = viewOf(response)
		r.live = slices.Collect(maps.Values(ours.brokers))
	}
	nobodyToAsk := r.source == "" && len(ours.brokers) < 2
	r.mu.Unlock()
	if nobodyToAsk {
		return
	}
	agreeing := 0
	for _, broker := range r.brokers() {
		theirs, err := r.client.viewAt(ctx, broker)
		if err != nil {
			continue
		}
		if !maps.Equal(ours.brokers, theirs.brokers) || !maps.Equal(ours.leaders, theirs.leaders) {
			r.switchTo(broker, theirs)
			return
		}
		agreeing++
		if agreeing >= min(2, len(ours.brokers)) {
			return
		}
	}
}

func (r *router) switchTo(broker string, theirs view) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.source, r.live = broker, slices.Collect(maps.Values(theirs.brokers))
	r.transport.CloseIdleConnections() // Requests that are under way keep theirs.
}

// brokers returns the live ones in random order, and then those configured, in case all the others have moved.
func (r *router) brokers() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	rand.Shuffle(len(r.live), func(i, j int) { r.live[i], r.live[j] = r.live[j], r.live[i] })
	return slices.Concat(r.live, r.client.Brokers)
}

func (r *router) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	r.transport.CloseIdleConnections()
}

// LiveBrokers makes sure that the client does not rely on a broker that is cut off, and returns addresses to try in order.
func (c *KafkaClient) LiveBrokers(ctx context.Context) []string {
	c.router.compare(ctx)
	return c.router.brokers()
}

// CheckTopic asks a broker whether the topic exists now. Every other call may rely on an answer of two seconds ago.
func (c *KafkaClient) CheckTopic(ctx context.Context) (err error) {
	for _, broker := range c.router.brokers() {
		var v view
		if v, err = c.viewAt(ctx, broker); err == nil && errors.Is(v.topicError, kafka.UnknownTopicOrPartition) {
			return c.lookUpError(v.topicError)
		}
		if err == nil {
			break
		}
	}
	return err
}

func (c *KafkaClient) viewAt(ctx context.Context, broker string) (view, error) {
	const firstThatCreatesNoTopic = 4
	ctx, cancel := context.WithTimeout(ctx, kafkaDialTimeout)
	defer cancel()
	response, err := c.metadataAt(ctx, broker, firstThatCreatesNoTopic)
	if err != nil {
		return view{}, err
	}
	return viewOf(response), nil
}
