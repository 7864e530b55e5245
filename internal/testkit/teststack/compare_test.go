package teststack

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRowsMatchOnlyWithinAFloatsLastDigits(t *testing.T) {
	for name, c := range map[string]struct {
		want, got string
		unmatched int
	}{
		"another order":               {"a\t1\nb\t2", "b\t2\na\t1\n", 0},
		"either side of a rounding":   {"a\t0.12345649999999999", "a\t0.12345650000000001", 0},
		"a float that is whole":       {"60\ta\n59.99999999999999\tb", "59.99999999999999\ta\n60\tb", 0},
		"an exponent":                 {"1.0000000000000002e-07", "1e-07", 0},
		"a fraction's eighth digit":   {"a\t0.12345678", "a\t0.12345679", 2},
		"one byte in many":            {"1000000000000000001\n0.5", "1000000000000000002\n0.5", 2},
		"text that starts as numbers": {"10.0.0.1", "10.0.0.2", 2},
		"null for zero":               {"0\n0.5", "\\N\n0.5", 2},
		"a row twice":                 {"a\t0.5", "a\t0.5\na\t0.5", 1},
		"a column more":               {"a", "a\t", 2},
		"no rows":                     {"a", "", 1},
	} {
		assert.Len(t, RowDifferences(c.want, c.got), c.unmatched, name)
	}
}
