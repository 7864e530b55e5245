package release_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/answers/doctor"
	"github.com/ibscope/ibscope/internal/embedded/engine"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
)

// The tests in this file take their steps from this page.
const upgradePage = "upgrading.md"

const userPassword = "s3cret"

func TestThePageUpgradesOneHost(t *testing.T) {
	s := unpackSite(t)
	folder := s.path(dataFolder)
	var up *teststack.Process
	var p *teststack.Pipeline
	for _, command := range testfiles.ManualCommands(t, upgradePage, "One host") {
		words := strings.Fields(strings.ReplaceAll(strings.TrimPrefix(command, "sudo "), "/var/lib/ibscope", folder))
		switch {
		case command == "sudo systemctl start ibscope":
			// The recorded rows must lose their TTL before a worker copies any to the new tables.
			var leave func()
			p, leave = s.open(t)
			defer leave()
			keepForEver(p)
			up = teststack.Ibscope(t, "up", "--data", folder, "--listen=127.0.0.1:0", "--http=127.0.0.1:0", "--ui-listen=off").Launch()
		case words[0] == "cp":
			require.Nil(t, up, "a folder in use cannot be copied")
			teststack.Command(t, words[0], words[1:]...).Succeeds()
		default:
			require.Regexp(t, `^sudo (systemctl stop|chown|apt) `, command, "the test must run this, or the page must say that it does not")
		}
	}
	require.NotNil(t, up)
	assert.FileExists(t, folder+".before/ibscope.json")
	p.AwaitStored()
	s.requireTruth(t, p)
	teststack.Eventually(t, "the findings loop has taken a round", func() bool { return p.Query("SELECT count() FROM finding_rounds") != "0" })
	assert.Regexp(t, `(?m)^ok +findings `, s.followAfterwards(t, p, "--data", folder))
	up.Stop()
	s.followGoingBack(t, p)
}

// upgradedUsers are a user for each role with the grants that the release asked for, and a reader of each released table and view.
// The page's grants come on top.
func (s site) upgradedUsers(t *testing.T) (users []engine.User) {
	t.Helper()
	grants := map[string][]string{}
	statements := testfiles.Read(t, released+"/grants.sql") + testfiles.ManualBlocks(t, upgradePage, "New grants", "sql")[0]
	for _, match := range regexp.MustCompile(`(?m)^(GRANT .*) TO (\w+);$`).FindAllStringSubmatch(statements, -1) {
		grants[match[2]] = append(grants[match[2]], match[1])
	}
	for _, match := range regexp.MustCompile("(?m)^CREATE [A-Z ]+ `ibscope`\\.(\\w+)").FindAllStringSubmatch(testfiles.Read(t, s.path(serverScript)), -1) {
		grants["reader"] = append(grants["reader"], "GRANT SELECT ON ibscope."+match[1])
	}
	for name, given := range grants {
		users = append(users, engine.User{Name: name, Password: userPassword, Grants: given})
	}
	return users
}

// followOnServer upgrades the default database of a server that has the upgradedUsers, and requires that none of them lacks a grant.
func (s site) followOnServer(t *testing.T, p *teststack.Pipeline) {
	t.Helper()
	address := p.ClickHouseSettings.Addresses[0]
	run := func(arguments string) string {
		return teststack.Ibscope(t, strings.Fields(strings.ReplaceAll(arguments, "db1:9000", address))...).Setenv("IBSCOPE_CLICKHOUSE_PASSWORD=" + userPassword).Succeeds()
	}
	for _, command := range testfiles.ManualCommands(t, upgradePage, "Separate servers") {
		if arguments, isOurs := strings.CutPrefix(command, "ibscope "); isOurs {
			run(arguments)
		} else {
			require.Regexp(t, `^sudo (systemctl|apt) `, command, "the test must run this, or the page must say that it does not")
		}
	}
	for _, role := range doctor.Roles() {
		if role.Grants != nil {
			assert.Regexp(t, `(?m)^ok +access `, run(fmt.Sprintf("doctor --as %s --clickhouse db1:9000 --clickhouse-user %[1]s", role.Name)))
		}
	}
	settings := p.ClickHouseSettings
	settings.User, settings.Password = "reader", userPassword
	reader := connect(t, settings, settings.Database)
	views, err := os.ReadDir(s.path(storedViews))
	require.NoError(t, err)
	for _, view := range views {
		reader.Query("SELECT * FROM " + view.Name() + " LIMIT 1")
	}
}

// followAfterwards returns what the commands printed. The site's agents are long gone, so doctor fails on its rows.
func (s site) followAfterwards(t *testing.T, p *teststack.Pipeline, servers ...string) (printed string) {
	t.Helper()
	backToRecording := fmt.Sprintf("%dd", 100+time.Since(s.Now)/(24*time.Hour))
	for _, command := range testfiles.ManualCommands(t, upgradePage, "Afterwards") {
		words := strings.Fields(strings.ReplaceAll(command, "100d", backToRecording))
		process := teststack.Ibscope(t, words[1:]...).With(servers...)
		require.True(t, process.Status() == 0 || words[1] == "doctor", "%s: %s", command, &process.Err)
		printed += process.Out.String()
	}
	assert.Regexp(t, `(?m)^ok +clickhouse +the schema fits this binary`, printed)
	assert.Equal(t, "0\t1", p.Query("SELECT sumIf(tx_bytes, unassigned = 'pending'), sumIf(tx_bytes, unassigned = '') > 0 FROM account_usage WHERE fabric = '"+crashedFabric+"'"))
	return printed
}

// followGoingBack adds to settled minutes as a released worker does, with no note of the change. The page's SQL must bring that to light.
func (s site) followGoingBack(t *testing.T, p *teststack.Pipeline) {
	t.Helper()
	p.Settle()
	const totalsSQL = "SELECT (SELECT sum(bytes) FROM link_usage WHERE fabric = 'late'), (SELECT sum(bytes) FROM link_usage_hourly WHERE fabric = 'late')"
	for _, table := range []string{"rollup_minutes", "rollup_hours"} {
		p.Query(fmt.Sprintf("INSERT INTO %s SELECT * REPLACE ('late' AS fabric) FROM (SELECT * FROM %[1]s WHERE fabric = '%s')", table, crashedFabric))
	}
	require.Equal(t, "\\N\t\\N", p.Query(totalsSQL))
	for _, statement := range teststack.Statements(testfiles.ManualBlocks(t, upgradePage, "Going back", "sql")[0]) {
		p.Query(teststack.AsOf(s.Now, statement))
	}
	assert.Equal(t, p.Query(strings.ReplaceAll(totalsSQL, "late", crashedFabric)), p.Query(totalsSQL))
}
