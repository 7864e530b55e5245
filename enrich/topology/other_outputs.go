package topology

import (
	"regexp"
	"strings"

	"github.com/ibscope/ibscope/internal/base/textfile"
)

// otherOutputs are what people mistake for a dump, each with a line that gives it away.
var otherOutputs = []struct {
	line *regexp.Regexp
	name string
}{
	{regexp.MustCompile(`\] ==\(.*\)==>`), "the output of iblinkinfo"},
	{regexp.MustCompile(`^(?:Switch|Ca|Rt|Router)\s*: 0x[[:xdigit:]]+ ports \d+ devid`), "the output of ibnetdiscover -l"},
	{regexp.MustCompile(`^(?:Switch|Ca|Rt|Router)\s*: 0x[[:xdigit:]]+ ports `), "the output of ibnodes, ibswitches or ibhosts"},
	{regexp.MustCompile(`^CA '`), "the output of ibstat"},
	{regexp.MustCompile(`^Infiniband device '`), "the output of ibstatus"},
	{regexp.MustCompile(`^hca_id:`), "the output of ibv_devinfo"},
	{regexp.MustCompile(`^NodeRecord dump`), "the output of saquery"},
	{regexp.MustCompile(`^\{ (?:SW|CA)\S* Ports:`), "a list of links from ibdiagnet or OpenSM (.lst)"},
	{regexp.MustCompile(`^START_NODES$`), "ibdiagnet's database (.db_csv)"},
	{regexp.MustCompile(`^Unicast lids |dump_ucast_routes:`), "a forwarding table for --routes"},
	{regexp.MustCompile(`^SwitchName=`), "Slurm's topology.conf"},
	{regexp.MustCompile(`\x00`), "compressed, binary, or UTF-16 with no byte order mark"},
}

// whyNoDump says what a text is in which no node was found.
func whyNoDump(file, text string) Problem {
	const linesToTry = 1000
	for number, line := range textfile.NumberedLines(text) {
		if number > linesToTry {
			break
		}
		for _, output := range otherOutputs {
			if output.line.MatchString(line) {
				return Problem{File: file, Line: number, Message: "this is " + output.name + `, which is not read as a topology; run "ibnetdiscover > fabric.txt"`}
			}
		}
	}
	return Problem{File: file, Message: "no nodes found; expected the output of ibnetdiscover"}
}

// isDiffLine reports a line of ibnetdiscover --diff, whose other lines would read as a dump.
func isDiffLine(line string) bool {
	c := cursor{rest: line}
	if !c.accept("<") && !c.accept(">") {
		return false
	}
	return startsPortLine(strings.TrimSpace(c.rest)) || c.accept("vendid=") || isBlockHeader(c.rest)
}
