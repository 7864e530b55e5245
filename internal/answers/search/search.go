// Package search says what some typed words can mean: a node, a port, a cable, a job, a path or the links between two nodes.
package search

import (
	"context"
	_ "embed"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ibscope/ibscope/sink/store"
)

var (
	//go:embed queries/jobs.sql
	jobsSQL string
	//go:embed queries/cables.sql
	cablesSQL string
)

const (
	mostMatches = 30
	// LongestText is in bytes. It has room for two of the longest node descriptions, with their ports.
	LongestText = 200

	kindHost = "host"
	kindJob  = "job"
)

var (
	looksLikeGUID = regexp.MustCompile(`(?i)^(0x[0-9a-f]*|[0-9a-f]{6,16})$`)
	jobWords      = regexp.MustCompile(`(?i)^job (\S+)(?: (?:in )?(?:cluster )?(\S+))?$`)
	// joiner is what people put between two names, as the pages themselves do.
	joiner = regexp.MustCompile(`^(→|->|–|-|to) `)
)

// Match is one meaning of the words.
type Match struct {
	// Kind is switch, host, adapter, router, port, cable, job, path or links.
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Subjects are as the commands take them. A path and links have their two ends, and a job has its id and its cluster, which may be empty.
	Subjects []string `json:"subjects"`
	// Exact says that the words are its whole name, and not a part.
	Exact bool `json:"exact"`

	atSwitch bool
	// host is set for an adapter and its ports.
	host string
}

// Question is some words, typed while a fabric is shown at a time.
type Question struct {
	Text, Fabric string
	Until        time.Time
}

// Ask gives the best matches first.
func (q Question) Ask(ctx context.Context, db *store.Store, names *Names) ([]Match, error) {
	q.Text = strings.Join(strings.Fields(q.Text), " ")
	matches := names.find(q.Text)
	if q.Text == "" {
		return matches, nil
	}
	jobs, err := q.jobs(ctx, db)
	if err != nil {
		return nil, err
	}
	cables, err := q.cables(ctx, db)
	matches = slices.Concat(matches, jobs, cables)
	slices.SortStableFunc(matches, func(a, b Match) int { return rank(a) - rank(b) })
	return append([]Match{}, matches[:min(len(matches), mostMatches)]...), err
}

func rank(m Match) int {
	if m.Exact {
		return 0
	}
	return 1
}

// find takes the words for one name if it can, since a name may have spaces.
func (n *Names) find(text string) []Match {
	if text == "" {
		return []Match{}
	}
	matches := n.containing(text)
	if m, found := n.exactly(text); found {
		return append([]Match{m}, slices.DeleteFunc(matches, func(other Match) bool { return slices.Equal(other.Subjects, m.Subjects) })...)
	}
	words := strings.Fields(text)
	for i := 1; i < len(words); i++ {
		matches = append(matches, n.pairs(strings.Join(words[:i], " "), joiner.ReplaceAllString(strings.Join(words[i:], " "), ""))...)
	}
	return matches
}

// pairs needs the first name to be clear, and completes the second. Two hosts have a path, and a switch has links.
func (n *Names) pairs(first, second string) (matches []Match) {
	from := n.like(first)
	if len(from) != 1 {
		return nil
	}
	for _, to := range n.like(second) {
		m := Match{Kind: "path", Name: from[0].Name + " → " + to.Name, Subjects: slices.Concat(from[0].Subjects, to.Subjects), Exact: from[0].Exact && to.Exact}
		if from[0].atSwitch || to.atSwitch {
			m.Kind = "links"
		}
		if matches = append(matches, m); len(matches) == mostMatches {
			break
		}
	}
	return matches
}

func (q Question) jobs(ctx context.Context, db *store.Store) (matches []Match, err error) {
	text, cluster, saysJob := q.Text, "", false
	if words := jobWords.FindStringSubmatch(text); words != nil {
		text, cluster, saysJob = words[1], words[2], true
	}
	type job struct {
		ID        string `ch:"job"`
		Cluster   string `ch:"cluster"`
		User      string `ch:"owner"`
		Name      string `ch:"title"`
		IsWholeID bool   `ch:"is_whole_id"`
	}
	found, err := store.Select[job](ctx, db, jobsSQL, store.Params{"text": text, "until": q.Until.Unix(), "limit": mostMatches})
	isKnown := false
	for _, j := range found {
		if cluster == "" || j.Cluster == cluster {
			isKnown = isKnown || j.IsWholeID
			matches = append(matches, Match{Kind: kindJob, Name: j.ID + " of " + j.User + ", " + j.Name, Subjects: []string{j.ID, j.Cluster}})
		}
	}
	// An id stands for an array's tasks too, and "who" chooses among the clusters that have it.
	if saysJob || isKnown {
		whole := Match{Kind: kindJob, Name: text, Subjects: []string{text, cluster}, Exact: true}
		if isKnown && matches[0].Subjects[0] == text && (len(matches) == 1 || matches[1].Subjects[0] != text) {
			whole.Name, matches = matches[0].Name, matches[1:]
		}
		matches = append([]Match{whole}, matches...)
	}
	return matches, err
}

// cables finds none for a reader who may not see them, so that the rest of the search works.
func (q Question) cables(ctx context.Context, db *store.Store) (matches []Match, err error) {
	const shortestPart = 4
	if len(q.Text) < shortestPart || strings.Contains(q.Text, " ") {
		return nil, nil
	}
	serials, err := store.Value[[]string](ctx, db, cablesSQL, store.Params{"fabric": q.Fabric, "text": q.Text, "limit": mostMatches})
	if store.IsAccessDenied(err) {
		return nil, nil
	}
	for _, serial := range serials {
		matches = append(matches, Match{Kind: "cable", Name: serial, Subjects: []string{serial}, Exact: strings.EqualFold(serial, q.Text)})
	}
	return matches, err
}
