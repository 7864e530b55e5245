package attribution

import (
	"math"
	"slices"

	"github.com/ibscope/ibscope/enrich/jobs"
	"github.com/ibscope/ibscope/enrich/routing"
	"github.com/ibscope/ibscope/enrich/topology"
)

// hostGroup is the host ports that have the same jobs. Its sources may have sent, and its sinks may have received.
type hostGroup struct {
	jobs           []*jobs.Job
	sources, sinks []routing.Way
}

func (f *fit) hostGroups(hosts hostJobs) []*hostGroup {
	var hostGroups []*hostGroup
	byJobs := map[Who]*hostGroup{}
	for i, d := range f.network.Directions {
		if way, node := routing.Way(i), f.network.Fabric.Node(d.From.Node); d.Into >= 0 && node.Kind != topology.Switch && !node.Aggregation {
			own := hosts.byHost[jobs.HostKey(node.Host)]
			c := byJobs[userOf(own)]
			if c == nil {
				c = &hostGroup{jobs: own}
				byJobs[userOf(own)] = c
				hostGroups = append(hostGroups, c)
			}
			if f.measured[way] != 0 {
				c.sources = append(c.sources, way)
			}
			if f.measured[way.Back()] != 0 {
				c.sinks = append(c.sinks, way)
			}
		}
	}
	return hostGroups
}

// possibleFlows leaves out the pairs of hosts that run jobs and have none in common.
func (f *fit) possibleFlows(hosts hostJobs) []*flowSet {
	var flowSets []*flowSet
	hostGroups := f.hostGroups(hosts)
	for _, to := range hostGroups {
		var users []Who
		sources := map[Who][]routing.Way{}
		for _, from := range hostGroups {
			if candidates, possible := possibleJobs(from.jobs, to.jobs); possible && len(from.sources) > 0 {
				who := userOf(candidates)
				if sources[who] == nil {
					users = append(users, who)
				}
				sources[who] = append(sources[who], from.sources...)
			}
		}
		for _, user := range users {
			flowSets = append(flowSets, f.flowSetsOf(user, sources[user], to.sinks, len(hosts.byHost) == 0)...)
		}
	}
	return flowSets
}

// flowSetsOf returns a user's flows from some ports to others, in a set for each tree of routes, with a first guess at their rates.
func (f *fit) flowSetsOf(user Who, sources, sinks []routing.Way, byDestination bool) []*flowSet {
	type key struct {
		to   string
		tree *routing.Tree
	}
	var flowSets []*flowSet
	directions, byKey := f.network.Directions, map[key]*flowSet{}
	// The first guess gives a pair of ports more traffic the busier both are. An unmeasured port gets a middling size.
	size := func(way routing.Way) float64 {
		if math.IsNaN(f.measured[way]) {
			return 1e4
		}
		return math.Sqrt(f.measured[way])
	}
	for _, sink := range sinks {
		tree, node := f.network.Toward(sink, directions[sink].From.LID), f.network.Fabric.Node(directions[sink].From.Node)
		if byDestination {
			user.To = node.HostOrGUID()
		}
		b := byKey[key{user.To, tree}]
		if b == nil {
			b = &flowSet{who: user, tree: tree, sources: sources}
			byKey[key{user.To, tree}] = b
			flowSets = append(flowSets, b)
		}
		b.sinks, b.rates = append(b.sinks, sink), slices.Grow(b.rates, len(sources))
		for _, source := range sources {
			var rate float64
			if source != sink && tree.Reaches(directions[source].Into) {
				rate = size(source) * size(sink.Back()) / float64(len(sources))
			}
			b.rates = append(b.rates, float32(rate))
		}
	}
	return flowSets
}
