package health

import (
	"context"
	_ "embed"
	"fmt"
	"time"

	"github.com/ibscope/ibscope/internal/base/terminal"
	"github.com/ibscope/ibscope/sink/store"
)

//go:embed queries/coverage.sql
var coverageSQL string

// staleAfter allows for a port's status being confirmed only once a minute.
const staleAfter = 2 * time.Minute

// BlindSpot is something that could be wrong without a finding, or with only a muted one.
type BlindSpot struct {
	Fabric string `json:"fabric"`
	What   string `json:"what"`
}

type coverage struct {
	Fabric       string `ch:"fabric"`
	Unheard      uint64 `ch:"unheard"`
	ByAgents     uint64 `ch:"by_agents"`
	WithoutWaits uint64 `ch:"without_waits"`
	// FirstUnheard and FirstWithoutWaits each name one such link end.
	FirstUnheard      string     `ch:"first_unheard"`
	FirstWithoutWaits string     `ch:"first_without_waits"`
	Newest            *time.Time `ch:"newest"`

	WithoutStates      uint64 `ch:"without_states"`
	FirstWithoutStates string `ch:"first_without_states"`

	WithoutRates        uint64 `ch:"without_rates"`
	FirstWithoutRates   string `ch:"first_without_rates"`
	Stuck               uint64 `ch:"stuck"`
	FirstStuck          string `ch:"first_stuck"`
	WithoutModules      uint64 `ch:"without_modules"`
	WithModules         uint64 `ch:"with_modules"`
	WithoutSensors      uint64 `ch:"without_sensors"`
	FirstWithoutSensors string `ch:"first_without_sensors"`
}

func (c coverage) addPhysical(add func(what string)) {
	if c.Stuck > 0 {
		add(fmt.Sprintf(`the raw error rate at %s whose counter of corrected symbols is full, such as %s; "poll --physical" reads counters that do not fill`,
			terminal.Count(c.Stuck, "link end"), c.FirstStuck))
	}
	if c.WithoutRates > 0 {
		add(fmt.Sprintf("the raw error rate, which shows a failing cable first, at %s where none was measured lately, such as %s",
			terminal.Count(c.WithoutRates, "link end"), c.FirstWithoutRates))
	}
	if c.WithoutModules > 0 {
		add(fmt.Sprintf(`heat and light at %s whose cable was not read lately, as "poll --physical" does`, terminal.Count(c.WithoutModules, "link end")))
	}
	// Where no register is read at all, the line above has said so.
	if c.WithoutSensors > 0 && c.WithModules > 0 {
		add(fmt.Sprintf("the temperature or the fans of %s that did not give them lately, such as %s", terminal.Count(c.WithoutSensors, "switch"), c.FirstWithoutSensors))
	}
}

func blindSpots(ctx context.Context, db *store.Store, fabric string) ([]BlindSpot, error) {
	fabrics, err := store.Select[coverage](ctx, db, coverageSQL, store.Params{"fabric": fabric})
	spots := []BlindSpot{}
	for _, c := range fabrics {
		add := func(what string) { spots = append(spots, BlindSpot{c.Fabric, what}) }
		if c.Unheard > 0 {
			add(fmt.Sprintf("anything at %s that nobody hears from, such as %s", terminal.Count(c.Unheard, "link end"), c.FirstUnheard))
		}
		if c.ByAgents > 0 {
			add(fmt.Sprintf("waits and MTUs at %s that only an sFlow agent watches", terminal.Count(c.ByAgents, "link end")))
		}
		if c.WithoutWaits > 0 {
			add(fmt.Sprintf("congestion at %s whose PortXmitWait is full, absent or not yet read twice, such as %s",
				terminal.Count(c.WithoutWaits, "link end"), c.FirstWithoutWaits))
		}
		if c.WithoutStates > 0 {
			add(fmt.Sprintf("whether the link is up at %s whose source gives no state, such as %s", terminal.Count(c.WithoutStates, "link end"), c.FirstWithoutStates))
		}
		c.addPhysical(add)
		if c.Newest != nil && time.Since(*c.Newest) > staleAfter {
			add(fmt.Sprintf("the last %s, in which no port was heard from", terminal.Age(time.Since(*c.Newest))))
		}
	}
	return spots, err
}
