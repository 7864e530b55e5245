package sflow

// Reason says why a datagram, or a part of one, was passed over.
type Reason uint8

// The reasons, for datagrams, then samples, then records.
const (
	ShortHeader Reason = iota
	OldSFlow
	NetFlow
	IPFIX
	NotSFlow
	BadAgentAddress

	// Truncated counts a datagram once, however many samples it lost. Its whole samples are kept.
	Truncated
	UnknownSample
	MalformedSample
	NotAnInterface
	// NotInfiniBand is a sampled packet with no LIDs.
	NotInfiniBand

	UnknownRecord
	ShortRecord
	InfiniBand80Bytes

	// Reasons is how many there are.
	Reasons
)

var reasonNames = [Reasons]string{
	"short_header", "sflow_v2_or_v4", "netflow", "ipfix", "not_sflow", "bad_agent_address",
	"truncated", "unknown_sample", "malformed_sample", "not_an_interface", "not_infiniband",
	"unknown_record", "short_record", "infiniband_80_bytes",
}

func (r Reason) String() string { return reasonNames[r] }

// DropsDatagram reports whether the reason is one for dropping a whole datagram.
func (r Reason) DropsDatagram() bool { return r < Truncated }

// Stats adds up what a Decoder has seen.
type Stats struct {
	// CounterSamples and FlowSamples count all samples of those types, of use to us or not.
	CounterSamples, FlowSamples uint64
	Skipped                     [Reasons]uint64
}

// lookalike says what a datagram that starts with this word probably is.
func lookalike(firstWord uint32) Reason {
	switch {
	case firstWord == 2 || firstWord == 4:
		return OldSFlow
	case firstWord>>16 == 1 || firstWord>>16 == 5 || firstWord>>16 == 7 || firstWord>>16 == 9:
		return NetFlow
	case firstWord>>16 == 10:
		return IPFIX
	default:
		return NotSFlow
	}
}
