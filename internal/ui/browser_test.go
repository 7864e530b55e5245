package ui_test

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/ibscope/ibscope/internal/base/clients"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/internal/ui"
	"github.com/ibscope/ibscope/loadtest/simulator"
	"github.com/ibscope/ibscope/sink/store"
)

var pictures = flag.String("pictures", "", "a folder to save screenshots in")

func TestMain(m *testing.M) { teststack.Main(m) }

type tab struct {
	tb  testing.TB
	ctx context.Context
	url string
}

func open(tb testing.TB, db *store.Store) tab {
	tb.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testfiles.Tool(tb, "chromium")), chromedp.WindowSize(1500, 960),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	server := httptest.NewServer(ui.NewHandler(db, ui.Access{}, zap.NewNop()))
	tb.Cleanup(server.Close)
	ctx, stopAll := chromedp.NewExecAllocator(context.Background(), options...)
	tb.Cleanup(stopAll)
	ctx, stop := chromedp.NewContext(ctx)
	tb.Cleanup(stop)
	b := tab{tb, ctx, server.URL}
	b.do(chromedp.Navigate(b.url))
	return b
}

func (b tab) do(actions ...chromedp.Action[chromedp.Void]) {
	b.tb.Helper()
	require.NoError(b.tb, chromedp.Do(b.ctx, actions...))
}

func (b tab) text(script string) string {
	b.tb.Helper()
	text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](script))
	require.NoError(b.tb, err)
	return text
}

// await returns the page's text once it has some words.
func (b tab) await(words string) (page string) {
	b.tb.Helper()
	teststack.Eventually(b.tb, "the page says "+words, func() bool {
		page = b.text("document.body?.innerText ?? ''")
		return strings.Contains(page, words)
	})
	return page
}

func (b tab) search(words string) {
	b.tb.Helper()
	b.text("document.getElementById('words').value = ''")
	b.do(chromedp.SendKeys("#words", words+kb.Enter))
}

func (b tab) picture(name string) {
	if b.tb.Helper(); *pictures != "" {
		teststack.Eventually(b.tb, "health is known", func() bool { return !strings.Contains(b.text("document.body.innerText"), "Checking…") })
		png, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
		require.NoError(b.tb, err)
		require.NoError(b.tb, os.WriteFile(filepath.Join(*pictures, name+".png"), png, 0o600))
	}
}

func TestFromTheWholeFabricToTheJob(t *testing.T) {
	p, began := teststack.New(t), time.Now()
	p.StoreDemo(nil)
	p.StopClock(began)
	b := open(t, p.Store)
	// Left to itself, the page would move on to the history's last minute, which may hold only a second.
	whole, early := fmt.Sprint("at=", began.Unix()-2*60), fmt.Sprint("at=", began.Unix()-17*60)
	b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(b.url+"#"+whole))
	assert.Regexp(t, `Segment\tLoad\nleaf01 → spine01\t9\d%`, b.await("critical: switch down"))
	b.await("Not seen in this fabric: anything at ")
	b.picture("whole")

	b.clickHottest()
	assert.Regexp(t, `Users, leaf01 → spine01.*\nJob.*\n4101 ?\tuser1\t\d+% ±[\d.]+\t[\d.]+ Gb/s\trouted\n4102`, b.await("Users, "))
	b.picture("segment")
	shared := b.text("location.href")

	b.do(chromedp.Click(`//a[text()="4101"]`))
	assert.Regexp(t, `Shared with\nJob.*\n4102`, b.await("Job 4101"))
	assert.Contains(t, b.ofMap("[...map.lit].map((thing) => thing.name)"), "spine01")
	b.search("cn0001 cn0100")
	assert.Contains(t, b.await("By the forwarding tables"), "leaf07 [4] → cn0100 mlx5_0 [1]")
	assert.Equal(t, "5", b.ofMap("map.lit.size"), "three switches and two segments")
	b.search("cn0100")
	b.await("[4] – cn0100 mlx5_0 [1]")
	b.search("nobody cn0001")
	b.await(`no node or host "nobody"`)

	b.do(chromedp.Navigate(b.url + "#colour=health"))
	b.await("critical: switch down")
	assert.Equal(t, "10", b.ofMap("map.lines.filter((line) => line.rank === 1).length"), "the dead spine's eight, a link that is down, and a hot module")
	b.picture("health")

	b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(strings.Replace(shared, whole, early, 1)))
	assert.Regexp(t, `4101 ?\tuser1\t\d+% ±\S+\t[\d.]+ Gb/s\testimated`, b.await("Users, leaf01 → spine01"), "from before there were samples")
}

func TestAPathThroughADeadSwitchIsBroken(t *testing.T) {
	now := time.Now().Truncate(time.Second)
	p, s := teststack.New(t), teststack.NewScenario(t, 0, func(c *simulator.Config) {
		c.Start = now.Add(-5 * time.Minute)
		leaf, err := c.Fabric.FindPlace("leaf04")
		require.NoError(t, err)
		c.Faults.PowerOffs = []simulator.PowerOff{{Node: leaf.Nodes[0], From: now.Add(-30 * time.Second)}}
		c.Poller = &simulator.Poller{Fabric: "default"}
	})
	s.End = now
	p.StartWorker()
	p.Play("default", s)
	p.StopClock(now)
	b := open(t, p.Store)
	for _, when := range []string{"", fmt.Sprint("&at=", now.Unix())} {
		b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(b.url+"#src=cn0001&dst=cn0016"+when))
		page := b.await("The path is broken")
		assert.Regexp(t, `Down or missing: .*leaf04`, page)
		assert.NotContains(t, page, "Bottleneck")
	}
	b.do(chromedp.Navigate(b.url + fmt.Sprint("#src=cn0001&dst=cn0016&at=", now.Unix()-3*60)))
	assert.NotContains(t, b.await("Bottleneck: "), "broken", "before the switch died")
}

func TestNamesStayText(t *testing.T) {
	const name = `<script>alert('x')</script><img src=x>"q`
	p, s := teststack.New(t), teststack.NewScenario(t, 5*time.Minute)
	p.StartWorker()
	s.Dump = strings.ReplaceAll(s.Dump, "MF0;leaf01:MQM8700/U1", name)
	p.Play("default", s)
	b := open(t, p.Store)
	b.await("Busiest segments")
	b.search("<script>")
	assert.Contains(t, b.await("The hour before"), name)
	assert.Equal(t, "2", b.text("String(document.querySelectorAll('script, img').length)"))
}

func TestNoDataGivesAHelpfulPage(t *testing.T) {
	open(t, teststack.New(t).Store).await("ibscope topology load")
	open(t, teststack.Unmigrated(t).Store).await("ibscope migrate")
	absent, err := store.Open(clients.ClickHouse{Addresses: []string{teststack.FreeAddress(t)}, Database: "ibscope"})
	require.NoError(t, err)
	assert.Contains(t, open(t, absent).await("The database does not answer"), "ibscope doctor")
}

func TestWhoMaySeeIt(t *testing.T) {
	status := func(access ui.Access, method, url, password string) int {
		request, response := httptest.NewRequestWithContext(t.Context(), method, url, nil), httptest.NewRecorder()
		request.SetBasicAuth("anyone", password)
		ui.NewHandler(nil, access, zap.NewNop()).ServeHTTP(response, request)
		return response.Code
	}
	locked := ui.Access{Password: "s3cret"}
	assert.Equal(t, http.StatusOK, status(ui.Access{}, http.MethodGet, "http://localhost:9340/", ""))
	assert.Equal(t, http.StatusForbidden, status(ui.Access{}, http.MethodGet, "http://other.example/", ""))
	assert.Equal(t, http.StatusOK, status(ui.Access{BehindProxy: true}, http.MethodGet, "http://map.example/", ""))
	assert.Equal(t, http.StatusUnauthorized, status(locked, http.MethodGet, "http://localhost/api/fabrics", "guess"))
	assert.Equal(t, http.StatusOK, status(locked, http.MethodGet, "http://map.example/", "s3cret"))
	assert.Equal(t, http.StatusMethodNotAllowed, status(locked, http.MethodPost, "http://map.example/api/usage", "s3cret"))
	assert.Equal(t, http.StatusBadRequest, status(locked, http.MethodGet, "http://map.example/api/usage?at=now()", "s3cret"))
	assert.ErrorContains(t, ui.Access{}.Check(":9340"), "--ui-password-file")
}
