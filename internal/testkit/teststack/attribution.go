package teststack

import (
	"io"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/ibscope/ibscope/enrich/jobs"
	attributionloop "github.com/ibscope/ibscope/internal/loops/attribution"
	"github.com/ibscope/ibscope/sink/store"
)

// LoadJobs stores a table of jobs whose times are UTC.
func (p *Pipeline) LoadJobs(table string) store.JobNews {
	p.TB.Helper()
	list, err := jobs.Reader{Zone: time.UTC}.Read("jobs", strings.NewReader(table))
	require.NoError(p.TB, err)
	news, err := p.Store.LoadJobs(p.TB.Context(), list, time.Now())
	require.NoError(p.TB, err)
	return news
}

// Attribute brings a fabric's minutes up to date, and returns how many were not.
func (p *Pipeline) Attribute(fabric string, from, until time.Time) int {
	p.TB.Helper()
	config := attributionloop.DefaultConfig()
	config.Fabric = fabric
	attributor, err := attributionloop.New(config, p.Store, zap.NewNop(), nil)
	require.NoError(p.TB, err)
	stale, err := attributor.Stale(p.TB.Context(), from, until)
	require.NoError(p.TB, err)
	require.NoError(p.TB, attributor.AttributeAll(p.TB.Context(), stale, io.Discard))
	return len(stale)
}

// SumHours sums the users of every hour that is out of date, whether or not it is over, and returns how many were.
func (p *Pipeline) SumHours() int {
	p.TB.Helper()
	hours, err := p.Store.UnsummedHours(p.TB.Context(), "", time.Unix(0, 0), time.Now().Add(2*time.Hour))
	require.NoError(p.TB, err)
	for _, hour := range hours {
		require.NoError(p.TB, p.Store.SumUsers(p.TB.Context(), hour))
	}
	return len(hours)
}
