package standin

import (
	"encoding/binary"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/ibscope/ibscope/internal/base/mad"
)

// Host is a host's kernel. It is a mad.Kernel.
type Host struct{ ports []*kernelPort }

// kernelPort is a port of one of the kernel's devices.
type kernelPort struct {
	fabric  *Fabric
	adapter string
	number  uint8
	// ports has several only on a multi-plane adapter's own device.
	ports                []*Port
	noSubnet, onlySubnet bool
}

// Host returns a host with one of the fabric's adapters, as mlx5_0.
func (f *Fabric) Host(adapter *Node) *Host { return new(Host).Add("mlx5_0", f, adapter) }

// Add gives the host an adapter. If its ports share a LID it is a multi-plane one, which Linux's mlx5 driver shows
// as one port that has no subnet management, and a device smi0 that has nothing else, with a port for each plane.
func (h *Host) Add(name string, f *Fabric, adapter *Node) *Host {
	ports := adapter.Ports[1:]
	multiPlane := len(ports) > 1 && ports[0].LID != 0 && ports[0].LID == ports[1].LID
	if multiPlane {
		h.ports, name = append(h.ports, &kernelPort{fabric: f, adapter: name, number: 1, ports: ports, noSubnet: true}), "smi0"
	}
	for _, port := range ports {
		h.ports = append(h.ports, &kernelPort{fabric: f, adapter: name, number: port.Number, ports: []*Port{port}, onlySubnet: multiPlane})
	}
	return h
}

// Ports is mad.Kernel's.
func (h *Host) Ports() (ports []mad.KernelPort, err error) {
	for _, p := range h.ports {
		p.fabric.mu.Lock()
		up := slices.ContainsFunc(p.ports, (*Port).linkIsUp)
		ports = append(ports, mad.KernelPort{
			Adapter: p.adapter, Number: p.number, GUID: uint64(p.ports[0].GUID), InfiniBand: true, LinkUp: up, Active: up,
			NoSubnetQueries: p.noSubnet, PKeys: slices.Clone(p.ports[0].PKeys),
		})
		p.fabric.mu.Unlock()
	}
	return ports, nil
}

// Open is mad.Kernel's.
func (h *Host) Open(adapter string, number uint8, classes ...mad.Class) (mad.Device, error) {
	i := slices.IndexFunc(h.ports, func(p *kernelPort) bool { return p.adapter == adapter && p.number == number })
	if i < 0 {
		return nil, syscall.ENODEV
	}
	for _, class := range classes {
		if subnet := isSubnetClass(byte(class)); subnet && h.ports[i].noSubnet || !subnet && h.ports[i].onlySubnet {
			return nil, syscall.EPROTONOSUPPORT
		}
	}
	return newDevice(h.ports[i]), nil
}

// device is an open /dev/infiniband/umadN. The fabric's lock guards it.
type device struct {
	*kernelPort
	// kept has the timer of each query that is neither answered nor timed out.
	kept     map[transaction]*time.Timer
	arrivals chan arrival
}

type transaction struct {
	class byte
	id    uint32
}

type arrival struct {
	kind     mad.Arrival
	datagram *mad.Datagram
}

func newDevice(port *kernelPort) *device {
	return &device{kernelPort: port, kept: map[transaction]*time.Timer{}, arrivals: make(chan arrival, 1<<16)}
}

func (d *device) Send(envelope mad.Envelope, request *mad.Datagram) error {
	f := d.fabric
	f.mu.Lock()
	defer f.mu.Unlock()
	key := transaction{request[1], binary.BigEndian.Uint32(request[12:])}
	if d.kept[key] != nil {
		f.misuses = append(f.misuses, fmt.Sprintf("transaction id %d, which is in use", key.id))
		return syscall.EINVAL
	}
	if isSubnetClass(key.class) {
		f.subnetInFlight++
		f.mostSubnetInFlight = max(f.mostSubnetInFlight, f.subnetInFlight)
	}
	head := new(mad.Datagram)
	copy(head[:24], request[:])
	var timer *time.Timer
	timer = time.AfterFunc(envelope.Timeout, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		if d.kept[key] == timer {
			d.end(key, arrival{mad.TimedOut, head})
		}
	})
	d.kept[key] = timer
	if answer, takes := f.answer(d.kernelPort, envelope, request); answer != nil {
		time.AfterFunc(takes, func() {
			f.mu.Lock()
			defer f.mu.Unlock()
			d.end(key, arrival{mad.Answer, answer})
		})
	}
	return nil
}

// end drops an answer that no query waits for.
func (d *device) end(key transaction, with arrival) {
	if d.kept[key] == nil {
		return
	}
	d.kept[key].Stop()
	delete(d.kept, key)
	if isSubnetClass(key.class) {
		d.fabric.subnetInFlight--
	}
	d.arrivals <- with
}

func (d *device) Receive(into *mad.Datagram, wait time.Duration) (mad.Arrival, error) {
	select {
	case a := <-d.arrivals:
		*into = *a.datagram
		return a.kind, nil
	case <-time.After(wait):
		return mad.Nothing, nil
	}
}

func (d *device) Close() {
	d.fabric.mu.Lock()
	defer d.fabric.mu.Unlock()
	for key := range d.kept {
		d.end(key, arrival{mad.Nothing, new(mad.Datagram)})
	}
}
