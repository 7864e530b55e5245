package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/ibscope/ibscope/loadtest/demo"
)

// tourStop is something to see in the demo, and the arguments of the commands that show it.
type tourStop struct {
	sight    string
	commands []string
}

// tour returns what this demo has to show. With other fabrics in the folder, the commands name the demo's.
func (c *demoCommand) tour(simulation *demo.Demo, hasPastFindings, isOnlyFabric bool) (stops []tourStop) {
	fabric := " --fabric " + c.Fabric
	if isOnlyFabric {
		fabric = ""
	}
	add := func(sight string, commands ...string) { stops = append(stops, tourStop{sight, commands}) }
	if ends := simulation.Contended(); ends != nil {
		add("Two jobs contend for a segment", "who"+fabric+" "+shellWord(ends[0])+" "+shellWord(ends[1]))
	}
	if job := simulation.Jammer(); job != "" {
		add("A job has several hosts send to one, and other jobs wait behind it", "who"+fabric+" --job "+job)
	}
	if hasPastFindings {
		add("What is wrong now, and what was in the last hour", "health"+fabric, "health"+fabric+" --since 1h")
	} else {
		add("What is wrong now", "health"+fabric)
	}
	// The made-up fat tree has its faults in the same places, whatever the seed.
	hasKnownFaults := c.dump == "" && !c.Healthy
	if hasKnownFaults {
		add("A cable is failing", "show"+fabric+" leaf07:16")
		add("A path crosses a dead switch", "path"+fabric+" cn0001 cn0128")
	}
	if host := simulation.HostWithPeers(); host != "" {
		add("Whom a host is connected to", "peers"+fabric+" "+host)
	}
	add("Bytes by account", `sql "SELECT account, formatReadableDecimalSize(sum(tx_bytes)) AS sent FROM account_usage WHERE unassigned = '' GROUP BY ALL"`)
	add("Export the cabling, and check the fabric against that plan",
		fmt.Sprintf(`sql --format csv "SELECT src_guid, src_port, dst_guid, dst_port FROM links WHERE fabric = '%s'" > plan.csv`, c.Fabric), "topology verify"+fabric+" plan.csv")
	if hasKnownFaults {
		add("Is the data flowing? Expect two warnings: some ports are silent, and the planted uneven loads follow no route", "doctor"+fabric)
	} else {
		add("Is the data flowing?", "doctor"+fabric)
	}
	return stops
}

func (c *demoCommand) printTour(stops []tourStop) error {
	// The other terminal may be in another folder.
	folder, err := filepath.Abs(c.where.data)
	if err != nil {
		return err
	}
	say(c.Command, "\nTo ask it questions, name the demo's folder\n  export IBSCOPE_DATA="+shellWord(folder))
	for _, stop := range stops {
		say(c.Command, stop.sight)
		for _, arguments := range stop.commands {
			say(c.Command, "  "+invocation()+" "+arguments)
		}
	}
	return nil
}

// invocation returns what the user types to run this program.
func invocation() string {
	if strings.Contains(os.Args[0], "go-build") {
		return "go run ./cmd/ibscope"
	}
	return shellWord(os.Args[0])
}

func shellWord(text string) string {
	if !strings.ContainsAny(text, " \t\n'\"\\$`!*?&|;<>()[]{}#~") {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
