package capture

import (
	"cmp"
	"maps"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/gopacket/gopacket/layers"
)

const (
	// fragmentLifetime is short because IPv4 reuses an id after 65,536 datagrams.
	fragmentLifetime = 5 * time.Second
	// These bound the memory for datagrams whose other fragments never come.
	maxOpenDatagrams = 1024
	maxFragments     = 128
)

type fragmentKey struct {
	source, destination netip.Addr
	id                  uint32
}

// fragment is an IP packet's payload. A whole one has offset 0 and no more to follow.
type fragment struct {
	key      fragmentKey
	at       time.Time
	protocol layers.IPProtocol
	offset   int
	more     bool
	data     []byte
}

func (f *fragment) setAddresses(source, destination net.IP) {
	f.key.source, _ = netip.AddrFromSlice(source)
	f.key.destination, _ = netip.AddrFromSlice(destination)
}

// reassembler joins IPv4 and IPv6 fragments, in any order. The zero value is ready.
type reassembler struct {
	open map[fragmentKey][]fragment
}

// add returns the whole payload once part completes it, and nil until then.
func (r *reassembler) add(part fragment) []byte {
	if part.offset == 0 && !part.more {
		return part.data
	}
	if len(r.open) >= maxOpenDatagrams {
		maps.DeleteFunc(r.open, func(_ fragmentKey, parts []fragment) bool { return part.at.Sub(parts[0].at) > fragmentLifetime })
	}
	if r.open == nil || len(r.open) >= maxOpenDatagrams {
		r.open = map[fragmentKey][]fragment{}
	}
	parts := r.open[part.key]
	if len(parts) >= maxFragments || len(parts) > 0 && part.at.Sub(parts[0].at) > fragmentLifetime {
		parts = nil
	}
	part.data = slices.Clone(part.data)
	parts = append(parts, part)
	slices.SortStableFunc(parts, func(a, b fragment) int { return cmp.Compare(a.offset, b.offset) })
	r.open[part.key] = parts

	var whole []byte
	for _, next := range parts {
		if next.offset > len(whole) {
			return nil
		}
		whole = append(whole[:next.offset], next.data...)
		if !next.more {
			delete(r.open, part.key)
			return whole
		}
	}
	return nil
}
