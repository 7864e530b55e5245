package jobs

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/ibscope/ibscope/enrich/jobs"
	"github.com/ibscope/ibscope/internal/base/program"
)

const (
	// overlap covers the time that Slurm's database may take to hear of a job.
	overlap = 10 * time.Minute
	// fields ends with the two that a user chooses. See newDelimiter.
	fields = "JobID,User,State,Start,End,NodeList,Cluster,Account,JobName"
	// longestGreeting is how much a remote login may print before sacct does.
	longestGreeting = 64 << 10
)

// newDelimiter returns a word that nobody can guess, and that a remote shell leaves alone.
//
// A user may see it with ps while sacct runs. It is therefore so long that the 255 bytes which Slurm keeps of a name
// or an account hold only three: too few to make a row, or to reach a column in which a line break is text, and so
// swallow the next row. Its first letter occurs only once, so the end of a name cannot overlap with its start.
func newDelimiter() string {
	var random [32]byte
	_, _ = rand.Read(random[:]) // It never fails.
	return "x" + hex.EncodeToString(random[:])
}

// question is what one run of sacct is asked for.
type question struct {
	// back is the time, up to the present, in which the jobs ran.
	back   time.Duration
	fields string
	// delimiter is empty for sacct's own, the bar.
	delimiter string
}

// answer is what one run of sacct printed.
type answer struct {
	jobs.List
	question question
	// hasDelimiter holds if the question's delimiter was used. Otherwise, hasFields holds if the header
	// was the question's fields with bars between them.
	hasDelimiter, hasFields bool
	// refusal says why a list with bars was refused whole. A forged row can cause that, so it need not end the round.
	refusal error
}

// ask returns the jobs that ran in a time up to the present, and notes their clusters.
func (w *Watcher) ask(ctx context.Context, back time.Duration) (jobs.List, error) {
	got, err := w.run(ctx, question{back: back, fields: fields, delimiter: newDelimiter()})
	if exitedWithError(err) && !w.delimits {
		got, err = w.askAsFirstRelease(ctx, back, err)
	}
	if err != nil {
		return jobs.List{}, err
	}
	list := got.List
	if got.hasDelimiter {
		w.delimits = true
	} else if list, err = w.withoutForgedRows(ctx, got); err != nil {
		return jobs.List{}, err
	}
	if w.clusters == nil {
		w.clusters = map[string]bool{}
	}
	for _, job := range list.Jobs {
		w.clusters[job.Cluster] = true
	}
	return list, nil
}

func exitedWithError(err error) bool {
	_, exited := errors.AsType[*exec.ExitError](err)
	return exited
}

func (w *Watcher) run(ctx context.Context, q question) (answer, error) {
	sacct := w.Sacct
	// Unix seconds are the one form of time that a change of clocks leaves clear.
	sacct.Env = []string{"SLURM_TIME_FORMAT=%s"}
	arguments := []string{"--allusers", "--allocations", "--duplicates", "--parsable2", "--format=" + q.fields}
	if q.delimiter != "" {
		arguments = append(arguments, "--delimiter="+q.delimiter)
	}
	arguments = append(arguments, fmt.Sprintf("--starttime=now-%.0f", (q.back+overlap).Seconds()), "--endtime=now")
	return program.Run(ctx, sacct, func(name string, output io.Reader) (answer, error) { return w.read(q, name, output) }, arguments...)
}

func (w *Watcher) read(q question, name string, output io.Reader) (got answer, err error) {
	got.question = q
	buffered := bufio.NewReaderSize(output, longestGreeting)
	if q.delimiter != "" {
		got.List, err = w.Reader.ReadDelimited(name, buffered, q.delimiter)
		got.hasDelimiter = !errors.Is(err, jobs.ErrNotDelimited)
		if got.hasDelimiter {
			return got, err
		}
	}
	start, _ := buffered.Peek(longestGreeting) // An error comes again when the list is read.
	got.hasFields = slices.Contains(strings.Fields(string(start)), strings.ReplaceAll(q.fields, ",", "|"))
	got.List, got.refusal = w.Reader.ReadList(name, buffered)
	if got.hasFields {
		return got, nil
	}
	return got, got.refusal
}
