package umad

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

const libraryName = "libibumad.so.3"

type library struct {
	init      func() int32
	size      func() uintptr
	openPort  func(adapter *byte, port int32) int32
	closePort func(id int32) int32
	register  func(id, class, version int32, rmppVersion uint8, methods *byte) int32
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

func (l *library) open(adapter string, port uint8) (int32, error) {
	var name *byte
	if adapter != "" {
		name = &append([]byte(adapter), 0)[0]
	}
	id := l.openPort(name, int32(port))
	if id >= 0 {
		return id, nil
	}
	devices, _ := filepath.Glob("/dev/infiniband/umad*")
	return 0, explain(devices, syscall.Errno(-id))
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

func (l *library) send(id, agent int32, packet []byte, timeout time.Duration) int32 {
	result, _, _ := purego.SyscallN(l.sendAt, uintptr(id), uintptr(agent), uintptr(unsafe.Pointer(&packet[0])), madBytes, uintptr(timeout.Milliseconds()), 0)
	runtime.KeepAlive(packet)
	return int32(result)
}

func (l *library) receive(id int32, packet []byte, wait time.Duration) int32 {
	length := int32(madBytes)
	result, _, _ := purego.SyscallN(l.receiveAt, uintptr(id), uintptr(unsafe.Pointer(&packet[0])), uintptr(unsafe.Pointer(&length)), uintptr(wait.Milliseconds()))
	return int32(result)
}
