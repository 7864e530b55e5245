package describe

import (
	"fmt"
	"strings"
	"time"

	"github.com/ibscope/ibscope/internal/base/terminal"
	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink/store"
)

// Retention says how long rows are kept: by class if each class's tables agree, and otherwise table by table.
func Retention(tables []store.TableRetention) string {
	days, uniform := map[schema.RetentionClass]uint32{}, true
	for _, table := range tables {
		if days[table.Retention] == 0 {
			days[table.Retention] = table.Days()
		}
		uniform = uniform && table.Keeps > 0 && table.Keeps == time.Duration(days[table.Retention])*24*time.Hour
	}
	if uniform {
		return fmt.Sprintf("It keeps raw rows %s, minutes %d, hours %d and errors %d.",
			terminal.Count(days[schema.KeepRaw], "day"), days[schema.KeepMinutes], days[schema.KeepHours], days[schema.KeepErrors])
	}
	lines := []string{"Some retention was set by hand. The tables keep their rows so:"}
	for _, table := range tables {
		lines = append(lines, fmt.Sprintf("  %s: %s", table.Name, howLong(table)))
	}
	return strings.Join(lines, "\n")
}

func howLong(table store.TableRetention) string {
	switch {
	case table.TTL == "":
		return "for good"
	case table.Keeps == 0 || table.Keeps%(24*time.Hour) != 0:
		return "by TTL " + table.TTL
	default:
		return terminal.Count(table.Days(), "day")
	}
}
