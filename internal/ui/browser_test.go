package ui_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/internal/ui"
	"github.com/ibscope/ibscope/sink/store"
)

var pictures = flag.String("pictures", "", "a folder to save screenshots in")

func TestMain(m *testing.M) { teststack.Main(m) }

// holdTheMinuteTimer leaves the page's refresh for the test to call. By itself, it could replace a link while that is being clicked.
const holdTheMinuteTimer = `{
	const every = window.setInterval;
	window.setInterval = (call, ms) => (ms === 60000 ? Object.assign(window, {minutePasses: call}) : every(call, ms));
}`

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
	b.do(chromedp.Navigate("about:blank"))
	_, err := chromedp.Call(ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: holdTheMinuteTimer})
	require.NoError(tb, err)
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
		teststack.Eventually(b.tb, "all has loaded", func() bool { return !strings.Contains(b.text("document.body.innerText"), "Loading…") })
		png, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
		require.NoError(b.tb, err)
		require.NoError(b.tb, os.WriteFile(filepath.Join(*pictures, name+".png"), png, 0o600))
	}
}

// settle does something, and returns the page's text once it has some words and every part of it has loaded.
func (b tab) settle(words string, act func()) (page string) {
	b.tb.Helper()
	b.text("document.body.ariaBusy = 'true'")
	act()
	teststack.Eventually(b.tb, "the page has loaded, and says "+words, func() bool {
		page = b.text("document.body?.ariaBusy === 'false' ? document.body.innerText : ''")
		return page != "" && strings.Contains(page, words)
	})
	return page
}

// visit opens an address afresh, as someone does who was sent it.
func (b tab) visit(words string, address string) string {
	b.tb.Helper()
	return b.settle(words, func() { b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(b.url+"#"+address)) })
}

// move goes to an address of the same fabric. That is quicker than a visit, since the page keeps what it has.
func (b tab) move(words, address string) string {
	b.tb.Helper()
	// The number makes it a step even if the address is the same.
	return b.settle(words, func() {
		b.text(fmt.Sprintf("location.hash = %q + Math.random()", "fabric="+b.inAddress("fabric")+"&"+address+"&step="))
	})
}

func (b tab) find(typed, words string) string {
	b.tb.Helper()
	return b.settle(words, func() { b.search(typed) })
}

// follow clicks the first link that has a text, in the part of the panel that has a title.
func (b tab) follow(title, text, words string) string {
	b.tb.Helper()
	return b.settle(words, func() { b.do(chromedp.Click(fmt.Sprintf(`(//section[h3=%q]//a[text()=%q])[1]`, title, text))) })
}

func (b tab) back(words string) {
	b.tb.Helper()
	b.settle(words, func() { b.text("history.back(), ''") })
}

// refresh does what the page does each minute.
func (b tab) refresh(words string) string {
	b.tb.Helper()
	b.text("minutePasses(), ''")
	teststack.Eventually(b.tb, "the refresh is over", func() bool { return b.text("document.body.ariaBusy") == "false" })
	return b.await(words)
}

// rows gives all the rows of a table, or all the cards of a list of findings. A line break becomes a slash.
func (b tab) rows(title string) (rows [][]string) {
	b.tb.Helper()
	found := b.text(fmt.Sprintf(`(() => {
		const part = [...document.querySelectorAll("#content section")].find((s) => s.firstChild.textContent === %q);
		part?.querySelector(".more")?.click();
		const textOf = (cell) => cell.innerText.replaceAll("\u00a0", " ").replaceAll("\n", " / ").trim();
		return JSON.stringify([...(part?.querySelectorAll("tr:has(td), .finding") ?? [])].map((row) => [...row.children].map(textOf)));
	})()`, title))
	require.NoError(b.tb, json.Unmarshal([]byte(found), &rows))
	return rows
}

func (b tab) inAddress(key string) string {
	b.tb.Helper()
	return b.text(fmt.Sprintf("new URLSearchParams(location.hash.slice(1)).get(%q) ?? ''", key))
}
