package capture

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"
)

func openPcapng(r *bufio.Reader, reader *Reader) error {
	blocks := &blockGuard{source: r, order: binary.LittleEndian}
	file, err := pcapgo.NewNgReader(blocks, pcapgo.NgReaderOptions{WantMixedLinkType: true})
	if err != nil {
		return err
	}
	reader.next = func() ([]byte, gopacket.CaptureInfo, layers.LinkType, error) {
		data, info, err := file.ReadPacketData()
		if blocks.err != nil && err != nil {
			err = blocks.err
		}
		if err != nil {
			return nil, info, 0, err
		}
		link, _ := info.AncillaryData[0].(layers.LinkType)
		return data, info, link, nil
	}
	return nil
}

// blockGuard passes on only whole blocks that pcapgo needs and whose lengths are sane,
// since pcapgo allocates whatever a damaged file asks for.
type blockGuard struct {
	source *bufio.Reader
	order  binary.ByteOrder
	// left is how much of the present block is still to be passed on.
	left int
	err  error
}

const (
	sectionBlock   = 0x0a0d0d0a
	interfaceBlock = 1
	packetBlock    = 6

	blockHeaderBytes = 12
	// A packet block has its captured length at 20, and the packet at 28.
	packetLengthAt, packetDataAt = 20, 28
)

func (g *blockGuard) Read(p []byte) (int, error) {
	for g.left == 0 {
		if g.err == nil {
			g.err = g.nextBlock()
		}
		if g.err != nil {
			return 0, g.err
		}
	}
	n, err := g.source.Read(p[:min(len(p), g.left)])
	g.left -= n
	return n, err
}

func (g *blockGuard) nextBlock() error {
	header, err := g.source.Peek(blockHeaderBytes)
	if len(header) > 0 && errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	if err != nil {
		return err
	}
	kind := g.order.Uint32(header)
	if kind == sectionBlock {
		g.order = binary.LittleEndian
		if header[8] == 0x1a {
			g.order = binary.BigEndian
		}
	}
	length := int(g.order.Uint32(header[4:]))
	if length < blockHeaderBytes || length > 2*maxPacketBytes {
		return fmt.Errorf("a block of %d bytes", length)
	}
	block, err := g.source.Peek(length)
	switch {
	case errors.Is(err, io.EOF):
		return io.ErrUnexpectedEOF
	case err != nil:
		return err
	case kind == packetBlock && (length < packetDataAt || int(g.order.Uint32(block[packetLengthAt:])) > length-packetDataAt):
		return errors.New("a packet that is longer than its block")
	case kind == sectionBlock || kind == interfaceBlock || kind == packetBlock:
		g.left = length
		return nil
	default:
		_, err = g.source.Discard(length)
		return err
	}
}
