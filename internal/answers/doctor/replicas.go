package doctor

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/ibscope/ibscope/sink/store"
)

func (e *examination) checkOwnWrites(ctx context.Context) {
	const check = "replicas"
	err := e.Store.CheckOwnWrites(ctx)
	if unsafe, found := errors.AsType[*store.OwnWritesError](err); found {
		e.note(check, Failure, "workers could store rows twice, because "+unsafe.Cause, unsafe.Remedy)
	} else if err != nil {
		e.note(check, Warning, "cannot tell whether workers read what they write: "+err.Error(), "Check that this machine reaches every server")
	}
}

// checkQuorum sees only this user's profile, so "doctor --as worker" runs it too.
func (e *examination) checkQuorum(ctx context.Context) {
	const check = "replicas"
	replicas, _ := e.Store.FewestReplicas(ctx) // A layout that cannot be read is reported by the checks before this one.
	if replicas == 0 {
		return
	}
	setting, err := store.Value[string](ctx, e.Store, "SELECT toString(getSetting('insert_quorum'))", nil)
	if e.failed(check, err, queryRemedy) {
		return
	}
	quorum, _ := strconv.Atoi(setting)
	if setting == "auto" {
		quorum = replicas/2 + 1
	}
	const remedy = "Remove insert_quorum from the profile, or give each shard three replicas and set it to 'auto'"
	message := fmt.Sprintf("this user's insert_quorum needs %d replicas, and a shard has %d", quorum, replicas)
	switch {
	case quorum > replicas:
		e.note(check, Failure, message+", so it can write nothing there", remedy)
	case quorum == replicas && quorum > 1:
		e.note(check, Warning, message+", so its writes stop whenever one restarts", remedy)
	}
}
