package store

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
)

func snapshotColumns(s *topology.Snapshot, changes []topology.Change) []column {
	type (
		node   = topology.Node
		end    = topology.End
		link   = topology.Link
		rule   = topology.AgentRule
		change = topology.Change
		move   = topology.Move
	)
	nodes, links, moves := s.Fabric.Nodes, s.Fabric.Links, s.Fabric.Moves
	var ends []end
	for _, l := range links {
		ends = append(ends, l.A, l.B)
	}
	var namedGUIDs []uint64
	var names []string
	for guid, name := range s.Fabric.Names {
		namedGUIDs, names = append(namedGUIDs, uint64(guid)), append(names, name)
	}
	routed := slices.Sorted(maps.Keys(s.Fabric.Tables))
	return []column{
		cell("adaptive", s.Fabric.Adaptive),
		arrayCell("tables.guid", routed, func(guid *topology.GUID) uint64 { return uint64(*guid) }),
		arrayCell("tables.ports", routed, func(guid *topology.GUID) string { return string(s.Fabric.Tables[*guid]) }),

		cell("id", s.ID), cell("fabric", s.FabricName), cell("valid_from", s.ValidFrom),

		arrayCell("nodes.guid", nodes, func(n *node) uint64 { return uint64(n.GUID) }),
		arrayCell("nodes.kind", nodes, func(n *node) string { return string(n.Kind) }),
		arrayCell("nodes.description", nodes, func(n *node) string { return n.Description }),
		arrayCell("nodes.ports", nodes, func(n *node) uint8 { return n.Ports }),
		arrayCell("nodes.name", nodes, func(n *node) string { return n.Name }),
		arrayCell("nodes.host", nodes, func(n *node) string { return n.Host }),
		arrayCell("nodes.tier", nodes, func(n *node) uint8 { return n.Tier }),
		arrayCell("nodes.aggregation", nodes, func(n *node) bool { return n.Aggregation }),

		arrayCell("ends.guid", ends, func(e *end) uint64 { return uint64(e.Node) }),
		arrayCell("ends.port", ends, func(e *end) uint8 { return e.Number }),
		arrayCell("ends.port_guid", ends, func(e *end) uint64 { return uint64(e.PortGUID) }),
		arrayCell("ends.label", ends, func(e *end) string { return e.Label }),
		arrayCell("ends.lid", ends, func(e *end) uint16 { return e.LID }),
		arrayCell("ends.lmc", ends, func(e *end) uint8 { return e.LMC }),

		arrayCell("links.kind", links, func(l *link) string { return string(l.Kind) }),
		arrayCell("links.lanes", links, func(l *link) uint8 { return l.Rate.Lanes }),
		arrayCell("links.speed", links, func(l *link) string { return l.Rate.Speed }),
		arrayCell("links.capacity_bps", links, func(l *link) uint64 { return l.Rate.CapacityBps() }),
		arrayCell("links.former_bps", links, func(l *link) uint64 { return l.FormerBps }),
		arrayCell("links.missing_since_ms", links, func(l *link) int64 { return l.MissingSinceMs }),
		arrayCell("accepted_bps", links, func(l *link) uint64 { return l.AcceptedBps }),

		arrayCell("moves.was_guid", moves, func(m *move) uint64 { return uint64(m.Was[0].Node) }),
		arrayCell("moves.was_port", moves, func(m *move) uint8 { return m.Was[0].Number }),
		arrayCell("moves.was_name", moves, func(m *move) string { return m.Names[0] }),
		arrayCell("moves.was_peer_guid", moves, func(m *move) uint64 { return uint64(m.Was[1].Node) }),
		arrayCell("moves.was_peer_port", moves, func(m *move) uint8 { return m.Was[1].Number }),
		arrayCell("moves.was_peer_name", moves, func(m *move) string { return m.Names[1] }),
		arrayCell("moves.guid", moves, func(m *move) uint64 { return uint64(m.Now[0].Node) }),
		arrayCell("moves.port", moves, func(m *move) uint8 { return m.Now[0].Number }),
		arrayCell("moves.peer_guid", moves, func(m *move) uint64 { return uint64(m.Now[1].Node) }),
		arrayCell("moves.peer_port", moves, func(m *move) uint8 { return m.Now[1].Number }),
		arrayCell("moves.since_ms", moves, func(m *move) int64 { return m.SinceMs }),

		cell("names.guid", namedGUIDs), cell("names.name", names),

		arrayCell("label_rows", s.Fabric.Labels, func(l *topology.LabelRow) map[string]string { return *l }),
		arrayCell("labels_by_node", nodes, func(n *node) map[string]string { return s.Fabric.NodeLabels[n.GUID] }),
		cell("tiered_links", uint32(s.Fabric.TieredLinks)),

		arrayCell("agents.agent", s.Agents, func(r *rule) string { return r.Agent.String() }),
		arrayCell("agents.node", s.Agents, func(r *rule) string { return r.Node }),
		arrayCell("agents.sub_agent", s.Agents, func(r *rule) int64 { return r.SubAgent }),
		arrayCell("agents.ifindex_offset", s.Agents, func(r *rule) int64 { return r.IfIndexOffset }),
		arrayCell("agents.ifindex", s.Agents, func(r *rule) uint32 { return r.IfIndex }),
		arrayCell("agents.port", s.Agents, func(r *rule) uint8 { return r.Port }),

		arrayCell("changes.change", changes, func(c *change) string { return string(c.Kind) }),
		arrayCell("changes.guid", changes, func(c *change) uint64 { return uint64(c.GUID) }),
		arrayCell("changes.port", changes, func(c *change) uint8 { return c.Port }),
		arrayCell("changes.name", changes, func(c *change) string { return c.Name }),
		arrayCell("changes.peer_guid", changes, func(c *change) uint64 { return uint64(c.PeerGUID) }),
		arrayCell("changes.peer_port", changes, func(c *change) uint8 { return c.PeerPort }),
		arrayCell("changes.peer_name", changes, func(c *change) string { return c.PeerName }),
		arrayCell("changes.before", changes, func(c *change) string { return c.Before }),
		arrayCell("changes.after", changes, func(c *change) string { return c.After }),
	}
}

type snapshotRow struct {
	Fabric    string    `ch:"fabric"`
	ValidFrom time.Time `ch:"valid_from"`

	NodeGUIDs        []uint64 `ch:"nodes.guid"`
	NodeKinds        []string `ch:"nodes.kind"`
	NodeDescriptions []string `ch:"nodes.description"`
	NodePorts        []uint8  `ch:"nodes.ports"`
	NodeNames        []string `ch:"nodes.name"`
	NodeHosts        []string `ch:"nodes.host"`
	NodeTiers        []uint8  `ch:"nodes.tier"`
	NodeAggregation  []bool   `ch:"nodes.aggregation"`

	EndGUIDs     []uint64 `ch:"ends.guid"`
	EndPorts     []uint8  `ch:"ends.port"`
	EndPortGUIDs []uint64 `ch:"ends.port_guid"`
	EndLabels    []string `ch:"ends.label"`
	EndLIDs      []uint16 `ch:"ends.lid"`
	EndLMCs      []uint8  `ch:"ends.lmc"`

	LinkKinds        []string `ch:"links.kind"`
	LinkLanes        []uint8  `ch:"links.lanes"`
	LinkSpeeds       []string `ch:"links.speed"`
	LinkFormerBps    []uint64 `ch:"links.former_bps"`
	LinkMissingSince []int64  `ch:"links.missing_since_ms"`
	// LinkAcceptedBps is empty in a snapshot of an older binary.
	LinkAcceptedBps []uint64 `ch:"accepted_bps"`

	MoveWasGUIDs     []uint64 `ch:"moves.was_guid"`
	MoveWasPorts     []uint8  `ch:"moves.was_port"`
	MoveWasNames     []string `ch:"moves.was_name"`
	MoveWasPeerGUIDs []uint64 `ch:"moves.was_peer_guid"`
	MoveWasPeerPorts []uint8  `ch:"moves.was_peer_port"`
	MoveWasPeerNames []string `ch:"moves.was_peer_name"`
	MoveGUIDs        []uint64 `ch:"moves.guid"`
	MovePorts        []uint8  `ch:"moves.port"`
	MovePeerGUIDs    []uint64 `ch:"moves.peer_guid"`
	MovePeerPorts    []uint8  `ch:"moves.peer_port"`
	MoveSinceMs      []int64  `ch:"moves.since_ms"`

	Adaptive   bool     `ch:"adaptive"`
	TableGUIDs []uint64 `ch:"tables.guid"`
	TablePorts []string `ch:"tables.ports"`

	NamedGUIDs []uint64 `ch:"names.guid"`
	Names      []string `ch:"names.name"`

	LabelRows    []map[string]string `ch:"label_rows"`
	LabelsByNode []map[string]string `ch:"labels_by_node"`
	TieredLinks  uint32              `ch:"tiered_links"`

	Agents         []string `ch:"agents.agent"`
	AgentNodes     []string `ch:"agents.node"`
	AgentSubAgents []int64  `ch:"agents.sub_agent"`
	AgentOffsets   []int64  `ch:"agents.ifindex_offset"`
	AgentIfIndexes []uint32 `ch:"agents.ifindex"`
	AgentPorts     []uint8  `ch:"agents.port"`
}

// Snapshot returns a stored snapshot.
func (s *Store) Snapshot(ctx context.Context, id uint32) (*topology.Snapshot, error) {
	// A snapshot never changes, so only a replica that lacks it needs to catch up.
	rows, err := readAtHome[snapshotRow](ctx, s, "snapshots", sql("snapshot"), Params{"id": id})
	if err == nil && len(rows) == 0 {
		rows, err = selectOnShard[snapshotRow](ctx, s, home, "snapshots", sql("snapshot"), Params{"id": id})
	}
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, fmt.Errorf("there is no snapshot %d", id)
	}
	row := &rows[0]
	snapshot := &topology.Snapshot{ID: id, FabricName: row.Fabric, ValidFrom: row.ValidFrom, Fabric: row.fabric()}
	for i, agent := range row.Agents {
		address, err := netip.ParseAddr(agent)
		if err != nil {
			return nil, fmt.Errorf("snapshot %d: %w", id, err)
		}
		snapshot.Agents = append(snapshot.Agents, topology.AgentRule{
			Agent: address, Node: row.AgentNodes[i], SubAgent: row.AgentSubAgents[i],
			IfIndexOffset: row.AgentOffsets[i], IfIndex: row.AgentIfIndexes[i], Port: row.AgentPorts[i],
		})
	}
	return snapshot, nil
}

func (r *snapshotRow) fabric() *topology.Fabric {
	fabric := &topology.Fabric{Names: topology.NameMap{}, Adaptive: r.Adaptive, TieredLinks: int(r.TieredLinks)}
	if len(r.TableGUIDs) > 0 {
		fabric.Tables = topology.Tables{}
	}
	for i, guid := range r.TableGUIDs {
		fabric.Tables[topology.GUID(guid)] = []byte(r.TablePorts[i])
	}
	for i, guid := range r.NodeGUIDs {
		fabric.Nodes = append(fabric.Nodes, topology.Node{
			GUID: topology.GUID(guid), Kind: topology.NodeKind(r.NodeKinds[i]), Description: r.NodeDescriptions[i], Ports: r.NodePorts[i],
			Name: r.NodeNames[i], Host: r.NodeHosts[i], Tier: r.NodeTiers[i], Aggregation: r.NodeAggregation[i],
		})
	}
	end := func(i int) topology.End {
		return topology.End{
			Port:     topology.Port{Node: topology.GUID(r.EndGUIDs[i]), Number: r.EndPorts[i]},
			PortGUID: topology.GUID(r.EndPortGUIDs[i]), Label: r.EndLabels[i], LID: r.EndLIDs[i], LMC: r.EndLMCs[i],
		}
	}
	for i, kind := range r.LinkKinds {
		fabric.Links = append(fabric.Links, topology.Link{
			A: end(2 * i), B: end(2*i + 1), Kind: topology.LinkKind(kind),
			Rate:      topology.Rate{Lanes: r.LinkLanes[i], Speed: r.LinkSpeeds[i]},
			FormerBps: r.LinkFormerBps[i], MissingSinceMs: r.LinkMissingSince[i],
		})
	}
	for i, bps := range r.LinkAcceptedBps {
		fabric.Links[i].AcceptedBps = bps
	}
	for i, guid := range r.NamedGUIDs {
		fabric.Names[topology.GUID(guid)] = r.Names[i]
	}
	r.addLabelsTo(fabric)
	fabric.Moves = r.moves()
	return fabric
}

func (r *snapshotRow) moves() (moves []topology.Move) {
	for i, sinceMs := range r.MoveSinceMs {
		port := func(guids []uint64, numbers []uint8) topology.Port {
			return topology.Port{Node: topology.GUID(guids[i]), Number: numbers[i]}
		}
		moves = append(moves, topology.Move{
			Was:   [2]topology.Port{port(r.MoveWasGUIDs, r.MoveWasPorts), port(r.MoveWasPeerGUIDs, r.MoveWasPeerPorts)},
			Now:   [2]topology.Port{port(r.MoveGUIDs, r.MovePorts), port(r.MovePeerGUIDs, r.MovePeerPorts)},
			Names: [2]string{r.MoveWasNames[i], r.MoveWasPeerNames[i]}, SinceMs: sinceMs,
		})
	}
	return moves
}

func (r *snapshotRow) addLabelsTo(fabric *topology.Fabric) {
	for _, row := range r.LabelRows {
		fabric.Labels = append(fabric.Labels, row)
	}
	for i, label := range r.LabelsByNode {
		if len(label) == 0 {
			continue
		}
		if fabric.NodeLabels == nil {
			fabric.NodeLabels = map[topology.GUID]topology.LabelRow{}
		}
		fabric.NodeLabels[fabric.Nodes[i].GUID] = label
	}
}
