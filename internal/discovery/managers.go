package discovery

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/base/mad"
	"github.com/ibscope/ibscope/internal/base/timing"
)

// Manager is a subnet manager, as it describes itself.
type Manager struct {
	// GUID is its port's, and Node the node's that has that port, or 0 if that is not known.
	GUID, Node  topology.GUID
	Description string
	LID         uint16
	Priority    uint8
	// Activity counts up from when it started, and wraps.
	Activity uint32
	state    uint8
}

func (m Manager) String() string {
	return fmt.Sprintf("%s (LID %d, priority %d)", cmp.Or(m.Description, m.GUID.String()), m.LID, m.Priority)
}

// Managers is who manages a fabric.
type Managers struct {
	// Masters has the one with the best claim first. A sound fabric has one.
	Masters  []Manager
	Standbys int
	// Unsure marks a fabric with no master in sight, whose last master's port does not answer at all.
	Unsure bool
	// Evidence says in a sentence what was seen, unless there is one master.
	Evidence string
}

// handoverTime is allowed for one master to hand over to another. Meanwhile both or neither may say that they are master.
const handoverTime = 2 * time.Second

// Managers asks every subnet manager for its state. Anything but one master is reported only if a second look confirms it.
func (s *Survey) Managers(ctx context.Context) (Managers, error) {
	managers, err := s.askManagers(ctx)
	if err != nil || len(managers.Masters) == 1 {
		return managers, err
	}
	if !timing.Sleep(ctx, handoverTime) {
		return Managers{}, ctx.Err()
	}
	return s.askManagers(ctx)
}

// lastMaster returns the port that the local port was last configured from, or nil if that is not in the fabric.
func (s *Survey) lastMaster() *port {
	for _, end := range s.endPorts() {
		if lid := s.origins[0].masterLID; lid != 0 && end.lid == lid {
			return end
		}
	}
	return nil
}

// newManager reads SMInfo. End is the port that answered, or nil if it is not in the survey.
func newManager(smInfo *mad.Data, end *port, lid uint16) Manager {
	manager := readManager(smInfo)
	manager.LID = lid
	if end != nil && end.guid == manager.GUID {
		manager.Node, manager.Description = end.node.guid, strings.TrimSpace(end.node.description)
	}
	return manager
}

// gatherManagers returns the managers that answer, by port GUID. The planes of one adapter share a port GUID, and a manager.
func (s *Survey) gatherManagers(ctx context.Context, last *port) (map[topology.GUID]Manager, error) {
	answers := map[topology.GUID]Manager{}
	candidates := slices.DeleteFunc(s.endPorts(), func(end *port) bool { return !end.runsManager })
	err := inParallel(ctx, s, candidates, func(ctx context.Context, end *port) error {
		var data mad.Data
		if err := s.askOnce(ctx, end, mad.Query{Attribute: mad.SMInfo}, &data); err != nil {
			return fatal(err)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		manager := newManager(&data, end, end.lid)
		answers[manager.GUID] = manager
		return nil
	})
	origin := s.origins[0]
	isMaster := func(m Manager) bool { return m.state == masterState }
	if err != nil || origin.masterLID == 0 || slices.ContainsFunc(slices.Collect(maps.Values(answers)), isMaster) {
		return answers, err
	}
	// The master may have started since its port was read, or be where the survey does not reach. Its LID leads there all the same.
	var data mad.Data
	query := mad.Query{Class: mad.Subnet, LID: origin.masterLID, Plane: origin.plane, Attribute: mad.SMInfo, MKey: cmp.Or(last, origin).key}
	if err = s.local.Ask(ctx, query, &data); err == nil {
		manager := newManager(&data, last, origin.masterLID)
		answers[manager.GUID] = manager
	}
	return answers, fatal(err)
}

func (s *Survey) askManagers(ctx context.Context) (Managers, error) {
	last := s.lastMaster()
	answers, err := s.gatherManagers(ctx, last)
	var found Managers
	for _, manager := range answers {
		switch manager.state {
		case masterState:
			found.Masters = append(found.Masters, manager)
		case standbyState:
			found.Standbys++
		}
	}
	slices.SortFunc(found.Masters, func(a, b Manager) int {
		return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(a.GUID, b.GUID))
	})
	switch len(found.Masters) {
	case 0:
		found.Evidence, found.Unsure = s.whyNoMaster(last, answers)
	case 1:
	default:
		names := make([]string, len(found.Masters))
		for i, master := range found.Masters {
			names[i] = master.String()
		}
		found.Evidence = fmt.Sprintf("%d subnet managers say that they are master: %s", len(names), strings.Join(names, ", "))
	}
	return found, err
}

func (s *Survey) whyNoMaster(last *port, answers map[topology.GUID]Manager) (evidence string, unsure bool) {
	const none = "No subnet manager is master"
	switch origin := s.origins[0]; {
	case !origin.hasAddress:
		return "No master answers, and the local port does not say which it was", true
	case origin.masterLID == 0:
		return none + ", and none has set up the local port", false
	case last == nil && s.Unanswered() > 0:
		return fmt.Sprintf("No master answers. The last had LID %d, which may be behind a link that does not answer", origin.masterLID), true
	case last == nil:
		return fmt.Sprintf("%s. The last had LID %d, which has left the fabric", none, origin.masterLID), false
	}
	where := fmt.Sprintf("%s (LID %d)", cmp.Or(strings.TrimSpace(last.node.description), last.guid.String()), last.lid)
	switch _, answered := answers[last.guid]; {
	case answered:
		return fmt.Sprintf("%s. The last, on %s, is starting or standing by", none, where), false
	case !last.hasAddress:
		return fmt.Sprintf("No master answers. The last was on %s, whose port does not answer at all", where), true
	case last.runsManager:
		return fmt.Sprintf("%s. The last, on %s, is still there but does not answer", none, where), false
	}
	return fmt.Sprintf("%s. The last, on %s, has stopped", none, where), false
}
