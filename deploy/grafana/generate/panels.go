package main

import (
	"maps"
	"regexp"
	"slices"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/table"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"
	"github.com/grafana/grafana-foundation-sdk/go/units"
)

const half, whole, height = 12, 24, 9

type (
	panel    = cog.Builder[dashboard.Panel]
	property = dashboard.DynamicConfigValue
)

// columnUnits has a pattern for the table columns of each unit.
var columnUnits = map[string]string{
	units.PercentUnit:     "^(utilization|peak|share|margin)$",
	units.BitsPerSecondSI: "^(rate|capacity|sent|received)$",
	units.BytesSI:         "^bytes$",
	units.Short:           "^(links|ports|hosts|events)$",
	units.NoUnit:          "^port$",
}

// hiddenColumns are there for the links between dashboards.
const hiddenColumns = "^(src_guid|dst_guid|src_port)$"

// drill is a link from a table's column to another dashboard.
type drill struct{ column, title, address string }

var (
	toSegment = drill{"from", "This segment", "ibscope-segment?var-src=${__data.fields.src_guid}&var-dst=${__data.fields.dst_guid}"}
	toLink    = drill{"from", "This link", "ibscope-link?var-src=${__data.fields.src_guid}&var-port=${__data.fields.src_port}"}
	toJob     = drill{"job", "This job", "ibscope-job?var-job=${__data.fields.job:percentencode}&var-cluster=${__data.fields.cluster:percentencode}"}
)

func listing(title, description, query string, width uint32, drills ...drill) panel {
	p := table.NewPanelBuilder().Title(title).Description(description).Span(width).Height(height).
		Datasource(clickHouse).WithTarget(newTarget(query, asTable)).
		OverrideByRegexp(hiddenColumns, []property{{Id: "custom.hidden", Value: true}, {Id: "custom.hideFrom.viz", Value: true}})
	for _, unit := range slices.Sorted(maps.Keys(columnUnits)) {
		p.OverrideByRegexp(columnUnits[unit], []property{{Id: "unit", Value: unit}, {Id: "noValue", Value: "unknown"}})
	}
	p.OverrideByName("margin", []property{{Id: "noValue", Value: "no samples"}})
	for _, d := range drills {
		address := "/d/" + d.address + "&${fabric:queryparam}&${__url_time_range}"
		p.OverrideByName(d.column, []property{{Id: "links", Value: []map[string]string{{"title": d.title, "url": address}}}})
	}
	return p
}

func graph(title, description, unit string) *timeseries.PanelBuilder {
	legend := common.NewVizLegendOptionsBuilder().ShowLegend(true).DisplayMode(common.LegendDisplayModeList).Placement(common.LegendPlacementBottom)
	p := timeseries.NewPanelBuilder().Title(title).Description(description).Span(half).Height(height).Unit(unit).Min(0).Legend(legend).FillOpacity(8)
	if unit == units.PercentUnit {
		p.AxisSoftMax(1) // Soft, so that a rate above capacity shows.
	}
	return p
}

var labelColumn = regexp.MustCompile(`(?m)^GROUP BY time, (\w+)$`)

// series takes a query that gives time, a label and values. The label names each line.
func series(title, description, query, unit string) *timeseries.PanelBuilder {
	return graph(title, description, unit).Datasource(clickHouse).WithTarget(newTarget(query, asSeries)).Interval("1m").
		DisplayName("${__field.labels." + labelColumn.FindStringSubmatch(sql(query))[1] + "}")
}

func stacked(p *timeseries.PanelBuilder) *timeseries.PanelBuilder {
	return p.FillOpacity(70).Stacking(common.NewStackingConfigBuilder().Mode(common.StackingModeNormal))
}

func bars(p *timeseries.PanelBuilder) panel { return stacked(p).DrawStyle(common.GraphDrawStyleBars) }

// metric takes pairs of a legend and its PromQL.
func metric(title, description, unit string, lines ...string) panel {
	p, id := graph(title, description, unit).Datasource(metrics), 'A'
	for line := range slices.Chunk(lines, 2) {
		p.WithTarget(prometheus.NewDataqueryBuilder().RefId(string(id)).LegendFormat(line[0]).Expr(line[1]))
		id++
	}
	return p
}
