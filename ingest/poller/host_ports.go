package poller

import (
	"io/fs"
	"math"
	"os"
	"path"
	"slices"
	"strconv"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/schema"
)

// LocalPort is a physical port of this host, of any link layer.
type LocalPort struct {
	topology.Port
	// Devices are the kernel's names for all that sends through it: the adapter, and then its virtual functions.
	Devices []string
	// SentBytes, ReceivedBytes and Packets are cumulative, or schema.Unknown. Packets counts both directions.
	SentBytes, ReceivedBytes, Packets uint64
}

// Ports returns the ports that programs can connect through. It is safe to call while Run runs.
func (h *Host) Ports() (ports []LocalPort) {
	adapters := h.list()
	for _, a := range adapters {
		hasParent := slices.ContainsFunc(adapters, func(parent *hostAdapter) bool { return os.SameFile(a.physical, parent.device) })
		if !a.chosen || a.guid == 0 || a.whole != nil || hasParent {
			continue
		}
		devices := []string{a.name}
		for _, function := range adapters {
			if os.SameFile(function.physical, a.device) {
				devices = append(devices, function.name)
			}
		}
		folders, _ := fs.ReadDir(h.adapters, path.Join(a.name, "ports"))
		for _, folder := range folders {
			if number, err := strconv.ParseUint(folder.Name(), 10, 8); err == nil && number > 0 {
				port := LocalPort{Port: topology.Port{Node: a.guid, Number: uint8(number)}, Devices: devices}
				port.SentBytes, port.ReceivedBytes, port.Packets = h.totals(devices, folder.Name())
				ports = append(ports, port)
			}
		}
	}
	return ports
}

func (h *Host) totals(devices []string, portName string) (sentBytes, receivedBytes, packets uint64) {
	functions := map[string]functionTraffic{}
	for _, device := range devices {
		folder := path.Join(device, "ports", portName)
		traffic := h.traffic(folder)
		if traffic[2] == schema.Unknown { // Soft-RoCE counts only packets, and elsewhere.
			traffic[2], traffic[3] = h.counter(folder, "hw_counters/sent_pkts"), h.counter(folder, "hw_counters/rcvd_pkts")
		}
		for i, value := range traffic {
			if value == math.MaxUint32 { // A counter of 32 bits has stopped.
				traffic[i] = schema.Unknown
			}
		}
		functions[device] = traffic
	}
	total := sum(functions)
	packets = total[2] + total[3]
	if total[2] == schema.Unknown || total[3] == schema.Unknown {
		packets = schema.Unknown
	}
	return octets(total[0]), octets(total[1]), packets
}
