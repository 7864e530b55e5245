package ingest

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

const (
	longestPause = 20 * time.Millisecond
	// aloneFor is how long one goroutine reads all sockets in turn. Waking a thread for each pays only if there is more to do.
	aloneFor = 2 * time.Millisecond
)

// readSockets hands over each datagram until shortly after ctx ends. It empties the sockets in rounds,
// because waking for each datagram costs more than all the work on it.
func readSockets(ctx context.Context, sockets []*socket, handlerFor func(*socket) datagramHandler) error {
	// The pause is as long as 2 Gb/s, which is more than a socket can be read at, would take to fill its buffer.
	pause := min(longestPause, time.Duration(sockets[0].bufferBytes)*4*time.Nanosecond)
	pauses, err := newMetronome(pause)
	if err != nil {
		return fmt.Errorf("starting a timer for the sockets: %w", err)
	}
	defer pauses.stop()
	bursts := make([]*burst, len(sockets))
	for i, s := range sockets {
		if bursts[i], err = newBurst(s, handlerFor(s)); err != nil {
			return fmt.Errorf("getting memory to read from %s: %w", s.address, err)
		}
		defer bursts[i].free()
	}
	// After so many rounds in vain, the sockets are left until the kernel has something for one.
	// Short pauses make rounds too many to spend on that.
	emptyRoundsWhenIdle := 8
	if pause < longestPause/4 {
		emptyRoundsWhenIdle = 1
	}
	var stopAt time.Time
	for emptyRounds, isLast := 0, false; !isLast && err == nil; {
		if stopAt.IsZero() && ctx.Err() != nil {
			stopAt = time.Now().Add(lastReads)
		}
		if emptyRounds < emptyRoundsWhenIdle {
			pauses.await()
		} else {
			awaitDatagram(sockets, lastReads/2)
		}
		isLast = !stopAt.IsZero() && time.Now().After(stopAt)
		var found bool
		found, err = readRound(bursts, min(aloneFor, pause), pause)
		if found {
			emptyRounds = 0
		} else {
			emptyRounds++
		}
	}
	return err
}

// readRound empties the sockets, in turn at first and then side by side, and reports whether they held anything.
// It has an end, so that a socket that never empties does not keep the others unread.
func readRound(bursts []*burst, inTurn, sideBySide time.Duration) (found bool, err error) {
	for began, more := time.Now(), true; more; {
		more = false
		for _, b := range bursts {
			count, err := b.read()
			if err != nil {
				return found, err
			}
			found, more = found || count > 0, more || count == datagramsPerRead
		}
		if more && time.Since(began) > inTurn {
			var readers errgroup.Group
			for _, b := range bursts {
				readers.Go(func() error { return b.readFor(sideBySide) })
			}
			return true, readers.Wait()
		}
	}
	return found, nil
}

// awaitDatagram may return early, as after a signal. The next read shows any error that matters.
func awaitDatagram(sockets []*socket, longest time.Duration) {
	watched := make([]unix.PollFd, len(sockets))
	for i, s := range sockets {
		watched[i] = unix.PollFd{Fd: int32(s.fd), Events: unix.POLLIN}
	}
	_, _ = unix.Poll(watched, int(longest.Milliseconds()))
}
