package mad

import (
	"encoding/binary"

	"github.com/ibscope/ibscope/schema"
)

// Field returns bits bits of an attribute from bit at on, counted as the specification does. No field crosses 8 bytes.
func Field(data *Data, at, bits uint) uint64 {
	start := min(at/8, uint(len(data))-8)
	return binary.BigEndian.Uint64(data[start:]) << (at - 8*start) >> (64 - bits)
}

// Identity is what NodeInfo says of who answered.
type Identity struct {
	NodeGUID, PortGUID uint64
	// Port is the port that the query came in by.
	Port uint8
}

// ReadIdentity reads NodeInfo.
func ReadIdentity(data *Data) Identity {
	return Identity{NodeGUID: Field(data, 96, 64), PortGUID: Field(data, 160, 64), Port: uint8(Field(data, 288, 8))}
}

// SpeedFields says which of PortInfo's speed fields a device fills. A switch says so on its port 0 alone.
type SpeedFields struct{ fdrToNDR, xdr bool }

// ReadSpeedFields reads the capabilities in PortInfo.
func ReadSpeedFields(data *Data) SpeedFields {
	const hasExtendedSpeeds, hasSecondMask, hasExtendedSpeeds2 = 1 << 14, 1 << 15, 1 << 11
	mask, secondMask := Field(data, 160, 32), Field(data, 480, 16)
	return SpeedFields{fdrToNDR: mask&hasExtendedSpeeds != 0, xdr: mask&hasSecondMask != 0 && secondMask&hasExtendedSpeeds2 != 0}
}

// ReadPortInfo reads a link's state and rates. An FDR10 link reads as QDR, since only NvidiaPortInfo tells them apart.
func ReadPortInfo(data *Data, fields SpeedFields) schema.PortInfo {
	widths := func(at uint) (set schema.Widths) {
		for bit, lanes := range []uint{1, 4, 8, 12, 2} {
			set |= schema.Widths(Field(data, at, 8)>>bit&1) << lanes
		}
		return set
	}
	speeds := func(baseAt, extendedAt, xdrAt uint) schema.Speeds {
		const sdrToQDR, fdrBit, xdrBit = 7, 4, 8
		set := schema.Speeds(Field(data, baseAt, 4) & sdrToQDR)
		if fields.fdrToNDR {
			set |= schema.Speeds(Field(data, extendedAt, 4)) << fdrBit
		}
		if fields.xdr {
			set |= schema.Speeds(Field(data, xdrAt, 1)) << xdrBit
		}
		return set
	}
	info := schema.PortInfo{
		State: schema.PortState(Field(data, 260, 4)), PhysicalState: uint8(Field(data, 264, 4)), LinkDownDefault: uint8(Field(data, 268, 4)),
		MTU: mtuBytes(Field(data, 288, 4)), MTUCap: mtuBytes(Field(data, 332, 4)),
		Width: widths(248), WidthsEnabled: widths(232), WidthsSupported: widths(240),
		Speed: schema.SpeedNamed(speeds(280, 496, 450).Fastest()), SpeedsEnabled: speeds(284, 508, 455), SpeedsSupported: speeds(256, 500, 452),
	}
	// This is a speed that libibmad has no name for. The older fields would give a slower one, so none is better.
	if fields.xdr && Field(data, 449, 1) != 0 {
		info.Speed, info.SpeedsEnabled, info.SpeedsSupported = 0, 0, 0
	}
	return info
}

func mtuBytes(code uint64) uint16 {
	if code < 1 || code > 5 {
		return 0
	}
	return 128 << code
}
