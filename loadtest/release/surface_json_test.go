package release_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/teststack"
)

func decode[T any](t *testing.T, text json.RawMessage) T {
	t.Helper()
	var value T
	require.NoError(t, json.Unmarshal(text, &value), "%s", text)
	return value
}

func compactJSON(t *testing.T, text json.RawMessage) string {
	t.Helper()
	var compact bytes.Buffer
	require.NoError(t, json.Compact(&compact, text))
	return compact.String()
}

// jsonType takes valid JSON with no leading space. Nothing at all is null.
func jsonType(text json.RawMessage) string {
	if len(text) == 0 {
		return "null"
	}
	switch text[0] {
	case '{':
		return "object"
	case '[':
		return "array"
	case '"':
		return "string"
	case 't', 'f':
		return "boolean"
	case 'n':
		return "null"
	default:
		return "number"
	}
}

// addJSON adds the path and type of every value in a document.
// A null adds only its path, since where nulls appear depends on the data.
func (s *surface) addJSON(t *testing.T, source, document string) {
	t.Helper()
	var walk func(path string, value json.RawMessage)
	walk = func(path string, value json.RawMessage) {
		item, kind := "json "+source+" $"+path, jsonType(value)
		switch kind {
		case "null":
			s.add(item)
			return
		case "object":
			for key, member := range decode[map[string]json.RawMessage](t, value) {
				walk(path+"."+key, member)
			}
		case "array":
			for _, element := range decode[[]json.RawMessage](t, value) {
				walk(path+"[]", element)
			}
		}
		s.addValues(item, kind)
	}
	walk("", decode[json.RawMessage](t, json.RawMessage(strings.TrimSpace(document))))
}

// addPrintedJSON runs a command with --json. Any exit status will do, since some commands give their verdict in it.
func (s *surface) addPrintedJSON(t *testing.T, source string, command *teststack.Process) {
	t.Helper()
	command.With("--json").Status()
	require.NotEmpty(t, command.Out.String(), "%v: %s", command.Args, &command.Err)
	s.addJSON(t, source, command.Out.String())
}
