package counters

// Outcome is what became of a sample.
type Outcome uint8

// A sample gives a row, or is a break and gives a new baseline, or is dropped.
const (
	Row Outcome = iota

	FirstSample
	Restart
	SequenceReset
	CounterDecrease
	Silence
	// ClockConflict is a break after the agent's and the receiver's clocks stopped making sense together.
	ClockConflict

	Duplicate
	Late
	// OtherPoller is from a poller that the port does not follow.
	OtherPoller
	TooManyAgents
	TooManyPorts

	outcomes

	// impossible is a break that Batch.Impossible counts. It never leaves this package.
	impossible = outcomes
)

var outcomeNames = [outcomes]string{
	"row", "first_sample", "restart", "sequence_reset", "counter_decrease", "silence", "clock_conflict",
	"duplicate", "late", "other_poller", "too_many_agents", "too_many_ports",
}

func (o Outcome) String() string { return outcomeNames[o] }

func (o Outcome) isDrop() bool { return o >= Duplicate && o != impossible }

// Tally counts samples by their Outcome.
type Tally [outcomes]uint64
