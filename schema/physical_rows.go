package schema

// PhysicalRow is one reading of a port's physical layer. A nil pointer is unknown.
type PhysicalRow struct {
	Origin
	EndMs int64
	// PeriodMs is the time since the port's last reading, or 0.
	PeriodMs uint32
	BitErrors
	Lanes uint8
	Speed string
	// FECMode is the last that was read.
	FECMode *uint8
	// LinkDownReason says why the link last went down, or is empty.
	LinkDownReason string
	// LastingRawBER is the lower of the last two raw rates that were measured. UsualRawBER is the link's own past.
	LastingRawBER, UsualRawBER *float32
	// RawLimit, EffectiveLimit and SymbolLimit are NVIDIA's warning limits, or 0 if it has none for the link.
	RawLimit, EffectiveLimit, SymbolLimit float32
	// Cable is the last that was read. CableRead says that this reading had it, and so that its measurements are new.
	Cable        *Cable
	CableRead    bool
	CableSinceMs int64
}

// BitErrors is what a port's receiver counted in an interval. A nil pointer is unknown.
type BitErrors struct {
	// DurationMs is 0 if there is no interval, as in a first reading or after a clear.
	DurationMs uint32
	// Bits is 0 if unknown.
	Bits                   uint64
	Raw, Effective, Symbol *uint64
	Histogram              []uint64
	// Approximate says that Raw counts corrected symbols. Stuck says that Raw is unknown because their counter is full.
	Approximate, Stuck bool
	// MeanRawBER is the device's own average since its counters were cleared.
	MeanRawBER *float32
}

// SensorRow is one reading of a switch's sensors.
type SensorRow struct {
	Fabric, GUID, Name string
	TimeMs             int64
	*SensorSample
}
