package schema

import (
	"cmp"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"text/template"
)

//go:embed views
var viewFiles embed.FS

// View is a view as this binary defines it.
type View struct {
	Name  string
	Stamp ViewStamp
	// Statement creates or replaces it, with the stamp at the end of its comment.
	Statement string
}

// ViewStamp tells one text of a view from another. The zero value is a view that has none.
type ViewStamp struct {
	// Revision is the sum of the revisions of the files that the view is made of, so a later text has a higher one.
	Revision uint32
	Checksum string
}

var stampInComment = regexp.MustCompile(`\(revision (\d+), (\w+)\)$`)

// ViewStampIn returns the stamp in a stored view's comment.
func ViewStampIn(comment string) ViewStamp {
	match := stampInComment.FindStringSubmatch(comment)
	if match == nil {
		return ViewStamp{}
	}
	revision, _ := strconv.ParseUint(match[1], 10, 32)
	return ViewStamp{uint32(revision), match[2]}
}

var builtInViews = sync.OnceValues(func() ([]View, error) { return readViews(viewFiles) })

// Views returns every view, written for the named database. Each comes after those that it reads.
func Views(database string) ([]View, error) {
	views, err := builtInViews()
	return inDatabase(views, database), cmp.Or(CheckDatabaseName(database), err)
}

func inDatabase(views []View, database string) []View {
	views = slices.Clone(views)
	for i := range views {
		views[i].Statement = strings.ReplaceAll(views[i].Statement, "{db}", "`"+database+"`")
	}
	return views
}

var createView = regexp.MustCompile(`(?s)^CREATE OR REPLACE VIEW \{db\}\.(\w+)\n.*\nCOMMENT '[^\n]+'$`)

func readViews(from fs.FS) ([]View, error) {
	rules, err := readRules(from)
	if err != nil {
		return nil, err
	}
	if err := checkThresholds(rules); err != nil {
		return nil, err
	}
	return assembleViews(from, rules)
}

func assembleViews(from fs.FS, rules []rule) ([]View, error) {
	paths, err := fs.Glob(from, "views/*.sql")
	if err != nil {
		return nil, err
	}
	var views []View
	for _, path := range paths {
		assembly := viewAssembly{from: from, rules: rules}
		text, err := assembly.assemble(path)
		if err != nil {
			return nil, err
		}
		for _, statement := range forEachPeriod(strings.TrimSpace(withoutComments(text))) {
			name := createView.FindStringSubmatch(statement)
			if name == nil {
				return nil, fmt.Errorf("%s: expected one CREATE OR REPLACE VIEW {db}.NAME, whose last line is its COMMENT, with no semicolon", path)
			}
			stamp := ViewStamp{assembly.revision, fmt.Sprintf("%.4x", sha256.Sum256([]byte(statement)))}
			statement = fmt.Sprintf("%s (revision %d, %s)'", strings.TrimSuffix(statement, "'"), stamp.Revision, stamp.Checksum)
			views = append(views, View{name[1], stamp, statement})
		}
	}
	return readersLast(views), nil
}

// forEachPeriod writes a statement that has {period} in it once for minutes and once for hours.
func forEachPeriod(statement string) []string {
	if !strings.Contains(statement, "{period}") {
		return []string{statement}
	}
	return []string{
		strings.NewReplacer("{period}", "minute", "{a_period}", "a minute", "{period_suffix}", "", "{period_ms}", "60000").Replace(statement),
		strings.NewReplacer("{period}", "hour", "{a_period}", "an hour", "{period_suffix}", "_hourly", "{period_ms}", "3600000").Replace(statement),
	}
}

var nameInDatabase = regexp.MustCompile(`\{db\}\.(\w+)`)

// readersLast puts each view after those that it reads.
func readersLast(views []View) (ordered []View) {
	waiting := map[string]View{}
	for _, view := range views {
		waiting[view.Name] = view
	}
	var place func(name string)
	place = func(name string) {
		view, waits := waiting[name]
		if !waits {
			return
		}
		delete(waiting, name)
		for _, read := range nameInDatabase.FindAllStringSubmatch(view.Statement, -1) {
			place(read[1])
		}
		ordered = append(ordered, view)
	}
	for _, view := range views {
		place(view.Name)
	}
	return ordered
}

// viewAssembly fills in one view's template, and adds up the revisions of the files that go into it.
type viewAssembly struct {
	from     fs.FS
	rules    []rule
	revision uint32
}

func (a *viewAssembly) assemble(path string) (string, error) { return a.fill(path, nil) }

// include fills in a file of views/usage. The arguments are names and values in turn.
func (a *viewAssembly) include(name string, arguments ...string) (string, error) {
	values := map[string]string{}
	for i := 0; i+1 < len(arguments); i += 2 {
		values[arguments[i]] = arguments[i+1]
	}
	text, err := a.fill("views/usage/"+name+".sql", values)
	return strings.TrimSpace(withoutComments(text)), err
}

func (a *viewAssembly) fill(path string, values map[string]string) (string, error) {
	text, err := a.read(path)
	if err != nil {
		return "", err
	}
	parsed, err := template.New(path).Option("missingkey=error").Funcs(template.FuncMap{
		"include":    a.include,
		"facts":      func(name string) (string, error) { return a.read("views/health/facts/" + name + ".sql") },
		"ruleSets":   func() []ruleSet { return ruleSets(a.useRules()) },
		"thresholds": func() []string { return thresholds(a.useRules()) },
		"cableKinds": func() []string { return cableKinds },
		"indent": func(blanks int, text string) string {
			return strings.ReplaceAll(text, "\n", "\n"+strings.Repeat(" ", blanks))
		},
	}).Parse(text)
	if err != nil {
		return "", err
	}
	var assembled strings.Builder
	err = parsed.Execute(&assembled, values)
	return assembled.String(), err
}

func (a *viewAssembly) read(path string) (string, error) {
	text, revision, err := readRevised(a.from, path)
	a.revision += revision
	return strings.TrimSpace(text), cmp.Or(err, checkThresholdsUsed(path, text, a.rules))
}

func (a *viewAssembly) useRules() []rule {
	for _, r := range a.rules {
		a.revision += r.revision
	}
	return a.rules
}

// readRevised returns the revision on a file's first line, and the file with that line left empty.
func readRevised(from fs.FS, path string) (text string, revision uint32, err error) {
	content, err := readText(from, path)
	if err != nil {
		return "", 0, err
	}
	first, rest, _ := strings.Cut(content, "\n")
	if _, err := fmt.Sscanf(first, "-- revision: %d", &revision); err != nil || revision == 0 {
		return "", 0, fmt.Errorf(`%s:1: expected a line like "-- revision: 1"`, path)
	}
	return "\n" + rest, revision, nil
}
