package notices

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ibscope/ibscope/sink/store"
)

const (
	// refreshEvery is how soon an Alertmanager that has lost its alerts has them again.
	refreshEvery = time.Minute
	// noteEvery keeps an idle target's record from expiring, and tells doctor that it is in use.
	noteEvery = time.Hour
	// A target that no loop has served for forgetAfter starts anew, and is not sent months of old news.
	forgetAfter = 7 * 24 * time.Hour
	// No loop is behind another for longestLag. A target that stays ahead of the rounds has outlived them, and starts anew.
	longestLag = 10 * time.Minute
	// mostBriefed is how many open notices a new target gets one by one. More become a summary.
	mostBriefed = 2
	// roundsAtOnce bounds what an Alertmanager is sent of a backlog in one request.
	roundsAtOnce = 200
)

// Board is what stands after a round. It is read-only.
type Board struct {
	Round uint64
	Time  time.Time
	// Standing has each notice that still holds, with only those of its findings that are open and not muted.
	Standing []Notice
	// IsOpen has the id of each open episode.
	IsOpen map[string]bool
}

// Courier delivers to one target, in order and at least once. ClickHouse keeps how far the target has come, in numbered steps:
//
//  1. The courier stores a step with a lease. Of several loops only the first succeeds, and the others wait for the lease to end.
//  2. It sends.
//  3. It stores a step that says how that went, and has no lease.
//
// A loop that is killed between 2 and 3 leaves a notice that is sent again.
type Courier struct {
	Target Target
	db     *store.Store
	owner  string
	// unsaved is step 3, if ClickHouse failed to store it.
	unsaved *store.NoticeDelivery
}

// NewCourier returns a courier, which is for one goroutine.
func NewCourier(target Target, db *store.Store) *Courier {
	return &Courier{Target: target, db: db, owner: rand.Text()}
}

// Outcome is what one call of DeliverNext did.
type Outcome struct {
	// Delivered is how many notices the target took.
	Delivered int
	// HasMore says that it is worth calling again at once.
	HasMore bool
	// Failure is why the target's last attempt failed, whichever loop made it, or empty.
	Failure string
}

// DeliverNext makes at most one attempt. An error is ClickHouse's, and never the target's.
func (c *Courier) DeliverNext(ctx context.Context, board *Board) (Outcome, error) {
	if err := c.save(ctx); err != nil {
		return Outcome{}, err
	}
	last, err := c.db.LastNoticeDelivery(ctx, c.Target.Name)
	if err != nil {
		return Outcome{}, err
	}
	isLeased := last.Owner != c.owner && last.Age < last.Lease
	// A loop that is a round behind another would bring back an alert that the other has resolved.
	isAhead := last.Round > board.Round+1
	if isLeased || isAhead && last.Age < longestLag {
		return Outcome{Failure: last.Failure}, nil
	}
	if last.Round == 0 || isAhead || last.Age >= forgetAfter {
		_, err := c.claim(ctx, store.NoticeDelivery{Step: last.Step + 1, Round: board.Round + 1, Briefing: c.briefing(board), Firing: last.Firing})
		return Outcome{HasMore: true}, err
	}
	plan := c.planNotice
	if c.Target.HoldsAlerts() {
		plan = c.planMirror
	}
	next, err := plan(ctx, board, &last)
	if err != nil || next == nil && last.Age < noteEvery {
		return Outcome{Failure: last.Failure}, err
	}
	return c.attempt(ctx, last, next)
}

// errand sends something. If that succeeds it moves the delivery on, and returns how many notices that was.
type errand func(ctx context.Context, delivery *store.NoticeDelivery) (int, error)

func (c *Courier) attempt(ctx context.Context, delivery store.NoticeDelivery, send errand) (Outcome, error) {
	delivery.Step, delivery.Lease = delivery.Step+1, 0
	if send != nil {
		delivery.Lease = 2*c.Target.timeout + time.Second
	}
	if won, err := c.claim(ctx, delivery); !won || send == nil {
		return Outcome{Failure: delivery.Failure}, err
	}
	delivered, err := send(ctx, &delivery)
	delivery.Step, delivery.Lease, delivery.Failure = delivery.Step+1, 0, ""
	if err != nil {
		delivery.Failure = err.Error()
	}
	c.unsaved = &delivery
	return Outcome{Delivered: delivered, HasMore: delivered > 0, Failure: delivery.Failure}, c.save(ctx)
}

func (c *Courier) claim(ctx context.Context, delivery store.NoticeDelivery) (won bool, err error) {
	delivery.Target, delivery.Owner = c.Target.Name, c.owner
	return c.db.ClaimNoticeDelivery(ctx, delivery)
}

func (c *Courier) save(ctx context.Context) error {
	if c.unsaved == nil {
		return nil
	}
	_, err := c.claim(ctx, *c.unsaved)
	if err == nil {
		c.unsaved = nil
	}
	return err
}

// briefing tells a new target what is open. An Alertmanager needs none, since it is always sent all of that.
func (c *Courier) briefing(board *Board) []string {
	if c.Target.HoldsAlerts() {
		return nil
	}
	byFabric, briefing := map[string][]Notice{}, []Notice{}
	for _, n := range board.Standing {
		byFabric[n.Fabric] = append(byFabric[n.Fabric], n)
	}
	for fabric, standing := range byFabric {
		if len(standing) > mostBriefed {
			standing = []Notice{merged(IDOf("briefing", fabric, fmt.Sprint(board.Round)), board.Time, standing)}
		}
		briefing = append(briefing, standing...)
	}
	return Encode(briefing)
}

// planNotice returns the errand for the next notice, or nil if none waits.
func (c *Courier) planNotice(ctx context.Context, _ *Board, last *store.NoticeDelivery) (errand, error) {
	var stored string
	var advance func(*store.NoticeDelivery)
	if len(last.Briefing) > 0 {
		stored, advance = last.Briefing[0], func(d *store.NoticeDelivery) { d.Briefing = d.Briefing[1:] }
	} else {
		rounds, err := c.db.NoticeRoundsFrom(ctx, last.Round, 1)
		if len(rounds) == 0 {
			return nil, err
		}
		round, index := rounds[0], uint32(0)
		if round.Number == last.Round {
			index = last.Delivered
		}
		stored, advance = round.Notices[index], func(d *store.NoticeDelivery) {
			d.Round, d.Delivered = round.Number, index+1
			if int(d.Delivered) == len(round.Notices) {
				d.Round, d.Delivered = round.Number+1, 0
			}
		}
	}
	next, err := Decode([]string{stored})
	return func(ctx context.Context, d *store.NoticeDelivery) (int, error) {
		if err := c.Target.Send(ctx, next[0]); err != nil {
			return 0, err
		}
		advance(d)
		return 1, nil
	}, err
}

// planMirror returns the errand that brings an Alertmanager up to date, or nil if it is so.
func (c *Courier) planMirror(ctx context.Context, board *Board, last *store.NoticeDelivery) (errand, error) {
	rounds, err := c.db.NoticeRoundsFrom(ctx, last.Round, roundsAtOnce)
	upTo := board.Round
	if len(rounds) == roundsAtOnce {
		upTo = min(upTo, rounds[len(rounds)-1].Number)
	}
	var stored []string
	for _, round := range rounds {
		if round.Number <= upTo {
			stored = append(stored, round.Notices...)
		}
	}
	missed, decodeErr := Decode(stored)
	_, standing := c.Target.standingAlerts(board)
	isStale := len(standing) > 0 && last.Age >= refreshEvery || last.Failure != ""
	if err := errors.Join(err, decodeErr); err != nil || len(missed) == 0 && slices.Equal(standing, last.Firing) && !isStale {
		return nil, err
	}
	// This is stored before the request. One that fails, or whose loop is killed, may still open alerts that must be resolved one day.
	last.Firing = slices.Compact(slices.Sorted(slices.Values(slices.Concat(last.Firing, standing))))
	return func(ctx context.Context, d *store.NoticeDelivery) (int, error) {
		firing, err := c.Target.mirror(ctx, board, d.Firing, missed)
		if err != nil {
			return 0, err
		}
		d.Firing, d.Round = firing, upTo+1
		return len(missed), nil
	}, nil
}
