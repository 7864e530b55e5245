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
	if o.answered = o.answered || err == nil; !o.answered {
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
}

const answeredOnce = -1

func (s *silences) areUsual(of modelAttribute) bool {
	const enough = 8
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.counts[of] >= enough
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

// getOptional gives a device only one try if no other of its model has ever answered.
func (v *visit) getOptional(o *optional, class mad.Class, attribute uint16, port uint8) error {
	return o.ask(func() error {
		if o.answered {
			return v.get(class, attribute, port)
		}
		of := modelAttribute{v.model, class, attribute}
		err := v.ask(mad.Query{Class: class, Attribute: attribute, Port: port, Brief: v.fabric.silences.areUsual(of)})
		v.fabric.silences.note(of, err)
		return err
	})
}
