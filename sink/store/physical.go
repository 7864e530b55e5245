package store

import (
	"math"
	"slices"

	"github.com/ibscope/ibscope/schema"
)

func physicalPieces(readings []schema.PhysicalRow, sensors []schema.SensorRow) []piece {
	withCable := slices.DeleteFunc(slices.Clone(readings), func(r schema.PhysicalRow) bool { return !r.CableRead })
	endMs := func(r *schema.PhysicalRow) int64 { return r.EndMs }
	return slices.Concat(
		byDay("physical_readings", "", readings, readingColumns, endMs, notLookedFor),
		byDay("cable_stays", "", withCable, cableColumns, endMs, notLookedFor),
		byDay("sensor_readings", "", sensors, sensorColumns, func(r *schema.SensorRow) int64 { return r.TimeMs }, notLookedFor),
	)
}

func notLookedFor[Row any](*Row) Params { return Params{} }

var (
	noCable = &schema.Cable{}
	media   = map[schema.Cable_Medium]string{
		schema.Cable_ACTIVE_CABLE: "active cable", schema.Cable_OPTICAL_MODULE: "optical module",
		schema.Cable_PASSIVE_COPPER: "passive copper", schema.Cable_UNPLUGGED: "unplugged",
	}
)

// moduleColumns are those that physical_readings and cable_stays share.
func moduleColumns(rows []schema.PhysicalRow) []column {
	type row = schema.PhysicalRow
	measured := func(r *row) *schema.Cable {
		if r.CableRead {
			return r.Cable
		}
		return noCable
	}
	return []column{
		texts("fabric", rows, func(r *row) string { return r.Agent.Fabric }),
		numbers("time", rows, func(r *row) int64 { return r.EndMs }),
		numbers("period_s", rows, func(r *row) uint32 { return (r.PeriodMs + 500) / 1000 }),
		texts("guid", rows, func(r *row) string { return r.Attachment.Port.GUID }),
		numbers("port", rows, func(r *row) uint8 { return r.Attachment.Port.Number }),
		texts("name", rows, func(r *row) string { return r.Attachment.Port.Name }),
		texts("peer_guid", rows, func(r *row) string { return r.Attachment.Peer.GUID }),
		numbers("peer_port", rows, func(r *row) uint8 { return r.Attachment.Peer.Number }),
		texts("peer_name", rows, func(r *row) string { return r.Attachment.Peer.Name }),
		texts("serial", rows, func(r *row) string { return r.Cable.GetSerial() }),
		texts("medium", rows, func(r *row) string { return media[r.Cable.GetMedium()] }),
		columnOf("temperature_c", rows, func(r *row) *float32 { return measured(r).TemperatureC }),
		columnOf("temperature_high_c", rows, func(r *row) *float32 { return measured(r).TemperatureHighC }),
		columnOf("rx_power_uw", rows, func(r *row) []uint16 { return project(measured(r).RxPowerMw, microwatts) }),
		columnOf("tx_power_uw", rows, func(r *row) []uint16 { return project(measured(r).TxPowerMw, microwatts) }),
		columnOf("rx_power_low_mw", rows, func(r *row) *float32 { return measured(r).RxPowerLowMw }),
		columnOf("tx_power_low_mw", rows, func(r *row) *float32 { return measured(r).TxPowerLowMw }),
	}
}

func microwatts(mw *float32) uint16 {
	return uint16(min(math.Round(float64(*mw)*1000), math.MaxUint16))
}

func readingColumns(rows []schema.PhysicalRow) []column {
	type row = schema.PhysicalRow
	return append(moduleColumns(rows),
		numbers("duration_ms", rows, func(r *row) uint32 { return r.DurationMs }),
		numbers("lanes", rows, func(r *row) uint8 { return r.Lanes }),
		texts("speed", rows, func(r *row) string { return r.Speed }),
		columnOf("fec_mode", rows, func(r *row) *uint8 { return r.FECMode }),
		numbers("bits", rows, func(r *row) uint64 { return r.Bits }),
		columnOf("raw_errors", rows, func(r *row) *uint64 { return r.Raw }),
		columnOf("effective_errors", rows, func(r *row) *uint64 { return r.Effective }),
		columnOf("symbol_errors", rows, func(r *row) *uint64 { return r.Symbol }),
		numbers("approximate", rows, func(r *row) bool { return r.Approximate }),
		numbers("stuck", rows, func(r *row) bool { return r.Stuck }),
		columnOf("fec_histogram", rows, func(r *row) []uint64 { return r.Histogram }),
		columnOf("mean_raw_ber", rows, func(r *row) *float32 { return r.MeanRawBER }),
		columnOf("lasting_raw_ber", rows, func(r *row) *float32 { return coarse(r.LastingRawBER) }),
		columnOf("usual_raw_ber", rows, func(r *row) *float32 { return coarse(r.UsualRawBER) }),
		columnOf("raw_limit", rows, func(r *row) float32 { return r.RawLimit }),
		columnOf("effective_limit", rows, func(r *row) float32 { return r.EffectiveLimit }),
		columnOf("symbol_limit", rows, func(r *row) float32 { return r.SymbolLimit }),
		texts("down_reason", rows, func(r *row) string { return r.LinkDownReason }),
	)
}

// coarse rounds a rate to within half a percent, so that it mostly repeats from row to row, and compresses.
func coarse(rate *float32) *float32 {
	if rate == nil {
		return nil
	}
	const droppedBits = 1<<16 - 1
	return new(math.Float32frombits((math.Float32bits(*rate) + droppedBits/2) &^ droppedBits))
}

func cableColumns(rows []schema.PhysicalRow) []column {
	type row = schema.PhysicalRow
	return append(moduleColumns(rows),
		numbers("since", rows, func(r *row) int64 { return r.CableSinceMs }),
		texts("vendor", rows, func(r *row) string { return r.Cable.Vendor }),
		texts("part", rows, func(r *row) string { return r.Cable.Part }),
		texts("revision", rows, func(r *row) string { return r.Cable.Revision }),
		texts("firmware", rows, func(r *row) string { return r.Cable.Firmware }),
		columnOf("length_m", rows, func(r *row) *float32 { return r.Cable.LengthM }),
		columnOf("voltage_v", rows, func(r *row) *float32 { return r.Cable.VoltageV }),
	)
}

func sensorColumns(rows []schema.SensorRow) []column {
	type row = schema.SensorRow
	fansThat := func(r *row, are func(*schema.Fan) bool) (indexes []uint32) {
		for _, fan := range r.Fans {
			if are(fan) {
				indexes = append(indexes, fan.Index)
			}
		}
		return indexes
	}
	return []column{
		texts("fabric", rows, func(r *row) string { return r.Fabric }),
		numbers("time", rows, func(r *row) int64 { return r.TimeMs }),
		texts("guid", rows, func(r *row) string { return r.GUID }),
		texts("name", rows, func(r *row) string { return r.Name }),
		columnOf("temperature_c", rows, func(r *row) *float32 { return r.TemperatureC }),
		columnOf("temperature_high_c", rows, func(r *row) *float32 { return r.TemperatureHighC }),
		columnOf("fans", rows, func(r *row) []uint32 { return fansThat(r, func(*schema.Fan) bool { return true }) }),
		columnOf("fan_rpm", rows, func(r *row) []uint32 { return project(r.Fans, func(fan **schema.Fan) uint32 { return (*fan).Rpm }) }),
		columnOf("slow_fans", rows, func(r *row) []uint32 { return fansThat(r, (*schema.Fan).GetTooSlow) }),
		columnOf("fast_fans", rows, func(r *row) []uint32 { return fansThat(r, (*schema.Fan).GetTooFast) }),
		texts("firmware", rows, func(r *row) string { return r.Firmware }),
		texts("serial", rows, func(r *row) string { return r.Serial }),
		texts("part", rows, func(r *row) string { return r.Part }),
		texts("product", rows, func(r *row) string { return r.Product }),
		columnOf("uptime_s", rows, func(r *row) *uint32 { return r.UptimeS }),
	}
}
