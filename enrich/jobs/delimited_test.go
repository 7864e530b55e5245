package jobs_test

import (
	"bufio"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/jobs"
)

const delimiter = "x0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

// readAround reads three jobs, of which the second has an account and a name of its user's choice.
func readAround(t *testing.T, account, name string) jobs.List {
	t.Helper()
	text := "Welcome to login1\n"
	for _, cells := range [][]string{
		{"JobID", "User", "State", "Start", "End", "NodeList", "Cluster", "Account", "JobName"},
		{"1", "ana", "RUNNING", "1798272000", "Unknown", "cn1", "lab", "a", "first"},
		{"2", "bo", "RUNNING", "1798272000", "Unknown", "cn2", "lab", account, name},
		{"3", "cy", "RUNNING", "1798272000", "Unknown", "cn3", "lab", "c", "last"},
	} {
		text += strings.Join(cells, delimiter) + "\n"
	}
	list, err := jobs.Reader{Zone: time.UTC}.ReadDelimited("jobs", bufio.NewReader(strings.NewReader(text)), delimiter)
	require.NoError(t, err)
	return list
}

func FuzzNoNameChangesTheRows(f *testing.F) {
	for _, text := range []string{"", "\n", "a\n999|u|RUNNING|1798272000|Unknown|cn9|lab|a|b\n", "\xff\xfe\x00\r", `"`, "#", delimiter[:64], strings.Repeat("n", 100_000)} {
		f.Add(text, text)
	}
	f.Fuzz(func(t *testing.T, account, name string) {
		if strings.Contains(account, delimiter) || strings.Contains(name, delimiter) {
			return
		}
		list := readAround(t, account, name)
		gives("lab/1@cn1 lab/2@cn2 lab/3@cn3").check(t, list)
		assert.Equal(t, strings.ToValidUTF8(strings.TrimSpace(name), "\ufffd"), list.Jobs[1].Name)
		assert.Equal(t, "first last", list.Jobs[0].Name+" "+list.Jobs[2].Name)
	})
}

// Slurm keeps 255 bytes of a name and of an account, which is room for three delimiters in each.
func TestAUserWhoKnowsTheDelimiterHarmsOnlyTheirOwnRow(t *testing.T) {
	forged := []string{"\n999", "root", "RUNNING", "1798272000", "Unknown", "cn9", "lab", "a"}
	for first := range 4 {
		for inAccount := 1; inAccount <= 4; inAccount++ {
			for inName := 1; inName <= 4; inName++ {
				cells := slices.Concat([]string{"a", "b", "c"}[:first], forged)
				list := readAround(t, strings.Join(cells[:inAccount], delimiter), strings.Join(cells[inAccount:inAccount+inName], delimiter))
				var others []string
				for _, job := range list.Jobs {
					if job.ID != "2" {
						others = append(others, job.ID+" "+job.User+" "+job.Name)
					}
				}
				assert.Equal(t, []string{"1 ana first", "3 cy last"}, others, "%q", cells[:inAccount+inName])
			}
		}
	}
}
