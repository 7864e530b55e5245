package topology

import (
	"errors"
	"io"
	"strings"

	"github.com/ibscope/ibscope/internal/base/textfile"
)

// Dump is what an ibnetdiscover file says, before it is checked against itself.
type Dump struct {
	file string
	// portsForm marks the output of ibnetdiscover -p, which has port GUIDs and no node GUIDs.
	portsForm bool
	nodes     []nodeSighting
	cables    []cableSighting
	problems  []Problem
}

// nodeSighting is a line's own node: a block's header, or the near end of a -p line.
type nodeSighting struct {
	Node
	line int
	// onlyAsPeer marks a node that has no line of its own.
	onlyAsPeer bool
}

// cableSighting is a cable as seen from one end. A whole dump sees each from both.
type cableSighting struct {
	near, far End
	farNode   Node
	rate      Rate
	line      int
}

// ReadDump reads any form of ibnetdiscover output, amid whatever else a terminal printed.
// It fails only if the file is no topology at all; Build reports what is wrong within one.
func ReadDump(file string, r io.Reader) (*Dump, error) {
	text, err := textfile.Read(file, r)
	if err != nil {
		return nil, err
	}
	const shortestPortLine = 60
	dump := &Dump{file: file, cables: make([]cableSighting, 0, min(strings.Count(text, "\n"), len(text)/shortestPortLine))}
	blocks := blockReader{dump: dump}
	for number, line := range textfile.NumberedLines(text) {
		if isDiffLine(line) {
			return nil, Problem{File: file, Line: number, Message: "this is the output of ibnetdiscover --diff, which is not a topology; run it without --diff"}
		}
		if !blocks.read(number, line) {
			dump.readPortsLine(number, line)
		}
	}
	blocks.finish()
	if dump.portsForm && blocks.seen {
		return nil, Problem{File: file, Message: "holds both the default form and the -p form; keep one dump in a file"}
	}
	if len(dump.nodes) == 0 {
		empty := whyNoDump(file, text)
		if len(dump.problems) > 0 {
			return nil, errors.Join(empty, dump.problems[0])
		}
		return nil, empty
	}
	return dump, nil
}

func (d *Dump) refuse(line int, message string) {
	d.problems = append(d.problems, Problem{File: d.file, Line: line, Message: message, Fatal: true})
}
