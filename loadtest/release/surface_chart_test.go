package release_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/ibscope/ibscope/internal/testkit/testfiles"
)

const (
	chartValue = "chart value "
	// chartLimit starts an item that refuses values. Such an item may go, and must not appear.
	chartLimit = "chart limit "
)

func observeChart(t *testing.T, s *surface) {
	addChartSchema(t, s, testfiles.Read(t, testfiles.Root(t, "deploy/helm/values.schema.json")))
	var values yaml.Node
	require.NoError(t, yaml.Unmarshal([]byte(testfiles.Read(t, testfiles.Root(t, "deploy/helm/values.yaml"))), &values))
	addChartDefaults(s, "", values.Content[0])
}

func addChartDefaults(s *surface, path string, node *yaml.Node) {
	addDefault := func(text string) { s.addValues(chartValue+path+" default", text) }
	switch {
	case node.Kind == yaml.AliasNode:
		addChartDefaults(s, path, node.Alias)
	case node.Kind == yaml.MappingNode:
		// An empty mapping has no item, since it may gain keys.
		for pair := range slices.Chunk(node.Content, 2) {
			addChartDefaults(s, path+"."+pair[0].Value, pair[1])
		}
	case node.Kind == yaml.SequenceNode:
		addDefault(fmt.Sprintf("a list of %d", len(node.Content)))
		for i, element := range node.Content {
			addChartDefaults(s, fmt.Sprintf("%s[%d]", path, i), element)
		}
	case node.ShortTag() == "!!str":
		addDefault(fmt.Sprintf("%q", node.Value))
	default:
		addDefault(node.Value)
	}
}

// jsonSchema is a schema by its keywords.
type jsonSchema map[string]json.RawMessage

// chartSchema turns values.schema.json into what each value allows, and the limits on it.
type chartSchema struct {
	t           *testing.T
	surface     *surface
	definitions map[string]json.RawMessage
}

func addChartSchema(t *testing.T, s *surface, text string) {
	root := json.RawMessage(text)
	c := chartSchema{t: t, surface: s}
	if definitions, found := decode[jsonSchema](t, root)["definitions"]; found {
		c.definitions = decode[map[string]json.RawMessage](t, definitions)
	}
	c.add("", root)
}

func (c chartSchema) add(path string, text json.RawMessage) {
	t, schema := c.t, decode[jsonSchema](c.t, text)
	if reference, found := schema["$ref"]; found {
		c.add(path, c.definitions[strings.TrimPrefix(decode[string](t, reference), "#/definitions/")])
		return
	}
	name := path
	if path == "" {
		name = "."
	}
	for _, allowed := range c.allowed(schema) {
		c.surface.add(chartValue + name + " allows " + allowed)
	}
	for keyword, value := range schema {
		switch keyword {
		case "type", "enum", "$schema", "$comment", "definitions", "title", "description", "default", "examples":
		case "properties":
			for key, property := range decode[map[string]json.RawMessage](t, value) {
				c.add(path+"."+key, property)
			}
		case "items":
			c.add(path+"[]", value)
		case "additionalProperties":
			if jsonType(value) == "object" {
				c.add(path+".*", value)
			}
		case "required":
			for _, key := range decode[[]string](t, value) {
				c.surface.add(chartLimit + name + " requires " + key)
			}
		default:
			c.surface.add(chartLimit + name + " " + keyword + " " + compactJSON(t, value))
		}
	}
}

// allowed lists a schema's choices or else its types, and says whether it leaves its contents free.
func (c chartSchema) allowed(schema jsonSchema) []string {
	var allowed []string
	switch {
	case schema["enum"] != nil:
		for _, choice := range decode[[]json.RawMessage](c.t, schema["enum"]) {
			allowed = append(allowed, compactJSON(c.t, choice))
		}
	case jsonType(schema["type"]) == "array":
		allowed = decode[[]string](c.t, schema["type"])
	case jsonType(schema["type"]) == "string":
		allowed = []string{decode[string](c.t, schema["type"])}
	}
	if slices.Contains(allowed, "number") {
		allowed = append(allowed, "integer")
	}
	if others := string(schema["additionalProperties"]); slices.Contains(allowed, "object") && (others == "" || others == "true") {
		allowed = append(allowed, "any key")
	}
	if slices.Contains(allowed, "array") && schema["items"] == nil {
		allowed = append(allowed, "any element")
	}
	return allowed
}

func TestAStricterChartSchemaIsABreak(t *testing.T) {
	const schema = `{"type": "object", "properties": {"port": {"type": "integer", "minimum": 1}, "level": {"enum": ["info", "warn"]}}}`
	items := func(text string) []string {
		s := &surface{items: map[string][]string{}}
		addChartSchema(t, s, text)
		return s.lines()
	}
	for _, c := range []struct {
		old, edited string
		want        []string
	}{
		{`"warn"`, `"warn", "debug"`, nil},
		{`"integer", "minimum": 1`, `["number", "string"]`, nil},
		{`"level"`, `"new": {"type": "object", "required": ["name"]}, "level"`, nil},
		{`, "warn"`, ``, []string{`chart value .level allows "warn"`}},
		{`"port"`, `"listen"`, []string{"chart value .port allows integer"}},
		{`"minimum": 1`, `"minimum": 1024`, []string{"chart limit .port minimum 1024"}},
		{`"properties"`, `"required": ["new"], "properties"`, []string{"chart limit . requires new"}},
		{`"properties"`, `"additionalProperties": false, "properties"`, []string{"chart value . allows any key"}},
	} {
		assert.Equal(t, c.want, surfaceBreaks(items(schema), items(strings.Replace(schema, c.old, c.edited, 1))), c.edited)
	}
}
