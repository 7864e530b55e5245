package topology

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/ibscope/ibscope/internal/base/textfile"
)

// maxLabelsBytes bounds what every snapshot carries. It leaves 300 bytes for each node of a full subnet.
const maxLabelsBytes = 16 << 20

// LabelFile is a labels file.
type LabelFile struct {
	// Rows are those that could be read, in the file's order.
	Rows []LabelRow
	file string
	// lines has each row's line.
	lines    []int
	problems []Problem
}

var labelColumns = textfile.Columns{
	Required:   []string{LabelNode},
	Optional:   []string{LabelName, LabelHost, LabelTier, LabelRole, LabelRack, LabelUnit},
	KeepOthers: true,
}

// ReadLabels reads a CSV file with the column node, and any others. It leaves out a row that it cannot
// read, which Check reports. A header alone gives no rows, and so takes all labels away.
func ReadLabels(file string, r io.Reader) (*LabelFile, error) {
	text, err := textfile.Read(file, r)
	if err != nil {
		return nil, err
	}
	if len(text) > maxLabelsBytes {
		return nil, Problem{File: file, Message: fmt.Sprintf("larger than the limit of %d MiB", maxLabelsBytes>>20)}
	}
	labels, hasRows := &LabelFile{file: file}, false
	labels.problems, err = textfile.ReadGoodRows(file, strings.NewReader(text), labelColumns, func(row map[string]string, line int) error {
		hasRows = true
		label, err := parseLabel(row)
		if err == nil && len(label) > 1 {
			labels.Rows, labels.lines = append(labels.Rows, label), append(labels.lines, line)
		}
		return err
	})
	// A file that gives nothing must not take the stored labels away unless it is meant to.
	switch {
	case err != nil:
		return nil, err
	case len(labels.Rows) == 0 && len(labels.problems) > 0:
		return nil, fmt.Errorf("%w; no other row gives a label", labels.problems[0])
	case len(labels.Rows) == 0 && hasRows:
		return nil, Problem{File: file, Message: "no row gives a label; to take all labels away, give a file with only the header"}
	}
	return labels, nil
}

func parseLabel(row map[string]string) (LabelRow, error) {
	label := LabelRow(row)
	for _, column := range slices.Sorted(maps.Keys(label)) {
		value := label[column]
		if strings.ContainsRune(column+value, utf8.RuneError) {
			return nil, fmt.Errorf(`%s %q is not UTF-8; save the file as "CSV UTF-8"`, column, value)
		}
		switch column {
		case LabelTier, LabelRack, LabelUnit:
			value = plainNumber(value)
		case LabelRole:
			value = strings.ToLower(noValue.ReplaceAllString(value, ""))
		}
		if value == "" || slices.Contains(labelColumns.Optional, column) && noValue.MatchString(value) {
			delete(label, column)
		} else {
			label[column] = value
		}
	}
	if guid, isGUID := ParseGUID(label[LabelNode]); isGUID {
		label[LabelNode] = guid.String()
	}
	return label, label.check()
}

func (l LabelRow) check() error {
	if l[LabelNode] == "" {
		return errors.New("node is empty")
	}
	if _, err := strconv.ParseUint(cmp.Or(l[LabelTier], "0"), 10, 8); err != nil {
		return fmt.Errorf("tier %q is not a whole number from 0 to 255; a leaf is 1 and a spine 2", l[LabelTier])
	}
	if strings.ContainsAny(l[LabelHost], " \t\n") {
		return fmt.Errorf("host %q has a blank in it, so no job can name it", l[LabelHost])
	}
	if strings.HasPrefix(l[LabelHost], ".") {
		return fmt.Errorf("host %q has a domain and no name", l[LabelHost])
	}
	return nil
}

// Check returns the rows that cannot be read or do not fit fabric. None is fatal: each costs only itself.
func (f *LabelFile) Check(fabric *Fabric) []Problem {
	trial := Fabric{Nodes: slices.Clone(fabric.Nodes), Links: fabric.Links, Names: fabric.Names, Labels: f.Rows}
	problems := slices.Clone(f.problems)
	const notApplied = "; the row is not applied"
	for i := range problems {
		problems[i].Message += notApplied
	}
	for row, fault := range trial.nameNodes() {
		problem := Problem{File: f.file, Message: fault.Error() + notApplied}
		if errors.Is(fault, errNoSuchNode) {
			problem.Message = fault.Error() + "; the row is kept, in case it is only absent"
		}
		// Rows that a program has added have no line.
		if row < len(f.lines) {
			problem.Line = f.lines[row]
		}
		problems = append(problems, problem)
	}
	slices.SortFunc(problems, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
	return problems
}
