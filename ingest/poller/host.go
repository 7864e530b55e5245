package poller

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/ibscope/ibscope/enrich/topology"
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
	skipped  map[string]bool
}

// NewHost returns a Host that reads a folder laid out as /sys/class/infiniband is.
// Only is a pattern for the adapters to read, on a host that is on several fabrics, or is empty.
func NewHost(adapters fs.FS, only string, every time.Duration, log *zap.Logger) *Host {
	return &Host{adapters: adapters, only: only, every: every, clock: steadyClock{time.Now()}, log: log, skipped: map[string]bool{}}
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
	folders, _ := fs.Glob(h.adapters, cmp.Or(h.only, "*")+"/ports/*")
	for _, folder := range folders {
		node, skip := h.read(folder)
		if skip == "" {
			ports++
			emit(node)
		} else if !h.skipped[folder] {
			h.log.Info("passing over a port", zap.String("port", folder), zap.String("reason", skip))
		}
		h.skipped[folder] = skip != ""
	}
	return ports
}

func (h *Host) text(names ...string) string {
	text, _ := fs.ReadFile(h.adapters, path.Join(names...))
	return strings.TrimSpace(string(text))
}

// read returns a port's reading, or why it has none.
func (h *Host) read(folder string) (NodeReading, string) {
	adapter := path.Dir(path.Dir(folder))
	guid, hasGUID := topology.ParseGUID(h.text(adapter, "node_guid"))
	number, numberErr := strconv.ParseUint(path.Base(folder), 10, 8)
	_, noPhysicalFunction := fs.Lstat(h.adapters, path.Join(adapter, "device/physfn"))
	switch layer := h.text(folder, "link_layer"); {
	case layer != "InfiniBand" && layer != "":
		return NodeReading{}, "its link layer is " + layer
	case noPhysicalFunction == nil:
		return NodeReading{}, "it is a virtual function, whose traffic the physical port shows"
	case !hasGUID || guid == 0 || numberErr != nil || number == 0:
		return NodeReading{}, "it has no node GUID or no port number"
	}

	r := newReading(uint8(number))
	counter := func(name string) uint64 {
		value, err := strconv.ParseUint(h.text(folder, "counters", name), 10, 64)
		if err != nil {
			return schema.Unknown // It reads "N/A (no PMA)", or cannot be read.
		}
		r.HasCounters = true
		return value
	}
	r.XmitData, r.RcvData, r.At = counter("port_xmit_data"), counter("port_rcv_data"), h.clock.now()
	r.XmitPkts, r.RcvPkts, r.XmitWait = counter("port_xmit_packets"), counter("port_rcv_packets"), counter("port_xmit_wait")
	for i, name := range errorFiles {
		r.Errors[i] = counter(name)
	}
	if !r.HasCounters {
		return NodeReading{}, "none of its counters can be read"
	}
	r.Info, r.InfoIsNew = h.info(folder), true
	return NodeReading{Node: guid, Every: h.every, Ports: []Reading{r}}, ""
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
