package standin

import (
	"fmt"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
)

// HealthyRegisters are those of a sound NDR device, with an optical module in each linked port, whose counters were cleared at a time.
func HealthyRegisters(node *Node, cleared time.Time) Registers {
	return func(name string, index uint8, now time.Time) *Values {
		switch name {
		case "MGIR":
			return &Values{Numbers: map[string]uint64{
				"hw_info.technology": 4, "hw_info.uptime": 86_400,
				"fw_info.extended_major": 31, "fw_info.extended_minor": 2012, "fw_info.extended_sub_minor": 68,
			}}
		case "MSGI", "MTMP", "MFCR", "MFSM", "FORE":
			if node.Kind != topology.Switch {
				return nil
			}
			return healthySensors(name, index)
		}
		if index == 0 || int(index) >= len(node.Ports) {
			return nil
		}
		return healthyPort(name, node.Ports[index], uint64(now.Sub(cleared).Milliseconds()))
	}
}

func healthySensors(name string, index uint8) *Values {
	return map[string]*Values{
		"MSGI": {Texts: map[string]string{"serial_number": "MT2300X00001", "part_number": "MQM9790-NS2F", "product_name": "Gorilla Unmng IB 400"}},
		"MTMP": {Numbers: map[string]uint64{"temperature": 58.5 * 8, "temperature_threshold_hi": 105 * 8}},
		"MFCR": {Numbers: map[string]uint64{"tacho_active": 0b110, "tacho_active_msb": 0b100}},
		"MFSM": {Numbers: map[string]uint64{"rpm": 6000 + uint64(index)}},
		"FORE": {},
	}[name]
}

// SetCounter sets a counter that mstflint has in two halves.
func (v *Values) SetCounter(name string, value uint64) {
	v.Numbers[name+"_high"], v.Numbers[name+"_low"] = value>>32, value&0xffffffff
}

func healthyPort(name string, port *Port, ms uint64) *Values {
	const bitsPerMs, wrongBitsPerLaneMs = 425_000_000, 0.425 // A raw error rate of 4e-9.
	v := &Values{Numbers: map[string]uint64{}}
	switch name {
	case "Physical_Layer_Statistical_Counters":
		v.SetCounter("time_since_last_clear", ms)
		v.SetCounter("phy_received_bits", ms*bitsPerMs)
		for lane := range 4 {
			v.SetCounter(fmt.Sprint("phy_raw_errors_lane", lane), uint64(float64(ms)*wrongBitsPerLaneMs))
		}
	case "RS_FEC_Histogram_group":
		v.Numbers["hist.0"], v.Numbers["hist.1"] = ms*78_000, ms
	case "PPHCR":
		v.Numbers["num_of_bins"] = 16
		for bin := range uint64(16) {
			v.Numbers[fmt.Sprintf("bin_range.%d.low_val", bin)], v.Numbers[fmt.Sprintf("bin_range.%d.high_val", bin)] = bin, bin
		}
	case "Operational_info_page":
		v.Numbers["fec_mode_active"] = 14
	case "Module_info_page":
		v.Numbers["cable_type"] = 4
		if port.Peer == nil {
			break
		}
		v.Texts = map[string]string{"vendor_name": "NVIDIA          ", "vendor_pn": "MMA4Z00-NS", "vendor_rev": "A5", "vendor_sn": fmt.Sprintf("MT%06X%02d", uint64(port.Node.GUID)&0xffffff, port.Number)}
		v.Numbers = map[string]uint64{
			"cable_type": 2, "cable_identifier": 8, "cable_length": 1<<6 | 30, "fw_version": 46<<24 | 130<<16 | 23, "temperature": 51.25 * 256, "voltage": 32_500,
			"temperature_high_th": 80 * 256, "rx_power_high_th": 5000, "rx_power_low_th": 125, "tx_power_high_th": 5000, "tx_power_low_th": 250,
		}
		for lane := range uint64(4) {
			v.Numbers[fmt.Sprint("rx_power_lane", lane)], v.Numbers[fmt.Sprint("tx_power_lane", lane)] = 1000+125*lane, 1500+125*lane
		}
	}
	return v
}
