package standin

import (
	"encoding/binary"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/base/mad"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
)

// Environment serves the host until the test ends, and returns the variables with which a program sees it through libibumad.
// Sysfs shows the ports as they are now.
func (h *Host) Environment(tb testing.TB) []string {
	tb.Helper()
	root, err := os.MkdirTemp("", "standin") // A test's own folder may be too long for a socket's path.
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = os.RemoveAll(root) })
	preload := filepath.Join(root, "preload.so")
	source := testfiles.Root(tb, "internal/testkit/standin/preload/preload.c")
	output, err := exec.CommandContext(tb.Context(), testfiles.Tool(tb, "gcc"), "-shared", "-fPIC", "-o", preload, source, "-ldl").CombinedOutput()
	require.NoError(tb, err, "%s", output)
	for path, text := range h.files() {
		require.NoError(tb, os.MkdirAll(filepath.Dir(filepath.Join(root, path)), 0o755))
		require.NoError(tb, os.WriteFile(filepath.Join(root, path), []byte(text+"\n"), 0o600))
	}
	for i, port := range h.ports {
		listener, err := new(net.ListenConfig).Listen(tb.Context(), "unixpacket", fmt.Sprintf("%s/dev/infiniband/umad%d", root, i))
		require.NoError(tb, err)
		tb.Cleanup(func() { _ = listener.Close() })
		go func() {
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				go serve(conn, newDevice(port))
			}
		}()
	}
	return []string{"LD_PRELOAD=" + preload, "STANDIN_ROOT=" + root}
}

func (h *Host) files() map[string]string {
	files := map[string]string{"sys/class/infiniband_mad/abi_version": "5"}
	states, _ := h.Ports()
	for i, p := range h.ports {
		port, adapter := p.ports[0], "sys/class/infiniband/"+p.adapter+"/"
		add := func(folder string, texts map[string]string) {
			for name, text := range texts {
				files[folder+name] = text
			}
		}
		grouped := func(guid uint64) string {
			return fmt.Sprintf("%04x:%04x:%04x:%04x", guid>>48, guid>>32&0xffff, guid>>16&0xffff, guid&0xffff)
		}
		add(fmt.Sprintf("sys/class/infiniband_mad/umad%d/", i), map[string]string{"ibdev": p.adapter, "port": fmt.Sprint(p.number)})
		add(adapter, map[string]string{"node_type": "1: CA", "node_guid": grouped(uint64(port.Node.GUID)), "sys_image_guid": grouped(uint64(port.Node.GUID))})
		folder, state := fmt.Sprintf("%sports/%d/", adapter, p.number), [2]string{"1: DOWN", "2: Polling"}
		if states[i].Active {
			state = [2]string{"4: ACTIVE", "5: LinkUp"}
		}
		const subnetManagementDisabled = 1 << 10
		add(folder, map[string]string{
			"state": state[0], "phys_state": state[1], "link_layer": "InfiniBand", "rate": "400 Gb/sec (4X NDR)",
			"lid": fmt.Sprintf("%#x", port.LID), "lid_mask_count": "0", "sm_lid": fmt.Sprintf("%#x", p.fabric.MasterLID), "sm_sl": "0",
			"cap_mask": fmt.Sprintf("%#08x", 0xa751e848|subnetManagementDisabled*bit(p.noSubnet)), "gids/0": "fe80:0000:0000:0000:" + grouped(uint64(port.GUID)),
		})
		for index, key := range states[i].PKeys {
			files[fmt.Sprint(folder, "pkeys/", index)] = fmt.Sprintf("%#04x", key)
		}
		for queuePair, lacks := range []bool{p.noSubnet, p.onlySubnet} {
			if !lacks {
				files[fmt.Sprintf("dev/infiniband/umad%d.qp%d", i, queuePair)] = ""
			}
		}
	}
	return files
}

// header is struct ib_user_mad_hdr. Its arrays are in the network's byte order.
type header struct {
	Agent, Status, TimeoutMs, Retries, Length uint32
	QueuePair, QKey                           [4]byte
	LID                                       [2]byte
	ServiceLevel                              uint8
	_                                         [25]byte
	PKeyIndex                                 uint16
	_                                         [6]byte
}

const headerBytes = 64

func serve(conn net.Conn, d *device) {
	defer d.Close()
	defer conn.Close()
	done := make(chan struct{})
	defer close(done)
	go func() {
		for {
			select {
			case a := <-d.arrivals:
				h, body := header{Agent: uint32(a.datagram[1])}, a.datagram[:]
				if a.kind == mad.TimedOut {
					h.Status, body = uint32(syscall.ETIMEDOUT), body[:24]
				}
				packet, _ := binary.Append(nil, binary.NativeEndian, h)
				_, _ = conn.Write(append(packet, body...)) // The reader sees a connection that is gone.
			case <-done:
				return
			}
		}
	}()
	packet := make([]byte, headerBytes+mad.DatagramBytes)
	for _, err := conn.Read(packet); err == nil; _, err = conn.Read(packet) {
		var h header
		_, _ = binary.Decode(packet, binary.NativeEndian, &h)
		_ = d.Send(mad.Envelope{ // A refusal is among the misuses.
			LID: binary.BigEndian.Uint16(h.LID[:]), QueuePair: binary.BigEndian.Uint32(h.QueuePair[:]), QKey: binary.BigEndian.Uint32(h.QKey[:]),
			ServiceLevel: h.ServiceLevel, PKeyIndex: h.PKeyIndex, Timeout: time.Duration(h.TimeoutMs) * time.Millisecond,
		}, (*mad.Datagram)(packet[headerBytes:]))
	}
}
