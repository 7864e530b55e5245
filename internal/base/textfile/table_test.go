package textfile_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/base/textfile"
)

func TestABadRowCostsOnlyItself(t *testing.T) {
	const text = "Node,Row Letter\na,1\n\"b,2\nc,3\nd,4,5\nrefused,6\n\"e\",\"7\n8\"\nf\"g,9\nh,10"
	columns, got := textfile.Columns{Required: []string{"node"}, KeepOthers: true}, map[int]map[string]string{}
	bad, err := textfile.ReadGoodRows("labels", strings.NewReader(text), columns, func(row map[string]string, line int) error {
		if row["node"] == "refused" {
			return errors.New("no such node")
		}
		got[line] = row
		return nil
	})
	require.NoError(t, err)
	assert.Equal(t, map[int]map[string]string{
		2: {"node": "a", "row letter": "1"}, 4: {"node": "c", "row letter": "3"}, 7: {"node": "e", "row letter": "7\n8"}, 10: {"node": "h", "row letter": "10"},
	}, got)
	var lines []int
	for _, problem := range bad {
		lines = append(lines, problem.Line)
	}
	assert.Equal(t, []int{3, 5, 6, 9}, lines)

	_, err = textfile.ReadGoodRows("labels", strings.NewReader("name\nx\n"), columns, nil)
	assert.EqualError(t, err, "labels:1: no header with the column node")
}

func TestJoinedTablesMustHaveTheSameColumns(t *testing.T) {
	read := func(text string) (racks []string, err error) {
		columns := textfile.Columns{Required: []string{"node"}, Optional: []string{"role", "rack"}, KeepOthers: true}
		_, err = textfile.ReadGoodRows("labels", strings.NewReader("node,role,rack\na,node,r1\n"+text), columns, func(row map[string]string, _ int) error {
			racks = append(racks, row["rack"])
			return nil
		})
		return racks, err
	}
	racks, err := read("Node,Role,Rack\nb,gpu,r2\n")
	require.NoError(t, err)
	assert.Equal(t, []string{"r1", "r2"}, racks)
	for _, header := range []string{"node,rack,role", "rack,node,owner"} {
		_, err = read(header + "\nb,r2,gpu\n")
		assert.ErrorContains(t, err, "labels:3: a second header has other columns", header)
	}
}
