package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ibscope/ibscope/schema"
)

const dayMs = 24 * 60 * 60 * 1000

// piece is the rows for one table and one day. ClickHouse keeps all of them or none.
type piece struct {
	table   string
	day     int64
	columns func() []column
	// firstRowSQL gives 1 if a stored row matches the piece's first row, which firstRow identifies.
	// Since all of a piece is kept or none, one match shows that it is stored.
	firstRowSQL string
	firstRow    Params
}

// Batch is a partition's plan and its rows.
type Batch struct {
	Ledger Ledger
	Plan   Plan
	Rows   *schema.Rows
}

// insertion is what one or more batches add to the tables. They must have the same shard, version and token.
type insertion struct {
	pieces []piece
	// series must be stored before the pieces, so that no sample shows without its port's names.
	series []seriesRow
	states []schema.PortStateRow
	// replacing needs no token, since rows that come twice replace each other.
	replacing []piece
}

func newInsertion(batches ...Batch) (in insertion) {
	var polls []poll
	var minutes, hours []usageRow
	var packets []packetRow
	var errors []schema.PortError
	var readings []schema.PhysicalRow
	var sensors []schema.SensorRow
	var peers []schema.PeerRow
	for _, b := range batches {
		if b.Plan.Version < CompactPlanVersion {
			in.pieces = append(in.pieces, releasedSamplePieces(b.Rows.Samples)...)
		} else {
			polls, in.series = appendPolls(polls, in.series, b)
		}
		minutes, hours = b.appendUsage(minutes, b.Rows.Minutes), b.appendUsage(hours, b.Rows.Hours)
		for i := range b.Rows.Packets {
			packets = append(packets, packetRow{&b.Rows.Packets[i], b.Plan.Number})
		}
		errors, in.states = append(errors, b.Rows.Errors...), append(in.states, b.Rows.States...)
		readings, sensors = append(readings, b.Rows.Physical...), append(sensors, b.Rows.Sensors...)
		peers = append(peers, b.Rows.Peers...)
	}
	in.replacing = append(physicalPieces(readings, sensors), peerPieces(peers)...)
	usageMs := func(r *usageRow) int64 { return r.StartS * 1000 }
	usageKey := func(r *usageRow) Params { return usageParams(r, batches[0].Plan) }
	in.pieces = slices.Concat(in.pieces,
		byDay("node_polls", "find_poll", sortPolls(polls), pollColumns, (*poll).timeMs, pollParams),
		byDay("rollup_minutes", "find_rollup_row", sortMinutes(minutes), usageColumns, usageMs, usageKey),
		byDay("rollup_hours", "find_rollup_row", hours, usageColumns, usageMs, usageKey),
		byDay("raw_packets", "find_packet_row", packets, packetColumns, func(r *packetRow) int64 { return r.TimeMs }, packetParams),
		byDay("raw_errors", "find_raw_row", errors, errorColumns,
			func(r *schema.PortError) int64 { return r.EndMs }, func(r *schema.PortError) Params { return originParams(r.Origin) }),
	)
	return in
}

func (b Batch) appendUsage(rows []usageRow, usage []schema.LinkUsage) []usageRow {
	ledger := b.Ledger.id()
	rows = slices.Grow(rows, len(usage))
	for i := range usage {
		rows = append(rows, usageRow{&usage[i], ledger, b.Plan.Number})
	}
	return rows
}

// sortMinutes puts rows in the order of the table's key, which spares ClickHouse sorting and copying every column.
func sortMinutes(rows []usageRow) []usageRow {
	slices.SortFunc(rows, func(a, b usageRow) int {
		if order := cmp.Compare(a.StartS/3600, b.StartS/3600); order != 0 {
			return order
		}
		if order := cmp.Or(strings.Compare(a.Src.GUID, b.Src.GUID), cmp.Compare(a.Src.Number, b.Src.Number)); order != 0 {
			return order
		}
		return cmp.Or(strings.Compare(a.Fabric, b.Fabric), strings.Compare(a.Dst.GUID, b.Dst.GUID), cmp.Compare(a.Dst.Number, b.Dst.Number),
			strings.Compare(a.Kind, b.Kind), cmp.Compare(a.Source, b.Source), cmp.Compare(a.Observer, b.Observer),
			cmp.Compare(a.StartS, b.StartS), cmp.Compare(a.ledger, b.ledger))
	})
	return rows
}

func usageParams(r *usageRow, plan Plan) Params {
	// The first release left a row's ledger at 0, so its batches are looked for there too.
	formerLedger := r.ledger
	if plan.Version <= 1 {
		formerLedger = 0
	}
	return Params{
		"fabric": r.Fabric, "guid": r.Src.GUID, "port": r.Src.Number, "source": int8(r.Source), "observer": r.Observer,
		"batch": r.batch, "ledger": r.ledger, "former_ledger": formerLedger,
	}
}

func packetParams(r *packetRow) Params {
	params := originParams(r.Origin)
	params["batch"] = r.batch
	return params
}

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
		pieces = append(pieces, piece{table, day, func() []column { return columns(same) }, firstRowSQL, params})
		rows = others
	}
	return pieces
}

// token returns the token of a batch's first try at a piece, or of a later one. Only the first is shared with other partitions.
func (p piece) token(b Batch, round int) string {
	token := fmt.Sprintf("%x/%d/%d", b.Plan.Token, p.day, round)
	if round > 0 && b.Plan.Version >= CompactPlanVersion {
		token += "/" + strconv.Itoa(b.Ledger.partition)
	}
	return token
}

// send inserts everything under the first token of a batch that is part of the insertion.
func (in insertion) send(ctx context.Context, server *Store, b Batch) error {
	if err := in.describe(ctx, server); err != nil {
		return err
	}
	for _, p := range in.pieces {
		if err := server.insert(ctx, p.table, p.token(b, 0), p.columns()); err != nil {
			return err
		}
	}
	if err := in.sendReplacing(ctx, server); err != nil {
		return err
	}
	if len(in.states) == 0 {
		return nil
	}
	return server.insert(ctx, "port_states", "", stateColumns(in.states)) // Rows that come twice replace each other.
}

func (in insertion) sendReplacing(ctx context.Context, server *Store) error {
	for _, p := range in.replacing {
		if err := server.insert(ctx, p.table, "", p.columns()); err != nil {
			return err
		}
	}
	return nil
}

func (in insertion) describe(ctx context.Context, server *Store) error {
	if len(in.series) == 0 {
		return nil
	}
	if err := server.insert(ctx, "port_series", "", seriesColumns(in.series)); err != nil {
		return err
	}
	for _, row := range in.series {
		row.describedIn.add(row.key)
	}
	return nil
}

// InsertRows adds a batch to every table. After a failure, call it again with the same plan and
// rows, which the tables that already have them ignore, and then call CompleteRows.
// If other partitions share the plan's token, always call CompleteRows, since one of them may have used the token up.
func (l Ledger) InsertRows(ctx context.Context, plan Plan, rows *schema.Rows) error {
	b := Batch{l, plan, rows}
	return b.alone(ctx, func(server *Store) error { return newInsertion(b).send(ctx, server, b) })
}

// CompleteRows looks for the partition's latest batch in every table, and adds it where it is missing.
// InsertRows alone is not enough: a server that died after noting a token and before keeping the rows
// ignores every later insert with that token.
func (l Ledger) CompleteRows(ctx context.Context, plan Plan, rows *schema.Rows) error {
	b := Batch{l, plan, rows}
	return b.alone(ctx, func(server *Store) error {
		in := newInsertion(b)
		if err := in.describe(ctx, server); err != nil {
			return err
		}
		for _, p := range in.pieces {
			if err := p.complete(ctx, server, b); err != nil {
				return err
			}
		}
		return in.sendReplacing(ctx, server)
	})
}

// complete inserts the piece under one token after another, until its first row shows. If it still does not
// show after the last token, complete returns nil. That happens to rows that are past their retention, which
// the server drops, and an error would hold up the partition for ever.
func (p piece) complete(ctx context.Context, server *Store, b Batch) error {
	for round := range tokensToTry {
		found, err := selectOwn[count](ctx, server, p.table, sql(p.firstRowSQL), p.firstRow)
		if err != nil || found[0].N > 0 {
			return err
		}
		if err := server.insert(ctx, p.table, p.token(b, round), p.columns()); err != nil {
			return err
		}
	}
	return nil
}
