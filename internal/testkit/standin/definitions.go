package standin

import (
	"encoding/xml"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// DefinitionFile is where Debian's mstflint has the layouts of the switches' registers.
const DefinitionFile = "/usr/share/mstflint/prm_dbs/switch/ext/register_access_table.adb"

// definitions has the fields of each layout in that file, by the layout's name.
type definitions map[string][]definedField

type definedField struct {
	Name       string `xml:"name,attr"`
	Offset     string `xml:"offset,attr"`
	Size       string `xml:"size,attr"`
	Access     string `xml:"access,attr"`
	Layout     string `xml:"subnode,attr"`
	SelectedBy string `xml:"selected_by,attr"`
	Enum       string `xml:"enum,attr"`
	HighBound  string `xml:"high_bound,attr"`
}

var readDefinitions = sync.OnceValues(func() (definitions, error) {
	text, err := os.ReadFile(DefinitionFile)
	if err != nil {
		return nil, err
	}
	var file struct {
		Layouts []struct {
			Name   string         `xml:"name,attr"`
			Fields []definedField `xml:"field"`
		} `xml:"node"`
	}
	err = xml.Unmarshal(text, &file)
	all := definitions{}
	for _, layout := range file.Layouts {
		all[layout.Name] = layout.Fields
	}
	return all, err
})

// field finds a field by its name, or by what selects it in a union. It panics if there is none, which is a mistake in a test.
func (d definitions) field(layout, name string) definedField {
	i := slices.IndexFunc(d[layout], func(f definedField) bool { return f.Name == name || f.SelectedBy == name })
	if i < 0 {
		panic(fmt.Sprintf("mstflint has no field %q in %s", name, layout))
	}
	return d[layout][i]
}

// bytesAndBits reads an offset or a size, such as 0x4.16.
func bytesAndBits(text string) (bytes, bits int) {
	whole, part, _ := strings.Cut(text, ".")
	number, _ := strconv.ParseInt(whole, 0, 0)
	bits, _ = strconv.Atoi(part)
	return int(number), bits
}

// span returns the field's first bit, counted from the top, and its length. The file counts a word's bits from the bottom.
func (f definedField) span() (at, bits int) {
	word, low := bytesAndBits(f.Offset)
	sizeBytes, sizeBits := bytesAndBits(f.Size)
	bits = 8*sizeBytes + sizeBits
	if bits >= 32 {
		return 8 * word, bits
	}
	return 8*word + 32 - low - bits, bits
}

func (f definedField) read(data []byte) (value uint64) {
	at, bits := f.span()
	for i := at; i < at+bits; i++ {
		value = value<<1 | uint64(data[i/8]>>(7-i%8)&1)
	}
	return value
}

// nameOf returns the name that the field's enum gives a value, or "".
func (f definedField) nameOf(value uint64) string {
	for pair := range strings.SplitSeq(f.Enum, ",") {
		name, number, _ := strings.Cut(pair, "=")
		if parsed, err := strconv.ParseUint(number, 0, 64); err == nil && parsed == value {
			return name
		}
	}
	return ""
}

// locate follows a path such as hw_info.uptime or hist.3 from a layout to a span.
func (d definitions) locate(layout, path string) (at, bits int) {
	var field definedField
	for step := range strings.SplitSeq(path, ".") {
		if index, err := strconv.Atoi(step); err == nil {
			last, _ := strconv.Atoi(field.HighBound)
			bits /= last + 1
			at += index * bits
			continue
		}
		field = d.field(layout, step)
		start, length := field.span()
		at, bits, layout = at+start, length, field.Layout
	}
	return at, bits
}
