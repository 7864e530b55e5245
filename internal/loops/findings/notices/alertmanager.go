package notices

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ibscope/ibscope/internal/base/terminal"
)

const (
	alertsPath = "/api/v2/alerts"
	// standingAlert is long because Alertmanager calls an alert resolved when it runs out. Were it short, the death of
	// ibscope would announce that all is well.
	standingAlert = 24 * time.Hour
	// briefAlert outlasts Alertmanager's usual group_wait of 30 s, so that somebody is told.
	briefAlert = 3 * time.Minute
	// clockSkew is how far this host's clock may be ahead of Alertmanager's, which passes over an earlier end that is still to come.
	clockSkew = 10 * time.Second
)

// alert is one in Alertmanager's API, which knows it by its labels.
type alert struct {
	Labels       map[string]string `json:"labels"`
	Annotations  map[string]string `json:"annotations,omitempty"`
	StartsAt     time.Time         `json:"startsAt,omitzero"`
	EndsAt       time.Time         `json:"endsAt"`
	GeneratorURL string            `json:"generatorURL,omitempty"`
}

// alertFor takes a finished notice.
func alertFor(n Notice, ends time.Time) alert {
	a := alert{
		Labels:      map[string]string{"severity": n.Severity, "fabric": n.Fabric, "notice": n.ID},
		Annotations: map[string]string{"summary": n.Headline(), "description": n.details()},
		// The database's clock may be ahead of this host's, and Alertmanager refuses an alert that ends before it starts.
		StartsAt: slices.MinFunc([]time.Time{n.Time, time.Now()}, time.Time.Compare), EndsAt: ends, GeneratorURL: n.URL,
	}
	switch n.Event {
	case Test:
		a.Labels["alertname"] = "IbscopeTest"
	case Blind:
		a.Labels["alertname"] = "IbscopeBlind"
	case Summary:
		a.Labels["alertname"] = "InfiniBandStorm"
	default:
		e := n.Findings[0]
		a.Labels["alertname"], a.Labels["finding"], a.Labels["where"], a.Labels["episode"] = "InfiniBandFinding", e.Finding, e.Where, e.Episode
		a.Annotations["evidence"], a.Annotations["next_step"] = e.Evidence, e.NextStep
		for i, end := range e.Ends {
			prefix := []string{"", "peer_"}[i]
			a.Labels[prefix+"guid"], a.Labels[prefix+"name"], a.Labels[prefix+"rack"] = end.GUID, end.Name, end.Rack
			if end.Port != 0 {
				a.Labels[prefix+"port"] = fmt.Sprint(end.Port)
			}
			if end.Host != "" {
				a.Labels["host"] = end.Host
			}
		}
	}
	maps.DeleteFunc(a.Labels, func(_, value string) bool { return value == "" })
	return a
}

// identity returns the labels as JSON, whose keys are sorted.
func (a alert) identity() string {
	text, _ := json.Marshal(a.Labels) // Strings always encode.
	return string(text)
}

// resolved returns what ends an alert. It says whether the fault is over, since a mute ends an alert too.
func resolved(identity string, board *Board) (alert, error) {
	a := alert{EndsAt: time.Now().Add(-clockSkew)}
	err := json.Unmarshal([]byte(identity), &a.Labels)
	summary := "Each finding of this storm has closed, is muted, or has an alert of its own"
	if episode := a.Labels["episode"]; episode != "" {
		status := map[bool]string{false: "CLOSED", true: "Still open, but muted or announced anew"}[board.IsOpen[episode]]
		summary = terminal.Safe(fmt.Sprintf("%s: %s at %s", status, a.Labels["finding"], a.Labels["where"]))
	}
	a.Annotations = map[string]string{"summary": summary}
	return a, err
}

// standingAlerts returns the alerts that should be firing, and their identities in order.
func (t Target) standingAlerts(board *Board) (alerts []alert, identities []string) {
	for _, n := range board.Standing {
		a := alertFor(n.finished(t.mapURL), time.Now().Add(standingAlert))
		alerts, identities = append(alerts, a), append(identities, a.identity())
	}
	slices.Sort(identities)
	return alerts, identities
}

// mirror makes Alertmanager's alerts those of the board. It held firing before, and has not been told of the missed notices.
// It returns what it holds now.
func (t Target) mirror(ctx context.Context, board *Board, firing []string, missed []Notice) ([]string, error) {
	alerts, identities := t.standingAlerts(board)
	for _, identity := range firing {
		if _, stands := slices.BinarySearch(identities, identity); !stands {
			over, err := resolved(identity, board)
			if err != nil {
				return nil, err
			}
			alerts = append(alerts, over)
		}
	}
	for _, n := range missed {
		// Alertmanager tells nobody of an alert that arrives resolved, so one that came and went meanwhile fires briefly.
		if over, isLate := overUnheard(n, board); isLate {
			late := alertFor(over.finished(t.mapURL), time.Now().Add(briefAlert))
			late.Labels["late"], late.Annotations["summary"] = "true", "Over by now, and delivered late: "+late.Annotations["summary"]
			alerts = append(alerts, late)
		}
	}
	if len(alerts) == 0 {
		return nil, nil
	}
	return identities, post(ctx, t, alerts)
}

// overUnheard cuts a notice down to the findings that are over, and whose alert never fired. It reports whether there are any.
func overUnheard(n Notice, board *Board) (Notice, bool) {
	over := slices.DeleteFunc(slices.Clone(n.Findings), func(e Entry) bool { return board.IsOpen[e.Episode] || e.Event == Closed && !e.Unannounced })
	if len(over) == 0 || len(over) == len(n.Findings) {
		return n, len(over) > 0
	}
	return New(n.ID, n.Fabric, n.Time, over), true
}
