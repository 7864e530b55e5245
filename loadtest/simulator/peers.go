package simulator

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/ingest/sflow"
	"github.com/ibscope/ibscope/schema"
)

// Connection joins two adapters' ports through the RDMA connection manager. Job may be empty.
type Connection struct {
	From, To topology.Port
	Job      string
}

// Connections returns a Connection for each flow that sends something between two times.
func (s *Simulator) Connections(from, until time.Time) []Connection {
	found := map[Connection]bool{}
	for _, host := range s.network.hosts {
		for _, out := range host {
			for _, f := range out.flows {
				if s.work(f.job, from, until) > 0 {
					found[Connection{f.path[0].from, f.path[len(f.path)-1].to, f.job.id}] = true
				}
			}
		}
	}
	return slices.SortedFunc(maps.Keys(found), func(a, b Connection) int {
		return cmp.Or(a.From.Compare(b.From), a.To.Compare(b.To), cmp.Compare(a.Job, b.Job))
	})
}

// PeerAgents plays "poll --host --peers" on a fabric's hosts.
type PeerAgents struct {
	FabricName string
	Fabric     *topology.Fabric
	// Without names the hosts that run none. Others still see connections to them, by address alone.
	Without []string
}

// Report returns what the agents send at a time at which these are all the connections. Both ends report each.
func (p PeerAgents) Report(connections []Connection, at time.Time) (datagrams []Datagram) {
	var ports []topology.Port
	reports, address := map[topology.Port]*schema.PeerSample{}, netip.MustParseAddr("198.19.0.0") // Set aside for benchmarks by RFC 2544.
	for _, link := range p.Fabric.Links {
		for _, port := range []topology.Port{link.A.Port, link.B.Port} {
			if node := p.Fabric.Node(port.Node); node.Kind == topology.Adapter && !node.Aggregation {
				address, ports = address.Next(), append(ports, port)
				reports[port] = &schema.PeerSample{
					Port: uint32(port.Number), ReadUnixMs: at.UnixMilli(), HostName: node.Host, Device: "mlx5_0", Addresses: [][]byte{address.AsSlice()},
				}
			}
		}
	}
	listed := map[Connection]bool{}
	for _, c := range connections {
		for _, end := range []Connection{c, {c.To, c.From, c.Job}} {
			if !listed[end] {
				listed[end] = true
				addConnection(reports[end.From], reports[end.To].Addresses[0], end.Job)
			}
		}
	}
	for _, port := range ports {
		if !slices.Contains(p.Without, reports[port].HostName) {
			datagrams = append(datagrams, PeerDatagrams(p.FabricName, port.Node, reports[port])...)
		}
	}
	return datagrams
}

func addConnection(report *schema.PeerSample, peer []byte, job string) {
	owner := slices.IndexFunc(report.Owners, func(o *schema.ConnectionOwner) bool { return o.Job == job })
	if owner < 0 {
		owner, report.Owners = len(report.Owners), append(report.Owners, &schema.ConnectionOwner{Pid: uint32(4000 + len(report.Owners)), Process: "solver", Job: job})
	}
	report.Connections = append(report.Connections, &schema.PeerConnection{Owner: uint32(owner), Count: 1, Address: peer})
}

// PeerDatagrams returns the datagrams in which an agent sends a whole report on a port of an adapter.
func PeerDatagrams(fabric string, adapter topology.GUID, report *schema.PeerSample) (datagrams []Datagram) {
	agent := schema.NodeAddress(uint64(adapter))
	for _, part := range report.Split(sflow.PeerSampleBytes) {
		d := &schema.Datagram{Agent: agent.AsSlice(), Fabric: fabric, NodeGuid: uint64(adapter), SweepMs: 60_000, Peers: part}
		datagrams = append(datagrams, Datagram{sflow.Append(nil, d), agent, time.UnixMilli(report.ReadUnixMs)})
	}
	return datagrams
}
