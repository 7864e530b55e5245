package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
)

// notice has the keys of a notice's JSON, written out apart from the code that makes it.
type notice struct {
	ID       string `json:"id"`
	Event    string `json:"event"`
	Severity string `json:"severity"`
	Text     string `json:"text"`
	URL      string `json:"url"`
	Findings []struct {
		Event   string      `json:"event"`
		Episode string      `json:"episode"`
		Ends    []noticeEnd `json:"ends"`
	} `json:"findings"`
}

type noticeEnd struct {
	GUID string `json:"guid"`
	Port uint8  `json:"port"`
	Name string `json:"name"`
	Rack string `json:"rack"`
	Unit string `json:"unit"`
}

func eventsOf(notices []notice) (events []string) {
	for _, n := range notices {
		events = append(events, n.Event)
	}
	return events
}

// plantedHealth has a table in the place of link_health's rules, so that a round takes milliseconds and a test can have hundreds.
type plantedHealth struct{ *teststack.Pipeline }

func plantHealth(t *testing.T) plantedHealth {
	t.Helper()
	p := plantedHealth{teststack.New(t)}
	p.Load("default", teststack.SmallTree.Dump(), "", time.Now().Add(-time.Hour))
	p.Query("CREATE TABLE planted (port UInt8, change Int8, is_muted Bool) ENGINE = Memory")
	p.Query(`CREATE OR REPLACE VIEW link_health AS
		SELECT 'default' AS fabric, CAST('warning', 'Enum8(\'warning\' = 2)') AS severity, 'mtu_low' AS finding, '0x0000000000000001' AS guid, port, '' AS label, 'leaf' AS name,
			'' AS peer_guid, toUInt8(0) AS peer_port, '' AS peer_label, '' AS peer_name, CAST(NULL, 'Nullable(DateTime)') AS since, 'Planted' AS evidence, 'None' AS next_step,
			max(is_muted) AS muted, since AS muted_until, '' AS mute_reason, toString(port) AS key, [finding] AS kinds
		FROM planted GROUP BY port HAVING sum(change) > 0`)
	return p
}

func (p plantedHealth) change(port, by int) {
	p.Query(fmt.Sprintf("INSERT INTO planted VALUES (%d, %d, false)", port, by))
}

func (p plantedHealth) loop(args ...string) *teststack.Process {
	return teststack.Ibscope(p.TB, "findings", "--findings-every=100ms", "--notify-timeout=1s", "--http=127.0.0.1:0").With(p.Flags("clickhouse")...).With(args...).Launch()
}

func (p plantedHealth) await(want, query string) {
	p.TB.Helper()
	teststack.Eventually(p.TB, query+" gives "+want, func() bool { return p.Query(query) == want })
}

func (p plantedHealth) awaitAnnounced(port int, event string, times int) {
	p.TB.Helper()
	p.await(fmt.Sprint(times), fmt.Sprintf(`SELECT count() FROM finding_rounds ARRAY JOIN notices AS n ARRAY JOIN JSONExtractArrayRaw(n, 'findings') AS f
		WHERE JSONExtractString(f, 'event') = '%s' AND JSONExtractUInt(f, 'ends', 1, 'port') = %d`, event, port))
}

func TestThroughKillsAndAnOutageHistoryIsWhatWasPlantedAndNoNoticeIsLost(t *testing.T) {
	t.Parallel()
	p, hook, random := plantHealth(t), teststack.StartWebhook[notice](t), rand.New(rand.NewPCG(17, 1))
	loops := []*teststack.Process{p.loop("--notify-webhook", hook.URL), p.loop("--notify-webhook", hook.URL)}
	p.await("1", "SELECT uniq(target) FROM notice_deliveries")
	const steps = 16
	kills, isOpen, openings, planted := 0, map[int]bool{}, map[int]int{}, []string{}
	for step := range steps {
		switch step {
		case steps / 4:
			hook.Answer(func(notice) int { return http.StatusServiceUnavailable })
		case steps * 3 / 4:
			hook.Answer(nil)
		}
		port := 1 + random.IntN(4)
		isOpen[port] = !isOpen[port]
		event := "closed"
		if p.change(port, map[bool]int{true: 1, false: -1}[isOpen[port]]); isOpen[port] {
			event, openings[port] = "opened", openings[port]+1
		}
		planted = append(planted, fmt.Sprint(event, " ", port))
		time.Sleep(time.Duration(random.IntN(300)) * time.Millisecond)
		for i := range loops {
			if random.IntN(2) == 0 {
				loops[i].Kill()
				loops[i], kills = p.loop("--notify-webhook", hook.URL), kills+1
			}
		}
		p.awaitAnnounced(port, event, openings[port])
	}

	var delivered []string
	repeats := 0
	teststack.Eventually(t, "all is delivered", func() bool {
		received := hook.Received()
		distinct := slices.CompactFunc(slices.Clone(received), func(a, b notice) bool { return a.ID == b.ID })
		delivered, repeats = nil, len(received)-len(distinct)
		for _, n := range distinct {
			for _, f := range n.Findings {
				delivered = append(delivered, fmt.Sprint(f.Event, " ", f.Ends[0].Port))
			}
		}
		return len(delivered) >= len(planted)
	})
	assert.Equal(t, planted, delivered)
	assert.LessOrEqual(t, repeats, kills)
	t.Logf("%d kills, %d repeats", kills, repeats)
	var history []string
	for port := 1; port <= 4; port++ {
		history = append(history, fmt.Sprintf("%d\t%d\t%d", port, openings[port], map[bool]int{true: 1}[isOpen[port]]))
	}
	assert.Equal(t, strings.Join(history, "\n"), p.Query("SELECT port, count(), countIf(closed IS NULL) FROM finding_history WHERE finding != 'not_recorded' GROUP BY port ORDER BY port"))
	assert.Equal(t, "0", p.Query("SELECT count() - uniqExact(number) FROM finding_rounds"))
	assert.NotContains(t, p.Query("SELECT * FROM notice_deliveries"), teststack.WebhookSecret)
}

func TestOnlyAKillDuringDeliveryRepeatsANotice(t *testing.T) {
	t.Parallel()
	p, hook := plantHealth(t), teststack.StartWebhook[notice](t)
	// Each signal strikes after the webhook has the notice, and before the loop hears so.
	for port, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		loop := p.loop("--notify-webhook", hook.URL, "--notify-timeout=3s")
		p.await("1", "SELECT uniq(target) FROM notice_deliveries")
		hook.Answer(func(notice) int {
			loop.Signal(signal)
			time.Sleep(200 * time.Millisecond)
			return http.StatusOK
		})
		p.change(port+1, 1)
		loop.Status()
		hook.Answer(nil)
	}
	loops := []*teststack.Process{p.loop("--notify-webhook", hook.URL, "--notify-timeout=30s"), p.loop("--notify-webhook", hook.URL, "--notify-timeout=30s")}
	for port := 3; port <= 6; port++ {
		p.change(port, 1)
		p.awaitAnnounced(port, "opened", 1)
	}
	teststack.Eventually(t, "all is delivered", func() bool { return len(hook.Received()) >= 7 })
	loops[0].Stop()
	loops[1].Stop()
	var ports []uint8
	for _, n := range hook.Received() {
		ports = append(ports, n.Findings[0].Ends[0].Port)
	}
	assert.Equal(t, []uint8{1, 2, 2, 3, 4, 5, 6}, ports)
	assert.Equal(t, hook.Received()[1], hook.Received()[2])
}

func TestAlertmanagerFollowsWhatIsOpenThroughItsOwnOutage(t *testing.T) {
	t.Parallel()
	p, manager, hook := plantHealth(t), teststack.StartAlertmanager(t), teststack.StartWebhook[notice](t)
	awaitActive := func(want ...string) {
		t.Helper()
		teststack.Eventually(t, fmt.Sprint("the alerts are ", want), func() bool {
			var ports []string
			for _, alert := range manager.Active() {
				ports = append(ports, alert.Labels["port"]+alert.Labels["late"])
			}
			return slices.Equal(want, slices.Sorted(slices.Values(ports)))
		})
	}
	// The first loop has no target, as a plain "up" has none. Targets that come later are told what is open.
	recorder := p.loop()
	p.change(1, 1)
	p.awaitAnnounced(1, "opened", 1)
	loop := p.loop("--notify-alertmanager", manager.URL+"/", "--notify-webhook", hook.URL)
	awaitActive("1")
	teststack.Eventually(t, "the webhook is briefed", func() bool { return len(hook.Received()) == 1 })
	recorder.Stop()

	manager.Kill()
	manager.Start()
	// The refresh is due a minute after the last delivery.
	p.Query(`INSERT INTO notice_deliveries SELECT * REPLACE (step + 1 AS step, time - 61 AS time) FROM notice_deliveries WHERE target LIKE 'alertmanager%' ORDER BY step DESC LIMIT 1`)
	awaitActive("1")

	manager.Kill()
	p.change(2, 1)
	p.awaitAnnounced(2, "opened", 1)
	p.change(2, -1)
	p.awaitAnnounced(2, "closed", 1)
	teststack.Eventually(t, "the backlog shows", func() bool { return teststack.Metric(t, loop, "ibscope_notice_backlog_seconds") > 0 })
	manager.Start()
	awaitActive("1", "2true")

	p.Query("INSERT INTO planted VALUES (1, 0, true)")
	awaitActive("2true")
	teststack.Eventually(t, "the receiver is told that the fault is still there", func() bool {
		return slices.ContainsFunc(manager.Receiver.Received(), func(group teststack.AlertGroup) bool {
			return group.Status == "resolved" && strings.HasPrefix(group.Alerts[0].Annotations["summary"], "Still open, but muted")
		})
	})
	teststack.Eventually(t, "the webhook was not held up", func() bool { return len(hook.Received()) >= 3 })
	assert.Equal(t, []string{"opened", "opened", "closed"}, eventsOf(hook.Received()))
}

func TestALoopThatCannotReadHealthSaysSoAndClosesNothing(t *testing.T) {
	t.Parallel()
	p, hook := plantHealth(t), teststack.StartWebhook[notice](t)
	loop := p.loop("--notify-webhook", hook.URL)
	p.change(1, 1)
	teststack.Eventually(t, "it is announced", func() bool { return len(hook.Received()) == 1 })
	p.Query("RENAME TABLE planted TO away")
	teststack.Eventually(t, "it says that it is blind", func() bool { return len(hook.Received()) == 2 })
	assert.Contains(t, hook.Received()[1].Text, "CRITICAL: ibscope cannot read")
	assert.Positive(t, teststack.Metric(t, loop, "ibscope_findings_round_failures_total"))
	p.Query("RENAME TABLE away TO planted")
	teststack.Eventually(t, "it says that it sees", func() bool { return len(hook.Received()) == 3 })
	loop.Stop()
	assert.Equal(t, []string{"opened", "blind", "watching"}, eventsOf(hook.Received()))
	assert.Equal(t, "1\t\\N", p.Query("SELECT port, closed FROM finding_history WHERE finding = 'mtu_low'"))
}

func TestFindingsTestSendsOneToEachTargetAndShowsNoURL(t *testing.T) {
	t.Parallel()
	good, bad, manager := teststack.StartWebhook[notice](t), teststack.StartWebhook[notice](t), teststack.StartAlertmanager(t)
	var redirects atomic.Int32
	bad.Answer(func(notice) int { redirects.Add(1); return http.StatusFound })
	script := filepath.Join(t.TempDir(), "page-me")
	// Its child outlives it, and holds its output open until the test has seen the result.
	require.NoError(t, os.WriteFile(script, []byte(`#!/bin/sh
cat > "$0.json"
echo "$@" $IBSCOPE_NOTIFY_WEBHOOK $IBSCOPE_M_KEY > "$0.arguments"
(while [ -e "$0" ]; do sleep 1; done) 2>/dev/null &
`), 0o700))
	closed := "http://user:" + teststack.WebhookSecret + "@" + teststack.FreeAddress(t) + "/" + teststack.WebhookSecret

	command := teststack.Ibscope(t, "findings", "test", "--notify-alertmanager", manager.URL, "--notify-command", script+" urgent", "--data=/nowhere").
		Setenv("IBSCOPE_NOTIFY_WEBHOOK=" + good.URL + " " + bad.URL + " " + closed).Setenv("IBSCOPE_M_KEY=0x1")
	assert.Equal(t, 1, command.Status())
	assert.Regexp(t, `^alertmanager-\w{8}: delivered\nwebhook-\w{8}: delivered\nwebhook-\w{8}: FAILED: it answered 302 Found\nwebhook-\w{8}: FAILED: .*refused\ncommand-\w{8}: delivered\n$`, command.Out.String())
	assert.NotContains(t, command.Out.String()+command.Err.String(), teststack.WebhookSecret)
	assert.EqualValues(t, 1, redirects.Load())
	assert.Equal(t, "IbscopeTest", manager.Active()[0].Labels["alertname"])
	require.Equal(t, []string{"test"}, eventsOf(good.Received()))
	assert.Equal(t, good.Received()[0], parseJSON[notice](t, testfiles.Read(t, script+".json")))
	assert.Equal(t, "urgent\n", testfiles.Read(t, script+".arguments"))

	failing := teststack.Ibscope(t, "findings", "test", "--notify-command", "ls /no/"+teststack.WebhookSecret)
	assert.Equal(t, 1, failing.Status())
	assert.Regexp(t, `^command-\w{8}: FAILED: ls: exit status \d\n$`, failing.Out.String(), "this text is stored, so it must not have the command's own words")
	assert.Contains(t, failing.Err.String(), "/no/")

	refusal := teststack.Ibscope(t, "findings", "test", "--notify-webhook", "chat.example.org/"+teststack.WebhookSecret).Fails()
	assert.Contains(t, refusal, "--notify-webhook: URL 1 is not of the form")
	assert.NotContains(t, refusal, teststack.WebhookSecret)
	assert.Contains(t, teststack.Ibscope(t, "findings", "test").Fails(), "give --notify-alertmanager")
}
