package schema

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// FindingKind is one kind of row of link_health.
type FindingKind struct {
	Name  string
	About Subject
	// EndsAtOnce marks a state, such as a link that is down. Any other kind is a figure over a threshold, which may come and go.
	EndsAtOnce bool
	// BlamesCable marks a kind that link_health folds into one finding with the others on its cable.
	BlamesCable bool
}

// A bad cable's finding is named after the first of these that holds. One that flaps so keeps its key while it is down.
// Raise the revision of link_health.sql when you change the list.
var cableKinds = []string{
	"link_flapping", "symbol_errors", "link_recoveries", "receive_errors", "integrity_errors", "block_errors",
	"error_rate_high", "error_rate_rising", "low_light", "link_down", "link_missing",
}

// Subject is what a kind of finding is about, which decides the mutes that cover it.
type Subject string

// The subjects.
const (
	// AboutLink is covered by a mute at either end, and AboutPort only by one at the end that it names.
	AboutLink Subject = "link"
	AboutPort Subject = "port"
	// AboutNode is covered by a mute of the whole node.
	AboutNode Subject = "node"
	// AboutFabric is covered by a mute of the whole fabric. It names a link only as an example.
	AboutFabric Subject = "fabric"
)

var builtInRules = sync.OnceValues(func() ([]rule, error) { return readRules(viewFiles) })

// FindingKinds returns every kind, sorted by name.
func FindingKinds() []FindingKind {
	rules, err := builtInRules()
	if err != nil {
		panic(err) // The files are compiled in, so this is a mistake in one of them.
	}
	kinds := make([]FindingKind, len(rules))
	for i, r := range rules {
		kinds[i] = r.FindingKind
	}
	return kinds
}

// rule is a file in views/health/rules. docs/development.md describes its sections.
type rule struct {
	FindingKind
	// These are SQL expressions over one row of facts.
	Condition, Severity, Key, Since, Evidence, NextStep string

	file     string
	revision uint32
	// rows names the file in views/health/facts whose rows it is tried on.
	rows string
	// counters, if there are any, has it tried once for each, with that name in place of {counter}.
	counters          []string
	thresholds, terms string
}

var (
	ruleName     = regexp.MustCompile(`^[a-z][a-z0-9_]*$`)
	sectionTitle = regexp.MustCompile(`^-- ([a-z ]+):(.*)`)
	plainText    = regexp.MustCompile(`^'\w*'$`)
)

func readRules(from fs.FS) ([]rule, error) {
	paths, err := fs.Glob(from, "views/health/rules/*.sql")
	rules := make([]rule, len(paths))
	for i := 0; i < len(paths) && err == nil; i++ {
		rules[i], err = readRule(from, paths[i])
	}
	return rules, err
}

func readRule(from fs.FS, file string) (rule, error) {
	text, revision, err := readRevised(from, file)
	if err != nil {
		return rule{}, err
	}
	r := rule{file: file, revision: revision}
	var about, counters, ends string
	required := map[string]*string{"condition": &r.Condition, "severity": &r.Severity, "key": &r.Key, "since": &r.Since, "evidence": &r.Evidence, "next step": &r.NextStep}
	optional := map[string]*string{"about": &about, "ends": &ends, "rows": &r.rows, "counters": &counters, "thresholds": &r.thresholds, "terms": &r.terms}
	var section *string
	for i, line := range strings.Split(text, "\n") {
		if title := sectionTitle.FindStringSubmatch(line); title != nil {
			section, line = cmp.Or(required[title[1]], optional[title[1]]), title[2]
			if section == nil || *section != "" {
				return r, fmt.Errorf("%s:%d: the section %q is unknown, or comes twice", file, i+1, title[1])
			}
		}
		switch {
		case strings.TrimSpace(withoutComments(line)) == "":
		case section == nil:
			return r, fmt.Errorf(`%s:%d: expected a section's title, such as "-- condition:", before any SQL`, file, i+1)
		default:
			*section = strings.TrimSpace(*section + "\n" + line)
		}
	}
	for title, section := range required {
		if *section == "" {
			return r, fmt.Errorf("%s: the section %q is missing", file, title)
		}
	}
	r.Name, r.About = strings.TrimSuffix(path.Base(file), ".sql"), cmp.Or(Subject(about), AboutLink)
	r.EndsAtOnce, r.BlamesCable = ends == "at once", slices.Contains(cableKinds, r.Name)
	r.rows, r.counters = cmp.Or(r.rows, "ports"), strings.Fields(counters)
	switch {
	case !ruleName.MatchString(r.Name):
		return r, fmt.Errorf("%s: name the file after its finding, in lower-case letters, digits and '_'", file)
	case !slices.Contains([]Subject{AboutLink, AboutPort, AboutNode, AboutFabric}, r.About):
		return r, fmt.Errorf("%s: about must be link, port, node or fabric", file)
	case ends != "" && !r.EndsAtOnce:
		return r, fmt.Errorf(`%s: ends must be "at once", or be left out`, file)
	case plainText.MatchString(r.Severity) && !slices.Contains([]string{"'info'", "'unknown'", "'warning'", "'critical'"}, r.Severity):
		return r, fmt.Errorf("%s: the severity must be 'info', 'unknown', 'warning' or 'critical'", file)
	}
	for _, section := range append(r.expressions(), &r.thresholds, &r.terms) {
		// A comment on the last line would swallow the comma that the view puts after the section.
		if lastLine := (*section)[strings.LastIndex(*section, "\n")+1:]; strings.Contains(lastLine, "--") {
			*section += "\n"
		}
	}
	return r, nil
}

func (r *rule) expressions() []*string {
	return []*string{&r.Condition, &r.Severity, &r.Key, &r.Since, &r.Evidence, &r.NextStep}
}

// forEachCounter returns a copy of the rule for each of its counters, or the rule itself if it lists none.
func (r *rule) forEachCounter() (copies []rule) {
	if len(r.counters) == 0 {
		return []rule{*r}
	}
	for _, counter := range r.counters {
		c := *r
		for _, section := range c.expressions() {
			*section = strings.ReplaceAll(*section, "{counter}", counter)
		}
		copies = append(copies, c)
	}
	return copies
}

// ruleSet is the rules that are tried on the same rows.
type ruleSet struct {
	Rows  string
	Terms []string
	Rules []rule
}

func ruleSets(rules []rule) (sets []ruleSet) {
	for _, r := range rules {
		i := slices.IndexFunc(sets, func(set ruleSet) bool { return set.Rows == r.rows })
		if i < 0 {
			i, sets = len(sets), append(sets, ruleSet{Rows: r.rows})
		}
		sets[i].Rules = append(sets[i].Rules, r.forEachCounter()...)
		if r.terms != "" {
			sets[i].Terms = append(sets[i].Terms, r.terms)
		}
	}
	return sets
}
