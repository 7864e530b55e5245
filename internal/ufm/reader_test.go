package ufm_test

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/schema"
)

const (
	// rate is in words a second. The counters start where a float64 has lost their last digits.
	rate   = 1_000_000_001
	origin = 1<<60 + 1
)

func (s *site) trafficSet(every time.Duration) string {
	at, seconds := s.latest(every, 3*time.Second)
	return lines(at, "PortXmitDataExtended=%d PortRcvErrorsExtended=%d hist0=5", origin+rate*seconds, 70_000)
}

// physicalSet has a narrow PortRcvErrors that is stuck, and LinkDownedCounter rising by one a sample.
func (s *site) physicalSet(withTraffic bool) string {
	at, seconds := s.latest(5*time.Minute, 20*time.Second)
	text := lines(at, "PortRcvErrors=65535 Link_Down_IB=%d logical_state=4 phy_state=5 Effective_Errors=%d", seconds/300, seconds)
	if withTraffic {
		text += lines(at, "PortXmitDataExtended=%d", origin+rate*seconds)
	}
	return text
}

func onSite(t *testing.T, name string, test func(*testing.T, *site)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			time.Sleep(time.Until(time.Date(2026, 1, 1, 0, 0, 25, 0, time.UTC)))
			test(t, newSite(t))
		})
	})
}

func TestSamplesAreTakenOnceAtTheirOwnTimes(t *testing.T) {
	for _, every := range []time.Duration{30 * time.Second, 5 * time.Minute} {
		onSite(t, every.String(), func(t *testing.T, s *site) {
			s.paths["/metrics"] = func() string { return s.trafficSet(every) }
			s.poll(30*time.Minute+time.Second, "")
			s.requireSteady(1800)
			s.requireNeverSilent()
			require.Len(t, s.batch.Intervals, int(30*time.Minute/every))
			for i, row := range s.batch.Intervals {
				assert.Equal(t, s.start.Add(time.Duration(i+1)*every-22*time.Second).UnixMilli(), row.EndMs)
			}
			assert.Empty(t, s.physical, "a histogram's first bins are not the physical layer")
			require.Equal(t, 1, s.logs.Len())
			assert.Equal(t, []any{"link states"}, s.logs.All()[0].ContextMap()["lacking"])
		})
	}
}

func TestARestartOrAnOutageCostsNoByte(t *testing.T) {
	onSite(t, "", func(t *testing.T, s *site) {
		s.paths["/metrics"] = func() string {
			switch minute := time.Since(s.start) / time.Minute; minute {
			case 5, 6:
				return ""
			case 9:
				at, _ := s.latest(30*time.Second, 3*time.Second)
				return lines(at, "PortXmitDataExtended=N/A PortRcvErrorsExtended=70000")
			default:
				return s.trafficSet(30 * time.Second)
			}
		}
		s.poll(61*time.Second, "")
		s.poll(61*time.Second, "") // It sends the last sample again.
		time.Sleep(107 * time.Second)
		s.poll(15*time.Minute-228*time.Second, "")
		s.requireSteady(900)
		assert.Equal(t, 1, s.logs.FilterMessage("cannot read UFM").Len())
	})
}

func TestTwoEndpointsGiveOneSeries(t *testing.T) {
	for _, c := range []struct {
		paths       []string
		withTraffic bool
	}{{[]string{"/fast", "/slow"}, true}, {[]string{"/fast", "/slow"}, false}, {[]string{"/slow", "/fast"}, false}} {
		onSite(t, fmt.Sprint(c), func(t *testing.T, s *site) {
			s.paths["/fast"] = func() string { return s.trafficSet(30 * time.Second) }
			s.paths["/slow"] = func() string { return s.physicalSet(c.withTraffic) }
			s.poll(31*time.Minute+time.Second, c.paths...)
			s.requireSteady(31 * 60)
			s.requireNeverSilent()
			assert.Len(t, s.batch.Intervals, 62)
			assert.Equal(t, map[string]uint64{"LinkDownedCounter": 6}, s.errors())
			assert.Equal(t, schema.Active, s.batch.Statuses[len(s.batch.Statuses)-1].State)
			assert.Len(t, slices.Compact(slices.Clone(s.physical)), 7)
			assert.Len(t, s.physical, 7)
			assert.Less(t, s.asked["/slow"], s.asked["/fast"]/2, "a slow set is left alone between its samples")
		})
	}
}

func TestASecondEndpointStandsInForTheFirst(t *testing.T) {
	onSite(t, "", func(t *testing.T, s *site) {
		var last string
		s.paths["/fast"] = func() string {
			if elapsed := time.Since(s.start); elapsed < 5*time.Minute || elapsed > 25*time.Minute {
				last = s.trafficSet(30 * time.Second)
			}
			return last
		}
		s.paths["/slow"] = func() string { return s.physicalSet(true) }
		s.poll(31*time.Minute+time.Second, "/fast", "/slow")
		s.requireSteady(31 * 60)
		assert.Zero(t, s.errors()["PortRcvErrors"], "70,000 and a stuck 65,535 are two counters")
	})
}

func TestAnEndpointThatHangsDoesNotHoldUpAnother(t *testing.T) {
	onSite(t, "", func(t *testing.T, s *site) {
		s.paths["/fast"] = func() string { return s.trafficSet(30 * time.Second) }
		s.paths["/slow"] = func() string { return "hang" }
		s.poll(5*time.Minute+time.Second, "/fast", "/slow")
		s.requireSteady(300)
		assert.Len(t, s.batch.Intervals, 10)
		assert.Contains(t, s.logs.All()[0].ContextMap()["error"], "--ufm-timeout")
	})
}

func TestAFrozenSampleVouchesForNothing(t *testing.T) {
	onSite(t, "", func(t *testing.T, s *site) {
		var last string
		s.paths["/fast"] = func() string {
			if time.Since(s.start) <= 5*time.Minute {
				last = s.trafficSet(30 * time.Second)
			}
			return last
		}
		s.paths["/slow"] = func() string { return s.physicalSet(false) }
		s.poll(20*time.Minute, "/fast", "/slow")
		s.requireSteady(300)
		statuses := len(s.batch.Statuses)
		assert.WithinRange(t, watchedUntil(s.batch.Statuses[statuses-1]), s.start, s.start.Add(8*time.Minute))
		assert.Equal(t, 1, s.logs.FilterMessageSnippet("serves an old sample").Len())

		s.poll(10*time.Minute, "/fast")
		assert.Len(t, s.batch.Statuses, statuses, "nor after a restart")
		assert.Equal(t, 1, s.logs.FilterMessageSnippet("serves an old sample").Len())
	})
}

func TestAClockThatIsFarBehindLosesNothing(t *testing.T) {
	onSite(t, "", func(_ *testing.T, s *site) {
		s.paths["/metrics"] = func() string {
			at, seconds := s.latest(30*time.Second, 3*time.Second)
			return lines(at.Add(-2*time.Hour), "PortXmitDataExtended=%d", rate*seconds)
		}
		s.poll(5*time.Minute+time.Second, "")
		s.requireSteady(300)
		s.requireNeverSilent()
	})
}

func TestImpossibleRatesAndUnknownCountersAreLoggedOnce(t *testing.T) {
	// A 4xHDR link carries 25 GB a second, which is 6.25e9 words.
	for words, warnings := range map[uint64]int{6.25e9: 0, 25e9: 1} {
		onSite(t, fmt.Sprint(words), func(t *testing.T, s *site) {
			s.paths["/metrics"] = func() string {
				at, seconds := s.latest(30*time.Second, 0)
				return lines(at, "PortXmitDataExtended=%d Link_speed_active=64 Link_width_active=4 PortNovelty=1", words*seconds)
			}
			s.poll(5*time.Minute, "")
			assert.Equal(t, warnings, s.logs.FilterMessageSnippet("give --ufm-unit bytes").Len())
			unknown := s.logs.FilterMessageSnippet("unknown counters").All()
			require.Len(t, unknown, 1)
			assert.Equal(t, []any{"PortNovelty"}, unknown[0].ContextMap()["names"])
		})
	}
}
