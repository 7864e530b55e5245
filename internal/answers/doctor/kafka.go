package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/ibscope/ibscope/internal/base/clients"
	"github.com/ibscope/ibscope/internal/base/terminal"
	"github.com/ibscope/ibscope/internal/base/timing"
	"github.com/ibscope/ibscope/schema"
)

const (
	// tailMessages is how many of each partition's last messages are looked at.
	tailMessages = 500
	// maxLag is twice the default wait for a rollup, with which the offset is committed.
	maxLag = time.Minute
)

// logSurvey is what the ends of the partitions show.
type logSurvey struct {
	newest time.Time
	// backwards is the most by which a message is stamped earlier than the one before it.
	backwards time.Duration
	waiting   int64
	// oldestWaiting is the time of the oldest message that no worker has stored.
	oldestWaiting time.Time
	// held is set if a partition waits at a message from a newer ibscope.
	held bool
}

func (e *examination) checkKafka(ctx context.Context) {
	if e.Kafka == nil {
		e.note("kafka", Skipped, "no brokers given", "Give --kafka, to check datagrams and lag")
		return
	}
	if err := e.checkTopic(ctx); e.failed("kafka", err, e.kafkaRemedy(err)) {
		return
	}
	var progress []clients.Progress
	var survey logSurvey
	err := whileElecting(ctx, func() (err error) {
		survey = logSurvey{}
		progress, err = e.Kafka.Progress(ctx)
		for partition := 0; err == nil && partition < len(progress); partition++ {
			err = survey.add(ctx, e.Kafka.Reader(partition), progress[partition])
		}
		return err
	})
	if e.failed("kafka", err, e.kafkaRemedy(err)) {
		return
	}
	e.note("kafka", OK, fmt.Sprintf("topic %s has %s", e.Kafka.Topic, terminal.Count(len(progress), "partition")), "")
	e.checkDatagrams(ctx, survey)
	e.checkLag(survey)
}

// whileElecting asks again for a few seconds while brokers give an error that passes, as they do for a new
// topic or group, and when a leader changes.
func whileElecting(ctx context.Context, ask func() error) error {
	const patience = 8 * time.Second
	for backoff, start := (timing.Backoff{}), time.Now(); ; {
		err := ask()
		if code, ok := errors.AsType[kafka.Error](err); !ok || !code.Temporary() || time.Since(start) > patience || !backoff.Wait(ctx) {
			return err
		}
	}
}

func (e *examination) kafkaRemedy(err error) string {
	switch {
	case errors.Is(err, kafka.UnknownTopicOrPartition):
		return `Run "ibscope migrate", or correct --kafka-topic`
	case errors.Is(err, kafka.TopicAuthorizationFailed):
		return "Allow this user Read and Describe on topic " + e.Kafka.Topic
	case errors.Is(err, kafka.GroupAuthorizationFailed):
		return "Allow this user Describe on group " + e.Kafka.Group + "; a worker needs Read"
	default:
		return "Check --kafka, the TLS and SASL settings, and that the brokers are up"
	}
}

func (s *logSurvey) add(ctx context.Context, reader *clients.PartitionReader, progress clients.Progress) error {
	var last time.Time
	err := reader.Read(ctx, max(progress.First, progress.End-tailMessages), progress.End, func(m clients.Message) {
		if m.Time.After(s.newest) {
			s.newest = m.Time
		}
		s.backwards, last = max(s.backwards, last.Sub(m.Time)), m.Time
	})
	if err != nil || progress.Lag() == 0 {
		return err
	}
	s.waiting += progress.Lag()
	next := progress.End - progress.Lag()
	return reader.Read(ctx, next, next+1, func(m clients.Message) {
		if s.oldestWaiting.IsZero() || m.Time.Before(s.oldestWaiting) {
			s.oldestWaiting = m.Time
		}
		s.held = s.held || errors.Is(new(schema.Datagram).ReadValue(m.Value), schema.ErrNewerRecord)
	})
}

func (e *examination) checkDatagrams(ctx context.Context, survey logSurvey) {
	const remedy = `Run "ibscope ingest" or "ibscope up", point the agents at its UDP port, and turn on their counter polling`
	switch age := time.Since(survey.newest); {
	case survey.newest.IsZero():
		e.note("datagrams", Failure, "no datagrams have reached Kafka", remedy)
	case age > leastSilence && age <= staleAfter && e.Store == nil:
		e.note("datagrams", Warning, "the last datagram reached Kafka "+ago(survey.newest)+", which is too long unless the agents poll that rarely",
			"Give --clickhouse, to judge by the ports' own period")
	case age > staleAfter, age > leastSilence && e.allPortsAreOverdue(ctx):
		e.note("datagrams", Failure, "the last datagram reached Kafka "+ago(survey.newest), remedy)
	case age < -maxSkew:
		e.note("clock", Warning, "a receiver's clock is "+terminal.Age(age)+" ahead of this machine's", clockRemedy)
	default:
		e.note("datagrams", OK, "the last datagram reached Kafka "+ago(survey.newest), "")
	}
	if survey.backwards > maxSkew {
		e.note("clock", Warning, "receivers' clocks differ by "+terminal.Age(survey.backwards)+", or one was just set back", clockRemedy)
	}
}

// allPortsAreOverdue leaves an error to the check of the rows.
func (e *examination) allPortsAreOverdue(ctx context.Context) bool {
	fabrics, _ := e.readRows(ctx)
	return len(fabrics) > 0 && !slices.ContainsFunc(fabrics, func(f fabricRows) bool { return !f.isSilent() })
}

func (e *examination) checkLag(survey logSurvey) {
	waiting := terminal.Count(survey.waiting, "message")
	e.lagging = survey.waiting > 0 && time.Since(survey.oldestWaiting) > maxLag
	switch {
	case survey.held:
		e.note("lag", Failure, "a partition waits at a message from a newer ibscope", "Upgrade the workers")
	case e.lagging:
		e.note("lag", Failure, fmt.Sprintf("workers have %s to read, the oldest from %s", waiting, ago(survey.oldestWaiting)),
			`Run "ibscope worker" or "ibscope up". If one is running, read its log, or add workers`)
	default:
		e.note("lag", OK, "workers have "+waiting+" to read", "")
	}
}
