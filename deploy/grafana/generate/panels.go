package main

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"
	"github.com/grafana/grafana-foundation-sdk/go/units"
)

const half, whole, height = 12, 24, 9

type (
	panel    = cog.Builder[dashboard.Panel]
	property = dashboard.DynamicConfigValue
)

func graph(title, description, unit string) *timeseries.PanelBuilder {
	legend := common.NewVizLegendOptionsBuilder().ShowLegend(true).DisplayMode(common.LegendDisplayModeList).Placement(common.LegendPlacementBottom)
	tooltip := common.NewVizTooltipOptionsBuilder().Mode(common.TooltipDisplayModeSingle).Sort(common.SortOrderNone)
	p := timeseries.NewPanelBuilder().Title(title).Description(description).Span(half).Height(height).Unit(unit).Legend(legend).Tooltip(tooltip).FillOpacity(8)
	if unit != units.ScientificNotation { // A logarithmic axis has no zero.
		p.Min(0)
	}
	if unit == units.PercentUnit {
		p.AxisSoftMax(1) // Soft, so that a rate above capacity shows.
	}
	return p
}

var labelColumn = regexp.MustCompile(`\nGROUP BY time, (\w+)$`)

// series takes a query that ends in "GROUP BY time", and may add a label there. The label names each line, or else its column does.
// Grafana joins a line's points however far apart they are, so the missing steps get rows of NULL.
func series(title, description, query, unit string) *timeseries.PanelBuilder {
	p, text := graph(title, description, unit).Datasource(clickHouse).Interval("1m"), sql(query)
	label := labelColumn.FindStringSubmatch(text)
	if label == nil {
		return p.WithTarget(newTarget(text+"\nORDER BY time WITH FILL STEP step", asSeries))
	}
	text = fmt.Sprintf("SELECT * FROM\n(\n%s\nORDER BY %s, time WITH FILL STEP step\n)\nORDER BY time, %[2]s", text, label[1])
	return p.WithTarget(newTarget(text, asSeries)).DisplayName(labelValue(label[1]))
}

// bars takes a query that ends in "GROUP BY time, " and a label.
func bars(title, description, query, unit string) *timeseries.PanelBuilder {
	label := labelColumn.FindStringSubmatch(sql(query))[1]
	return stacked(graph(title, description, unit)).DrawStyle(common.GraphDrawStyleBars).BarAlignment(common.BarAlignmentAfter).Datasource(clickHouse).Interval("1m").
		WithTarget(newTarget(sql(query)+"\nORDER BY time, "+label, asSeries)).DisplayName(labelValue(label))
}

func labelValue(label string) string { return "${__field.labels." + label + "}" }

// utilization is a graph with a dashed line at each level of load.
func utilization(title, description, query string) *timeseries.PanelBuilder {
	return series(title, description, query, units.PercentUnit).
		Thresholds(dashboard.NewThresholdsConfigBuilder().Mode(dashboard.ThresholdsModeAbsolute).Steps([]dashboard.Threshold{uncoloured, loaded, full})).
		ThresholdsStyle(common.NewGraphThresholdsStyleConfigBuilder().Mode(common.GraphThresholdsStyleModeDashed)).
		ColorScheme(dashboard.NewFieldColorBuilder().Mode(dashboard.FieldColorModeIdPaletteClassic))
}

func stacked(p *timeseries.PanelBuilder) *timeseries.PanelBuilder {
	return p.FillOpacity(70).Stacking(common.NewStackingConfigBuilder().Mode(common.StackingModeNormal))
}

// metric takes pairs of a legend and its PromQL.
func metric(title, description, unit string, lines ...string) panel {
	p, id := graph(title, description, unit).Datasource(metrics), 'A'
	for line := range slices.Chunk(lines, 2) {
		p.WithTarget(prometheus.NewDataqueryBuilder().RefId(string(id)).LegendFormat(line[0]).Expr(line[1]))
		id++
	}
	return p
}
