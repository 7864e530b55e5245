package simulator

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
)

// RoleLabels returns a file for --labels, which marks the file servers of a Churn as storage and all other hosts as compute.
func (s *Simulator) RoleLabels() string {
	var csv strings.Builder
	csv.WriteString("node,role\n")
	for _, h := range s.network.hosts {
		role := "compute"
		if slices.ContainsFunc(s.network.servers, func(server host) bool { return server[0] == h[0] }) {
			role = "storage"
		}
		for i, d := range h {
			if i == 0 || d.from.Node != h[i-1].from.Node {
				fmt.Fprintf(&csv, "%s,%s\n", d.from.Node, role)
			}
		}
	}
	return csv.String()
}

// OpenPair is two host ports that have a connection for a time. They need not use it.
type OpenPair struct {
	A, B        topology.Port
	From, Until time.Time
	// Job is empty for a file system's connection.
	Job string
}

// OpenPairs returns the connections of a Churn. A job keeps all of its own for its whole run,
// and every host is connected to every file server all the time.
func (s *Simulator) OpenPairs() (pairs []OpenPair) {
	seen := map[OpenPair]bool{}
	add := func(a, b topology.Port, run span, job string) {
		at := func(ms int64) time.Time { return s.config.TrafficFrom.Add(time.Duration(ms) * time.Millisecond) }
		if pair := (OpenPair{a, b, at(run.from), at(run.until), job}); !seen[pair] && a != b {
			seen[pair], seen[OpenPair{b, a, pair.From, pair.Until, job}], pairs = true, true, append(pairs, pair)
		}
	}
	servers := slices.Concat(s.network.servers...)
	for _, port := range slices.Concat(s.network.hosts...) {
		for _, server := range servers {
			add(port.from, server.from, span{0, s.config.Churn.Length.Milliseconds()}, "")
		}
		for _, f := range port.flows {
			if peer := f.path[len(f.path)-1].reverse; !slices.Contains(servers, port) && !slices.Contains(servers, peer) {
				add(port.from, peer.from, f.job.run, f.job.id)
			}
		}
	}
	return pairs
}
