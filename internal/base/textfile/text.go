// Package textfile reads text and tables as people and programs save them, within limits of size.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// maxFileBytes is ten times the dump of a subnet that uses every LID.
	maxFileBytes = 256 << 20
	// MaxLineBytes is the longest line that any file may have.
	MaxLineBytes = 64 << 10
)

// Problem is something wrong at a line of a file.
type Problem struct {
	File string
	// Line is 0 if the problem is with the whole file.
	Line    int
	Message string
	// Fatal marks a dump that is truncated or contradicts itself, and must not be stored.
	Fatal bool
}

func (p Problem) Error() string {
	if p.Line == 0 {
		return fmt.Sprintf("%s: %s", p.File, p.Message)
	}
	return fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Message)
}

// decoded returns the text as UTF-8 with no byte order mark.
func decoded(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
}

// ReadVerbatim is for passwords and keys, in which every byte counts. It heeds a byte order mark, and changes nothing else.
func ReadVerbatim(path string) ([]byte, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	content, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	return content, err
}

// Read returns a file as UTF-8 with LF line ends, whatever its byte order mark and line ends.
func Read(file string, r io.Reader) (string, error) {
	guard := &sizeGuard{file: file, line: 1}
	if _, err := io.Copy(guard, decoded(r)); err != nil {
		if problem, ok := errors.AsType[Problem](err); ok {
			return "", problem
		}
		return "", fmt.Errorf("%s: %w", file, err)
	}
	text := guard.text.String()
	// A CR ends a line only in a file that has no other line ends. Elsewhere it may be part of a job's name.
	if !strings.Contains(strings.TrimRight(text, "\n"), "\n") {
		return strings.ReplaceAll(text, "\r", "\n"), nil
	}
	return strings.ReplaceAll(text, "\r", ""), nil
}

// sizeGuard collects text, and refuses it as soon as it passes a limit.
type sizeGuard struct {
	file      string
	text      strings.Builder
	line      int
	lineBytes int
}

func (g *sizeGuard) Write(chunk []byte) (int, error) {
	if g.text.Len()+len(chunk) > maxFileBytes {
		return 0, Problem{File: g.file, Message: fmt.Sprintf("larger than the limit of %d MiB", maxFileBytes>>20)}
	}
	for line := range bytes.Lines(chunk) {
		if cr := bytes.LastIndexByte(line, '\r'); cr >= 0 {
			g.lineBytes = -cr
		}
		g.lineBytes += len(line)
		if g.lineBytes > MaxLineBytes {
			return 0, lineTooLong(g.file, g.line)
		}
		if line[len(line)-1] == '\n' {
			g.line, g.lineBytes = g.line+1, 0
		}
	}
	return g.text.Write(chunk)
}

func lineTooLong(file string, line int) Problem {
	return Problem{File: file, Line: line, Message: fmt.Sprintf("line longer than the limit of %d KiB", MaxLineBytes>>10)}
}
