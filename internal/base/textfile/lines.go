package textfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"strings"
)

// NumberedLines yields each line that is not blank, as plainLine leaves it, with its number.
func NumberedLines(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		number := 0
		for line := range strings.Lines(text) {
			number++
			line = plainLine(line)
			if line != "" && !yield(number, line) {
				return
			}
		}
	}
}

// EachLine is NumberedLines for a file that may be too large for memory. It stops at visit's first error.
func EachLine(file string, r io.Reader, visit func(number int, line string) error) error {
	lines := bufio.NewScanner(decoded(r))
	lines.Buffer(nil, MaxLineBytes)
	lines.Split(splitAtAnyLineEnd)
	number := 1
	for ; lines.Scan(); number++ {
		if line := plainLine(lines.Text()); line != "" {
			if err := visit(number, line); err != nil {
				return err
			}
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return lineTooLong(file, number)
	case err != nil:
		return fmt.Errorf("%s: %w", file, err)
	}
	return nil
}

// splitAtAnyLineEnd ends a line at an LF with any CRs before it, or else at a CR.
func splitAtAnyLineEnd(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := bytes.IndexAny(data, "\r\n")
	if end < 0 {
		return bufio.ScanLines(data, atEOF)
	}
	switch rest := bytes.TrimLeft(data[end:], "\r"); {
	case len(rest) == 0 && !atEOF:
		return 0, nil, nil // An LF may still come.
	case len(rest) > 0 && rest[0] == '\n':
		return len(data) - len(rest) + 1, data[:end], nil
	default:
		return end + 1, data[:end], nil
	}
}

// terminalCodes set a colour, clear to the line's end, or switch a shell's paste mode.
var terminalCodes = regexp.MustCompile(`\x1b\[(?:[0-9;]*[mK]|\?2004[hl])`)

// plainLine trims a line, and takes out what a terminal's log or a paste from a web page adds to a tool's output.
func plainLine(line string) string {
	if strings.Contains(line, "\x1b") {
		line = terminalCodes.ReplaceAllString(line, "")
	}
	// Files that were joined have a byte order mark in the middle.
	line = strings.TrimPrefix(line, "\ufeff")
	return strings.TrimSpace(strings.ReplaceAll(line, "\u00a0", " "))
}
