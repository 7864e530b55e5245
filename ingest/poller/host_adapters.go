package poller

import (
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/ibscope/ibscope/enrich/topology"
)

// hostAdapter is an entry of /sys/class/infiniband. Several can stand for one piece of hardware.
type hostAdapter struct {
	name string
	guid topology.GUID
	// chosen says that it matches the Host's pattern.
	chosen    bool
	isVirtual bool
	ports     int
	// device is its PCI function, and physical that of a virtual function's parent. Either may be nil.
	device, physical fs.FileInfo
	// A multi-plane adapter appears twice: whole, with one port, and as an SMI device with a port for each plane.
	// Each points to the other.
	whole, planes *hostAdapter
}

// list returns every adapter, chosen or not, since a chosen one's virtual functions have names of their own.
func (h *Host) list() (adapters []*hostAdapter) {
	entries, _ := fs.ReadDir(h.adapters, ".")
	for _, entry := range entries {
		a := &hostAdapter{name: entry.Name()}
		a.chosen, _ = path.Match(h.only, a.name)
		if guid, ok := topology.ParseGUID(h.text(a.name, "node_guid")); ok {
			a.guid = guid
		}
		ports, _ := fs.ReadDir(h.adapters, path.Join(a.name, "ports"))
		_, noParent := fs.Lstat(h.adapters, path.Join(a.name, "device/physfn"))
		a.ports, a.isVirtual = len(ports), noParent == nil
		a.device, _ = fs.Stat(h.adapters, path.Join(a.name, "device"))
		a.physical, _ = fs.Stat(h.adapters, path.Join(a.name, "device/physfn"))
		adapters = append(adapters, a)
	}
	for _, a := range adapters {
		for _, other := range adapters {
			if a.showsPlanesOf(other) {
				a.whole, other.planes = other, a
			}
		}
	}
	return adapters
}

// showsPlanesOf goes by the hardware and the number of ports, since sysfs does not give a device's type, and any name is allowed.
func (a *hostAdapter) showsPlanesOf(other *hostAdapter) bool {
	sameHardware := a.guid != 0 && a.guid == other.guid || os.SameFile(a.device, other.device)
	isNamedSo := strings.HasPrefix(a.name, "smi") && !strings.HasPrefix(other.name, "smi")
	return sameHardware && !a.isVirtual && !other.isVirtual && other.ports == 1 && (a.ports > 1 || isNamedSo)
}
