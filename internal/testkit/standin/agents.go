package standin

import (
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/ibscope/ibscope/internal/base/mad"
)

// The classes, methods and statuses, as in rdma-core's umad_types.h.
const (
	classSubnet, classDirected, classPerformance, classVendor = 0x01, 0x81, 0x04, 0x0a
	methodGet, methodGetResponse                              = 0x01, 0x81

	statusOK, statusBusy, statusUnsupported, statusUnknownRegister, statusBadValue = 0x00, 0x01, 0x0c, 0x14, 0x1c
	// silence stands for a status where no answer is sent.
	silence = 0xffff
)

func isSubnetClass(class byte) bool { return class == classSubnet || class == classDirected }

// deliver returns the port at which a request comes into its node, or nil if it is dropped on the way or at the door.
func (f *Fabric) deliver(from *kernelPort, envelope mad.Envelope, request *mad.Datagram) *Port {
	if class := request[1]; isSubnetClass(class) {
		entry := f.byLID(from.ports[0], envelope.LID)
		if class == classDirected {
			entry = byRoute(from.ports[0], request[129:129+min(request[7], 63)])
		}
		if entry == nil || envelope.QueuePair != 0 {
			return nil
		}
		if own := entry.addressed(); own.MKey != 0 && own.MKey != binary.BigEndian.Uint64(request[24:]) {
			own.MKeyViolations++
			return nil
		}
		return entry
	}
	table := from.ports[0].PKeys
	if envelope.QueuePair != 1 || envelope.QKey != 0x80010000 || slices.Contains(f.DroppedLevels, envelope.ServiceLevel) || int(envelope.PKeyIndex) >= len(table) {
		return nil
	}
	// Two keys match if they are of one partition, and at least one is a full member's.
	sent := table[envelope.PKeyIndex]
	matches := func(own uint16) bool { return (own^sent)&0x7fff == 0 && own&0x7fff != 0 && (own|sent)&0x8000 != 0 }
	for _, plane := range from.ports {
		if entry := f.byLID(plane, envelope.LID); entry != nil && slices.ContainsFunc(entry.addressed().PKeys, matches) {
			return entry
		}
	}
	return nil
}

// answer returns the answer to a request, or nil, and how long it takes to arrive.
func (f *Fabric) answer(from *kernelPort, envelope mad.Envelope, request *mad.Datagram) (*mad.Datagram, time.Duration) {
	if request[0] != 1 || request[2] != 1 || request[3] != methodGet {
		f.misuses = append(f.misuses, fmt.Sprintf("a datagram that is no Get: % x", request[:24]))
		return nil, 0
	}
	entry := f.deliver(from, envelope, request)
	if entry == nil || entry.Node.Dead || entry.Node.Mute {
		return nil, 0
	}
	r := Request{time.Now(), entry.Node, request[1], binary.BigEndian.Uint16(request[16:]), binary.BigEndian.Uint32(request[20:])}
	f.requests = append(f.requests, r)
	answer, status := new(*request), uint16(statusUnsupported)
	switch data := answer[64:]; {
	case r.At.Before(entry.Node.BusyUntil):
		status = statusBusy
	case isSubnetClass(r.Class):
		status = f.subnetAgent(entry, r, data[:64])
	case r.Class == classPerformance:
		status = performanceAgent(entry, r, data)
	case r.Class == classVendor:
		status = f.vendorAgent(r, answer)
	}
	chance := f.random.Float64()
	if status == silence || chance < f.LostShare || f.Lose != nil && f.Lose(r) {
		return nil, 0
	}
	if r.Class == classDirected {
		status |= 0x8000
	}
	answer[3] = methodGetResponse
	binary.BigEndian.PutUint16(answer[4:], status)
	if chance < f.LostShare+f.LateShare {
		return answer, f.LateBy
	}
	return answer, entry.Node.AnswerTime
}

// put writes a field, given as libibmad gives it: its first bit, counted from the top, and its length.
func put(data []byte, at, bits int, value uint64) {
	for i := range bits {
		mask := byte(0x80) >> ((at + i) % 8)
		data[(at+i)/8] &^= mask
		if value>>(bits-1-i)&1 != 0 {
			data[(at+i)/8] |= mask
		}
	}
}

func bit(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}
