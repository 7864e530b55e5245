package sflow

import "github.com/ibscope/ibscope/schema"

// SamplesPerDatagram is how many ports with both records fit an Ethernet frame.
const SamplesPerDatagram = 7

// Append appends d as an sFlow datagram. The caller keeps it to a size that the network carries.
func Append(buf []byte, d *schema.Datagram) []byte {
	w := writer(buf)
	if len(d.Agent) == 4 {
		w.uint32s(version, addressIPv4)
	} else {
		w.uint32s(version, addressIPv6)
	}
	w = append(w, d.Agent...)
	w.uint32s(d.SubAgent, d.Sequence, d.UptimeMs, uint32(len(d.Counters))+count(d.HostName != ""))
	for _, sample := range d.Counters {
		w.counterSample(sample)
	}
	if d.HostName != "" {
		w.hostSample(d.Sequence, d.HostName)
	}
	return w
}

func count(present bool) uint32 {
	if present {
		return 1
	}
	return 0
}

func (w *writer) counterSample(s *schema.CounterSample) {
	var start int
	if s.Ifindex < 1<<compactIndexBits {
		start = w.begin(counterSample)
		w.uint32s(s.Sequence, s.Ifindex)
	} else {
		start = w.begin(expandedCounterSample)
		w.uint32s(s.Sequence, 0, s.Ifindex)
	}
	w.uint32s(count(s.HasInterface) + count(s.HasInfiniband))
	// The generic record goes first: some collectors lose what follows a record that they do not know.
	if s.HasInterface {
		w.interfaceRecord(s)
	}
	if s.HasInfiniband {
		w.infiniBandRecord(s)
	}
	w.end(start)
}

func (w *writer) interfaceRecord(s *schema.CounterSample) {
	const fullDuplex, none = 1, unsupported32
	start := w.begin(interfaceRecord)
	w.uint32s(s.Ifindex, s.IfType)
	w.uint64(s.IfSpeed)
	w.uint32s(fullDuplex, s.IfStatus)
	w.uint64(s.InOctets)
	w.uint32s(uint32(s.InPackets), none, none, none, none, none)
	w.uint64(s.OutOctets)
	w.uint32s(uint32(s.OutPackets), none, none, none, none, 0)
	w.end(start)
}

func (w *writer) infiniBandRecord(s *schema.CounterSample) {
	start := w.begin(infiniBandRecord)
	w.uint64(s.PortXmitPkts)
	w.uint64(s.PortRcvPkts)
	for _, errors := range s.Errors {
		w.uint32s(uint32(min(errors, unsupported32)))
	}
	w.end(start)
}

func (w *writer) hostSample(sequence uint32, name string) {
	const physicalEntity, uuidBytes = 2, 16
	sample := w.begin(counterSample)
	w.uint32s(sequence, physicalEntity<<compactIndexBits|1, 1)
	record := w.begin(hostRecord)
	w.uint32s(uint32(len(name)))
	*w = append(*w, name...)
	*w = append(*w, make([]byte, -len(name)&3+uuidBytes)...)
	w.uint32s(0, 0, 0) // Machine type, OS name and OS release: unknown.
	w.end(record)
	w.end(sample)
}
