package findings

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ibscope/ibscope/internal/loops/findings/notices"
	"github.com/ibscope/ibscope/sink/store"
)

// ledger is what the stored rounds add up to. Only a round that ClickHouse has kept changes it, whichever loop worked that out.
type ledger struct {
	round       uint64
	time, dueBy time.Time
	// resumed is the time of the first round after this loop's start, or after the last gap.
	resumed time.Time
	// open has the episodes by subject.
	open map[string]*episode
	// recent has each fabric's last few notices, oldest first. A restart forgets them, which may cost a storm two more notices.
	recent map[string][]notices.Notice
}

func newLedger() *ledger {
	return &ledger{open: map[string]*episode{}, recent: map[string][]notices.Notice{}}
}

func (l *ledger) apply(round store.StoredFindingRound) error {
	given, err := notices.Decode(round.Notices)
	if err != nil {
		return err
	}
	for _, state := range round.States {
		e := &episode{}
		if err := json.Unmarshal([]byte(state), e); err != nil {
			return fmt.Errorf("reading an episode of round %d: %w", round.Number, err)
		}
		l.open[subjectOf(e.Latest)] = e
		if e.IsClosed {
			delete(l.open, subjectOf(e.Latest))
		}
	}
	for _, n := range given {
		earlier := l.recent[n.Fabric]
		l.recent[n.Fabric] = append(earlier[max(0, len(earlier)-mostApart):], n)
	}
	if l.round > 0 && (l.resumed.IsZero() || round.Time.After(l.dueBy)) {
		l.resumed = round.Time
	}
	l.round, l.time, l.dueBy = round.Number, round.Time, round.DueBy
	return nil
}

// board returns what the couriers need.
func (l *ledger) board() *notices.Board {
	board := &notices.Board{Round: l.round, Time: l.time, IsOpen: map[string]bool{}}
	byNotice := map[string][]*episode{}
	for _, e := range l.open {
		board.IsOpen[e.ID] = true
		if e.Announced != nil && !e.Latest.Muted {
			byNotice[e.Announced.NoticeID] = append(byNotice[e.Announced.NoticeID], e)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(byNotice)) {
		var entries []notices.Entry
		for _, e := range byNotice[id] {
			entry := e.Announced.Entry
			entry.Evidence, entry.NextStep = e.Latest.Evidence, e.Latest.NextStep
			entries = append(entries, entry)
		}
		first := byNotice[id][0]
		n := notices.New(id, first.Latest.Fabric, first.Announced.Time, entries)
		// These two make an alert's labels, so they must not change as the findings of a storm close.
		n.Event, n.Severity = first.Announced.NoticeEvent, first.Announced.NoticeSeverity
		board.Standing = append(board.Standing, n)
	}
	slices.SortStableFunc(board.Standing, func(a, b notices.Notice) int { return cmp.Compare(a.Time.UnixMilli(), b.Time.UnixMilli()) })
	return board
}
