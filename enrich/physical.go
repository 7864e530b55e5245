package enrich

import (
	"github.com/ibscope/ibscope/enrich/counters"
	"github.com/ibscope/ibscope/enrich/internal/phy"
	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/schema"
)

// buildPhysical adds the rows of the physical layer.
func (b *RowBuilder) buildPhysical(batch *counters.Batch, finder *mapperFinder) error {
	b.rows.Physical, b.rows.Sensors = nil, nil
	for i := range batch.Physical {
		reading := &batch.Physical[i]
		attachment, err := finder.polledPort(reading.Interface, reading.State.EndUnixMs)
		if err != nil {
			return err
		}
		b.rows.Physical = append(b.rows.Physical, physicalRow(reading, attachment))
	}
	for _, reading := range batch.Sensors {
		first, err := finder.polledPort(counters.Interface{Agent: reading.Agent, IfIndex: 1, InfiniBand: true}, reading.TimeMs)
		if err != nil {
			return err
		}
		if isAdapter := first.Kind == string(topology.HostLink) && first.Port.Tier == 0; isAdapter {
			continue // UFM gives adapters' temperatures too, and the limits and findings are switches'.
		}
		b.rows.Sensors = append(b.rows.Sensors, schema.SensorRow{
			Fabric: reading.Agent.Fabric, GUID: first.Port.GUID, Name: first.Port.Name, TimeMs: reading.TimeMs, SensorSample: reading.Sample,
		})
	}
	return nil
}

// polledPort finds a port that a poller read. The poller names it, so it has a GUID even if no snapshot has it.
func (f *mapperFinder) polledPort(iface counters.Interface, unixMs int64) (*schema.Attachment, error) {
	mapper, _, err := f.at(iface.Agent.Fabric, unixMs)
	if err != nil {
		return nil, err
	}
	if attachment, _ := mapper.locate(iface); attachment != unattached {
		return attachment, nil
	}
	return &schema.Attachment{Port: schema.Port{GUID: topology.GUID(iface.Agent.NodeGUID).String(), Number: uint8(iface.IfIndex)}}, nil
}

func physicalRow(reading *counters.PhysicalReading, attachment *schema.Attachment) schema.PhysicalRow {
	state, known := reading.State, reading.State.Known
	row := schema.PhysicalRow{
		Origin: schema.Origin{Agent: &reading.Agent.Agent, IfIndex: reading.IfIndex, Attachment: attachment},
		EndMs:  state.EndUnixMs, PeriodMs: uint32(state.PeriodMs), BitErrors: reading.BitErrors, Lanes: uint8(known.Lanes), Speed: known.Speed,
		LinkDownReason: phy.DownReason(known.LinkDown),
		Cable:          known.Cable, CableRead: reading.CableRead, CableSinceMs: state.CableSinceUnixMs,
	}
	if row.Speed == "" {
		row.Lanes, row.Speed = attachment.Lanes, attachment.Speed.Fastest()
	}
	if known.FecMode != nil {
		row.FECMode = new(uint8(*known.FecMode))
	}
	limits := phy.Link{Speed: row.Speed, ChipNm: known.ChipNm, FECMode: known.FecMode, Medium: known.Cable.GetMedium()}.Limits()
	row.RawLimit, row.EffectiveLimit, row.SymbolLimit = limits.Raw, limits.Effective, limits.Symbol

	bps, seconds := float64(row.Lanes)*phy.LaneBps(row.Speed), float64(row.DurationMs)/1000
	if row.Bits == 0 {
		row.Bits = uint64(bps * seconds)
	} else if bps == 0 {
		bps = float64(row.Bits) / seconds
	}
	perBit := func(errorsASecond *float64) *float32 {
		if errorsASecond == nil || bps == 0 {
			return nil
		}
		return new(float32(*errorsASecond / bps))
	}
	row.LastingRawBER, row.UsualRawBER = perBit(state.LastingErrors), perBit(reading.UsualErrors())
	return row
}
