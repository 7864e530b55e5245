package phy_test

import (
	"encoding/csv"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/internal/phy"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/schema"
)

func TestALinkGetsTheLaxestOfNVIDIAsLimitsThatFitIt(t *testing.T) {
	rows, err := csv.NewReader(strings.NewReader(testfiles.Read(t, testfiles.Reference(t, "hardware/nvidia-Field_BER_Thresholds.csv")))).ReadAll()
	require.NoError(t, err)
	require.Greater(t, len(rows), 60)
	number := func(row []string, column string) float32 {
		for i, title := range rows[0] {
			if title == column {
				n, err := strconv.ParseFloat(strings.TrimSuffix(row[i], "nm"), 32)
				require.NoError(t, err)
				return float32(n)
			}
		}
		require.Fail(t, "no such column", column)
		return 0
	}
	warning := func(row []string, rate string) float32 {
		require.Equal(t, 2*number(row, rate+" BER Warning"), number(row, rate+" BER Error"))
		return number(row, rate+" BER Warning")
	}
	// An active copper cable and an optical one look the same to the poller.
	media := map[string][]schema.Cable_Medium{
		"DACs": {schema.Cable_PASSIVE_COPPER}, "ACC": {schema.Cable_ACTIVE_CABLE},
		"Active": {schema.Cable_ACTIVE_CABLE, schema.Cable_OPTICAL_MODULE}, "Active_DiD": {schema.Cable_ACTIVE_CABLE, schema.Cable_OPTICAL_MODULE},
	}
	type known struct {
		speed           string
		chipNm, fecMode float32
		medium          schema.Cable_Medium
	}
	const noFECMode = -1
	want := map[known]phy.Limits{}
	for _, row := range rows[1:] {
		for _, chipNm := range []float32{0, number(row, "ASIC")} {
			for _, fecMode := range []float32{noFECMode, number(row, "FEC OPCODE")} {
				for _, medium := range append(media[row[6]], schema.Cable_MEDIUM_UNKNOWN) {
					k := known{row[2], chipNm, fecMode, medium}
					want[k] = phy.Limits{
						Raw: max(want[k].Raw, warning(row, "Pre-FEC")), Effective: max(want[k].Effective, warning(row, "Post-FEC")), Symbol: max(want[k].Symbol, warning(row, "Symbol")),
					}
				}
			}
		}
	}
	for k, limits := range want {
		link := phy.Link{Speed: k.speed, ChipNm: uint32(k.chipNm), Medium: k.medium}
		if k.fecMode != noFECMode {
			link.FECMode = new(uint32(k.fecMode))
		}
		assert.Equal(t, limits, link.Limits(), "%+v", k)
	}
	assert.Equal(t, want[known{speed: "HDR", fecMode: noFECMode}], phy.Link{Speed: "HDR", ChipNm: 7, FECMode: new(uint32(99))}.Limits(), "a mode that the table lacks")
	assert.Zero(t, phy.Link{Speed: "XDR", ChipNm: 5}.Limits())
}

func TestADownReasonNamesTheEndThatIsBlamed(t *testing.T) {
	assert.Empty(t, phy.DownReason(nil))
	assert.Equal(t, "a high error rate at this end", phy.DownReason(&schema.LinkDownCause{Blame: 1, LocalReason: 2, RemoteReason: 21}))
	assert.Equal(t, "overheating at the other end", phy.DownReason(&schema.LinkDownCause{Blame: 2, LocalReason: 21, RemoteReason: 25}))
	assert.Equal(t, "an unplugged cable at this end, and reason 200 at the other end", phy.DownReason(&schema.LinkDownCause{LocalReason: 23, RemoteReason: 200}))
}
