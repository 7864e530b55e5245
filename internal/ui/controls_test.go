package ui_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/base/clients"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/internal/ui"
	"github.com/ibscope/ibscope/loadtest/simulator"
	"github.com/ibscope/ibscope/sink/store"
)

const markup = `<script>alert('x')</script><img src=x>"q`

// site has two fabrics. "old" went silent an hour before "recent", and has odd names.
type site struct {
	tab
	t      *testing.T
	recent *teststack.Scenario
	// The database hangs while this is locked.
	database *sync.RWMutex
}

func TestTheControls(t *testing.T) {
	p := teststack.New(t)
	p.StartWorker()
	names := strings.NewReplacer("MF0;leaf04:MQM8700/U1", markup, "cn0002 mlx5_0", "cn0001 mlx5_1", "cn0005 mlx5_0", "cn0001 mlx5_2", "cn0003 ", "avakas-frontend1 ")
	old := teststack.NewScenario(t, 6*time.Minute)
	old.Dump = names.Replace(old.Dump)
	recent := teststack.NewScenarioFrom(t, old.At(time.Hour), 8*time.Minute, func(c *simulator.Config) { c.TrafficUntil = time.Time{} })
	p.Play("old", old)
	p.Play("recent", recent)
	labels, err := topology.ReadLabels("labels", strings.NewReader("node,rack,unit\ncn0001,A3,12\n"))
	require.NoError(t, err)
	_, err = p.Store.LoadTopology(t.Context(), topology.Update{FabricName: "old", ValidFrom: old.At(time.Second), Labels: labels})
	require.NoError(t, err)

	var database sync.RWMutex
	settings := p.ClickHouseSettings
	settings.Addresses = []string{teststack.StartProxy(t, settings.Addresses[0], func() teststack.Tap {
		return func(bool, []byte) bool {
			database.RLock()
			defer database.RUnlock()
			return true
		}
	}).Address}
	db, err := store.Open(settings)
	require.NoError(t, err)
	b := open(t, db)
	for name, check := range map[string]func(site){
		"address": site.keepsItsAddress, "slider": site.scrubsInOneStep, "year": site.takesAHalfTypedYear, "hang": site.showsThatItIsLoading,
		"focus": site.keepsTheReadersPlace, "search": site.findsWhatIsTyped, "markup": site.keepsNamesText,
	} {
		t.Run(name, func(t *testing.T) { check(site{tab{t, b.ctx, b.url}, t, recent, &database}) })
	}

	for _, route := range []string{"layout", "usage", "top", "health", "history", "unwatched", "show", "links", "peers", "path", "job", "congestion", "search"} {
		for _, question := range []string{"fabric=none", "fabric=old&at=-1", "fabric=old&since=4000000000"} {
			request, response := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "http://localhost/api/"+route+"?"+question, nil), httptest.NewRecorder()
			ui.NewHandler(p.Store, ui.Access{}, zap.NewNop()).ServeHTTP(response, request)
			assert.Equal(t, http.StatusBadRequest, response.Code, "%s?%s: %s", route, question, response.Body)
		}
	}
}

func (s site) keepsItsAddress() {
	page := s.visit("Fabric old", "")
	assert.Equal(s.t, "old", s.inAddress("fabric"), "a copy must hold when another fabric sorts before this one")
	assert.Regexp(s.t, `Newest: \d+ h old(?s:.*)This fabric has gone silent`, page)
	assert.NotEmpty(s.t, s.rows("Busiest segments"), "its last minute is shown")
	assert.NotContains(s.t, s.visit(`No fabric is named "gone"`, "fabric=gone"), "Busiest")
	s.settle("Fabric recent", func() { s.do(chromedp.Click(`//a[text()="recent"]`)) })
	for _, wrong := range []string{"at=soon", "at=-62104060800", "at=4000000000"} {
		s.visit("The address has no valid time", wrong)
	}
	s.visit("Switch leaf01", "near=leaf01")
}

func (s site) scrubsInOneStep() {
	start := s.recent.At(6 * time.Minute)
	s.visit("Fabric recent", "fabric=recent&"+at(start))
	for step := range time.Duration(3) {
		s.settle("the minute from "+minuteOf(start.Add(-(step+1)*time.Minute)), func() { s.do(chromedp.SendKeys("#slider", kb.ArrowLeft)) })
	}
	s.back("the minute from " + minuteOf(start))
}

func (s site) takesAHalfTypedYear() {
	start := s.recent.At(5 * time.Minute)
	s.visit("Fabric recent", "fabric=recent&"+at(start))
	// The field's parts are the month, the day and the year.
	s.do(chromedp.SendKeys("#moment", kb.Tab+kb.Tab+"20"))
	require.True(s.t, strings.HasPrefix(s.text("document.getElementById('moment').value"), "0020-"))
	assert.Equal(s.t, fmt.Sprint(start.Unix()), s.inAddress("at"))
	assert.NotContains(s.t, s.refresh("Fabric recent"), "does not answer")
	s.settle("the minute from 2001-", func() { s.do(chromedp.KeyEvent("01")) })
}

func (s site) showsThatItIsLoading() {
	for _, change := range []chromedp.Action[chromedp.Void]{chromedp.SendKeys("#fabric", "o"), chromedp.SendKeys("#slider", kb.ArrowLeft)} {
		s.visit("Busiest segments", "fabric=recent&"+at(s.recent.At(5*time.Minute)))
		func() {
			s.database.Lock()
			defer s.database.Unlock()
			s.do(change)
			teststack.Eventually(s.t, "the old figures are gone", func() bool {
				return s.text(`getComputedStyle(document.getElementById("loading")).visibility`) == "visible" && !strings.Contains(s.text("document.body.innerText"), "Busiest")
			})
		}()
		s.await("Busiest segments")
	}
}

func (s site) keepsTheReadersPlace() {
	const focused, scrolled = "document.activeElement.textContent", "String(document.getElementById('panel').scrollTop)"
	s.visit("Busiest segments", "fabric=recent&"+at(s.recent.At(5*time.Minute)))
	busiest := s.rows("Busiest segments")
	last := busiest[len(busiest)-1][0]
	s.rows("Busiest links")
	s.text(fmt.Sprintf(`[...document.querySelectorAll("#content a")].find((a) => a.textContent === %q).focus(), document.getElementById("panel").scrollTop = 300, ''`, last))
	require.Equal(s.t, "300", s.text(scrolled))
	s.refresh("Busiest segments")
	assert.Equal(s.t, []string{last, "300"}, []string{s.text(focused), s.text(scrolled)})
	s.settle("The hour before", func() { s.do(chromedp.KeyEvent(kb.Enter)) })
	assert.Equal(s.t, []string{last, "0"}, []string{s.text(focused), s.text(scrolled)}, "the new page's title has the focus")
}

func (s site) findsWhatIsTyped() {
	s.visit("Fabric old", "fabric=old&"+at(s.recent.At(0)))
	for _, c := range [][2]string{
		{"frontend1", "Host avakas-frontend1"}, {"0012", "Host cn0012"}, {"cn0001 mlx5_1", "Adapter cn0001 mlx5_1"}, {"leaf01 spine01", "leaf01 → spine01"}, {"LEAF02 [3]", "Link at leaf02 [3]"},
		{"cn0001 mlx5_2 → cn0009", "from cn0001 mlx5_2 to cn0009"}, {"nobody cn0001", `Nothing in fabric old matches "nobody".`}, {"leaf01 leaf02", "You asked about leaf01 and leaf02."},
		{strings.Repeat("x", 201), "at most 200 bytes"}, {"spine", `Search for "spine"`},
	} {
		s.find(c[0], c[1])
	}
	assert.Equal(s.t, [][]string{{"spine01", "switch"}, {"spine02", "switch"}}, s.rows("Matches"))

	s.find("cn0001", "Host cn0001")
	var leaves []string
	for _, row := range s.rows("Ports") {
		leaves = append(leaves, row[0])
	}
	assert.Equal(s.t, []string{"cn0001 mlx5_0 [1] – leaf01 [1]", "cn0001 mlx5_1 [1] – leaf01 [2]", "cn0001 mlx5_2 [1] – leaf02 [1]"}, leaves)
	assert.Equal(s.t, "rack A3, unit 12", s.rows("Adapters")[2][2])
	assert.Equal(s.t, "leaf01,leaf02", s.stageText("[...looks.lit].map((node) => node.name).sort()"), "a host shows on each of its switches")

	s.text("document.getElementById('words').value = ''")
	s.do(chromedp.SendKeys("#words", "cn0004 cn001"))
	teststack.Eventually(s.t, "the second host is suggested", func() bool {
		return strings.HasPrefix(s.text("document.getElementById('suggestions').innerText"), "cn0004 → cn0010\npath\ncn0004 → cn0011")
	})
	s.picture("suggestions")
	s.settle("Path from cn0004 to cn0011", func() { s.do(chromedp.KeyEvent(kb.ArrowDown + kb.ArrowDown + kb.Enter)) })
}

func (s site) keepsNamesText() {
	s.visit("Fabric old", "fabric=old")
	s.find("<script>", "Switch "+markup)
	s.follow("Ports", "[1]", "Link at "+markup)
	s.find("cn0016", markup)
	assert.Equal(s.t, "2", s.text("String(document.querySelectorAll('script, img').length)"))
	s.move("Switch "+markup, "show="+url.QueryEscape(markup))
	assert.Equal(s.t, []string{"show", "--fabric", "old", markup}, s.command())
}

func TestNoDataGivesAHelpfulPage(t *testing.T) {
	open(t, teststack.New(t).Store).await("ibscope topology load")
	open(t, teststack.Unmigrated(t).Store).await("ibscope migrate")
	absent, err := store.Open(clients.ClickHouse{Addresses: []string{teststack.FreeAddress(t)}, Database: "ibscope"})
	require.NoError(t, err)
	assert.Contains(t, open(t, absent).await("The database does not answer"), "ibscope doctor")
}
