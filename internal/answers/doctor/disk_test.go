package doctor_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/answers/doctor"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink/store"
)

func TestTheDiskIsReportedDaysBeforeItFills(t *testing.T) {
	p := teststack.New(t)
	examine := func(disk doctor.Disk, err error) string {
		patient := doctor.Patient{Store: p.Store, Disk: func(context.Context) (doctor.Disk, error) { return disk, err }}
		findings := patient.ExamineDisk(t.Context()).Findings
		require.Len(t, findings, 1)
		return fmt.Sprint(findings[0].Status, ": ", findings[0].Message)
	}
	withRoom := func(bytes int64) string { return examine(doctor.Disk{SpareBytes: bytes}, nil) }
	assert.Equal(t, "ok: the disk has room for 2.0 GiB, and the tables will grow by about 0 B in 14 days", withRoom(2<<30))

	// A row a minute for three days. Random text does not compress, so a day takes about 1.44 MB.
	const day = 1_440_000
	p.Query("INSERT INTO raw_packets (time, fabric) SELECT now() - toIntervalMinute(number), randomString(1000) FROM numbers(3 * 1440)")
	assert.Regexp(t, "^warning: .*will fill within 1 day$", withRoom(day/2))
	assert.Regexp(t, "^warning: .*will fill within 6 days$", withRoom(5.5*day))
	assert.Regexp(t, `^ok: .*grow by about 1[67] MiB in 14 days`, withRoom(2<<30), "12 more days fit in the retention")

	_, err := p.Store.Migrate(t.Context(), schema.Cluster{}, store.Retention{RawDays: 4})
	require.NoError(t, err)
	assert.Regexp(t, "^warning: the disk has room for .* only$", withRoom(5.5*day), "the table stops growing before the disk is full")

	assert.Equal(t, "failure: rows cannot be stored: why", examine(doctor.Disk{Obstacle: "why"}, nil))
	assert.Equal(t, "warning: the disk was not checked: no answer", examine(doctor.Disk{}, errors.New("no answer")))
}
