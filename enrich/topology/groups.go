package topology

import (
	"io"
	"net/netip"
	"strconv"
	"strings"

	"github.com/ibscope/ibscope/internal/base/textfile"
)

// MulticastGroup is what a port must be able to carry to join a group.
type MulticastGroup struct {
	MGID netip.Addr
	// MTU is in bytes.
	MTU uint16
}

// IsBroadcast reports an IPoIB broadcast group, without which a port has no IP on that partition.
func (g MulticastGroup) IsBroadcast() bool {
	id := g.MGID.As16()
	return string(id[2:4]) == "\x40\x1b" && string(id[6:]) == "\x00\x00\x00\x00\x00\x00\xff\xff\xff\xff"
}

// MTUBytes returns the size that one of InfiniBand's MTU codes stands for, or 0.
func MTUBytes(code uint8) uint16 {
	if code < 1 || code > 5 {
		return 0
	}
	return 128 << code
}

// ReadMulticastGroups reads the output of saquery -g.
func ReadMulticastGroups(file string, r io.Reader) ([]MulticastGroup, error) {
	text, err := textfile.Read(file, r)
	if err != nil {
		return nil, err
	}
	var groups []MulticastGroup
	open := 0 // The line of a group whose MTU has not come yet.
	for number, line := range textfile.NumberedLines(text) {
		c := cursor{rest: line}
		isMGID, isMTU := c.accept("MGID."), c.accept("Mtu.")
		value := strings.Trim(c.rest, ". \t")
		switch {
		case isMGID && open != 0:
			return nil, Problem{File: file, Line: open, Message: "this group has no Mtu line"}
		case isMGID:
			mgid, err := netip.ParseAddr(value)
			if err != nil || !mgid.Is6() || !mgid.IsMulticast() {
				return nil, Problem{File: file, Line: number, Message: "expected a multicast GID"}
			}
			groups, open = append(groups, MulticastGroup{MGID: mgid.WithZone("")}), number
		case isMTU:
			const codeBits = 0x3f
			code, err := strconv.ParseUint(value, 0, 8)
			if err != nil || open == 0 || MTUBytes(uint8(code)&codeBits) == 0 {
				return nil, Problem{File: file, Line: number, Message: "expected one MTU such as 0x84 after each MGID"}
			}
			groups[len(groups)-1].MTU, open = MTUBytes(uint8(code)&codeBits), 0
		}
	}
	if open != 0 {
		return nil, Problem{File: file, Line: open, Message: "this group has no Mtu line; the file is cut off"}
	}
	if len(groups) == 0 {
		return nil, Problem{File: file, Message: "no multicast groups found; expected the output of saquery -g"}
	}
	return groups, nil
}
