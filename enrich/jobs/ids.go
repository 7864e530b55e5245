package jobs

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var (
	// namedStep allows for the plus with which fixed-width output ends a shortened id.
	namedStep = regexp.MustCompile(`^[\d_+]+\.(batch|extern|interactive|[a-z]*\+|\d+\+\d+)(\+\d+)?$`)
	// numbered is a step of sacct, a whole number from a data frame, or an array task of Grid Engine.
	numbered     = regexp.MustCompile(`^[\d_+]+\.\d+$`)
	zeroDecimals = regexp.MustCompile(`^(\d+)[.,]0+$`)
	scientific   = regexp.MustCompile(`^\d([.,]\d+)?[eE]\+\d+$`)
	// roundedBySheet is how a spreadsheet saves a number that is too wide for its column.
	roundedBySheet = regexp.MustCompile(`^\d([.,]\d{1,5})?E\+\d+$`)
)

// jobID returns an id without the decimals or the exponent that a data frame gave it.
func jobID(cell string) (string, error) {
	if isMissing(cell) {
		return "", errors.New("JobID is empty")
	}
	if whole := zeroDecimals.FindStringSubmatch(cell); whole != nil && !strings.HasSuffix(cell, ",000") {
		return whole[1], nil
	}
	if !scientific.MatchString(cell) {
		return cell, nil
	}
	number, err := parseNumber(cell)
	if err != nil {
		return "", fmt.Errorf("JobID %w", err)
	}
	return strconv.FormatFloat(number, 'f', -1, 64), nil
}

var errRounded = errors.New("was rounded by a spreadsheet or another program; format its column as a whole number, and save it again")

// parseNumber reads a number with a decimal point or comma, or an exponent.
func parseNumber(cell string) (float64, error) {
	if roundedBySheet.MatchString(cell) {
		return 0, errRounded
	}
	number, err := strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64)
	if err != nil {
		return 0, errors.New("is no number")
	}
	return number, nil
}

type clusterID struct{ cluster, id string }

// ids tells steps from jobs. 101.0 is a step in a list that has steps, and job 101 in one that has none.
type ids struct {
	listed, reported map[clusterID]bool
	hasSteps         bool
}

func newIDs(t *table) ids {
	s := ids{listed: map[clusterID]bool{}, reported: map[clusterID]bool{}}
	for _, r := range t.rows {
		s.listed[clusterID{r.cells[colCluster], r.cells[colID]}] = true
	}
	for _, r := range t.rows {
		isNumbered := numbered.MatchString(r.cells[colID])
		// A data frame gives decimals to every id, and sacct gives a step no user.
		isSacctsOwn := t.fromSacct && (!isNumbered || t.header.position[colUser] >= 0 && r.cells[colUser] == "")
		if isSacctsOwn || namedStep.MatchString(r.cells[colID]) || isNumbered && s.listed[jobOf(r)] {
			s.hasSteps = true
			break
		}
	}
	return s
}

// jobOf returns the job of a row that is taken for a step.
func jobOf(r row) clusterID {
	id, _, _ := strings.Cut(r.cells[colID], ".")
	return clusterID{r.cells[colCluster], id}
}

// hasJobWithDecimals reports whether a row such as 101.1 stands beside 101.0, which a data frame made of 101.
func (s ids) hasJobWithDecimals(r row) bool {
	job := jobOf(r)
	job.id += ".0"
	return !s.hasSteps && job.id != r.cells[colID] && s.listed[job]
}

func (s ids) isStep(r row) bool {
	id := r.cells[colID]
	return strings.Contains(id, ".") && (namedStep.MatchString(id) || numbered.MatchString(id) && (s.hasSteps || s.hasJobWithDecimals(r)))
}

// isFirstWithoutJob holds for one step of each job that the list lacks.
func (s ids) isFirstWithoutJob(step row) bool {
	job := jobOf(step)
	if s.listed[job] || s.reported[job] || s.hasJobWithDecimals(step) {
		return false
	}
	s.reported[job] = true
	return true
}
