package release_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/testfiles"
)

var (
	codeBlock   = regexp.MustCompile("(?s)```.*?```")
	localLink   = regexp.MustCompile(`\]\(([^):#\s]*)(?:#([^)]+))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\w -]`)
)

func proseOf(t *testing.T, page string) string {
	t.Helper()
	return codeBlock.ReplaceAllString(testfiles.Read(t, page), "")
}

// anchorsOf spells a page's headings as GitHub does in an address.
func anchorsOf(t *testing.T, page string) (anchors []string) {
	t.Helper()
	for _, match := range heading.FindAllStringSubmatch(proseOf(t, page), -1) {
		anchors = append(anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return anchors
}

func TestEveryLinkInTheManualResolvesAndTheReadmeListsEveryPage(t *testing.T) {
	readme := testfiles.Root(t, "README.md")
	pages, err := filepath.Glob(testfiles.Root(t, "docs/*.md"))
	require.NoError(t, err)
	require.NotEmpty(t, pages)
	for _, page := range pages {
		assert.True(t, strings.Contains(proseOf(t, readme), "(docs/"+filepath.Base(page)+") |"), "the README does not list %s", page)
	}
	for _, page := range append(pages, readme) {
		for _, link := range localLink.FindAllStringSubmatch(proseOf(t, page), -1) {
			target := page
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			if _, err := os.Stat(target); assert.NoError(t, err, page) && link[2] != "" {
				assert.Contains(t, anchorsOf(t, target), link[2], "%s: %s", page, link[0])
			}
		}
	}
}
