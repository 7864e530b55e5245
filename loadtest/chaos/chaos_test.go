// Package chaos_test runs the stages as processes against ClickHouse and a broker, breaks things,
// and compares every table with what the broker holds. It does so on the embedded broker and on
// three brokers of Apache Kafka. "task chaos" is the long run.
package chaos_test

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/teststack"
)

var (
	seeds         = flag.String("seeds", "1", "the seeds to run, with commas between")
	faultCount    = flag.Int("faults", 0, "faults for each seed, of which every kind comes once before any comes twice; 0 is the short run")
	only          = flag.String("only", "", "inject only the faults whose names hold this")
	outage        = flag.Duration("outage", 5*time.Second, "how long the first outage of each server lasts")
	deduplication = flag.Bool("deduplication", true, "turn this off to see the check fail")
	recovery      = flag.Duration("recovery", 0, "how soon after a worker is killed every partition must flow, if that is to be timed")
)

func TestMain(m *testing.M) { teststack.Main(m) }

// schedule depends on the seed alone.
func schedule(seed uint64, faults []fault) []fault {
	faults = slices.DeleteFunc(slices.Clone(faults), func(f fault) bool { return !strings.Contains(f.name, *only) })
	count := cmp.Or(*faultCount, len(faults))
	random := rand.New(rand.NewPCG(seed, 0))
	var drawn []fault
	for len(drawn) < count {
		for _, i := range random.Perm(len(faults)) {
			drawn = append(drawn, faults[i])
		}
	}
	return drawn[:count]
}

// run returns how the tables differ from what Kafka holds, after the faults.
func run(t *testing.T, startBrokers brokerStarter, seed uint64, planned []fault, deduplicate bool) []string {
	t.Helper()
	var workerFlags []string
	if !deduplicate {
		workerFlags = []string{"--rollup-wait=1ms"} // So that any batch that is sent twice shows in every table.
	}
	r := newRig(t, startBrokers, seed, workerFlags...)
	if !deduplicate {
		for _, table := range []string{"node_polls", "rollup_minutes", "raw_packets", "raw_errors"} {
			r.Query("ALTER TABLE " + table + " MODIFY SETTING non_replicated_deduplication_window = 0")
		}
	}
	stopTraffic := r.startTraffic()
	r.awaitFlow()
	for i, f := range planned {
		began := time.Now()
		f.inject(r)
		r.awaitFlow()
		t.Logf("%3d %-72s %5.1f s", i+1, f.name, time.Since(began).Seconds())
	}
	stopTraffic()
	r.assertNoIncident()
	acknowledged := r.stopReceivers()
	r.AwaitStored()

	want := expect(t, r)
	require.Positive(t, acknowledged)
	require.GreaterOrEqual(t, float64(want.messages), acknowledged, "Kafka lost what it had acknowledged")
	require.Positive(t, want.dropped, "no sample came twice or late")
	differences := want.compare(r)
	t.Logf("seed %d: %d faults, %d messages, %d repeated or late samples, %d raw rows, %d differences; slowest recovery from a killed worker %.1f s",
		seed, len(planned), want.messages, want.dropped, len(want.tables["port_samples"])/2, len(differences), r.slowestRecovery.Seconds())
	if *recovery > 0 {
		assert.LessOrEqual(t, r.slowestRecovery, *recovery)
	}
	return differences
}

func TestNoFaultLosesOrDoublesAByte(t *testing.T) {
	t.Parallel()
	every := slices.Concat(faults, clusterFaults)
	for name, setting := range map[string]struct {
		start       brokerStarter
		short, long []fault
	}{
		"embedded":   {startEmbedded, faults, faults},
		"apache 4":   {startCluster(teststack.Kafka4), every, every},
		"apache 3.9": {startCluster(teststack.Kafka39), clusterFaults, every},
	} {
		kinds := setting.short
		if *faultCount > 0 {
			kinds = setting.long
		}
		for text := range strings.SplitSeq(*seeds, ",") {
			t.Run(name+" seed "+text, func(t *testing.T) {
				t.Parallel()
				var seed uint64
				_, err := fmt.Sscan(text, &seed)
				require.NoError(t, err)
				differences := run(t, setting.start, seed, schedule(seed, kinds), *deduplication)
				assert.Empty(t, differences[:min(10, len(differences))], "%d differences", len(differences))
			})
		}
	}
}

func TestWithoutDeduplicationTheCheckFails(t *testing.T) {
	t.Parallel()
	// Not every batch with errors has packets.
	differences := strings.Join(run(t, startEmbedded, 1, []fault{loseReply("raw_errors"), loseReply("raw_packets")}, false), "\n")
	for _, table := range []string{"port_samples", "rollup_minutes", "link_usage", "raw_packets", "raw_errors"} {
		// The GUID keeps a difference in capacity from standing in for one in bytes.
		assert.Regexp(t, "(?m)^"+table+" 0x", differences)
	}
}
