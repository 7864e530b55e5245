// Package doctor follows the data hop by hop, and says what is wrong and what to do about it.
package doctor

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/ibscope/ibscope/internal/base/clients"
	"github.com/ibscope/ibscope/internal/base/terminal"
	"github.com/ibscope/ibscope/sink/store"
)

// Status is how a check came out.
type Status string

// A warning is for data that is incomplete or suspect, and a failure for data that does not flow.
const (
	OK      Status = "ok"
	Skipped Status = "skipped"
	Warning Status = "warning"
	Failure Status = "failure"
)

const (
	hopTimeout = 30 * time.Second
	// staleAfter is longer than any usual polling interval.
	staleAfter = 6 * time.Minute
	// maxSkew is the clock error that starts to put rows into the wrong minute.
	maxSkew = 30 * time.Second
)

// Finding is the result of one check.
type Finding struct {
	// Check is a fixed name, such as datagrams or snapshot.
	Check   string `json:"check"`
	Status  Status `json:"status"`
	Message string `json:"message"`
	Remedy  string `json:"remedy,omitempty"`
}

// Report is every finding, in the order in which data flows.
type Report struct {
	Findings []Finding `json:"findings"`
}

// Patient is an installation.
type Patient struct {
	// Receivers are the HTTP addresses of receivers. Either server may be nil.
	Receivers []string
	Kafka     *clients.KafkaClient
	Store     *store.Store
	// Fabric, if set, is the only one whose data is looked at.
	Fabric string
	// Disk, if set, asks the embedded stack about its disk.
	Disk func(context.Context) (Disk, error)
}

type examination struct {
	Patient
	Report
	// lagging is set if workers are behind, which explains old batches without a wrong clock.
	lagging bool
}

// Examine runs every check that it can.
func (p Patient) Examine(ctx context.Context) Report {
	e := &examination{Patient: p}
	for _, hop := range []func(context.Context){e.checkReceivers, e.checkKafka, e.checkDisk, e.checkClickHouse} {
		ctx, cancel := context.WithTimeout(ctx, hopTimeout)
		hop(ctx)
		cancel()
	}
	return e.Report
}

func (e *examination) note(check string, status Status, message, remedy string) {
	e.Findings = append(e.Findings, Finding{check, status, message, remedy})
}

// failed notes err, if there is one, and reports whether there was.
func (e *examination) failed(check string, err error, remedy string) bool {
	if store.IsAccessDenied(err) {
		remedy = "GRANT " + readAll[0].On(e.Store.Database()) + ", or check another command's user with --as"
	}
	if err != nil {
		e.note(check, Failure, err.Error(), remedy)
	}
	return err != nil
}

// Failed reports whether any check failed.
func (r Report) Failed() bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Status == Failure })
}

// Write draws the report.
func (r Report) Write(w io.Writer) error {
	var table [][]string
	for _, f := range r.Findings {
		table = append(table, []string{string(f.Status), f.Check, f.Message})
		if f.Remedy != "" {
			table = append(table, []string{"", "", "→ " + f.Remedy})
		}
	}
	return terminal.Table(w, table)
}

func ago(t time.Time) string { return fmt.Sprintf("%s ago", terminal.Age(time.Since(t))) }
