package main

import (
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"
	"github.com/grafana/grafana-foundation-sdk/go/units"
)

const needsPhysical = " It needs \"poll --physical\" or UFM."

// readings is a graph of what is read every few minutes. Its steps are longer than that, or most would be gaps.
func readings(title, description, query, unit string) *timeseries.PanelBuilder {
	return series(title, description, query, unit).Interval("10m").ShowPoints(common.VisibilityModeAlways)
}

// withLimits draws some columns as dashed lines with no points.
func withLimits(p *timeseries.PanelBuilder, columns ...string) *timeseries.PanelBuilder {
	for _, column := range columns {
		p.OverrideByName(column, []property{{Id: "custom.lineStyle", Value: map[string]string{"fill": "dash"}}, {Id: "custom.showPoints", Value: "never"}})
	}
	return p.FillOpacity(0)
}

func cablePanels() []panel {
	rates := readings("Error rates", "Errors a bit in what each end received: before correction, after it, and after resending. Dashed lines are NVIDIA's warning limits. "+
		"A rate of zero is not drawn. Without \"poll --physical\" or UFM there is only an approximate raw rate.", "link_error_rates", units.ScientificNotation).
		ScaleDistribution(common.NewScaleDistributionConfigBuilder().Type(common.ScaleDistributionLog).Log(10)).
		DisplayName(labelValue("receiver") + " ${__field.name}")
	return []panel{
		withLimits(rates, "raw_limit", "effective_limit", "symbol_limit"),
		listing("FEC histogram", "Codewords received in the range, by how many of their symbols were corrected. The higher the last count, the less margin is left."+needsPhysical,
			"link_histogram", half),
		readings("Module temperature", "The highest reading at each end. Copper has no sensor."+needsPhysical, "link_temperature", units.Celsius),
		readings("Light", "The dimmest lane at each end. Copper has none."+needsPhysical, "link_light", units.MilliWatt).
			DisplayName(labelValue("module") + " ${__field.name}"),
		brief(listing("Cable", "What is and was in the two ports, whatever the time range, with its last reading and its own limits. Light is the dimmest lane received."+needsPhysical,
			"link_cable", whole)),
	}
}

func sensorPanels() []panel {
	return []panel{
		withLimits(readings("Temperature", "The chip, and its own warning limit."+needsPhysical, "switch_temperature", units.Celsius), "chip_limit"),
		readings("Fans", "The lowest reading of each."+needsPhysical, "switch_fans", units.RevolutionsPerMinute),
		brief(listing("Firmware", "Each version that it ran in the range, newest first."+needsPhysical, "switch_firmware", whole)),
	}
}

func worstCablePanels() []panel {
	return []panel{
		listing("Worst raw error rates", "Errors a bit before correction, in the range's last hour. The port under \"from\" received them. "+
			"A port whose counter is stuck has no rate, and comes last.", "worst_error_rates", half, toLink, toFarNode),
		listing("Hottest modules", "Each module's last reading and its own limit, whatever the time range."+needsPhysical, "hottest_modules", half, toLink),
	}
}
