package ufm

import (
	"fmt"
	"strings"

	"github.com/ibscope/ibscope/schema"
)

// field is something that ibscope takes from UFM, whatever UFM calls it.
type field uint8

const (
	maxLanes      = 8
	histogramBins = 16
)

// The fields. The first are a port's counters, then comes its state, and from fecMode on its physical layer.
const (
	xmitData field = iota
	rcvData
	xmitPackets
	rcvPackets
	xmitWait
	firstError
)

const (
	logicalState = firstError + schema.StandardErrorCounters + iota
	physicalState
	width
	speed

	fecMode
	deviceID
	minutesSinceClear
	msSinceClear
	receivedBits
	correctedBits
	effectiveErrors
	symbolErrors
	meanRawBER
	downBlame
	localReason
	remoteReason
	cableType
	cableVendor
	cablePart
	cableSerial
	cableRevision
	cableFirmware
	cableLength
	cableTemperature
	cableVoltage
	temperatureHigh
	rxPowerLow
	txPowerLow
	chipTemperature
	firmware
	firstRawErrors

	counterFields = logicalState
	firstRxPower  = firstRawErrors + maxLanes
	firstTxPower  = firstRxPower + maxLanes
	firstBin      = firstTxPower + maxLanes
	fieldCount    = firstBin + histogramBins
)

// spelling ranks the names of one field. A port that has several takes the highest.
type spelling uint8

const (
	absent spelling = iota
	plain
	// enterprise is UFM Enterprise's own name, such as Infiniband_MBOut_u_Gb. Despite that name, data is in bytes.
	enterprise
	// extended is a counter of PortCountersExtended, which has 64 bits.
	extended
)

type meaning struct {
	field    field
	spelling spelling
}

// meanings is keyed as fold gives a name.
var meanings = listMeanings()

func listMeanings() map[string]meaning {
	all := map[string]meaning{}
	add := func(f field, s spelling, names string) {
		for name := range strings.FieldsSeq(names) {
			all[fold(name)] = meaning{f, s}
		}
	}
	standard := strings.Fields("PortXmitData PortRcvData PortXmitPkts PortRcvPkts PortXmitWait")
	for counter := range schema.ErrorCounter(schema.StandardErrorCounters) {
		standard = append(standard, counter.String())
	}
	for i, enterpriseName := range strings.Fields(`MBOut MBIn PckOut PckIn XmitWait SymbolErrors LinkRecovers LinkDowned RcvErrors RcvRemotePhysErrors
		RcvSwRelayErrors XmtDiscards XmtConstraintErrors RcvConstraintErrors LinkIntegrityErrors ExcBufOverrunErrors VL15Dropped`) {
		add(field(i), plain, standard[i])
		add(field(i), enterprise, "Infiniband_"+enterpriseName)
		add(field(i), extended, standard[i]+"Extended")
	}
	add(firstError+field(schema.LinkDownedCounter), plain, "Link_Down_IB")
	for f, names := range map[field]string{
		logicalState: "logical_state", physicalState: "phy_state", width: "Link_width_active", speed: "Link_speed_active",
		fecMode: "Active_FEC fec_mode_active", deviceID: "Device_ID",
		minutesSinceClear: "Time_since_last_clear_Min", msSinceClear: "time_since_last_clear",
		receivedBits: "phy_received_bits", correctedBits: "phy_corrected_bits", meanRawBER: "Total_Raw_BER raw_ber",
		effectiveErrors: "Effective_Errors phy_effective_errors", symbolErrors: "Symbol_Errors phy_symbol_errors",
		downBlame: "down_blame", localReason: "local_reason_opcode", remoteReason: "remote_reason_opcode",
		cableType: "cable_type", cableVendor: "Vendor vendor_name", cablePart: "Cable_PN PN", cableSerial: "Cable_SN SN",
		cableRevision: "Rev vendor_rev", cableFirmware: "cable_fw_version", cableLength: "cable_length length",
		cableTemperature: "Module_Temperature Temperature", cableVoltage: "Module_Voltage diag_supply_voltage",
		temperatureHigh: "temperature_high_th", rxPowerLow: "rx_power_low_th", txPowerLow: "tx_power_low_th",
		chipTemperature: "Chip_Temp", firmware: "FW_Version",
	} {
		add(f, plain, names)
	}
	for lane := range field(maxLanes) {
		add(firstRawErrors+lane, plain, fmt.Sprintf("Raw_Errors_Lane_%d phy_raw_errors_lane%[1]d", lane))
		add(firstRxPower+lane, plain, fmt.Sprint("rx_power_lane_", lane))
		add(firstTxPower+lane, plain, fmt.Sprint("tx_power_lane_", lane))
	}
	for bin := range field(histogramBins) {
		add(firstBin+bin, plain, fmt.Sprint("hist", bin))
	}
	return all
}

// fold drops what differs between UFM's sets: case, punctuation, and a unit such as _u_Errors.
func fold(name string) string {
	name, _, _ = strings.Cut(name, "_u_")
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return -1
	}, strings.ToLower(name))
}

// meaningOf returns the zero value for a name that is unknown.
func meaningOf(name string) meaning {
	short, isCable := strings.CutPrefix(fold(name), "cableinfo")
	m := meanings[short]
	if isCable && m.field == firmware {
		m.field = cableFirmware
	}
	return m
}
