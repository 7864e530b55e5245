package topology

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

// Snapshot is a fabric's topology and agent map, valid from a moment on. It is read-only.
type Snapshot struct {
	// ID is 0 until the snapshot is stored.
	ID         uint32
	FabricName string
	ValidFrom  time.Time
	Fabric     *Fabric
	Agents     []AgentRule
}

// Update is a request to store a dump.
type Update struct {
	FabricName string
	ValidFrom  time.Time
	// Dump may be nil for Propose after a first snapshot, whose nodes and links then stand.
	Dump *Dump
	// Names and Agents, when nil, are carried over from the snapshot before.
	Names  NameMap
	Agents *AgentMap
	// Force accepts a dump that lacks a large part of the snapshot before, or is of another subnet.
	// What it lacks stays as missing, unless it is of another subnet.
	Force bool
	// Routes, when nil, are carried over, unless many LIDs have moved. Adaptive, when nil, is always carried over.
	Routes   *Routes
	Adaptive *bool
	// KeepMissing keeps the links that the dump lacks, as missing.
	KeepMissing bool
	// Labels, when nil, are carried over from the snapshot before.
	Labels *LabelFile
}

// Proposal is what storing an Update would do.
type Proposal struct {
	// Snapshot is nil if the update says nothing new.
	Snapshot *Snapshot
	Counts   Counts
	Changes  []Change
	Warnings []Problem
}

const maxProblemsShown = 5

// Propose works out the snapshot that follows earlier, which may be nil, or says why there is none.
func (u Update) Propose(earlier *Snapshot) (Proposal, error) {
	first := earlier == nil
	if first {
		earlier = &Snapshot{Fabric: &Fabric{}}
	} else if u.Dump == nil {
		u.Dump, u.KeepMissing = earlier.Fabric.asDump(), true
	}
	next := &Snapshot{FabricName: u.FabricName, ValidFrom: u.ValidFrom, Agents: earlier.Agents}
	fabric, problems := u.Build(earlier.Fabric)
	counts := fabric.Count()
	if Refusal(problems) == nil {
		problems = append(problems, u.follow(fabric, earlier.Fabric)...)
		fabric.relabelMissing()
	}
	if u.Labels != nil {
		problems = append(problems, u.Labels.Check(fabric)...)
	}
	next.Fabric = fabric
	problems = append(problems, u.Route(fabric, earlier.Fabric)...)
	if u.Agents != nil {
		misfits := u.Agents.Check(fabric)
		if Refusal(misfits) != nil && u.KeepMissing && !first {
			// An agent map that no longer fits must not keep the poller from following the fabric.
			misfits = asWarnings(misfits, ", so the stored agent map stands")
		} else {
			next.Agents = u.Agents.Rules
		}
		problems = append(problems, misfits...)
	}
	if err := Refusal(problems); err != nil {
		return Proposal{}, err
	}

	proposal := Proposal{Snapshot: next, Counts: counts, Warnings: problems}
	if first {
		return proposal, nil
	}
	proposal.Changes = Diff(earlier.Fabric, fabric)
	if !fabric.Tables.equal(earlier.Fabric.Tables) || fabric.Adaptive != earlier.Fabric.Adaptive {
		proposal.Changes = append(proposal.Changes, Change{Kind: RoutesChanged, Before: earlier.Fabric.routing(), After: fabric.routing()})
	}
	if !slices.Equal(earlier.Agents, next.Agents) {
		proposal.Changes = append(proposal.Changes, Change{
			Kind: AgentMapChanged, Before: fmt.Sprintf("%d rows", len(earlier.Agents)), After: fmt.Sprintf("%d rows", len(next.Agents)),
		})
	}
	if len(proposal.Changes) == 0 && earlier.Fabric.equal(fabric) {
		proposal.Snapshot = nil
	}
	return proposal, nil
}

// Refusal returns the first few fatal problems as one error, or nil if there are none.
func Refusal(problems []Problem) error {
	var fatal []error
	for _, problem := range problems {
		if problem.Fatal {
			fatal = append(fatal, problem)
		}
	}
	if more := len(fatal) - maxProblemsShown; more > 0 {
		fatal = append(fatal[:maxProblemsShown], fmt.Errorf("and %d more, which \"ibscope topology check\" lists", more))
	}
	return errors.Join(fatal...)
}

// asWarnings makes the fatal problems warnings, and adds to each what is done in place of refusing.
func asWarnings(problems []Problem, consequence string) []Problem {
	for i := range problems {
		if problems[i].Fatal {
			problems[i].Fatal = false
			problems[i].Message += consequence
		}
	}
	return problems
}

func (f *Fabric) equal(other *Fabric) bool {
	isRelabelled := func(node Node) bool { return !maps.Equal(f.NodeLabels[node.GUID], other.NodeLabels[node.GUID]) }
	return slices.Equal(f.Nodes, other.Nodes) && slices.Equal(f.Links, other.Links) && maps.Equal(f.Names, other.Names) &&
		slices.Equal(f.Moves, other.Moves) && !slices.ContainsFunc(f.Nodes, isRelabelled)
}
