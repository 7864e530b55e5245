// Package phy knows what NVIDIA says of the physical layer: signalling rates, limits on errors, and why links go down.
package phy

import (
	"slices"

	"github.com/ibscope/ibscope/schema"
)

// LaneBps returns the rate at which one lane signals, with its coding and error correction, or 0 for an unknown speed.
func LaneBps(speed string) float64 { return laneBps[speed] }

var laneBps = map[string]float64{
	"SDR": 2.5e9, "DDR": 5e9, "QDR": 10e9, "FDR10": 10.3125e9, "FDR": 14.0625e9, "EDR": 25.78125e9, "HDR": 53.125e9, "NDR": 106.25e9, "XDR": 212.5e9,
}

// Limits are the bit error rates above which NVIDIA warns. Twice as much is an error. 0 is no limit.
type Limits struct{ Raw, Effective, Symbol float32 }

// Link is what the limits depend on. A zero field is unknown.
type Link struct {
	Speed   string
	ChipNm  uint32
	FECMode *uint32
	Medium  schema.Cable_Medium
}

type limitRow struct {
	speed    string
	chipNm   uint32
	fecModes []uint32
	// copperRaw replaces the raw limit on copper, unless it is 0.
	copperRaw float32
	Limits
}

// limitRows is version 6 of NVIDIA's Field_BER_Thresholds.csv.
var limitRows = []limitRow{
	{"NDR", 7, []uint32{12, 14}, 5e-7, Limits{5e-6, 5e-12, 5e-15}},
	{"NDR", 7, []uint32{7}, 5e-8, Limits{5e-6, 5e-14, 5e-14}},
	{"HDR", 7, []uint32{12, 13}, 0, Limits{5e-8, 5e-14, 5e-15}},
	{"HDR", 7, []uint32{7}, 0, Limits{5e-8, 5e-14, 5e-14}},
	{"HDR", 16, []uint32{3, 7, 12, 13}, 0, Limits{5e-6, 5e-14, 5e-14}},
	{"EDR", 7, []uint32{2, 3}, 0, Limits{5e-13, 5e-14, 5e-14}},
	{"EDR", 7, []uint32{0}, 0, Limits{5e-14, 5e-14, 5e-14}},
	{"EDR", 16, []uint32{3}, 0, Limits{5e-13, 5e-14, 5e-14}},
	{"EDR", 16, []uint32{2}, 0, Limits{5e-10, 5e-14, 5e-14}},
	{"EDR", 16, []uint32{0}, 0, Limits{5e-14, 5e-14, 5e-14}},
}

// Limits returns the laxest that fit what is known of the link. If none fits, it returns the laxest for its speed.
func (l Link) Limits() (laxest Limits) {
	for _, row := range limitRows {
		if row.speed != l.Speed || l.ChipNm != 0 && row.chipNm != l.ChipNm || l.FECMode != nil && !slices.Contains(row.fecModes, *l.FECMode) {
			continue
		}
		// An active cable may be copper or optical, and so gets the laxer limit.
		if l.Medium == schema.Cable_PASSIVE_COPPER && row.copperRaw != 0 {
			row.Raw = row.copperRaw
		}
		laxest = Limits{max(laxest.Raw, row.Raw), max(laxest.Effective, row.Effective), max(laxest.Symbol, row.Symbol)}
	}
	if laxest == (Limits{}) && (l.ChipNm != 0 || l.FECMode != nil) {
		return Link{Speed: l.Speed, Medium: l.Medium}.Limits()
	}
	return laxest
}
