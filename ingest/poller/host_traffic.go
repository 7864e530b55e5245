package poller

import (
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/ibscope/ibscope/schema"
)

// functionTraffic is one PCI function's counters, in the order of trafficFiles.
type functionTraffic [4]uint64

var trafficFiles = [...]string{"port_xmit_data", "port_rcv_data", "port_xmit_packets", "port_rcv_packets"}

// traffic prefers counters_ext, in which older vendor drivers keep the 64-bit counters.
func (h *Host) traffic(folder string) (traffic functionTraffic) {
	for i, name := range trafficFiles {
		file := path.Join(folder, "counters_ext", name+"_64")
		if _, err := fs.Stat(h.adapters, file); err != nil || strings.HasPrefix(h.text(file), "N/A") {
			file = path.Join(folder, "counters", name)
		}
		traffic[i] = h.counter(file)
	}
	return traffic
}

// virtualTraffic returns the traffic that a port's own counters leave out, and how many functions hide theirs.
// The mlx5 driver takes an adapter's traffic from its own virtual port, and its errors and waits from the physical one.
// A plane's counters, and those of an mlx4 physical function, are all the physical port's.
func (h *Host) virtualTraffic(a *hostAdapter, portName string, all []*hostAdapter) (functions map[string]functionTraffic, hidden int) {
	functions = map[string]functionTraffic{}
	driver, _ := fs.ReadLink(h.adapters, path.Join(a.name, "device/driver"))
	if a.whole != nil || strings.HasPrefix(a.name, "mlx4") || strings.HasPrefix(path.Base(driver), "mlx4") {
		return functions, 0
	}
	listed := 0
	for _, other := range all {
		if !os.SameFile(other.physical, a.device) {
			continue
		}
		listed++
		if traffic := h.traffic(path.Join(other.name, "ports", portName)); traffic[0] == schema.Unknown && traffic[1] == schema.Unknown {
			hidden++
		} else {
			functions[other.name] = traffic
		}
	}
	return functions, hidden + max(0, h.functionsInUse(a)-listed)
}

// functionsInUse counts an adapter's virtual functions, except those that have no driver and so can send nothing.
func (h *Host) functionsInUse(a *hostAdapter) int {
	enabled, _ := strconv.Atoi(h.text(a.name, "device/sriov_numvfs"))
	entries, _ := fs.ReadDir(h.adapters, path.Join(a.name, "device"))
	linked, idle := 0, 0
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), "virtfn") {
			continue
		}
		linked++
		function := path.Join(a.name, "device", entry.Name())
		_, noFunction := fs.Stat(h.adapters, function)
		if _, noDriver := fs.Lstat(h.adapters, path.Join(function, "driver")); noFunction == nil && noDriver != nil {
			idle++
		}
	}
	return max(enabled, linked) - idle
}

// sum keeps no state, so that a poller that restarts gives the totals that the last one would have.
func sum(functions map[string]functionTraffic) (total functionTraffic) {
	for _, traffic := range functions {
		for i, value := range traffic {
			if value == schema.Unknown || total[i] == schema.Unknown {
				total[i] = schema.Unknown
			} else {
				total[i] += value
			}
		}
	}
	return total
}

// carriesOn reports whether the difference of two sums is what was sent between them. It is not if a function
// came, went or was reset. The worker itself sees when a sum is unknown, and when a lone counter falls.
func carriesOn(before, now map[string]functionTraffic) bool {
	if before == nil || now == nil || len(before) == 1 && len(now) == 1 {
		return true
	}
	for name, traffic := range now {
		earlier, existed := before[name]
		for i, value := range traffic {
			if !existed || value < earlier[i] && earlier[i] != schema.Unknown {
				return false
			}
		}
	}
	return len(before) == len(now)
}

// withoutTraffic returns a reading to send just ahead of r. It makes the traffic unknown for the interval that ends
// there, and r then starts the next.
func withoutTraffic(r Reading) Reading {
	r.At = r.At.Add(-time.Millisecond)
	r.XmitData, r.RcvData, r.XmitPkts, r.RcvPkts = schema.Unknown, schema.Unknown, schema.Unknown, schema.Unknown
	return r
}
