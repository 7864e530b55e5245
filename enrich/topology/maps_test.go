package topology_test

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/schema"
)

func readAgents(tb testing.TB, text string) *topology.AgentMap {
	tb.Helper()
	agents, err := topology.ReadAgentMap("agents.csv", strings.NewReader(text))
	require.NoError(tb, err)
	return agents
}

func TestAgentMapsAsPeopleSaveThem(t *testing.T) {
	const clean = "agent,node,ifindex_offset\n10.0.0.1,leaf01,1000\nfd00::2,0xb8cef60300a00010,\n"
	want := []topology.AgentRule{
		{Agent: netip.MustParseAddr("10.0.0.1"), SubAgent: topology.AnySubAgent, Node: "leaf01", IfIndexOffset: 1000},
		{Agent: netip.MustParseAddr("fd00::2"), SubAgent: topology.AnySubAgent, Node: "0xb8cef60300a00010"},
	}
	for name, text := range map[string]string{
		"clean":        clean,
		"CRLF and BOM": "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16, tabs": utf16(t, strings.ReplaceAll(clean, ",", "\t")),
		"semicolons":   "sep=;\n" + strings.ReplaceAll(clean, ",", ";"),
		"title rows":   "Switches, March,,\n,,\n" + clean + ",,\n\n",
		"by hand":      "Rack, Node , AGENT, ifIndex Offset\n# spare\n7, 0XB8CEF60300A00010, FD00:0::2\n3, \"leaf01\", 10.0.0.1, 1000",
		"data frame":   strings.ReplaceAll(clean, "1000", "1000.0"),
		"joined files": clean + clean,
	} {
		assert.Equal(t, want, readAgents(t, text).Rules, name)
	}
}

func TestBadAgentMapsNameTheLine(t *testing.T) {
	for text, want := range map[string]string{
		"ip,name\n10.0.0.1,a":                    "agents.csv:1: no header with the columns agent and node",
		"title\nagent,node\n\nswitch7,a":         `agents.csv:4: agent "switch7" is not an IP address`,
		"agent,node\n10.0.0.1,":                  "agents.csv:2: node is empty",
		"agent,node\n10.0.0.1,a,b":               "agents.csv:2: more cells than the header has",
		"agent,node\n10.0.0.1,\"a":               "agents.csv:2: ",
		"agent,node,port\n10.0.0.1,a,1":          "agents.csv:2: ifindex and port go together",
		"agent,node,ifindex,port\n::1,a,1,300":   `agents.csv:2: port "300" is not a whole number from 1 to 255`,
		"agent,node\n10.0.0.1,a\n10.0.0.1,b":     "agents.csv:3: agent 10.0.0.1 is mapped differently at line 2",
		"agent,node,Node\n10.0.0.1,a,b":          "agents.csv:1: two columns are named node",
		"agent,node,sub_agent\n10.0.0.1,a,1.000": `agents.csv:2: sub_agent "1.000" is not a whole number`,
	} {
		_, err := topology.ReadAgentMap("agents.csv", strings.NewReader(text))
		assert.ErrorContains(t, err, want)
	}
}

func TestResolver(t *testing.T) {
	text := strings.ReplaceAll(testfiles.Read(t, fatTree), "cn0003 mlx5_0", "cn0002 mlx5_1")
	fabric := whole(t, text)
	resolver := topology.NewResolver(fabric, readAgents(t, `agent,node,sub_agent,ifindex_offset,ifindex,port
10.0.0.1,LEAF01,,1000
10.0.0.1,leaf02,2
10.0.0.1,spine01,,,7,3
10.0.0.2,gone
`).Rules)
	for _, c := range []struct {
		agent             string
		subAgent, ifIndex uint32
		host              string
		ethernet          bool
		node              string
		port              uint8
		mapping           schema.Mapping
	}{
		{agent: "10.0.0.1", ifIndex: 1005, host: "cn0001", node: "leaf01", port: 5},
		{agent: "10.0.0.1", subAgent: 2, ifIndex: 5, node: "leaf02", port: 5},
		{agent: "10.0.0.1", subAgent: 2, ifIndex: 7, node: "spine01", port: 3},
		{agent: "10.0.0.1", ifIndex: 5, mapping: schema.NoSuchPort},
		{agent: "10.0.0.1", ifIndex: 1000 + 256 + 5, mapping: schema.NoSuchPort},
		{agent: "10.0.0.2", ifIndex: 1, mapping: schema.UnknownNode},
		{agent: "10.0.0.3", ifIndex: 1, mapping: schema.UnknownAgent},
		{agent: "10.0.0.3", ifIndex: 1, host: "CN0001.cluster.example", node: "cn0001 mlx5_0", port: 1},
		{agent: "10.0.0.3", ifIndex: 1, host: "cn0001", ethernet: true, mapping: schema.NoSuchPort},
		{agent: "10.0.0.3", ifIndex: 1, host: "cn0002", mapping: schema.AmbiguousHost},
		{agent: "10.0.0.3", ifIndex: 9, host: "leaf02", node: "leaf02", port: 9},
	} {
		node, port, mapping := resolver.Resolve(topology.Interface{
			Agent: netip.MustParseAddr(c.agent), SubAgent: c.subAgent, HostName: c.host, IfIndex: c.ifIndex, InfiniBand: !c.ethernet,
		})
		if c.node == "" {
			assert.Nil(t, node, "%+v", c)
			assert.Equal(t, c.mapping, mapping, "%+v", c)
		} else {
			assert.Same(t, named(t, fabric, c.node), node, "%+v", c)
			assert.Equal(t, c.port, port, "%+v", c)
		}
	}

	problems := readAgents(t, "agent,node\n10.0.0.2,gone\n10.0.0.3,cn0002").Check(fabric)
	require.Len(t, problems, 2)
	assert.ErrorContains(t, problems[0], `agents.csv:2: the dump has no node "gone"`)
	assert.ErrorContains(t, topology.Refusal(problems), `agents.csv:3: 2 nodes are named "cn0002"`)
}

func TestNameMaps(t *testing.T) {
	const clean = "# core\n0xa00010 \"core # 1\"\n0xb00010\t\"edge\" # rack 3\n0xa00010 \"ignored\"\n"
	for name, text := range map[string]string{
		"clean":       clean,
		"Windows":     utf16(t, strings.ReplaceAll(clean, "\n", "\r\n")),
		"with racks":  "guid,name,rack\n0xa00010,\"core # 1\",r1\n0xb00010,edge,r3\n",
		"spreadsheet": "\ufeffGUID;Name\n;\n0X0000000000A00010;\"core # 1\"\n\"0xb00010\";edge\n",
	} {
		names, err := topology.ReadNameMap("names", strings.NewReader(text))
		require.NoError(t, err, name)
		assert.Equal(t, topology.NameMap{0xa00010: "core # 1", 0xb00010: "edge"}, names, name)
		fabric, _ := readDump(t, testfiles.Read(t, oddForms)).Build(names, nil)
		assert.Equal(t, "edge", fabric.Node(0xb00010).Name)
	}
	for _, text := range []string{"0x1 \"a\"\nb00010 edge", "\n0x1 \"open", "0x1 \"a\"\n0x2"} {
		_, err := topology.ReadNameMap("names", strings.NewReader(text))
		assert.EqualError(t, err, `names:2: expected 0xGUID "name"`, text)
	}
}

func FuzzAgentMap(f *testing.F) {
	f.Add("title\nagent;node;sub_agent;ifindex_offset;ifindex;port\n10.0.0.1;gpu001;1;-3;7;2\n::1;\"0xa00010\"\n")
	fabric := whole(f, testfiles.Read(f, oddForms))
	f.Fuzz(func(t *testing.T, text string) {
		agents, err := topology.ReadAgentMap("agents.csv", strings.NewReader(text))
		if err != nil {
			require.ErrorContains(t, err, "agents.csv:")
			return
		}
		agents.Check(fabric)
		resolver := topology.NewResolver(fabric, agents.Rules)
		for _, rule := range agents.Rules {
			node, port, _ := resolver.Resolve(topology.Interface{Agent: rule.Agent, SubAgent: uint32(rule.SubAgent), IfIndex: rule.IfIndex})
			require.True(t, node == nil || port >= 1 && port <= node.Ports)
		}
	})
}

func FuzzNameMap(f *testing.F) {
	f.Add("GUID,Name\n0xa00010 \"core\" # x\n\"0000:0000:00b0:0010\";edge\n")
	f.Fuzz(func(t *testing.T, text string) {
		names, err := topology.ReadNameMap("names", strings.NewReader(text))
		if err != nil {
			require.ErrorContains(t, err, "names:")
		}
		for _, name := range names {
			require.NotEmpty(t, name)
		}
	})
}

const saquery = "MCMemberRecord group dump:\n\t\tMGID....................ff12:401b:8001::ffff:ffff\n\t\tMlid....................0xC000\n\t\tMtu.....................0x85\n" +
	"MCMemberRecord group dump:\n\t\tMGID....................ff12:601b:ffff::1\n\t\tMtu.....................0x84\n"

func TestMulticastGroups(t *testing.T) {
	groups, err := topology.ReadMulticastGroups("groups", strings.NewReader(utf16(t, "$ saquery -g\r\n"+strings.ToUpper(saquery))))
	require.NoError(t, err)
	assert.Equal(t, []topology.MulticastGroup{{MGID: netip.MustParseAddr("ff12:401b:8001::ffff:ffff"), MTU: 4096}, {MGID: netip.MustParseAddr("ff12:601b:ffff::1"), MTU: 2048}}, groups)
	assert.Equal(t, []bool{true, false}, []bool{groups[0].IsBroadcast(), groups[1].IsBroadcast()})
	for text, want := range map[string]string{
		"": "groups: no multicast groups", saquery[:len(saquery)-2]: "groups:7: expected one MTU", saquery[:len(saquery)-30]: "groups:6: this group has no Mtu line",
	} {
		_, err := topology.ReadMulticastGroups("groups", strings.NewReader(text))
		assert.ErrorContains(t, err, want)
	}
}

func TestMKeys(t *testing.T) {
	keys, err := topology.ReadMKeys("keys", strings.NewReader("0x0c42a103001000f1 0x00000000000000ff\r\n\r\n0x2 0x0\n"))
	require.NoError(t, err)
	assert.Equal(t, map[topology.GUID]uint64{0x0c42a103001000f1: 255, 2: 0}, keys)
	_, err = topology.ReadMKeys("keys", strings.NewReader("\n0x2 0xs3cret"))
	assert.EqualError(t, err, "keys:2: expected 0xGUID 0xKEY")
}

func FuzzGroupsAndKeys(f *testing.F) {
	f.Add(saquery)
	f.Add("0x1 0x2\n")
	f.Fuzz(func(t *testing.T, text string) {
		groups, _ := topology.ReadMulticastGroups("f", strings.NewReader(text))
		for _, group := range groups {
			require.Contains(t, []uint16{256, 512, 1024, 2048, 4096}, group.MTU)
		}
		if _, err := topology.ReadMKeys("f", strings.NewReader(text)); err != nil {
			require.Regexp(t, `^f:\d+: (expected 0xGUID 0xKEY|line longer.*)$`, err.Error())
		}
	})
}
