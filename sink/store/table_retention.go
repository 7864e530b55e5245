package store

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ibscope/ibscope/schema"
)

const day = 24 * time.Hour

// TableRetention is how long one table keeps its rows, whoever set that.
type TableRetention struct {
	schema.Table
	// TTL is the table's clause as the server has it, or empty if it keeps rows for good.
	TTL string
	// Keeps is 0 if there is no TTL, or if it is more than a row's time plus an interval.
	Keeps time.Duration
}

// TableRetentions returns the retention of each table that is in a class and that the user may see.
func (s *Store) TableRetentions(ctx context.Context) ([]TableRetention, error) {
	type tableTTL struct {
		Name string `ch:"declared"`
		TTL  string `ch:"ttl"`
	}
	stored, err := Select[tableTTL](ctx, s, sql("retention"), nil)
	var tables []TableRetention
	for _, table := range schema.Tables() {
		i := slices.IndexFunc(stored, func(t tableTTL) bool { return t.Name == table.Name })
		if table.Retention != schema.KeepFixed && i >= 0 {
			tables = append(tables, TableRetention{Table: table, TTL: stored[i].TTL, Keeps: readTTL(stored[i].TTL)})
		}
	}
	return tables, err
}

// plainTTL matches what schema.TTL writes, and what the server makes of "time + INTERVAL 3 DAY" and the like.
var plainTTL = regexp.MustCompile(
	`^(?:\(?toDate\(time\) \+ toIntervalDay\(1\)\)?|time|day|to(?:Date|DateTime|StartOfDay)\(time\)) \+ toInterval(Hour|Day|Week|Month|Year)\((\d{1,5})\)$`)

func readTTL(ttl string) time.Duration {
	match := plainTTL.FindStringSubmatch(ttl)
	if match == nil {
		return 0
	}
	unit := map[string]time.Duration{"Hour": time.Hour, "Day": day, "Week": 7 * day, "Month": 30 * day, "Year": 365 * day}[match[1]]
	count, _ := strconv.Atoi(match[2]) // The pattern allows only a few digits.
	const longest = 250 * 365 * day    // A time.Duration ends soon after.
	return min(time.Duration(count), longest/unit) * unit
}

// is reports whether the TTL is the one that schema.TTL writes. Some versions of ClickHouse add parentheses to it.
func (t TableRetention) is(days uint32) bool {
	bare := strings.NewReplacer("(", "", ")", "").Replace
	return bare("TTL "+t.TTL) == bare(schema.TTL(days))
}

// Days returns Keeps in whole days, rounded up.
func (t TableRetention) Days() uint32 { return uint32((t.Keeps + day - 1) / day) }
