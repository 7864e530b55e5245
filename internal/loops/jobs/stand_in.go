package jobs

import (
	"context"
	"strings"
	"time"

	"github.com/ibscope/ibscope/enrich/jobs"
)

// This file serves a site's script that stands in for sacct, and ignores or refuses --delimiter.

// firstFields are what the first release asked for.
const firstFields = "JobID,User,Account,State,Start,End,NodeList,JobName"

// askAsFirstRelease is for a script that refuses new arguments. If the old ones fail too, firstErr is returned.
func (w *Watcher) askAsFirstRelease(ctx context.Context, back time.Duration, firstErr error) (answer, error) {
	plain, err := w.run(ctx, question{back: back, fields: firstFields})
	if err != nil {
		return answer{}, firstErr
	}
	// A real sacct that has just got its database back must not be taken for such a script.
	if again, err := w.run(ctx, question{back: back, fields: fields, delimiter: newDelimiter()}); !exitedWithError(err) {
		return again, err
	}
	return plain, nil
}

var withoutUsersText = strings.NewReplacer(",Account", "", ",JobName", "")

// withoutForgedRows asks again for only the fields that no user chooses, and returns those jobs, with their accounts
// and names from the first answer. If the script does not let us choose the fields, the first answer is all there is.
func (w *Watcher) withoutForgedRows(ctx context.Context, first answer) (jobs.List, error) {
	if first.hasFields {
		bare, err := w.run(ctx, question{back: first.question.back, fields: withoutUsersText.Replace(first.question.fields)})
		switch {
		case err == nil && bare.hasFields:
			w.choosesFields = true
			copyUsersText(bare.Jobs, first.Jobs)
			return bare.List, bare.refusal
		case err != nil && (w.choosesFields || !exitedWithError(err)):
			return jobs.List{}, err
		}
	}
	w.warnOnce("the command takes neither sacct's --delimiter nor its --format, so a line break in a job's name can pass for a row")
	return first.List, first.refusal
}

func copyUsersText(to, from []jobs.Job) {
	type run struct {
		cluster, id, user string
		start             int64
	}
	runOf := func(job jobs.Job) run { return run{job.Cluster, job.ID, job.User, job.Start.Unix()} }
	named := map[run]jobs.Job{}
	for _, job := range from {
		named[runOf(job)] = job
	}
	for i, job := range to {
		same := named[runOf(job)]
		to[i].Account, to[i].Name = same.Account, same.Name
	}
}
