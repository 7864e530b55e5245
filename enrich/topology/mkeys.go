package topology

import (
	"io"
	"strconv"
	"strings"

	"github.com/ibscope/ibscope/internal/base/textfile"
)

// ReadMKeys reads OpenSM's guid2mkey file: lines of a port GUID and its M_Key.
// Its errors never quote a line, which holds a secret.
func ReadMKeys(file string, r io.Reader) (map[GUID]uint64, error) {
	text, err := textfile.Read(file, r)
	if err != nil {
		return nil, err
	}
	keys := map[GUID]uint64{}
	for number, line := range textfile.NumberedLines(text) {
		if line[0] == '#' {
			continue
		}
		words := append(strings.Fields(line), "")
		guid, isGUID := ParseGUID(words[0])
		key, err := strconv.ParseUint(words[1], 0, 64)
		if !isGUID || err != nil {
			return nil, Problem{File: file, Line: number, Message: "expected 0xGUID 0xKEY"}
		}
		keys[guid] = key
	}
	return keys, nil
}
