package findings

import (
	"fmt"
	"slices"
	"time"

	"github.com/ibscope/ibscope/internal/loops/findings/notices"
)

// mostApart is how many separate notices a fabric may give within calmRounds. More are a storm, whose news goes out as summaries.
const mostApart = 2

// news is an episode that has something to announce.
type news struct {
	*episode
	event notices.Event
}

// announce closes the episodes that are over, and returns the round's notices.
func (r *fabricRound) announce() (given []notices.Notice) {
	due, coming := r.sortOut()
	if len(due) == 0 {
		return nil
	}
	recent := slices.DeleteFunc(slices.Clone(r.ledger.recent[r.fabric]), func(n notices.Notice) bool { return r.hasLasted(n.Time, calmRounds) })
	followsStorm := len(recent) > mostApart || len(recent) > 0 && recent[len(recent)-1].Event == notices.Summary
	if len(due)+coming+len(recent) <= mostApart && !followsStorm {
		for _, one := range due {
			given = append(given, r.tell([]news{one}))
		}
		return given
	}
	// In a storm, news waits for what is still coming, and keeps its distance from the last notice.
	isOverdue := slices.ContainsFunc(due, func(n news) bool { return r.hasLasted(n.DueSince, patienceRounds) })
	if !isOverdue && (coming > 0 || followsStorm && !r.hasLasted(recent[len(recent)-1].Time, patienceRounds)) {
		return nil
	}
	return []notices.Notice{r.tell(due)}
}

// sortOut returns the news that is ready, and counts the news that will be in a round or so. It closes what has none.
func (r *fabricRound) sortOut() (due []news, coming int) {
	// The links of a switch or host that is back come up over a polling interval. It stays open until they have.
	isReturning := map[*episode]bool{}
	for _, e := range r.episodes {
		for _, death := range r.causes.deaths(e) {
			if r.isSeen[e] && r.trails(e, death) {
				isReturning[death] = true
			}
		}
	}
	for _, e := range r.episodes {
		event, isReady := r.newsOf(e)
		isReady = isReady && !isReturning[e]
		switch {
		case event == "":
			e.IsClosed = e.IsClosed || isReady
			if !e.isGone() {
				e.DueSince = time.Time{}
			}
		case isReady:
			due = append(due, news{e, event})
			if e.DueSince.IsZero() {
				e.DueSince = r.now
			}
		// An unknown finding and a lingering figure take minutes to be ready, which other news should not wait for.
		case e.Latest.Severity != "unknown" && (event != notices.Closed || e.endsAtOnce()):
			coming++
		}
	}
	return due, coming
}

// trails reports a link that is still out or silent, and not yet announced, just after its switch, host or fabric came back.
func (r *fabricRound) trails(e, death *episode) bool {
	return e.mayBeSign() && death.isGone() && !r.hasLasted(death.GoneSince, patienceRounds)
}

// newsOf returns what there is to say of an episode, if anything, and whether it is time to. For one that is gone, that is the time to close it.
func (r *fabricRound) newsOf(e *episode) (event notices.Event, isReady bool) {
	f := e.Latest
	switch {
	case e.IsClosed:
		return "", false
	case e.isGone():
		// One that came and went while its notice waited is announced all the same. A mute does not leave a ticket open for good.
		if e.Announced != nil || !e.DueSince.IsZero() && !f.Muted {
			event = notices.Closed
		}
		return event, r.isOver(e)
	case f.Muted || f.Severity == "info":
		return "", false
	case e.Announced == nil && !r.isSeen[e] && e.DueSince.IsZero():
		return "", false
	case e.Announced == nil:
		return notices.Opened, r.isCertain(e)
	case notices.Rank(f.Severity) > notices.Rank(e.Announced.Entry.Severity), isOut(f) && !e.Announced.WasOut:
		return notices.Worsened, true
	}
	return "", false
}

// isCertain reports whether a new finding has been seen for long enough to be what it seems.
func (r *fabricRound) isCertain(e *episode) bool {
	switch {
	case e.Latest.Severity == "unknown":
		// Every port is unwatched between the first snapshot and the first poll.
		return r.hasLasted(e.FirstSeen, calmRounds)
	case e.Latest.Kind == "fabric_silent":
		// After ibscope itself was off, every port is silent until its next poll.
		return r.hasLasted(e.FirstSeen, silenceRounds)
	case e.Latest.Kind == "silent":
		// When a poller stops, its ports fall silent over two minutes.
		return r.hasLasted(e.FirstSeen, patienceRounds)
	case !r.hasLasted(e.FirstSeen, 1), slices.ContainsFunc(r.causes.deaths(e), func(death *episode) bool { return r.trails(e, death) }):
		return false
	}
	return r.hasLasted(e.FirstSeen, patienceRounds) || !r.causes.mayBeDeadSwitch(e.Latest)
}

// tell returns one notice for all the news, and notes it in their episodes.
func (r *fabricRound) tell(all []news) notices.Notice {
	entries := make([]notices.Entry, len(all))
	for i, n := range all {
		entries[i] = n.entry(n.event, r.causes.topology())
	}
	notice := notices.New(notices.IDOf(all[0].ID, fmt.Sprint(r.ledger.round+1)), r.fabric, r.now, entries)
	for i, n := range all {
		n.DueSince, n.IsClosed = time.Time{}, n.event == notices.Closed
		wasOut := isOut(n.Latest) || n.Announced != nil && n.Announced.WasOut
		n.Announced = &announcement{notice.ID, notice.Event, notice.Severity, notice.Time, entries[i], wasOut}
	}
	return notice
}
