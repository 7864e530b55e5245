package show

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/health"
	"github.com/ibscope/ibscope/internal/answers/verify"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/schema"
)

func TestMain(m *testing.M) { teststack.Main(m) }

// fromSnapshot answers as for a fabric of which nothing has been measured.
func fromSnapshot(t *testing.T, fabric *topology.Fabric, what string) Answer {
	t.Helper()
	place, err := health.FindPlace(fabric, what)
	require.NoError(t, err, what)
	return describeSubject(&topology.Snapshot{FabricName: "default", Fabric: fabric}, subject{place: place})
}

func commandLines(a Answer, fabric *topology.Fabric) (lines []string) {
	for _, command := range a.commandsFor(fabric, a.Links[0]) {
		lines = append(lines, command.Line)
	}
	return lines
}

func TestWhatASubjectCanBeCalled(t *testing.T) {
	fabric := teststack.Fabric(t, strings.ReplaceAll(testfiles.Read(t, testfiles.Root(t, "enrich/topology/testdata/fat-tree-2/ibnetdiscover.txt")), "cn0014 mlx5_0", "cn0013 mlx5_1"))
	for what, want := range map[string]string{
		"leaf04:1": "port leaf04 [1] 1", "LEAF04": "switch leaf04 40", "0xb8cef60300a00030": "switch leaf04 40", "lid:7": "switch leaf04 40",
		"cn0013": "host cn0013 2", "cn0013 mlx5_1": "adapter cn0013 mlx5_1 1", "0x0c42a10300100121": "port cn0013 mlx5_0 [1] 1", "lid:0x6": "port cn0013 mlx5_0 [1] 1",
	} {
		a := fromSnapshot(t, fabric, what)
		assert.Equal(t, want, fmt.Sprint(a.Kind, " ", a.Name, " ", len(a.Links)), what)
	}
	assert.Equal(t, fromSnapshot(t, fabric, "lid:10").Name, fromSnapshot(t, fabric, "lid:010").Name)
	a := fromSnapshot(t, teststack.Fabric(t, testfiles.PlaneTree{}.Dump()), "leaf1")
	assert.Equal(t, "switch leaf1 4", fmt.Sprint(a.Kind, " ", a.Name, " ", len(a.Nodes)))
}

func TestASerialNumberStandsForTheLinksThatHaveItNow(t *testing.T) {
	fabric := teststack.Fabric(t, teststack.SmallTree.Dump())
	stay := func(where string, present bool) Stay {
		end := fromSnapshot(t, fabric, where).Links[0].Near
		return Stay{GUID: end.Node.GUID.String(), Port: end.Port, Name: end.Node.Name, Serial: "S1", Present: present}
	}
	links, err := linksWith(fabric, []Stay{stay("leaf01:1", true), stay("cn0001:1", true), stay("cn0002:1", true), stay("leaf01:3", false)})
	require.NoError(t, err)
	require.Len(t, links, 2)
	assert.Equal(t, "leaf01 cn0002 mlx5_0", fabric.Node(links[0].A.Node).Name+" "+fabric.Node(links[1].A.Node).Name)
	_, err = linksWith(fabric, []Stay{stay("leaf01:3", false)})
	assert.ErrorContains(t, err, `name the port, which was "leaf01 [3]"`)
}

func TestNoErrorsAreClaimedForASourceThatSendsNoCounters(t *testing.T) {
	fabric, now := teststack.Fabric(t, teststack.SmallTree.Dump()), time.Now()
	text := func(counters verify.Counters) string {
		a := fromSnapshot(t, fabric, "leaf01:1")
		for _, end := range a.ends() {
			end.setStatus(Status{Watch: "watched", LastSeen: &now}, counters, now)
		}
		a.Links[0].conclude()
		var out strings.Builder
		require.NoError(t, a.Write(&out))
		return out.String()
	}
	const doubt = "0 errors may also mean"
	assert.Regexp(t, `(?s)Errors, 24 h +0 +0\n.*`+doubt, text(verify.Counters{}))

	var counters verify.Counters
	ports := new(fromSnapshot(t, fabric, "leaf01:1")).ports()
	counters.Add(ports[0], now, make([]uint64, schema.StandardErrorCounters))
	counters.Add(ports[1], now, slices.Repeat([]uint64{schema.Unknown}, schema.StandardErrorCounters))
	counters.Add(ports[1], now.Add(-2*errorsReach), make([]uint64, schema.StandardErrorCounters))
	assert.Regexp(t, `Errors, 24 h +0 +unknown\n`, text(counters))
	assert.NotContains(t, text(counters), doubt)
}

func TestWhatWasNotMeasuredIsUnknown(t *testing.T) {
	fabric := teststack.Fabric(t, strings.NewReplacer("cn0001", "cn\x1b[2J", "Switch\t8 ", "Switch\t40 ").Replace(teststack.SmallTree.Dump()))
	text := func(what string) string {
		var out strings.Builder
		a := fromSnapshot(t, fabric, what)
		for i := range a.Links {
			a.Links[i].conclude()
		}
		require.NoError(t, a.Write(&out))
		assert.NotContains(t, out.String(), "\x1b")
		return out.String()
	}
	port := text("leaf01:1")
	for _, row := range []string{"State", "Rate", "MTU", "Sent, 10 min", "Waiting", "Errors, 24 h", "Raw BER, 1 h", "Cable"} {
		assert.Regexp(t, "(?m)^"+row+" +unknown +unknown$", port)
	}
	assert.Contains(t, port, "Jobs are unknown")
	assert.Contains(t, port, "Past findings and repairs are unknown")
	assert.Regexp(t, `(?s)\n5 +spine01 \[1\] +- +unknown +\(4xHDR\)( +unknown){5}\n.*no link in the snapshot: 9-40\.`, text("leaf01"))

	totalOf := func(e *End) string {
		e.countErrors()
		return e.errorTotal()
	}
	assert.Equal(t, unknown, totalOf(&End{Status: Status{Watch: "silent"}, Errors: []ErrorCount{}}))
	assert.Equal(t, unknown, totalOf(&End{Status: Status{Watch: "watched"}, Errors: []ErrorCount{{Full: true}}}))
	assert.Equal(t, "7+", totalOf(&End{Status: Status{Watch: "watched"}, Errors: []ErrorCount{{LastDay: 7, Full: true}}}))
}

func TestCommandsGoToAnEndThatCanAnswer(t *testing.T) {
	fabric := teststack.Fabric(t, strings.ReplaceAll(teststack.SmallTree.Dump(), "leaf02", "$(reboot)"))
	// In the dump, spine01 has the LID 1, leaf01 3 and cn0001 4.
	const fromSwitch = `perfquery 3 1; ibportstate 3 1 query; mlxlink -d lid-3 -p 1 -m -c; ibportstate 3 1 reset; ibscope health repaired 0x020000fffe800030:1 --note TEXT`
	for want, edit := range map[string]func(Link){
		"perfquery 4 1; " + fromSwitch: func(Link) {},
		fromSwitch:                     func(l Link) { l.Near.LID = nil },
		fromSwitch + " ":               func(l Link) { l.Far.Status.State = "Down" },
		strings.Replace(fromSwitch, "reset", "enable", 1): func(l Link) { l.Far.Status = Status{State: "Down", PhysicalState: new("Disabled")} },
	} {
		a := fromSnapshot(t, fabric, "cn0001:1")
		edit(a.Links[0])
		assert.Equal(t, strings.TrimSpace(want), strings.Join(commandLines(a, fabric), "; "))
	}
	a := fromSnapshot(t, fabric, "leaf01:5")
	a.Findings = []health.Finding{{Kind: "switch_down", GUID: a.Nodes[0].GUID.String()}}
	assert.Equal(t, `perfquery 1 1; ibportstate 1 1 query; mlxlink -d lid-1 -p 1 -m -c; ibportstate 1 1 reset; ibscope health repaired leaf01:5 --note TEXT`,
		strings.Join(commandLines(a, fabric), "; "))

	a = fromSnapshot(t, fabric, "$(reboot):1")
	a.Links[0].Commands = a.commandsFor(fabric, a.Links[0])
	var out strings.Builder
	require.NoError(t, a.Write(&out))
	_, commands, _ := strings.Cut(out.String(), "LIDS")
	assert.Regexp(t, `(?m)^the counters of cn0005 mlx5_0:1 +perfquery \d+ 1$`, commands)
	assert.NotRegexp(t, `reboot|[#\[]`, commands, "zsh and tcsh have no comments at the prompt")
}

// The expected values follow from calculatePanelPort in mlxlink's source, which goes the other way.
func TestMlxlinkGetsAPortByItsCage(t *testing.T) {
	for _, c := range []struct {
		speed       string
		ports, port uint8
		want        string
	}{
		{"EDR", 36, 17, "17"}, {"HDR", 41, 40, "40"}, {"HDR", 41, 41, ""}, {"HDR", 81, 3, "2"}, {"HDR", 81, 4, "2/2"},
		{"NDR", 65, 1, "1/1"}, {"NDR", 65, 18, "9/2"}, {"NDR", 129, 7, "2/2"}, {"NDR", 129, 6, "2/1/2"},
		{"NDR", 20, 3, ""}, {"HDR", 65, 3, ""}, {"XDR", 145, 3, ""},
	} {
		fabric := &topology.Fabric{Links: []topology.Link{{A: topology.End{Port: topology.Port{Node: 1}}, Rate: topology.Rate{Lanes: 4, Speed: c.speed}}}}
		assert.Equal(t, c.want, mlxlinkPort(fabric, &End{Node: Node{GUID: 1, Ports: c.ports}, Port: c.port}), c)
	}
}

func TestTheRealToolsTakeTheCommands(t *testing.T) {
	sim := teststack.StartIBSim(t, testfiles.Root(t, "enrich/topology/testdata/fat-tree-2/ibnetdiscover.txt"))
	fabric := teststack.Fabric(t, sim.Tool("ibnetdiscover").Succeeds()+"\n")
	a := fromSnapshot(t, fabric, "cn0006:1")
	run := func(line string) string {
		words := strings.Fields(line)
		return sim.Tool(words[0], words[1:]...).Succeeds()
	}
	lines := commandLines(a, fabric)
	for i, want := range []string{"cn0006 mlx5_0", "leaf02"} {
		assert.Contains(t, run("smpquery nodedesc "+strings.Fields(lines[i])[1]), want)
	}
	assert.Regexp(t, `PortSelect:\.+1\n`, run(lines[0]))
	assert.Regexp(t, `PortSelect:\.+2\n`, run(lines[1]))
	// The query goes on to the peer, by a route that is partly directed. ibsim has no such routes, so its status says nothing.
	query := sim.Tool("ibportstate", strings.Fields(lines[2])[1:]...)
	query.Status()
	assert.Regexp(t, `(?s)Switch PortInfo:.* port 2\n.*LinkState:\.+Active`, query.Out.String())
	assert.Contains(t, run(lines[4]), "After PortInfo set")
}

func TestAPortsLastWordDoesNotOutliveItsLink(t *testing.T) {
	went := time.Date(2026, 3, 2, 2, 0, 0, 0, time.UTC)
	state := func(link Link, lastSeen time.Duration) string {
		link.Near = &End{Status: Status{State: "Active", LastSeen: new(went.Add(lastSeen))}}
		link.Far = &End{Status: Status{State: "Down"}}
		link.forgetLastWords()
		return link.Near.Status.State + " " + link.Far.Status.State
	}
	assert.Equal(t, "unknown Down", state(Link{Findings: []string{"switch_down"}}, 0))
	assert.Equal(t, "unknown Down", state(Link{MissingSince: &went}, -time.Minute))
	assert.Equal(t, "Active Down", state(Link{MissingSince: &went}, 5*time.Minute), "the sweeps have stopped")
	assert.Equal(t, "Active Down", state(Link{}, 0))
}
