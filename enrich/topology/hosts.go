package topology

import (
	"cmp"
	"net/netip"
	"regexp"
	"strings"

	"github.com/ibscope/ibscope/enrich/jobs"
)

// hostKey is the same for all spellings of one host's name, as jobs are matched.
func hostKey(host string) string {
	if _, err := netip.ParseAddr(host); err == nil {
		return host
	}
	return jobs.HostKey(host)
}

func hostOf(description string) string {
	if IsFactoryName(description) {
		return ""
	}
	host, _, _ := strings.Cut(description, " ")
	return host
}

// hostOfNamed returns the host of an adapter that may have another name than its description. The name
// wins, since a description can be stale, unless it only dresses up the same host, as "cn01-hca0" does.
func hostOfNamed(name, description string) string {
	named, described := hostOf(name), hostOf(description)
	_, namedDevice, _ := strings.Cut(name, " ")
	_, describedDevice, _ := strings.Cut(description, " ")
	differInHostAlone := namedDevice != "" && namedDevice == describedDevice
	if described != "" && !differInHostAlone && !numbersAClone(named, hostKey(described)) && containsWords(name, hostKey(described)) {
		return described
	}
	return cmp.Or(named, described)
}

var serial = regexp.MustCompile(`^[-_](\d+|[a-z])$`)

// numbersAClone reports whether a name, such as gpu-01, tells apart hosts that all call themselves gpu.
// After a host that has its number already, as in cn01-2, a further one is taken for an adapter's.
func numbersAClone(named, described string) bool {
	rest, extends := strings.CutPrefix(hostKey(named), described)
	return extends && serial.MatchString(rest) && strings.TrimRight(described, "0123456789") == described
}

var betweenWords = regexp.MustCompile(`[^\pL\pN]+`)

func containsWords(text, words string) bool {
	spaced := func(s string) string { return betweenWords.ReplaceAllString(" "+strings.ToLower(s)+" ", " ") }
	return text == words || strings.Contains(spaced(text), spaced(words))
}

// unifyHosts gives all adapters of a host the shortest of its spellings, so that its traffic adds up
// under one name. Names in two different domains stay as they are.
func (f *Fabric) unifyHosts() {
	shortest, domains, ambiguous := map[string]string{}, map[string]string{}, map[string]bool{}
	for _, node := range f.Nodes {
		key := hostKey(node.Host)
		// Of two that are equally long, the one in lower case sorts last.
		if best, seen := shortest[key]; !seen || cmp.Or(cmp.Compare(len(node.Host), len(best)), cmp.Compare(best, node.Host)) < 0 {
			shortest[key] = node.Host
		}
		if _, domain, has := strings.Cut(strings.ToLower(node.Host), "."); has {
			ambiguous[key] = ambiguous[key] || cmp.Or(domains[key], domain) != domain
			domains[key] = domain
		}
	}
	for i := range f.Nodes {
		if key := hostKey(f.Nodes[i].Host); !ambiguous[key] {
			f.Nodes[i].Host = shortest[key]
		}
	}
}
