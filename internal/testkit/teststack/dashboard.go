package teststack

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/testfiles"
)

// Dashboard is what Grafana would fill in.
type Dashboard struct {
	From, Until time.Time
	Variables   map[string]string
}

// Expand does what the ClickHouse plugin's source does, for the macros that we use.
func (d Dashboard) Expand(tb testing.TB, query string) string {
	tb.Helper()
	from, until := fmt.Sprintf("toDateTime(%d)", d.From.Unix()), fmt.Sprintf("toDateTime(%d)", d.Until.Unix())
	const pointsOnScreen = 500
	interval := fmt.Sprint(60 * max(1, int(d.Until.Sub(d.From).Minutes())/pointsOnScreen))
	query = regexp.MustCompile(`\$__timeFilter\(([\w.]+)\)`).ReplaceAllString(query, "$1 >= "+from+" AND $1 <= "+until)
	query = regexp.MustCompile(`\$__timeInterval\(([\w.]+)\)`).ReplaceAllString(query, "toStartOfInterval(toDateTime($1), INTERVAL "+interval+" second)")
	query = strings.NewReplacer("$__fromTime", from, "$__toTime", until, "$__interval_s", interval).Replace(query)
	for name, value := range d.Variables {
		query = strings.ReplaceAll(query, "${"+name+":singlequote}", "'"+value+"'")
	}
	require.NotContains(tb, query, "$")
	return query
}

// DashboardQueries returns the SQL of every committed panel and variable, by dashboard and title.
func DashboardQueries(tb testing.TB) map[string]string {
	tb.Helper()
	queries := map[string]string{}
	paths, _ := filepath.Glob(testfiles.Root(tb, "deploy/grafana/dashboards/*.json"))
	for _, path := range paths {
		var file struct {
			Templating struct {
				List []struct{ Name, Type, Query string }
			}
			Panels []struct {
				Title   string
				Targets []struct{ RawSQL string }
			}
		}
		require.NoError(tb, json.Unmarshal([]byte(testfiles.Read(tb, path)), &file))
		page := strings.TrimSuffix(filepath.Base(path), "json")
		for _, variable := range file.Templating.List {
			if variable.Type == "query" {
				queries[page+variable.Name] = variable.Query
			}
		}
		for _, panel := range file.Panels {
			if query := panel.Targets[0].RawSQL; query != "" {
				queries[page+panel.Title] = query
			}
		}
	}
	require.NotEmpty(tb, queries)
	return queries
}

// AlertQueries returns the SQL of every committed alert rule.
func AlertQueries(tb testing.TB) (queries []string) {
	tb.Helper()
	var file struct {
		Groups []struct {
			Rules []struct {
				Data []struct{ Model struct{ RawSQL string } }
			}
		}
	}
	require.NoError(tb, json.Unmarshal([]byte(testfiles.Read(tb, testfiles.Root(tb, "deploy/grafana/provisioning/alerting/ibscope.json"))), &file))
	for _, rule := range file.Groups[0].Rules {
		queries = append(queries, rule.Data[0].Model.RawSQL)
	}
	require.NotEmpty(tb, queries)
	return queries
}
