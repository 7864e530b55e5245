package main

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/base/clients"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/demo"
	"github.com/ibscope/ibscope/sink/store"
)

func TestMain(m *testing.M) { teststack.Main(m) }

func TestTheCommittedFilesAreCurrent(t *testing.T) {
	files, err := generate()
	require.NoError(t, err)
	for name, text := range files {
		assert.True(t, testfiles.Read(t, "../"+name) == string(text), `%s is out of date; run "go generate ./deploy/..."`, name)
	}
}

// asReader returns a pipeline, and its database as the user that we ship for Grafana.
func asReader(t *testing.T) (*teststack.Pipeline, *store.Store) {
	t.Helper()
	t.Setenv("IBSCOPE_READER_PASSWORD", "reads-only")
	server := teststack.StartClickHouse(t, "")
	p := teststack.Open(t, teststack.Unmigrated(t).KafkaSettings, server.Settings)
	server.AddUsers(strings.ReplaceAll(testfiles.Read(t, "../clickhouse-reader.xml"), "ON ibscope.", "ON "+p.Store.Database()+"."))
	settings := p.Migrate(2).ClickHouseSettings
	settings.Credentials = clients.Credentials{User: "ibscope_reader", Password: "reads-only"}
	reader, err := store.Open(settings)
	require.NoError(t, err)
	t.Cleanup(func() { _ = reader.Close() })
	assert.Error(t, reader.SetThreshold(t.Context(), "silent_seconds", nil))
	assert.ErrorContains(t, reader.Query(t.Context(), "SELECT 1 SETTINGS max_memory_usage = 0", &result{}), "readonly")
	return p, reader
}

var isNumber = regexp.MustCompile(`Int|Float`).MatchString

// pluginTypes are the ordinary types that the plugin has converters for. It has none for a number with low cardinality.
var pluginTypes = regexp.MustCompile(`^(LowCardinality\((Nullable\()?String|(Nullable\()?(String|Bool|Enum|Date|Float|U?Int))`)

func requireShape(t *testing.T, r *result, panel committedPanel) {
	t.Helper()
	for _, column := range r.columns {
		assert.Regexp(t, pluginTypes, column.Type, column.Name)
	}
	if panel.Targets[0].Format == asTable {
		described := regexp.MustCompile(hiddenColumns + "|" + strings.Join(slices.Collect(maps.Values(columnUnits)), "|"))
		for _, column := range r.columns {
			assert.Equal(t, isNumber(column.Type), described.MatchString(column.Name) && !strings.Contains(column.Type, "String"), "%s has no unit", column.Name)
		}
		return
	}
	require.Equal(t, "time", r.columns[0].Name)
	assert.Contains(t, r.columns[0].Type, "DateTime")
	assert.True(t, slices.IsSortedFunc(r.rows, func(a, b map[string]string) int { return strings.Compare(a["time"], b["time"]) }))
	values := r.columns[1:]
	if label := values[0]; !isNumber(label.Type) {
		assert.Contains(t, panel.FieldConfig.Defaults.DisplayName, "labels."+label.Name+"}")
		values = values[1:]
	}
	for _, value := range values {
		assert.True(t, isNumber(value.Type), value.Name)
		if panel.FieldConfig.Defaults.Custom.DrawStyle != "bars" {
			assert.Contains(t, value.Type, "Nullable", "a gap in %s would be filled with zeros", value.Name)
		}
	}
}

func TestEveryQueryOnTheDemo(t *testing.T) {
	p, reader := asReader(t)
	began := time.Now()
	truth := p.StoreDemo(nil).Simulator()
	p.StopClock(began)
	snapshot, err := p.Store.SnapshotAt(t.Context(), "demo", time.Now())
	require.NoError(t, err)
	hot := truth.Contended()[0]
	far := snapshot.Fabric.Between(topology.Place{Nodes: []topology.GUID{hot.Node}, Port: hot.Number}, topology.Place{})[0][1]
	p.Load("demo", strings.ReplaceAll(demo.OwnDump(), "leaf01", "leaf'01"), "", began.Add(-time.Second))
	require.NoError(t, p.Store.SetMutes(t.Context(), []store.Mute{{Fabric: "demo", Finding: "discards", Until: time.Now().Add(time.Hour), Reason: "known"}}))
	faulty := strings.Fields(p.Query("SELECT guid, port, peer_guid FROM port_errors WHERE counter = 'PortRcvErrors' LIMIT 1"))

	past := store.EpisodeChange{
		Episode: "1", Fabric: "demo", Finding: "link_down", Severity: "critical", GUID: hot.Node.String(), Port: hot.Number, PeerGUID: far.Node.String(), PeerPort: far.Number,
		Opened: began.Add(-30 * 24 * time.Hour), Closed: began.Add(-time.Minute),
	}
	_, err = p.Store.ClaimFindingRound(t.Context(), store.FindingRound{Number: 1, Time: began, DueBy: began.Add(time.Minute), Changes: []store.EpisodeChange{past}})
	require.NoError(t, err)

	// A panel must have rows for the contended link, or else for the faulty one.
	places := map[string][]map[string]string{
		"":     {{"src": hot.Node.String(), "dst": far.Node.String(), "port": fmt.Sprint(hot.Number)}, {"src": faulty[0], "port": faulty[1]}},
		"host": {{"src": p.Query("SELECT dst_guid FROM links WHERE dst_host = 'cn0001'")}, {"src": faulty[2]}},
	}
	browse := func(page string, span time.Duration, place int) browser {
		b := browser{teststack.Dashboard{From: began.Add(-span), Until: began, Variables: map[string]string{"fabric": "demo", "job": "4101", "cluster": "demo"}}}
		maps.Copy(b.Variables, places[""][place])
		if page == "host" {
			maps.Copy(b.Variables, places[page][place])
		}
		return b
	}
	links := newLinkFollower(reader)
	for _, page := range pages() {
		file := read[committed](t, "dashboards/"+page.name)
		for _, v := range file.Templating.List {
			if b := browse(page.name, time.Hour, 0); v.Type == "query" {
				r := b.ask(t, reader, v.Query)
				assert.True(t, slices.ContainsFunc(r.rows, func(row map[string]string) bool { return row[r.columns[0].Name] == b.Variables[v.Name] }), "%s: %s", page.name, v.Name)
			}
		}
		short := time.Hour
		if page.name == "accounting" {
			short = 3 * time.Hour // It takes only the hours that start in the range.
		}
		for _, panel := range file.Panels {
			assert.NotEmpty(t, panel.Description, panel.Title)
			for _, span := range []time.Duration{short, 7 * 24 * time.Hour} {
				if target := panel.Targets[0]; target.RawSQL != "" {
					t.Run(fmt.Sprint(page.name, "/", panel.Title, "/", span), func(t *testing.T) {
						b := browse(page.name, span, 0)
						r := b.ask(t, reader, target.RawSQL)
						if len(r.rows) == 0 {
							r = browse(page.name, span, 1).ask(t, reader, target.RawSQL)
						}
						require.NotEmpty(t, r.rows)
						requireShape(t, r, panel)
						links.follow(t, b, panel, r)
					})
				}
			}
		}
	}

	assert.ElementsMatch(t, []string{"segment", "link", "switch", "host", "job"}, slices.Collect(maps.Keys(links.reached)))

	t.Run("truth", func(t *testing.T) {
		// These minutes are over, attributed, and older than any planted outage of a switch.
		b := browse("", 0, 0)
		b.From = began.Truncate(time.Minute).Add(-14 * time.Minute)
		b.Until = b.From.Add(4*time.Minute - time.Second)
		rate := func(ports ...topology.Port) (bps float64) {
			for _, port := range ports {
				bps += float64(truth.Bytes(port, b.From, b.Until.Add(time.Second))) * 8 / 240
			}
			return bps
		}
		mean := func(query, label, name, column string) (sum float64) {
			for _, row := range b.ask(t, reader, sql(query)).rows {
				if row[label] == name {
					sum += teststack.Numbers[float64](t, row[column])[""] / 4
				}
			}
			return sum
		}
		var hosts []topology.Port
		for _, link := range snapshot.Fabric.Links {
			if link.Kind == topology.HostLink {
				hosts = append(hosts, link.B.Port)
			}
		}
		busiest := b.ask(t, reader, sql("busiest_segments")).rows[0]
		assert.Equal(t, "leaf'01 spine01", busiest["from"]+" "+busiest["to"])
		assert.InEpsilon(t, rate(truth.Contended()...), teststack.Numbers[float64](t, busiest["rate"])[""], 0.005)
		assert.InEpsilon(t, rate(hot), mean("link_rates", "direction", "leaf'01 → spine01", "rate"), 0.005)
		assert.InEpsilon(t, rate(hot)/200e9, mean("segment_balance", "link", fmt.Sprintf("leaf'01 [%d]", hot.Number), "utilization"), 0.005)
		assert.InEpsilon(t, rate(hosts...), mean("fabric_throughput", "route", "hosts to tier 1", "rate"), 0.02)
		assert.Equal(t, "4101", b.ask(t, reader, sql("segment_users")).rows[0]["job"])
		assert.Equal(t, "4102", b.ask(t, reader, sql("job_neighbours")).rows[0]["job"])
	})

	t.Run("the physical layer", func(t *testing.T) {
		b := browse("", time.Hour, 0)
		worst := b.panel(t, reader, "health.Worst raw error rates").rows[0]
		decaying := store.PortOf(worst["src_guid"], uint8(number(t, worst["src_port"])))
		assert.Greater(t, truth.RawErrors(decaying, b.From, began), uint64(1e-6*212.5e9*3600), "no healthy port has so many")
		assert.Equal(t, "83", b.panel(t, reader, "health.Hottest modules").rows[0]["temperature"])
		assert.Equal(t, slices.Repeat([]string{truth.Serial(hot, began)}, 2), b.panel(t, reader, "link.Cable").column("serial"))

		// The truth is for the time that the readings in the range cover, at the signalling rate of 4xHDR.
		b.Variables["src"], b.Variables["port"] = worst["src_guid"], worst["src_port"]
		span := strings.Fields(p.Query(fmt.Sprintf(`SELECT min(toUnixTimestamp64Milli(time) - toInt64(1000 * seconds)), max(toUnixTimestamp64Milli(time)) FROM link_quality
			WHERE guid = '%s' AND port = %d AND time BETWEEN %d AND %d`, decaying.Node, decaying.Number, b.From.Unix(), b.Until.Unix())))
		from, until := time.UnixMilli(int64(number(t, span[0]))), time.UnixMilli(int64(number(t, span[1])))
		rawErrors := float64(truth.RawErrors(decaying, from, until))
		assert.InEpsilon(t, rawErrors/(212.5e9*until.Sub(from).Seconds()), number(t, worst["raw"]), 0.01)
		var corrected float64
		for _, bin := range b.panel(t, reader, "link.FEC histogram").rows {
			corrected += number(t, bin["symbols_corrected"]) * number(t, bin["at_this_end"])
		}
		assert.InEpsilon(t, rawErrors, corrected, 0.01)
	})

	t.Run("alerts", func(t *testing.T) {
		rules := teststack.AlertQueries(t)
		for _, rule := range rules {
			r := browser{}.ask(t, reader, teststack.AsOf(began, rule))
			assert.NotEmpty(t, r.rows, rule)
			assert.NotContains(t, fmt.Sprint(r.rows), "finding:discards")
			assert.Len(t, slices.DeleteFunc(r.columns, func(c store.ResultColumn) bool { return !isNumber(c.Type) }), 1, "Grafana takes one number and its labels")
		}
		require.NoError(t, p.Store.SetMutes(t.Context(), []store.Mute{{Fabric: "demo", Until: time.Now().Add(time.Hour), Reason: "maintenance"}}))
		for _, rule := range rules {
			assert.Empty(t, browser{}.ask(t, reader, teststack.AsOf(began, rule)).rows)
		}
	})
}
