package mad

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"

	"github.com/ibscope/ibscope/schema"
)

const libraryName = "libibumad.so.3"

// library is the Kernel of a real host.
type library struct {
	init           func() int32
	size           func() uintptr
	adapterNames   func(names *[maxAdapters]cName, most int32) int32
	getAdapter     func(name *cName, into *cAdapter) int32
	releaseAdapter func(adapter *cAdapter) int32
	openPort       func(adapter string, port int32) int32
	closePort      func(id int32) int32
	register       func(id, class, version int32, rmppVersion uint8, methods *byte) int32
	// These two are called for every query, so they go without purego's reflection.
	sendAt, receiveAt uintptr
}

// exitAt is C's exit, once the library is loaded.
var exitAt atomic.Uintptr

// Exit is os.Exit, but lets C libraries clean up first. ibsim's gives back its place in the simulator.
func Exit(status int) {
	if exit := exitAt.Load(); exit != 0 {
		purego.SyscallN(exit, uintptr(status))
	}
	os.Exit(status)
}

var loadLibrary = sync.OnceValues(func() (*library, error) { return load(libraryName) })

func load(name string) (*library, error) {
	handle, err := purego.Dlopen(name, purego.RTLD_NOW)
	if err != nil {
		return nil, fmt.Errorf("%w; install libibumad3 (Debian, Ubuntu) or libibumad (RHEL), or read this host's own ports with --host", err)
	}
	l := &library{}
	purego.RegisterLibFunc(&l.init, handle, "umad_init")
	purego.RegisterLibFunc(&l.size, handle, "umad_size")
	purego.RegisterLibFunc(&l.adapterNames, handle, "umad_get_cas_names")
	purego.RegisterLibFunc(&l.getAdapter, handle, "umad_get_ca")
	purego.RegisterLibFunc(&l.releaseAdapter, handle, "umad_release_ca")
	purego.RegisterLibFunc(&l.openPort, handle, "umad_open_port")
	purego.RegisterLibFunc(&l.closePort, handle, "umad_close_port")
	purego.RegisterLibFunc(&l.register, handle, "umad_register")
	var sendErr, receiveErr error
	l.sendAt, sendErr = purego.Dlsym(handle, "umad_send")
	l.receiveAt, receiveErr = purego.Dlsym(handle, "umad_recv")
	l.init()
	if exit, err := purego.Dlsym(handle, "exit"); err == nil {
		exitAt.Store(exit)
	}
	return l, errors.Join(sendErr, receiveErr)
}

// maxAdapters leaves room for virtual functions.
const maxAdapters = 1024

// These mirror umad_ca_t and umad_port_t.
type (
	cName    [20]byte
	cAdapter struct {
		_     cName
		_     [2]uint32
		_     [80]byte
		_     [2]uint64
		ports [10]*cPort
	}
	cPort struct {
		_                    cName
		number               int32
		_                    [4]uint32
		state, physicalState uint32
		_                    uint32
		capabilities         [4]byte
		_                    uint64
		guid                 [8]byte
		pKeyCount            uint32
		pKeys                *uint16
		linkLayer            cName
	}
)

// Ports goes through the library and not straight to sysfs, so that it sees what the InfiniBand tools see.
func (l *library) Ports() (ports []KernelPort, err error) {
	const subnetManagementDisabled = 1 << 10
	var names [maxAdapters]cName
	for i := range l.adapterNames(&names, maxAdapters) {
		var adapter cAdapter
		if l.getAdapter(&names[i], &adapter) < 0 {
			continue
		}
		for _, port := range adapter.ports {
			if port == nil {
				continue
			}
			layer := unix.ByteSliceToString(port.linkLayer[:])
			ports = append(ports, KernelPort{
				Adapter: unix.ByteSliceToString(names[i][:]), Number: uint8(port.number), GUID: binary.BigEndian.Uint64(port.guid[:]),
				InfiniBand: layer == "InfiniBand" || layer == "IB",
				LinkUp:     port.physicalState == schema.LinkUp, Active: port.state == uint32(schema.Active),
				NoSubnetQueries: binary.BigEndian.Uint32(port.capabilities[:])&subnetManagementDisabled != 0,
				PKeys:           slices.Clone(unsafe.Slice(port.pKeys, port.pKeyCount)),
			})
		}
		l.releaseAdapter(&adapter)
	}
	if len(ports) == 0 {
		return nil, explain(umadDevices(), syscall.ENODEV)
	}
	slices.SortStableFunc(ports, func(a, b KernelPort) int { return strings.Compare(a.Adapter, b.Adapter) })
	return ports, nil
}

func umadDevices() []string {
	devices, _ := filepath.Glob("/dev/infiniband/umad*")
	return devices
}

// explain finds the cause, which libibumad's own errors do not tell.
func explain(devices []string, err error) error {
	if len(devices) == 0 {
		return fmt.Errorf("cannot open an InfiniBand port (%w): there is no /dev/infiniband/umad*. "+
			`Run this on a host with an adapter, after "modprobe ib_umad"; in a container, pass /dev/infiniband in`, err)
	}
	for _, device := range devices {
		if unix.Access(device, unix.R_OK|unix.W_OK) != nil {
			return fmt.Errorf("cannot open an InfiniBand port: no permission for %s. "+
				"Run as root or in the group that owns it, or read this host's own ports with --host", device)
		}
	}
	return fmt.Errorf(`cannot open an InfiniBand port (%w); give --adapter and --adapter-port as "ibstat" shows an active one`, err)
}
