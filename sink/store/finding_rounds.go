package store

import (
	"context"
	"fmt"
	"time"
)

// FindingRound is a row of finding_rounds.
type FindingRound struct {
	Number      uint64
	Time, DueBy time.Time
	// GapFrom is the time of the round before, if this one was overdue.
	GapFrom *time.Time
	Changes []EpisodeChange
	Notices []string
}

// EpisodeChange is an episode as a round left it. The view finding_history has all of it but State.
type EpisodeChange struct {
	Episode, Fabric, Finding, Severity, Key string
	Kinds                                   []string
	GUID, Label, Name                       string
	PeerGUID, PeerLabel, PeerName           string
	Port, PeerPort                          uint8
	Host                                    string
	// Closed is the zero time while it is open.
	Opened, Closed     time.Time
	Returns            uint32
	Evidence, NextStep string
	Muted, Absorbed    bool
	// State is the loop's own record of the episode.
	State string
}

// StoredFindingRound is what the loop reads back of a round.
type StoredFindingRound struct {
	Number  uint64    `ch:"number"`
	Time    time.Time `ch:"time"`
	DueBy   time.Time `ch:"due_by"`
	States  []string  `ch:"states"`
	Notices []string  `ch:"notices"`
}

// ClaimFindingRound stores a round, unless another loop has stored one with its number. It returns the one that was kept.
func (s *Store) ClaimFindingRound(ctx context.Context, round FindingRound) (StoredFindingRound, error) {
	type change = EpisodeChange
	changes := round.Changes
	kept, err := claim[StoredFindingRound](ctx, s, home, "finding_rounds", fmt.Sprint(round.Number), []column{
		cell("number", round.Number), cell("time", round.Time), cell("due_by", round.DueBy), cell("gap_from", round.GapFrom), cell("notices", round.Notices),
		arrayCell("changes.episode", changes, func(c *change) string { return c.Episode }),
		arrayCell("changes.fabric", changes, func(c *change) string { return c.Fabric }),
		arrayCell("changes.finding", changes, func(c *change) string { return c.Finding }),
		arrayCell("changes.kinds", changes, func(c *change) []string { return c.Kinds }),
		arrayCell("changes.severity", changes, func(c *change) string { return c.Severity }),
		arrayCell("changes.key", changes, func(c *change) string { return c.Key }),
		arrayCell("changes.guid", changes, func(c *change) string { return c.GUID }),
		arrayCell("changes.port", changes, func(c *change) uint8 { return c.Port }),
		arrayCell("changes.label", changes, func(c *change) string { return c.Label }),
		arrayCell("changes.name", changes, func(c *change) string { return c.Name }),
		arrayCell("changes.peer_guid", changes, func(c *change) string { return c.PeerGUID }),
		arrayCell("changes.peer_port", changes, func(c *change) uint8 { return c.PeerPort }),
		arrayCell("changes.peer_label", changes, func(c *change) string { return c.PeerLabel }),
		arrayCell("changes.peer_name", changes, func(c *change) string { return c.PeerName }),
		arrayCell("changes.host", changes, func(c *change) string { return c.Host }),
		arrayCell("changes.opened_ms", changes, func(c *change) int64 { return c.Opened.UnixMilli() }),
		arrayCell("changes.closed_ms", changes, func(c *change) int64 { return max(c.Closed.UnixMilli(), 0) }),
		arrayCell("changes.returns", changes, func(c *change) uint32 { return c.Returns }),
		arrayCell("changes.evidence", changes, func(c *change) string { return c.Evidence }),
		arrayCell("changes.next_step", changes, func(c *change) string { return c.NextStep }),
		arrayCell("changes.muted", changes, func(c *change) bool { return c.Muted }),
		arrayCell("changes.absorbed", changes, func(c *change) bool { return c.Absorbed }),
		arrayCell("changes.state", changes, func(c *change) string { return c.State }),
	}, sql("finding_rounds"), Params{"from": round.Number, "most": 1, "with_notices": false})
	if err != nil {
		return StoredFindingRound{}, err
	}
	return kept[0], nil
}

// FindingRoundsFrom returns at most so many rounds, in order, from a number on.
func (s *Store) FindingRoundsFrom(ctx context.Context, number uint64, most int) ([]StoredFindingRound, error) {
	return selectOnShard[StoredFindingRound](ctx, s, home, "finding_rounds", sql("finding_rounds"), Params{"from": number, "most": most, "with_notices": false})
}

// NoticeRoundsFrom is FindingRoundsFrom for those that gave a notice.
func (s *Store) NoticeRoundsFrom(ctx context.Context, number uint64, most int) ([]StoredFindingRound, error) {
	return selectOnShard[StoredFindingRound](ctx, s, home, "finding_rounds", sql("finding_rounds"), Params{"from": number, "most": most, "with_notices": true})
}

// LatestFindingRound returns the last round, with the States of all episodes that were open after it, and with no Notices.
// Its Number is 0 if there is none.
func (s *Store) LatestFindingRound(ctx context.Context) (StoredFindingRound, error) {
	rows, err := selectOnShard[StoredFindingRound](ctx, s, home, "finding_rounds", sql("latest_finding_round"), nil)
	if len(rows) == 0 {
		return StoredFindingRound{}, err
	}
	return rows[0], err
}
