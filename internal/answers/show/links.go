package show

import (
	"cmp"
	"slices"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/describe"
	"github.com/ibscope/ibscope/internal/answers/health"
)

// Node is a switch's chip, an adapter or a router. A text that nobody has given is empty.
type Node struct {
	GUID        topology.GUID     `json:"guid"`
	Kind        topology.NodeKind `json:"kind"`
	Name        string            `json:"name"`
	Description string            `json:"description"`
	Host        string            `json:"host"`
	Tier        uint8             `json:"tier"`
	Ports       uint8             `json:"ports"`
	Role        string            `json:"role"`
	Rack        string            `json:"rack"`
	Unit        string            `json:"unit"`
}

// End is a port, with what was read from it.
type End struct {
	Node     Node           `json:"node"`
	Port     uint8          `json:"port"`
	Label    string         `json:"label"`
	PortGUID *topology.GUID `json:"port_guid"`
	// LID is the snapshot's, and is nil if the port had none.
	LID    *uint16 `json:"lid"`
	Status Status  `json:"status"`
	// Sent is the traffic that leaves by this port.
	Sent *Load `json:"sent"`
	// WaitsBehind has the roots of congestion that it recently waited behind, the longest first.
	WaitsBehind []Wait `json:"waits_behind"`
	// Errors is nil if nobody has watched the port's error counters in the last day, and empty if none were counted.
	Errors []ErrorCount `json:"errors"`
	// ErrorTotal adds them up, and is nil if that is unknown. ErrorsArePartial says that more may have gone uncounted.
	ErrorTotal       *uint64 `json:"error_total"`
	ErrorsArePartial bool    `json:"errors_are_partial"`
	// SendsErrors says whether the port's source sends error counters. It is nil if the workers' checkpoints do not tell.
	SendsErrors *bool `json:"sends_errors"`
	// RawBER is the last hour's wrong bits before correction, as a share of those received.
	RawBER *float64 `json:"raw_ber"`
	Cable  *Cable   `json:"cable"`
}

func (e *End) port() topology.Port { return topology.Port{Node: e.Node.GUID, Number: e.Port} }

func (e *End) String() string { return describe.Port(e.Node.Name, e.Node.GUID.String(), e.Port) }

// Link is a port of the subject, and what the snapshot has cabled to it.
type Link struct {
	Near *End `json:"near"`
	// Far is nil if the snapshot has no link there.
	Far *End `json:"far"`
	// State is what either end reports, or missing.
	State string `json:"state"`
	// Rate and CapacityBps are the snapshot's. Each end's Status has what it reports now.
	Rate         *string    `json:"rate"`
	CapacityBps  *uint64    `json:"capacity_bps"`
	MissingSince *time.Time `json:"missing_since"`
	// Findings are the kinds of the open ones that concern this link.
	Findings []string  `json:"findings"`
	Commands []Command `json:"commands"`

	scope health.Scope
}

func (l *Link) ends() []*End {
	if l.Far == nil {
		return []*End{l.Near}
	}
	return []*End{l.Near, l.Far}
}

// forgetLastWords makes an end's state unknown if it still says up, and has not been heard from since its link or its switch went.
// A port that cannot be reached keeps its last state for some minutes. The margin is the one that link_health allows a sweep.
func (l *Link) forgetLastWords() {
	const margin = 2 * time.Minute
	for _, end := range l.ends() {
		s := &end.Status
		isLost := l.MissingSince != nil && s.LastSeen != nil && s.LastSeen.Before(l.MissingSince.Add(margin))
		if s.State != "Down" && (isLost || slices.Contains(l.Findings, "switch_down")) {
			*s = Status{AtPort: s.AtPort, Watch: s.Watch, MeasuredBy: s.MeasuredBy, FirstSeen: s.FirstSeen, LastSeen: s.LastSeen, State: unknown}
		}
	}
}

// status takes from the far end what the near one does not report.
func (l *Link) status() Status {
	if l.Far != nil && (l.Near.Status.State == unknown || l.Far.Status.State == "Down") {
		return l.Far.Status
	}
	return l.Near.Status
}

// conclude works out what follows from the readings and the findings.
func (l *Link) conclude() {
	l.forgetLastWords()
	if l.State = l.status().State; l.MissingSince != nil && l.State != "Active" {
		l.State = "missing"
	}
	for _, end := range l.ends() {
		end.countErrors()
	}
}

func (e *End) countErrors() {
	var total uint64
	e.ErrorsArePartial = e.Status.Watch != "watched"
	for _, count := range e.Errors {
		total, e.ErrorsArePartial = total+count.LastDay, e.ErrorsArePartial || count.Full
	}
	if e.Errors != nil && (total > 0 || !e.ErrorsArePartial) {
		e.ErrorTotal = &total
	}
}

// describeSubject fills in what the snapshot knows.
func describeSubject(snapshot *topology.Snapshot, s subject) Answer {
	fabric := snapshot.Fabric
	a := Answer{Fabric: snapshot.FabricName, Nodes: []Node{}, Stays: append([]Stay{}, s.stays...), Links: []Link{}}
	for _, guid := range s.place.Nodes {
		node := newNode(fabric, guid)
		a.Nodes, a.Links = append(a.Nodes, node), append(a.Links, linksOf(fabric, node, s.place.Port)...)
	}
	slices.SortStableFunc(a.Links, func(x, y Link) int { return cmp.Compare(x.Near.Node.Name, y.Near.Node.Name) })
	if len(s.stays) > 0 {
		a.Kind, a.Name = "cable", s.stays[0].Serial
		return a
	}
	first := a.Nodes[0]
	switch a.Kind, a.Name = string(first.Kind), describe.Port(first.Name, first.GUID.String(), s.place.Port); {
	case s.place.Port != 0:
		a.Kind = "port"
	case first.Host != "" && !slices.ContainsFunc(fabric.Nodes, func(n topology.Node) bool { return n.Host == first.Host && !slices.Contains(s.place.Nodes, n.GUID) }):
		a.Kind, a.Name = "host", first.Host
	case first.Kind == topology.Switch && len(a.Nodes) > 1:
		a.Name = health.WithoutChip(fabric.Node(first.GUID))
	}
	return a
}

func newNode(fabric *topology.Fabric, guid topology.GUID) Node {
	node, labels := fabric.Node(guid), fabric.NodeLabels[guid]
	return Node{
		GUID: guid, Kind: node.Kind, Name: node.Name, Description: node.Description, Host: node.Host, Tier: node.Tier, Ports: node.Ports,
		Role: labels[topology.LabelRole], Rack: labels[topology.LabelRack], Unit: labels[topology.LabelUnit],
	}
}

// linksOf returns one port of a node, or for the number 0 all of them, with or without a cable.
func linksOf(fabric *topology.Fabric, node Node, number uint8) (links []Link) {
	cabled, shared := map[uint8]topology.Link{}, topology.End{}
	for _, link := range health.LinksAt(fabric, topology.Place{Nodes: []topology.GUID{node.GUID}}) {
		cabled[link.A.Number] = link
		// A switch's ports share a GUID and a LID. A missing link has those of the time when it went.
		if node.Kind == topology.Switch && (shared.LID == 0 || !link.IsMissing()) {
			shared = topology.End{PortGUID: link.A.PortGUID, LID: link.A.LID}
		}
	}
	for port := range int(node.Ports) {
		shared.Port = topology.Port{Node: node.GUID, Number: uint8(port + 1)}
		if number != 0 && number != shared.Number {
			continue
		}
		if link, isCabled := cabled[shared.Number]; isCabled {
			links = append(links, newLink(fabric, link))
		} else {
			links = append(links, Link{Commands: []Command{}, Near: newEnd(fabric, shared), scope: health.NewScope(fabric, []topology.Port{shared.Port}, nil)})
		}
	}
	return links
}

func newLink(fabric *topology.Fabric, link topology.Link) Link {
	l := Link{Commands: []Command{}, Near: newEnd(fabric, link.A), Far: newEnd(fabric, link.B), scope: health.NewScope(fabric, []topology.Port{link.A.Port, link.B.Port}, nil)}
	if bps := link.Rate.CapacityBps(); bps > 0 {
		l.Rate, l.CapacityBps = new(link.Rate.String()), &bps
	}
	if link.IsMissing() {
		l.MissingSince = new(time.UnixMilli(link.MissingSinceMs).UTC())
		for _, end := range l.ends() {
			end.LID = presentLID(fabric, end)
		}
	}
	return l
}

// presentLID is for an end of a missing link, whose LID may have changed since. A switch's other links have its present one.
func presentLID(fabric *topology.Fabric, end *End) *uint16 {
	for _, link := range health.LinksAt(fabric, topology.Place{Nodes: []topology.GUID{end.Node.GUID}}) {
		if end.Node.Kind == topology.Switch && !link.IsMissing() {
			return newEnd(fabric, link.A).LID
		}
	}
	return end.LID
}

func newEnd(fabric *topology.Fabric, end topology.End) *End {
	e := &End{Node: newNode(fabric, end.Node), Port: end.Number, Label: end.Label, WaitsBehind: []Wait{}, Status: Status{Watch: "unwatched", State: "unknown"}}
	if end.PortGUID != 0 {
		e.PortGUID = &end.PortGUID
	}
	if end.LID > 0 && end.LID < topology.FirstMulticastLID {
		e.LID = &end.LID
	}
	return e
}
