package poller

import (
	"errors"
	"sync"
	"time"

	"github.com/ibscope/ibscope/internal/base/mad"
)

// optional is whether a device has something that nothing promises. Some devices say no by silence, which takes seconds.
type optional struct {
	answered   bool
	askAgainAt time.Time
}

// ask runs query unless it has only ever failed, and did so lately.
func (o *optional) ask(query func() error) error {
	const rest = 15 * time.Minute
	if time.Now().Before(o.askAgainAt) {
		return mad.ErrRefused
	}
	err := query()
	o.answered = o.answered || err == nil
	if !o.answered {
		o.askAgainAt = time.Now().Add(rest)
	}
	return err
}

// model is a kind of chip, as NodeInfo gives it.
type model struct{ vendor, device uint32 }

func readModel(nodeInfo *mad.Data) model {
	return model{uint32(mad.Field(nodeInfo, 296, 24)), uint32(mad.Field(nodeInfo, 240, 16))}
}

type modelAttribute struct {
	model
	class     mad.Class
	attribute uint16
}

// silences knows which models seem to ignore an attribute, so that not each of thousands of devices is waited for.
type silences struct {
	mu sync.Mutex
	// counts has the devices that were silent, or answeredOnce.
	counts map[modelAttribute]int
	turns  int
}

const answeredOnce = -1

// judge says whether one try is enough for the next device, and whether it can even be passed over.
func (s *silences) judge(of modelAttribute) (oneTry, passOver bool) {
	const usual, certain, askedOneIn = 8, 64, 7
	s.mu.Lock()
	defer s.mu.Unlock()
	s.turns++
	return s.counts[of] >= usual, s.counts[of] >= certain && s.turns%askedOneIn != 0
}

func (s *silences) note(of modelAttribute, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case err == nil:
		s.counts[of] = answeredOnce
	case errors.Is(err, mad.ErrNoAnswer) && s.counts[of] != answeredOnce:
		s.counts[of]++
	}
}

// getOptional spends less on a device if many others of its model have been silent, and none has ever answered. Check asks them all.
func (v *visit) getOptional(o *optional, class mad.Class, attribute uint16, port uint8) error {
	if o.answered {
		return v.get(class, attribute, port)
	}
	return o.ask(func() error {
		of := modelAttribute{v.model, class, attribute}
		oneTry, passOver := v.fabric.silences.judge(of)
		if passOver && v.fabric.survey == nil {
			return mad.ErrRefused
		}
		err := v.ask(mad.Query{Class: class, Attribute: attribute, Port: port, Brief: oneTry})
		v.fabric.silences.note(of, err)
		return err
	})
}
