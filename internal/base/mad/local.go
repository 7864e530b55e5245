package mad

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// DefaultPartition is the P_Key, without its membership bit, of the partition that every port is in.
const DefaultPartition = 0x7fff

const fullMember = 0x8000

// Local is the local port that was chosen.
type Local struct {
	Adapter string
	Number  uint8
	GUID    uint64
	// Active is false for a port that no subnet manager had set up, which can send only Directed queries.
	Active bool
	// SubnetAdapter is the device that subnet queries leave by. A multi-plane adapter has one of its own for them, with a port
	// for each plane. Planes has that device's ports, one with a link first. On other adapters it has Number alone.
	SubnetAdapter string
	Planes        []uint8
	// PKey is the partition that the other queries go in, with its membership bit.
	PKey uint16
	// Others are the active ports that were passed over. They may be on other fabrics.
	Others []KernelPort
}

func (p KernelPort) String() string { return fmt.Sprintf("%s port %d", p.Adapter, p.Number) }

func (l Local) String() string {
	name := KernelPort{Adapter: l.Adapter, Number: l.Number}.String()
	if l.SubnetAdapter != l.Adapter {
		name += fmt.Sprintf(", with %d planes on %s", len(l.Planes), l.SubnetAdapter)
	}
	return name
}

// IsLimitedMember reports whether only the full members of the partition can answer.
func (l Local) IsLimitedMember() bool { return l.PKey&fullMember == 0 }

// candidate is a port with the ports that carry its subnet queries.
type candidate struct {
	KernelPort
	planes []KernelPort
}

// candidates pairs devices as rdma-core does: a port that cannot send subnet queries is served by another device's ports with its GUID.
func candidates(ports []KernelPort) (all []candidate) {
	serves := func(plane, port KernelPort) bool {
		return port.NoSubnetQueries && !plane.NoSubnetQueries && plane.GUID == port.GUID && plane.Adapter != port.Adapter
	}
	for _, port := range ports {
		if !port.InfiniBand || slices.ContainsFunc(ports, func(other KernelPort) bool { return serves(port, other) }) {
			continue
		}
		c := candidate{port, slices.DeleteFunc(slices.Clone(ports), func(plane KernelPort) bool { return !serves(plane, port) })}
		if len(c.planes) == 0 {
			c.planes = []KernelPort{port}
		}
		slices.SortStableFunc(c.planes, func(a, b KernelPort) int { return b.fitness() - a.fitness() })
		all = append(all, c)
	}
	return all
}

// fitness is higher for a port through which more can be asked.
func (p KernelPort) fitness() (rank int) {
	for _, good := range []bool{p.LinkUp, !p.NoSubnetQueries, p.Active} {
		rank *= 2
		if good {
			rank++
		}
	}
	return rank
}

// choose returns the first of the fittest ports that match. A multi-plane adapter matches by either of its devices.
func choose(ports []KernelPort, adapter string, number uint8) (Local, error) {
	matches := func(p KernelPort) bool {
		return (adapter == "" || p.Adapter == adapter) && (number == 0 || p.Number == number)
	}
	all := candidates(ports)
	matching := slices.DeleteFunc(slices.Clone(all), func(c candidate) bool {
		return !matches(c.KernelPort) && (adapter == "" || !slices.ContainsFunc(c.planes, matches))
	})
	if len(matching) == 0 {
		return Local{}, errNoSuchPort(all)
	}
	best := slices.MaxFunc(matching, func(a, b candidate) int { return a.planes[0].fitness() - b.planes[0].fitness() })
	local := Local{Adapter: best.Adapter, Number: best.Number, GUID: best.GUID, Active: best.Active, SubnetAdapter: best.planes[0].Adapter}
	for _, plane := range best.planes {
		local.Planes = append(local.Planes, plane.Number)
	}
	for _, c := range all {
		if c.Active && !c.planes[0].NoSubnetQueries && c.GUID != best.GUID {
			local.Others = append(local.Others, c.KernelPort)
		}
	}
	return local, nil
}

func errNoSuchPort(all []candidate) error {
	if len(all) == 0 {
		return errors.New(`cannot open an InfiniBand port: "ibstat" shows none. Ethernet (RoCE) ports do not count`)
	}
	names := make([]string, len(all))
	for i, c := range all {
		names[i] = c.String()
	}
	return fmt.Errorf("--adapter and --adapter-port name no InfiniBand port; this host has %s", strings.Join(names, ", "))
}

// findPKey returns the place of a partition in the local port's table, as a full member if it is one.
func findPKey(ports []KernelPort, local Local, partition uint16) (index, key uint16, found bool) {
	for _, port := range ports {
		if port.Adapter != local.Adapter || port.Number != local.Number {
			continue
		}
		for _, key := range []uint16{partition | fullMember, partition &^ fullMember} {
			if index := slices.Index(port.PKeys, key); index >= 0 {
				return uint16(index), key, true
			}
		}
	}
	return 0, partition &^ fullMember, false
}
