package store

import (
	"context"
	"fmt"
	"slices"

	"github.com/ibscope/ibscope/schema"
)

const dayMs = 24 * 60 * 60 * 1000

// piece is a batch's rows for one table and one day. ClickHouse keeps all of them or none.
type piece struct {
	table   string
	day     int64
	columns []column
	// firstRowSQL gives 1 if a stored row matches the piece's first row, which firstRow identifies.
	// Since all of a piece is kept or none, one match shows that it is stored.
	firstRowSQL string
	firstRow    Params
}

func (l Ledger) pieces(plan Plan, rows *schema.Rows) []piece {
	// Batch numbers mean something only within one ledger, and a port moves to another when partitions are added.
	// The first release left a row's ledger at 0, so its batches are looked for there too.
	ledger := l.id()
	formerLedger := ledger
	if plan.Version <= 1 {
		formerLedger = 0
	}
	usage := func(rows []schema.LinkUsage) []column { return usageColumns(rows, ledger, plan.Number) }
	usageKey := func(r *schema.LinkUsage) Params {
		return Params{
			"fabric": r.Fabric, "guid": r.Src.GUID, "port": r.Src.Number, "source": int8(r.Source), "observer": r.Observer,
			"batch": plan.Number, "ledger": ledger, "former_ledger": formerLedger,
		}
	}
	// A port's packets of one millisecond may lie in two batches, so a match must not be of an earlier one.
	packets := func(rows []schema.PacketRow) []column { return packetColumns(rows, plan.Number) }
	packetKey := func(r *schema.PacketRow) Params {
		params := originParams(r.Origin)
		params["batch"] = plan.Number
		return params
	}
	return slices.Concat(
		byDay("raw_samples", "find_raw_row", rows.Samples, sampleColumns,
			func(r *schema.PortSample) int64 { return r.EndMs }, func(r *schema.PortSample) Params { return originParams(r.Origin) }),
		byDay("rollup_minutes", "find_rollup_row", rows.Minutes, usage, usageStartMs, usageKey),
		byDay("rollup_hours", "find_rollup_row", rows.Hours, usage, usageStartMs, usageKey),
		byDay("raw_packets", "find_packet_row", rows.Packets, packets, func(r *schema.PacketRow) int64 { return r.TimeMs }, packetKey),
		byDay("raw_errors", "find_raw_row", rows.Errors, errorColumns,
			func(r *schema.PortError) int64 { return r.EndMs }, func(r *schema.PortError) Params { return originParams(r.Origin) }),
	)
}

func usageStartMs(r *schema.LinkUsage) int64 { return r.StartS * 1000 }

func originParams(o schema.Origin) Params {
	return Params{
		"fabric": o.Agent.Fabric, "guid": o.Attachment.Port.GUID, "port": o.Attachment.Port.Number,
		"agent": o.Agent.Address, "sub_agent": o.Agent.SubAgent, "ifindex": o.IfIndex,
	}
}

func byDay[Row any](table, firstRowSQL string, rows []Row, columns func([]Row) []column, timeMs func(*Row) int64, key func(*Row) Params) []piece {
	var pieces []piece
	for len(rows) > 0 {
		day := timeMs(&rows[0]) / dayMs
		var same, others []Row
		for i := range rows {
			switch {
			case timeMs(&rows[i])/dayMs != day:
				others = append(others, rows[i])
			case others == nil:
				same = rows[: i+1 : i+1] // Most batches are of one day, and are not copied.
			default:
				same = append(same, rows[i])
			}
		}
		params := key(&rows[0])
		params["time_ms"] = timeMs(&rows[0])
		pieces = append(pieces, piece{table, day, columns(same), firstRowSQL, params})
		rows = others
	}
	return pieces
}

func (p piece) token(plan Plan, round int) string {
	return fmt.Sprintf("%x/%d/%d", plan.Token, p.day, round)
}

// InsertRows adds a batch to every table. After a failure, call it again with the same plan and
// rows, which the tables that already have them ignore, and then call CompleteRows.
func (l Ledger) InsertRows(ctx context.Context, plan Plan, rows *schema.Rows) error {
	return l.store.onShard(ctx, l.partition, func(server *Store) error {
		for _, p := range l.pieces(plan, rows) {
			if err := server.insert(ctx, p.table, p.token(plan, 0), p.columns); err != nil {
				return err
			}
		}
		if len(rows.States) == 0 {
			return nil
		}
		return server.insert(ctx, "port_states", "", stateColumns(rows.States)) // Rows that come twice replace each other.
	})
}

// CompleteRows looks for the partition's latest batch in every table, and adds it where it is missing.
// InsertRows alone is not enough: a server that died after noting a token and before keeping the rows
// ignores every later insert with that token.
func (l Ledger) CompleteRows(ctx context.Context, plan Plan, rows *schema.Rows) error {
	return l.store.onShard(ctx, l.partition, func(server *Store) error {
		for _, p := range l.pieces(plan, rows) {
			if err := p.complete(ctx, server, plan); err != nil {
				return err
			}
		}
		return nil
	})
}

// complete inserts the piece under one token after another, until its first row shows. If it still does not
// show after the last token, complete returns nil. That happens to rows that are past their retention, which
// the server drops, and an error would hold up the partition for ever.
func (p piece) complete(ctx context.Context, server *Store, plan Plan) error {
	for round := range tokensToTry {
		found, err := selectOwn[count](ctx, server, p.table, sql(p.firstRowSQL), p.firstRow)
		if err != nil || found[0].N > 0 {
			return err
		}
		if err := server.insert(ctx, p.table, p.token(plan, round), p.columns); err != nil {
			return err
		}
	}
	return nil
}
