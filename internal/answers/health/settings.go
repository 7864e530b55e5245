package health

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ibscope/ibscope/internal/base/terminal"
	"github.com/ibscope/ibscope/sink/store"
)

//go:embed queries/thresholds.sql
var thresholdsSQL string

// Threshold is a row of health_thresholds.
type Threshold struct {
	Name    string  `ch:"name" json:"name"`
	Value   float64 `ch:"value" json:"value"`
	Preset  float64 `ch:"preset" json:"preset"`
	Meaning string  `ch:"meaning" json:"meaning"`
	// IsSet holds if the site chose the value, even if that is the default.
	IsSet bool `ch:"is_set" json:"is_set"`
}

// Thresholds is all of them.
type Thresholds struct {
	Thresholds []Threshold `json:"thresholds"`
}

// SetThresholds applies settings of the form NAME=VALUE or NAME=default, if all are sound, and
// returns the thresholds as they then stand.
func SetThresholds(ctx context.Context, db *store.Store, settings []string) (Thresholds, error) {
	list := func() ([]Threshold, error) {
		return store.Select[Threshold](ctx, db, thresholdsSQL, nil)
	}
	all, err := list()
	if err != nil {
		return Thresholds{}, err
	}
	values := map[string]*float64{}
	for _, setting := range settings {
		name, text, _ := strings.Cut(setting, "=")
		i := slices.IndexFunc(all, func(t Threshold) bool { return strings.EqualFold(t.Name, name) })
		if i < 0 {
			return Thresholds{}, fmt.Errorf(`there is no threshold %q; "ibscope health thresholds" lists them`, name)
		}
		if values[all[i].Name] = nil; text == "default" {
			continue
		}
		value, err := strconv.ParseFloat(text, 64)
		if err != nil || !(value > 0) || math.IsInf(value, 0) {
			return Thresholds{}, fmt.Errorf("%s: expected a number above zero, or default", setting)
		}
		values[all[i].Name] = &value
	}
	for name, value := range values {
		if err := db.SetThreshold(ctx, name, value); err != nil {
			return Thresholds{}, err
		}
	}
	all, err = list()
	return Thresholds{all}, err
}

// Write draws the table.
func (t Thresholds) Write(w io.Writer) error {
	table := [][]string{{"NAME", "VALUE", "DEFAULT", "MEANING"}}
	for _, row := range t.Thresholds {
		value, preset := fmt.Sprint(row.Value), fmt.Sprint(row.Preset)
		// The view keeps the first release's default for this one, which is not used.
		if row.Name == "xmit_wait_tick_ns" {
			preset = "by rate"
		}
		if !row.IsSet {
			value = preset
		}
		table = append(table, []string{row.Name, value, preset, row.Meaning})
	}
	return terminal.Table(w, table)
}
