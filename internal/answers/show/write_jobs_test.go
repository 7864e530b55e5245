package show

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/answers/who"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
)

func TestTheTrafficOfALinkAddsUpToAllOfIt(t *testing.T) {
	a := fromSnapshot(t, teststack.Fabric(t, teststack.SmallTree.Dump()), "leaf01:1")
	a.Limit = 10
	a.Jobs.Sent = []who.User{
		{Job: "7", User: "ann", Method: "estimated", Share: 0.5, Margin: new(0.02)},
		{Method: "unexplained", Share: 0.3},
		{Method: "estimated", Share: 0.172, Margin: new(0.05)},
		{Method: "estimated", Share: 0.02, Small: true},
		{Job: "8", User: "bob", Method: "estimated", Share: 0.008},
	}
	a.Jobs.Received = []who.User{{Job: "7", User: "ann", Method: "estimated", Share: 0.9999}, {Job: "8", Method: "estimated", Share: 0.0001}}
	var out strings.Builder
	require.NoError(t, a.Write(&out))
	assert.Regexp(t, `TRAFFIC OF JOB.*
7 +ann +out +50.0% .* ±2.0 points
\(unexplained\) +- +out +30.0% .*
\(no job\) +- +out +17.2% .* ±5.0 points
\(small users\) +- +out +2.8% .*
7 +ann +in +100.0% .*

`, out.String())
}
