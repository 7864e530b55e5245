// Package capture reads UDP datagrams from pcap and pcapng files.
package capture

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"
)

// maxPacketBytes is tcpdump's largest snapshot length.
const maxPacketBytes = 256 << 10

// Datagram is a UDP datagram. Its Payload is valid until the next one is read.
type Datagram struct {
	Time    time.Time
	Sender  netip.Addr
	Payload []byte
}

// Stats counts what a Reader has passed.
type Stats struct {
	Packets int
	// Clipped counts datagrams that the capture's snapshot length shortened.
	Clipped int
	// CutOff is set if the file ends in the middle of a packet.
	CutOff bool
}

// Reader reads one capture.
type Reader struct {
	Stats     Stats
	next      func() ([]byte, gopacket.CaptureInfo, layers.LinkType, error)
	fragments reassembler
}

// NewReader reads the capture's header.
func NewReader(r io.Reader) (*Reader, error) {
	buffered := bufio.NewReaderSize(r, 1<<20)
	magic, _ := buffered.Peek(4)
	open := openPcap
	if bytes.Equal(magic, []byte{0x0a, 0x0d, 0x0d, 0x0a}) {
		open = openPcapng
	}
	reader := &Reader{}
	if err := guarded(func() error { return open(buffered, reader) }); err != nil {
		return nil, fmt.Errorf("not a pcap or pcapng capture: %w", err)
	}
	return reader, nil
}

func openPcap(r *bufio.Reader, reader *Reader) error {
	file, err := pcapgo.NewReader(r)
	if err != nil {
		return err
	}
	file.SetSnaplen(maxPacketBytes)
	reader.next = func() ([]byte, gopacket.CaptureInfo, layers.LinkType, error) {
		data, info, err := file.ZeroCopyReadPacketData()
		if errors.Is(err, io.EOF) && info.CaptureLength > 0 {
			err = io.ErrUnexpectedEOF
		}
		return data, info, file.LinkType(), err
	}
	return nil
}

// guarded turns a panic into an error: pcapgo has some in store for damaged files.
func guarded(read func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("damaged file: %v", cause)
		}
	}()
	return read()
}

// Next returns the next UDP datagram, or io.EOF. A cut-off last packet ends the capture normally.
func (r *Reader) Next() (Datagram, error) {
	for {
		var data []byte
		var info gopacket.CaptureInfo
		var link layers.LinkType
		err := guarded(func() (err error) {
			data, info, link, err = r.next()
			return err
		})
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			r.Stats.CutOff = r.Stats.CutOff || errors.Is(err, io.ErrUnexpectedEOF)
			return Datagram{}, io.EOF
		}
		r.Stats.Packets++
		if err != nil {
			return Datagram{}, fmt.Errorf("packet %d: %w", r.Stats.Packets, err)
		}
		if datagram, ok := r.findUDP(data, link, info.Timestamp); ok {
			if info.CaptureLength < info.Length {
				r.Stats.Clipped++
			}
			return datagram, nil
		}
	}
}

func (r *Reader) findUDP(data []byte, link layers.LinkType, at time.Time) (Datagram, bool) {
	packet := gopacket.NewPacket(data, link, gopacket.DecodeOptions{Lazy: true, NoCopy: true})
	part := fragment{at: at}
	switch ip := packet.NetworkLayer().(type) {
	case *layers.IPv4:
		part.setAddresses(ip.SrcIP, ip.DstIP)
		part.key.id, part.offset, part.more = uint32(ip.Id), 8*int(ip.FragOffset), ip.Flags&layers.IPv4MoreFragments != 0
		part.protocol, part.data = ip.Protocol, ip.Payload
	case *layers.IPv6:
		part.setAddresses(ip.SrcIP, ip.DstIP)
		part.protocol, part.data = ip.NextHeader, ip.Payload
		if ip.NextHeader == layers.IPProtocolIPv6Fragment {
			if header, ok := packet.Layer(layers.LayerTypeIPv6Fragment).(*layers.IPv6Fragment); ok {
				part.key.id, part.offset, part.more = header.Identification, 8*int(header.FragmentOffset), header.MoreFragments
				part.protocol, part.data = header.NextHeader, header.Payload
			}
		}
	}
	if part.protocol != layers.IPProtocolUDP {
		return Datagram{}, false
	}
	var udp layers.UDP
	if udp.DecodeFromBytes(r.fragments.add(part), gopacket.NilDecodeFeedback) != nil {
		return Datagram{}, false
	}
	return Datagram{Time: at, Sender: part.key.source, Payload: udp.Payload}, true
}
