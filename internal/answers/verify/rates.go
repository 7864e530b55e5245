package verify

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/ibscope/ibscope/enrich/topology"
)

var (
	// gigabits is 200, 200G, 200 Gb/s, and NVIDIA's HDR100 and NDR200.
	gigabits = regexp.MustCompile(`^(?:[HNX]DR|(?:\d+X)?[A-Z]DR\()?(\d{1,4})(?:[.,]0+)?(?:G(?:B|BPS|B/S|BIT/S|B/SEC)?)?\)?$`)
	// Up to FDR, links are sold by their signalling rate, which is above the data rate.
	soldAs = map[uint64]string{10: "SDR", 20: "DDR", 40: "QDR", 56: "FDR"}
)

// plannedBps returns the data rate that a cell asks for, or 0 if it asks for none.
func plannedBps(cell string) (uint64, error) {
	text := strings.ToUpper(strings.ReplaceAll(cell, " ", ""))
	if text == "" || strings.Contains(text, "??") {
		return 0, nil
	}
	rate, hasWidth := topology.ParseRate(text)
	if !hasWidth {
		rate = topology.Rate{Lanes: 4, Speed: text}
	}
	if text == "XDR" {
		rate.Lanes = 1 // Each plane is a link of one lane.
	}
	if parts := gigabits.FindStringSubmatch(text); parts != nil {
		gbps, _ := strconv.ParseUint(parts[1], 10, 64)
		return cmp.Or(topology.Rate{Lanes: 4, Speed: soldAs[gbps]}.CapacityBps(), gbps*1e9), nil
	}
	if rate.CapacityBps() == 0 {
		return 0, fmt.Errorf("%q is no rate; write one such as 4xHDR, HDR100 or 200G", cell)
	}
	return rate.CapacityBps(), nil
}

// isBelow has a margin for FDR's data rate, which is often rounded.
func isBelow(bps, wanted uint64) bool { return float64(bps) < 0.98*float64(wanted) }

func inGbps(bps uint64) string { return fmt.Sprintf("%.4g Gb/s", float64(bps)/1e9) }

// whySlow says what a link falls short of, or returns "". Where the plan has no rate, the fabric itself has to show it.
func (f *cabling) whySlow(link *topology.Link, planned uint64) string {
	bps := link.Rate.CapacityBps()
	switch fastest := f.fastestBetween[[2]topology.GUID{link.A.Node, link.B.Node}]; {
	case bps == 0:
		return ""
	case isBelow(bps, planned):
		return "the plan has " + inGbps(planned)
	case planned != 0 || link.IsAcceptedAt(bps):
		return ""
	case link.Rate.Lanes == 1 && link.Rate.Speed != "XDR":
		return "has only one lane"
	case link.FormerBps != 0:
		return "once ran at " + inGbps(link.FormerBps)
	case isBelow(bps, fastest):
		return "another cable between the two runs at " + inGbps(fastest)
	}
	return ""
}
