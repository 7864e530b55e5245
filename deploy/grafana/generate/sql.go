package main

import (
	"embed"
	"io/fs"
	"regexp"
	"strings"
	"sync"
)

//go:embed queries/*.sql
var queryFiles embed.FS

// sections has the text under each "-- name:" line. Fragments are keyed with their braces.
var sections = sync.OnceValue(func() map[string]string {
	all := map[string]string{}
	names, _ := fs.Glob(queryFiles, "queries/*.sql")
	for _, file := range names {
		text, _ := queryFiles.ReadFile(file)
		for _, section := range strings.Split(string(text), "-- name: ")[1:] {
			name, body, _ := strings.Cut(section, "\n")
			if file == "queries/fragments.sql" {
				name = "{" + name + "}"
			}
			all[name] = strings.TrimSpace(body)
		}
	}
	return all
})

var fragment = regexp.MustCompile(`\{[a-z_]+\}`)

// sql returns a section with its fragments filled in. Grafana's macros and variables stay.
func sql(name string) string {
	text, found := sections()[name]
	if !found {
		panic("no query or fragment is named " + name)
	}
	return fragment.ReplaceAllStringFunc(text, sql)
}
