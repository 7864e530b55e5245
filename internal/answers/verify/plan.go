package verify

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/base/textfile"
)

// Plan is how a fabric should be cabled: a table of cables, or an earlier dump.
type Plan struct {
	file string
	// dump is nil for a table.
	dump       *topology.Dump
	rows       []row
	unreadable []topology.Problem
	// otherCables is how many rows are about power, Ethernet and the like.
	otherCables int
}

// row is one cable as a plan writes it. Its line is 0 if it is from a dump.
type row struct {
	line int
	ends [2]writtenEnd
	rate string
}

type writtenEnd struct {
	name, adapter, port, guid string
	// countsAdapters says that a number in port is a host's first, second or further adapter.
	countsAdapters bool
}

func (w writtenEnd) isEmpty() bool { return w.name == "" && w.guid == "" }

const linesBeforeHeader = 100

// ReadPlan fails only for a file that is no plan at all. A row that cannot be read goes into the report.
func ReadPlan(file string, r io.Reader) (*Plan, error) {
	text, err := textfile.Read(file, r)
	if err != nil {
		return nil, err
	}
	dump, dumpErr := topology.ReadDump(file, strings.NewReader(text))
	if dumpErr == nil {
		return &Plan{file: file, dump: dump}, nil
	}
	lines := strings.Split(text, "\n")
	for i, line := range lines[:min(len(lines), linesBeforeHeader)] {
		for separator, titles := range textfile.Titles(line) {
			columns, err := readHeader(titles)
			if errors.Is(err, errNoHeader) {
				continue
			}
			if err != nil {
				return nil, topology.Problem{File: file, Line: i + 1, Message: err.Error()}
			}
			return readTable(file, lines, i, columns, separator)
		}
	}
	// A problem at a line says what else the file is, such as the output of iblinkinfo.
	if problem, ok := errors.AsType[topology.Problem](dumpErr); ok && problem.Line > 0 {
		return nil, dumpErr
	}
	return nil, topology.Problem{File: file, Message: "neither a dump, nor a table with a header that names both ends of a cable, such as node,port,peer,peer_port"}
}

// readTable puts our own titles in place of the header, since a site's may come twice. Lines keep their numbers.
func readTable(file string, lines []string, headerAt int, columns []string, separator rune) (*Plan, error) {
	theirs, ours := strings.TrimLeft(lines[headerAt], "# "), strings.Join(columns, string(separator))
	clear(lines[:headerAt])
	for i, line := range lines {
		if strings.TrimLeft(line, "# ") == theirs {
			lines[i] = ours
		}
	}
	var wanted textfile.Columns
	for _, column := range columns {
		if column != "" {
			wanted.Required = append(wanted.Required, column)
		}
	}
	plan := &Plan{file: file}
	var err error
	plan.unreadable, err = textfile.ReadGoodRows(file, strings.NewReader(strings.Join(lines, "\n")), wanted, plan.addRow)
	if err == nil && len(plan.rows) == 0 && len(plan.unreadable) == 0 {
		err = topology.Problem{File: file, Message: "the plan has no InfiniBand cable"}
	}
	return plan, err
}

var (
	emptyCell   = regexp.MustCompile(`(?i)^(?:[-–—]+|#?n/?a|nan|null|none|\\N|spare|unused|empty|n/c)$`)
	otherCable  = regexp.MustCompile(`(?i)^(?:eth|roce|nvl|cat ?\d|power|console|usb)`)
	otherSocket = regexp.MustCompile(`(?i)power|console`)
)

func (p *Plan) addRow(cells map[string]string, line int) error {
	if otherCable.MatchString(cells[protocolColumn]) || otherCable.MatchString(cells[typeColumn]) ||
		otherSocket.MatchString(cells[sides[0]+socketColumn]+cells[sides[1]+socketColumn]) {
		p.otherCables++
		return nil
	}
	cell := func(column string) string { return emptyCell.ReplaceAllString(cells[column], "") }
	r := row{line: line, rate: cell(rateColumn)}
	for i, side := range sides {
		r.ends[i] = writtenEnd{
			name: cell(side + nodeColumn), adapter: cell(side + adapterColumn), guid: cell(side + guidColumn),
			port: cmp.Or(cell(side+portColumn), cell(side+hcaPortColumn)), countsAdapters: cell(side+portColumn) == "",
		}
		if _, isGUID := topology.ParseGUID(r.ends[i].name); isGUID && r.ends[i].guid == "" {
			r.ends[i].guid, r.ends[i].name = r.ends[i].name, ""
		}
		if _, isGUID := topology.ParseGUID(r.ends[i].guid); !isGUID && r.ends[i].guid != "" {
			return fmt.Errorf("%q is no GUID; write 0x and hex digits", r.ends[i].guid)
		}
	}
	if r.ends != [2]writtenEnd{{countsAdapters: true}, {countsAdapters: true}} {
		p.rows = append(p.rows, r)
	}
	return nil
}

// rowsFor returns the plan's rows. A dump gets the fabric's names and labels first, so that the two can be compared.
func (p *Plan) rowsFor(fabric *topology.Fabric) ([]row, error) {
	if p.dump == nil {
		return p.rows, nil
	}
	planned, problems := p.dump.Build(fabric.Names, fabric)
	if err := topology.Refusal(problems); err != nil {
		return nil, err
	}
	if len(planned.Links) == 0 {
		return nil, topology.Problem{File: p.file, Message: "the dump has no cable"}
	}
	written := func(end topology.End) writtenEnd {
		return writtenEnd{name: planned.Node(end.Node).Name, guid: end.Node.String(), port: strconv.Itoa(int(end.Number))}
	}
	rows := make([]row, len(planned.Links))
	for i, link := range planned.Links {
		rows[i] = row{ends: [2]writtenEnd{written(link.A), written(link.B)}, rate: link.Rate.String()}
	}
	return rows, nil
}
