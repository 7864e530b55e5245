package attribution

import (
	"maps"
	"math"
	"slices"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/sink/store"
)

// measurements are a minute's link directions, by their sending ports.
type measurements struct {
	rows map[topology.Port]linkRow
	// seenDown are those that were out for as long as they were not measured.
	seenDown map[topology.Port]bool
}

// lacks reports a link direction that may have carried bytes which are not counted.
func (m measurements) lacks(link *topology.Link, src topology.Port) bool {
	return !link.IsMissing() && m.rows[src].Seconds < store.WholeMinute.Seconds() && !m.seenDown[src]
}

// cables are some of a leaf's, added up.
type cables struct {
	count, unmeasured uint8
	capacityBps       uint64
	lacksRate         bool
	out, in           traffic
}

func (c *cables) add(m measurements, link *topology.Link, near, far topology.Port) {
	c.out.add(m.rows[near])
	c.in.add(m.rows[far])
	if link.IsMissing() {
		return
	}
	c.count++
	c.capacityBps += link.Rate.CapacityBps()
	c.lacksRate = c.lacksRate || link.Rate.CapacityBps() == 0
	if m.lacks(link, near) || m.lacks(link, far) {
		c.unmeasured++
	}
}

func (c *cables) knownCapacityBps() uint64 {
	if c.lacksRate {
		return 0
	}
	return c.capacityBps
}

// traffic is some link directions, added up.
type traffic struct {
	bytes                 uint64
	capacityBits, busiest float64
	lacksCapacity         bool
}

func (t *traffic) add(row linkRow) {
	t.bytes += row.Bytes
	t.capacityBits += row.CapacityBits
	if row.CapacityBits > 0 {
		t.busiest = max(t.busiest, float64(row.Bytes)*8/row.CapacityBits)
	} else if row.Seconds > 0 {
		t.lacksCapacity = true
	}
}

func (t *traffic) utilization() *float32 {
	return storedShare(float64(t.bytes)*8/t.capacityBits, t.capacityBits > 0 && !t.lacksCapacity)
}

// storedShare keeps four decimals, since more would only take room.
func storedShare(share float64, known bool) *float32 {
	if !known {
		return nil
	}
	return new(float32(math.Round(share*1e4) / 1e4))
}

// leaves sets each leaf switch's host links against its uplinks.
func (m measurements) leaves(fabric *topology.Fabric) []store.LeafUsage {
	type leaf struct{ hosts, uplinks, sideLinks cables }
	found := map[topology.GUID]*leaf{}
	for i := range fabric.Links {
		link := &fabric.Links[i]
		for _, ends := range link.Directions() {
			near, far := fabric.Node(ends[0].Node), fabric.Node(ends[1].Node)
			if near.Kind != topology.Switch || near.Tier != 1 || far.Aggregation {
				continue
			}
			if found[near.GUID] == nil {
				found[near.GUID] = &leaf{}
			}
			group := &found[near.GUID].sideLinks
			if link.Kind == topology.HostLink {
				group = &found[near.GUID].hosts
			} else if link.Kind == topology.SwitchLink && far.Tier > near.Tier {
				group = &found[near.GUID].uplinks
			}
			group.add(m, link, ends[0], ends[1])
		}
	}
	var rows []store.LeafUsage
	for _, guid := range slices.Sorted(maps.Keys(found)) {
		hosts, uplinks := &found[guid].hosts, &found[guid].uplinks
		up, down := uplinks.out.utilization(), uplinks.in.utilization()
		rows = append(rows, store.LeafUsage{
			GUID: guid.String(), Name: fabric.Node(guid).Name,
			HostLinks: hosts.count, Uplinks: uplinks.count, SideLinks: found[guid].sideLinks.count, UnmeasuredLinks: hosts.unmeasured + uplinks.unmeasured,
			HostCapacityBps: hosts.knownCapacityBps(), UplinkCapacityBps: uplinks.knownCapacityBps(),
			FromHostsBytes: hosts.in.bytes, ToHostsBytes: hosts.out.bytes, UpBytes: uplinks.out.bytes, DownBytes: uplinks.in.bytes,
			UpUtilization: up, DownUtilization: down,
			MaxUplinkUtilization: storedShare(max(uplinks.out.busiest, uplinks.in.busiest), up != nil && down != nil),
		})
	}
	return rows
}
