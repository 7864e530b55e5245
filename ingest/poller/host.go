package poller

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/base/terminal"
	"github.com/ibscope/ibscope/internal/base/timing"
	"github.com/ibscope/ibscope/schema"
)

var errorFiles = [schema.StandardErrorCounters]string{
	"symbol_error", "link_error_recovery", "link_downed", "port_rcv_errors", "port_rcv_remote_physical_errors",
	"port_rcv_switch_relay_errors", "port_xmit_discards", "port_xmit_constraint_errors", "port_rcv_constraint_errors",
	"local_link_integrity_errors", "excessive_buffer_overrun_errors", "VL15_dropped",
}

// Host reads this machine's own adapters from sysfs, which takes no privileges.
type Host struct {
	adapters fs.FS
	only     string
	every    time.Duration
	clock    steadyClock
	log      *zap.Logger
	// last has each port's previous visit, by its folder.
	last map[string]hostPort
}

// hostPort is what a visit to a port's folder found.
type hostPort struct {
	folder string
	node   topology.GUID
	// skipped says why there is no reading, and caveat what is to be known about one.
	skipped, caveat string
	reading         Reading
	// functions are the terms of the reading's traffic, by adapter.
	functions map[string]functionTraffic
}

// NewHost returns a Host that reads a folder laid out as /sys/class/infiniband is.
// Only is a pattern for the adapters to read, on a host that is on several fabrics, or is empty.
func NewHost(adapters fs.FS, only string, every time.Duration, log *zap.Logger) *Host {
	return &Host{adapters: adapters, only: cmp.Or(only, "*"), every: every, clock: steadyClock{time.Now()}, log: log}
}

// Run reads until ctx ends. Adapters may come and go meanwhile.
func (h *Host) Run(ctx context.Context, emit Emit) error {
	for timing.Sleep(ctx, h.every-time.Since(h.clock.start)%h.every) {
		h.Once(emit)
	}
	return nil
}

// Once reads every InfiniBand port, and returns how many there are.
func (h *Host) Once(emit Emit) (ports int) {
	visited := map[string]hostPort{}
	for _, port := range h.visit() {
		last := h.last[port.folder]
		if port.skipped != "" {
			if port.skipped != last.skipped {
				h.log.Info("passing over a port", zap.String("port", port.folder), zap.String("reason", port.skipped))
			}
			port.functions = last.functions // The next row will start at that reading.
			visited[port.folder] = port
			continue
		}
		visited[port.folder] = port
		if port.caveat != "" && port.caveat != last.caveat {
			h.log.Warn("reading a port with a limit", zap.String("port", port.folder), zap.String("limit", port.caveat))
		}
		readings := []Reading{port.reading}
		if !carriesOn(last.functions, port.functions) {
			readings = []Reading{withoutTraffic(port.reading), port.reading}
		}
		emit(NodeReading{Node: port.node, Every: h.every, Ports: readings})
		ports++
	}
	h.last = visited
	return ports
}

// Check writes a line for each port that says whether it is read, and if not, why. It returns how many are read.
func (h *Host) Check(w io.Writer) (ports int, err error) {
	var page terminal.Page
	for _, port := range h.visit() {
		if port.skipped != "" {
			page.Line("%s: not read, as %s", port.folder, port.skipped)
			continue
		}
		ports++
		facts := []string{"read", cmp.Or(h.text(port.folder, "state"), "no state"), cmp.Or(h.text(port.folder, "rate"), "no rate")}
		if len(port.functions) > 1 {
			facts = append(facts, "with "+terminal.Count(len(port.functions)-1, "virtual function"))
		}
		switch {
		case port.caveat != "":
			facts = append(facts, port.caveat)
		case octets(port.reading.XmitData) == schema.Unknown || octets(port.reading.RcvData) == schema.Unknown:
			facts = append(facts, "a data counter is missing, or stuck at 32 bits")
		}
		page.Line("%s: %s", port.folder, strings.Join(facts, "; "))
	}
	return ports, page.Flush(w)
}

func (h *Host) visit() (ports []hostPort) {
	adapters := h.list()
	for _, a := range adapters {
		if !a.chosen {
			continue
		}
		folders, _ := fs.ReadDir(h.adapters, path.Join(a.name, "ports"))
		for _, folder := range folders {
			ports = append(ports, h.read(a, folder.Name(), adapters))
		}
	}
	return ports
}

func (h *Host) text(names ...string) string {
	text, _ := fs.ReadFile(h.adapters, path.Join(names...))
	return strings.TrimSpace(string(text))
}

func (h *Host) counter(names ...string) uint64 {
	value, err := strconv.ParseUint(h.text(names...), 10, 64)
	if err != nil {
		return schema.Unknown // It reads "N/A (no PMA)", or cannot be read.
	}
	return value
}

func (h *Host) read(a *hostAdapter, portName string, all []*hostAdapter) hostPort {
	port := hostPort{folder: path.Join(a.name, "ports", portName), node: a.guid}
	number, numberErr := strconv.ParseUint(portName, 10, 8)
	switch layer := h.text(port.folder, "link_layer"); {
	case layer != "InfiniBand" && layer != "":
		port.skipped = "its link layer is " + layer
	case a.isVirtual:
		port.skipped = "it is a virtual function, whose traffic counts at its physical port"
	case a.guid == 0 || numberErr != nil || number == 0:
		port.skipped = "it has no node GUID or no port number"
	case a.whole != nil && a.whole.chosen:
		port.skipped = "it is a plane of " + a.whole.name + ", which is read"
	}
	if port.skipped != "" {
		return port
	}

	r := newReading(uint8(number))
	own := h.traffic(port.folder)
	r.At, r.XmitWait = h.clock.now(), h.counter(port.folder, "counters/port_xmit_wait")
	for i, name := range errorFiles {
		r.Errors[i] = h.counter(port.folder, "counters", name)
	}
	isKnown := func(value uint64) bool { return value != schema.Unknown }
	if !slices.ContainsFunc(own[:], isKnown) && !slices.ContainsFunc(r.Errors[:], isKnown) && !isKnown(r.XmitWait) {
		port.skipped = "none of its counters can be read"
		return port
	}

	functions, hidden := h.virtualTraffic(a, portName, all)
	functions[a.name] = own
	if hidden == 0 {
		total := sum(functions)
		r.XmitData, r.RcvData, r.XmitPkts, r.RcvPkts, port.functions = total[0], total[1], total[2], total[3], functions
	} else {
		port.caveat = "its traffic is unknown, as " + terminal.Count(hidden, "virtual function") + " cannot be read, such as a guest's"
	}
	if a.planes != nil && port.caveat == "" {
		port.caveat = "it adds up all planes; if the dump has a link for each, that sum is not stored, so read " + a.planes.name + " in its place with --adapter"
	}
	r.HasCounters, r.Info, r.InfoIsNew = true, h.info(port.folder), true
	port.reading = r
	return port
}

// info reads "4: ACTIVE", "5: LinkUp" and "200 Gb/sec (4X HDR)". What it cannot read stays unknown.
func (h *Host) info(folder string) (info schema.PortInfo) {
	_, _ = fmt.Sscanf(h.text(folder, "state"), "%d:", &info.State)
	_, _ = fmt.Sscanf(h.text(folder, "phys_state"), "%d:", &info.PhysicalState)
	_, rate, _ := strings.Cut(strings.TrimSuffix(h.text(folder, "rate"), ")"), "(")
	if strings.HasSuffix(rate, "X") {
		rate += "SDR"
	}
	if rate, ok := topology.ParseRate(strings.ReplaceAll(rate, " ", "")); ok {
		info.Width, info.Speed = 1<<rate.Lanes, schema.SpeedNamed(rate.Speed)
	}
	return info
}
