package schema

// ErrorCounter is one of a port's error counters, and its index in CounterSample.Errors.
type ErrorCounter uint8

// The error counters, the first twelve in the order of the sFlow InfiniBand record.
const (
	SymbolErrorCounter ErrorCounter = iota
	LinkErrorRecoveryCounter
	LinkDownedCounter
	PortRcvErrors
	PortRcvRemotePhysicalErrors
	PortRcvSwitchRelayErrors
	PortXmitDiscards
	PortXmitConstraintErrors
	PortRcvConstraintErrors
	LocalLinkIntegrityErrors
	ExcessiveBufferOverrunErrors
	VL15Dropped

	// Only the poller reads these, from PortExtendedSpeedsCounters.
	SyncHeaderErrorCounter
	UnknownBlockCounter
	PortFECUncorrectableBlockCounter

	// ErrorCounters is how many there are, and StandardErrorCounters how many the sFlow record has.
	ErrorCounters         = iota
	StandardErrorCounters = 12
)

var errorCounters = [ErrorCounters]struct {
	name string
	bits uint
}{
	{"SymbolErrorCounter", 16},
	{"LinkErrorRecoveryCounter", 8},
	{"LinkDownedCounter", 8},
	{"PortRcvErrors", 16},
	{"PortRcvRemotePhysicalErrors", 16},
	{"PortRcvSwitchRelayErrors", 16},
	{"PortXmitDiscards", 16},
	{"PortXmitConstraintErrors", 8},
	{"PortRcvConstraintErrors", 8},
	{"LocalLinkIntegrityErrors", 4},
	{"ExcessiveBufferOverrunErrors", 4},
	{"VL15Dropped", 16},
	{"SyncHeaderErrorCounter", 16},
	{"UnknownBlockCounter", 16},
	{"PortFECUncorrectableBlockCounter", 32},
}

// String returns the counter's name in the InfiniBand specification.
func (c ErrorCounter) String() string { return errorCounters[c].name }

// NarrowMax returns the value at which the counter sticks, unless the device has a 64-bit one.
func (c ErrorCounter) NarrowMax() uint64 { return 1<<errorCounters[c].bits - 1 }
