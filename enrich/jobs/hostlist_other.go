package jobs

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ibscope/ibscope/internal/base/hostlist"
)

// otherLists are the host lists of programs other than Slurm. A list is of a kind if it matches sign, and then
// every piece between the separators must match host, whose first group is the name.
var otherLists = []struct {
	sign       *regexp.Regexp
	separators string
	host       *regexp.Regexp
	example    string
}{
	{
		regexp.MustCompile(`^\[\s*['"]`), "[], ",
		regexp.MustCompile(`^['"]([^'"]+)['"]$`), "['cn101', 'cn102']",
	},
	{
		// In PBS, cn101[0] is one part of the host cn101.
		regexp.MustCompile(`^\(|:\w+=`), "+() ",
		regexp.MustCompile(`^([\w.-]+)(?:\[\d+\])?(?::\w+=[^:]*)*$`), "(cn101:ncpus=4)+(cn102:ncpus=4)",
	},
	{
		regexp.MustCompile(`/\d`), "+ ",
		regexp.MustCompile(`^([\w.-]+)(?::\d+)?/\d[\d,-]*(?:\*\d+)?$`), "cn101/0*4+cn102/0*4",
	},
	{
		regexp.MustCompile(`[*:]`), ":,; \n",
		regexp.MustCompile(`^(?:\d+\*)?([\w.-]*[A-Za-z][\w.-]*)(?:\*\d+)?$`), "4*cn101:4*cn102",
	},
}

// parseHosts reads a list of hosts as Slurm, PBS, LSF or a data frame writes it.
func (t *table) parseHosts(list string) (hostlist.List, error) {
	if strings.ContainsAny(list, `'"(/*:`) {
		for _, kind := range otherLists {
			if !kind.sign.MatchString(list) {
				continue
			}
			var names []string
			for piece := range strings.FieldsFuncSeq(list, func(r rune) bool { return strings.ContainsRune(kind.separators, r) }) {
				match := kind.host.FindStringSubmatch(piece)
				if match == nil || isCutShort(list) {
					return nil, errors.New("it is cut short, or is not a list such as " + kind.example)
				}
				names = append(names, match[1])
			}
			// These lists name a host once for each slot.
			return parseSlurmHosts(strings.Join(slices.Compact(names), ","))
		}
	}
	// Slurm allows a plus in a name, where PBS puts one between names.
	if !t.fromSacct && strings.Contains(strings.TrimSuffix(list, "+"), "+") && !strings.Contains(list, "[") {
		return nil, errors.New("a plus may be part of a name or stand between two; put commas between hosts, or use sacct -P")
	}
	return parseSlurmHosts(list)
}

func parseSlurmHosts(list string) (hostlist.List, error) {
	hosts, err := hostlist.Parse(list)
	if errors.Is(err, hostlist.ErrCutShort) {
		err = fmt.Errorf("%w; use sacct -P", err)
	}
	return hosts, err
}

// isCutShort reports whether a list stops at a separator, or inside brackets.
func isCutShort(list string) bool {
	last := list[len(list)-1]
	return last == '+' || last == ':' || list[0] == '(' && last != ')' || list[0] == '[' && last != ']'
}
