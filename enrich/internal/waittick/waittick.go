// Package waittick says how long a tick of PortXmitWait lasts.
package waittick

import "github.com/ibscope/ibscope/schema"

// Bits returns how many bits a link could have sent in one tick, or 0 if its rate is unknown.
// By ibdiagnet's manual, the switches that brought HDR count the time of 8 bytes on the whole port,
// and earlier ones the time of 32 bytes on one lane.
func Bits(lanes uint8, speed schema.Speeds) uint16 {
	switch {
	case lanes == 0 || speed == 0:
		return 0
	case speed >= hdr:
		return 8 * 8
	default:
		return 32 * 8 * uint16(lanes)
	}
}

// OwnBits is Bits by a switch's own word, which is its Tick plus one. It returns 0 for a Tick that the manual does not explain.
func OwnBits(tickPlusOne, lanes uint8) uint16 {
	switch tickPlusOne - 1 {
	case 7:
		return 8 * 8
	case 31:
		return 32 * 8 * uint16(lanes)
	default:
		return 0
	}
}

var hdr = schema.SpeedNamed("HDR")
