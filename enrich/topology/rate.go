package topology

import (
	"strconv"
	"strings"
)

// Rate is a link's width and speed. Either may be unknown: 0 lanes, or an empty speed.
type Rate struct {
	Lanes uint8
	Speed string
}

// elevenLanesBps is the data rate of eleven lanes, which is a whole number even for FDR.
var elevenLanesBps = map[string]uint64{
	"SDR":   11 * 2e9,
	"DDR":   11 * 4e9,
	"QDR":   11 * 8e9,
	"FDR10": 11 * 10e9,
	"FDR":   150e9,
	"EDR":   11 * 25e9,
	"HDR":   11 * 50e9,
	"NDR":   11 * 100e9,
	"XDR":   11 * 200e9,
}

// CapacityBps returns the data rate of one direction, or 0 if it is unknown.
func (r Rate) CapacityBps() uint64 { return uint64(r.Lanes) * elevenLanesBps[r.Speed] / 11 }

// String returns the rate as ibnetdiscover prints it, such as 4xHDR.
func (r Rate) String() string {
	width, speed := "??", "???"
	if r.Lanes != 0 {
		width = strconv.Itoa(int(r.Lanes)) + "x"
	}
	if r.Speed != "" {
		speed = r.Speed
	}
	return width + speed
}

// ParseRate reads a rate such as 4xHDR, 4x??? or ?????. A speed that is newer than this program
// is kept by name, with no capacity.
func ParseRate(text string) (Rate, bool) {
	var rate Rate
	speed, unknownWidth := strings.CutPrefix(text, "??")
	if !unknownWidth {
		split := strings.IndexAny(text, "xX")
		lanes, err := strconv.ParseUint(text[:max(split, 0)], 10, 8)
		if err != nil || lanes == 0 {
			return Rate{}, false
		}
		rate.Lanes, speed = uint8(lanes), text[split+1:]
	}
	if speed == "???" {
		return rate, true
	}
	rate.Speed = strings.ToUpper(speed)
	return rate, len(speed) >= 3 && strings.Trim(rate.Speed, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789") == ""
}
