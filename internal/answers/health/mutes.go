package health

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ibscope/ibscope/internal/answers/describe"
	"github.com/ibscope/ibscope/internal/base/hostlist"
	"github.com/ibscope/ibscope/internal/base/terminal"
	"github.com/ibscope/ibscope/sink/store"
)

const (
	// mostListedApart is how many mutes that differ only in their node get a line each.
	mostListedApart = 4
	// longestNodeList is the most letters that the nodes of one line take.
	longestNodeList = 60
)

// Mutes is those that are in force.
type Mutes struct {
	Mutes []store.Mute `json:"mutes"`
}

// ListMutes returns every fabric's.
func ListMutes(ctx context.Context, db *store.Store) (Mutes, error) {
	mutes, err := store.Select[store.Mute](ctx, db, "SELECT * FROM health_mutes ORDER BY until, name, port", nil)
	return Mutes{mutes}, err
}

// HasAnyOf reports whether one of them has the same fabric, place and kind of finding as one of the others.
func (m Mutes) HasAnyOf(others []store.Mute) bool {
	scope := func(mute store.Mute) store.Mute {
		return store.Mute{Fabric: mute.Fabric, GUID: mute.GUID, Port: mute.Port, Finding: mute.Finding}
	}
	inForce := map[store.Mute]bool{}
	for _, mute := range m.Mutes {
		inForce[scope(mute)] = true
	}
	return slices.ContainsFunc(others, func(mute store.Mute) bool { return inForce[scope(mute)] })
}

// Write draws the table, in which many mutes that differ only in their node share a line.
func (m Mutes) Write(w io.Writer) error {
	if len(m.Mutes) == 0 {
		return terminal.Table(w, [][]string{{"Nothing is muted."}})
	}
	withoutNode := func(mute store.Mute) store.Mute {
		if mute.GUID != "" {
			mute.GUID, mute.Name = "some", ""
		}
		mute.Until = mute.Until.UTC()
		return mute
	}
	alike := map[store.Mute][]store.Mute{}
	for _, mute := range m.Mutes {
		alike[withoutNode(mute)] = append(alike[withoutNode(mute)], mute)
	}
	table := [][]string{{"FABRIC", "WHERE", "FINDING", "UNTIL (UTC)", "REASON"}}
	for _, mute := range m.Mutes {
		where := cmp.Or(describe.Port(mute.Name, mute.GUID, mute.Port), "everywhere")
		if group := alike[withoutNode(mute)]; len(group) > mostListedApart {
			if mute != group[0] {
				continue
			}
			where = describeNodes(group)
		}
		table = append(table, []string{mute.Fabric, where, cmp.Or(mute.Finding, "all"), mute.Until.UTC().Format(time.DateTime), mute.Reason})
	}
	return terminal.Table(w, table)
}

// describeNodes counts the nodes of some mutes and names them as host lists, such as "32 nodes: cn[01-16] mlx5_[0-1]".
func describeNodes(mutes []store.Mute) string {
	devicesOf := map[string][]string{}
	for _, mute := range mutes {
		host, device, _ := strings.Cut(describe.Port(mute.Name, mute.GUID, 0), " ")
		devicesOf[host] = append(devicesOf[host], device)
	}
	hostsWith := map[string][]string{}
	for host, devices := range devicesOf {
		list := hostlist.Compress(devices)
		hostsWith[list] = append(hostsWith[list], host)
	}
	var lists []string
	for _, devices := range slices.Sorted(maps.Keys(hostsWith)) {
		lists = append(lists, strings.TrimSpace(hostlist.Compress(hostsWith[devices])+" "+devices))
	}
	names := []rune(strings.Join(lists, ", "))
	if len(names) > longestNodeList {
		names = append(names[:longestNodeList], []rune("… (--json has all)")...)
	}
	if port := mutes[0].Port; port != 0 {
		return fmt.Sprintf("port %d of %d nodes: %s", port, len(mutes), string(names))
	}
	return fmt.Sprintf("%d nodes: %s", len(mutes), string(names))
}
