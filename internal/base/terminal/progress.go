package terminal

import (
	"fmt"
	"io"
	"time"
)

// Progress shows how far long work has come: in place on a terminal, else a line now and then.
type Progress struct {
	w           io.Writer
	title       string
	done, total int64
	inPlace     bool
	shownAt     time.Time
}

// NewProgress announces work of a known size.
func NewProgress(w io.Writer, title string, total int64) *Progress {
	p := &Progress{w: w, title: title, total: max(total, 1), inPlace: IsTerminal(w), shownAt: time.Now()}
	if !p.inPlace {
		_, _ = fmt.Fprintln(w, title)
	}
	return p
}

// Set says how much is done.
func (p *Progress) Set(done int64) {
	p.done = done
	if waited := time.Since(p.shownAt); waited > 5*time.Second || p.inPlace && waited > 100*time.Millisecond {
		p.show()
	}
}

// Write counts bytes as done.
func (p *Progress) Write(data []byte) (int, error) {
	p.Set(p.done + int64(len(data)))
	return len(data), nil
}

func (p *Progress) show() {
	p.shownAt = time.Now()
	share := min(float64(p.done)/float64(p.total), 1)
	if p.inPlace {
		_, _ = fmt.Fprintf(p.w, "\r%s %s %3.0f%%", p.title, Bar(share), 100*share)
	} else {
		_, _ = fmt.Fprintf(p.w, "  %.0f%%\n", 100*share)
	}
}

// Done ends the line.
func (p *Progress) Done() {
	if p.inPlace {
		p.show()
		_, _ = fmt.Fprintln(p.w)
	}
}
