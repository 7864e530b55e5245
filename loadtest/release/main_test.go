// Package release_test holds this code to the two promises: what was written against a release keeps
// working, and what a release stored still opens.
package release_test

import (
	"testing"

	"github.com/ibscope/ibscope/internal/testkit/teststack"
)

const released = "testdata/format1"

func TestMain(m *testing.M) { teststack.Main(m) }
