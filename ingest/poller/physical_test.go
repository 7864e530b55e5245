package poller_test

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/base/mad"
	"github.com/ibscope/ibscope/internal/testkit/standin"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/schema"
)

// onPhysicalRig is onRig with --physical, on healthy devices that were cleared an hour ago.
func onPhysicalRig(t *testing.T, test func(t *testing.T, r *rig)) {
	t.Helper()
	testfiles.Tool(t, "mstflint")
	onRig(t, smallTree(t), func(t *testing.T, r *rig) {
		r.config.Physical = true
		for _, node := range r.Nodes {
			node.Registers = standin.HealthyRegisters(node, time.Now().Add(-time.Hour))
		}
		test(t, r)
	})
}

// alter changes what a node has in one register, at one index.
func alter(node *standin.Node, register string, index uint8, change func(*standin.Values)) {
	before := node.Registers
	node.Registers = func(name string, i uint8, now time.Time) *standin.Values {
		values := before(name, i, now)
		if name == register && i == index {
			change(values)
		}
		return values
	}
}

func setting(numbers map[string]uint64) func(*standin.Values) {
	return func(v *standin.Values) {
		if v.Numbers == nil {
			v.Numbers = map[string]uint64{}
		}
		maps.Copy(v.Numbers, numbers)
	}
}

func asJSON[T any](t *testing.T, value T) string {
	t.Helper()
	text, err := json.Marshal(value)
	require.NoError(t, err)
	return string(text)
}

func (r *rig) sensors(node *standin.Node) (samples []*schema.SensorSample) {
	for _, d := range r.datagrams {
		if d.NodeGuid == uint64(node.GUID) && d.Sensors != nil {
			samples = append(samples, d.Sensors)
		}
	}
	return samples
}

// The stand-in puts each value where mstflint's definition file has the field of that name, so this holds every offset to that file.
func TestRegisterOffsetsAreMstflints(t *testing.T) {
	onPhysicalRig(t, func(t *testing.T, r *rig) {
		alter(r.leaf, "Physical_Layer_Statistical_Counters", 2, func(v *standin.Values) {
			for name, value := range map[string]uint64{
				"time_since_last_clear": 1<<32 + 1, "phy_received_bits": 2<<32 + 2, "phy_symbol_errors": 3<<32 + 3, "phy_effective_errors": 4<<32 + 4,
				"phy_raw_errors_lane0": 1 << 32, "phy_raw_errors_lane1": 2, "phy_raw_errors_lane2": 0, "phy_raw_errors_lane3": 0, "phy_raw_errors_lane7": 30,
			} {
				v.SetCounter(name, value)
			}
		})
		alter(r.leaf, "Physical_Layer_Statistical_Counters", 3, func(v *standin.Values) { v.SetCounter("phy_corrected_bits", 5<<32+5) })
		alter(r.leaf, "RS_FEC_Histogram_group", 2, setting(map[string]uint64{"hist.0": 1 << 40, "hist.1": 7, "hist.2": 3, "hist.3": 99}))
		alter(r.leaf, "PPHCR", 2, setting(map[string]uint64{"num_of_bins": 3, "bin_range.2.high_val": 4}))
		alter(r.leaf, "link_down_info", 2, setting(map[string]uint64{"down_blame": 2, "local_reason_opcode": 5, "remote_reason_opcode": 23}))
		alter(r.leaf, "FORE", 0, setting(map[string]uint64{"fan_under_limit": 0b100, "fan_over_limit_msb": 0b100}))
		r.once()

		sample, sensors := r.physical(r.leaf, 2)[0], r.sensors(r.leaf)[0]
		sample.ReadUnixMs, sensors.ReadUnixMs = 0, 0
		assert.JSONEq(t, `{
			"port": 2, "lanes": 4, "speed": "NDR", "fec_mode": 14, "chip_nm": 7,
			"counts": {"ms_since_clear": 4294967297, "received_bits": 8589934594, "symbol_errors": 12884901891, "effective_errors": 17179869188, "raw_errors": 4294967328},
			"fec_histogram": [1099511627776, 7, 0, 0, 3],
			"link_down": {"blame": 2, "local_reason": 5, "remote_reason": 23},
			"cable": {
				"medium": 2, "vendor": "NVIDIA", "part": "MMA4Z00-NS", "serial": "MT10002002", "revision": "A5", "firmware": "46.130.23", "length_m": 30,
				"temperature_c": 51.25, "voltage_v": 3.25, "rx_power_mw": [1, 1.125, 1.25, 1.375], "tx_power_mw": [1.5, 1.625, 1.75, 1.875],
				"temperature_high_c": 80, "rx_power_low_mw": 0.125, "tx_power_low_mw": 0.25}}`, asJSON(t, sample))
		assert.EqualValues(t, 5<<32+5, r.physical(r.leaf, 3)[0].Counts.GetRawErrors())
		assert.JSONEq(t, `{
			"temperature_c": 58.5, "temperature_high_c": 105, "firmware": "31.2012.0068", "uptime_s": 86400,
			"serial": "MT2300X00001", "part": "MQM9790-NS2F", "product": "Gorilla Unmng IB 400",
			"fans": [{"index": 1, "rpm": 6001}, {"index": 2, "rpm": 6002, "too_slow": true}, {"index": 12, "rpm": 6012, "too_fast": true}]}`, asJSON(t, sensors))
		assert.Len(t, r.physical(r.local, 1), 1)
		assert.Empty(t, r.sensors(r.local))
	})
}

func TestOddModulesGiveNoFalseReading(t *testing.T) {
	onPhysicalRig(t, func(t *testing.T, r *rig) {
		only := func(numbers map[string]uint64, serial string) func(*standin.Values) {
			return func(v *standin.Values) { v.Numbers, v.Texts = numbers, map[string]string{"vendor_sn": serial} }
		}
		const minusTen = 1<<16 - 10
		want := map[uint8]string{}
		for port, c := range []struct {
			change func(*standin.Values)
			want   string
		}{
			{only(map[string]uint64{"cable_type": 3, "cable_identifier": 8, "cable_length": 15}, "A\x1b[2J\xe9"), `{"medium": 3, "serial": "A?[2J?", "length_m": 1.5}`},
			{only(map[string]uint64{"cable_type": 1, "cable_length": 100}, "B"), `{"medium": 1, "serial": "B", "length_m": 100}`},
			{only(map[string]uint64{"cable_type": 4}, "stale"), `{"medium": 4}`},
			{only(nil, ""), `null`},
			{only(map[string]uint64{"cable_type": 2, "rx_power_low_th": 100, "temperature": 1<<16 - 512}, "dark"),
				`{"medium": 2, "serial": "dark", "temperature_c": -2, "rx_power_mw": [0, 0, 0, 0], "rx_power_low_mw": 0.1}`},
			{func(v *standin.Values) {
				only(map[string]uint64{"cable_type": 2, "rx_power_lane1": minusTen, "rx_power_lane2": 10, "rx_power_low_th": minusTen}, "dBm")(v)
				v.PowerInDBm = true
			}, `{"medium": 2, "serial": "dBm", "rx_power_mw": [1, 0.1, 10, 1], "rx_power_low_mw": 0.1}`},
		} {
			alter(r.leaf, "Module_info_page", uint8(port+1), c.change)
			want[uint8(port+1)] = c.want
		}
		r.once()
		for port, cable := range want {
			assert.JSONEq(t, cable, asJSON(t, r.physical(r.leaf, uint32(port))[0].Cable), "port %d", port)
		}
	})
}

func TestRegistersAreReadSlowlyThroughLossAndDelayNoCounter(t *testing.T) {
	onPhysicalRig(t, func(t *testing.T, r *rig) {
		r.LostShare = 0.05
		r.leaf.Ports[1].Counters = always(map[string]uint64{"PortFECCorrectedSymbolCtr": 70})
		r.run(31 * time.Minute)
		assert.Len(t, r.counters(r.leaf, 1), 31*6)
		assert.Len(t, r.sensors(r.leaf), 7)
		for port := range uint32(8) {
			var withRegisters []*schema.PhysicalSample
			for _, sample := range r.physical(r.leaf, port+1) {
				if sample.Cable != nil && sample.Counts != nil {
					withRegisters = append(withRegisters, sample)
				}
			}
			assert.InDelta(t, 6.5, len(withRegisters), 0.5)
			assert.LessOrEqual(t, len(r.physical(r.leaf, port+1)), len(withRegisters)+1, "the corrected symbols stop once a register has better")
		}
		inInterval := map[time.Time]int{}
		for _, request := range r.Requests() {
			if interval := request.At.Truncate(10 * time.Second); request.Node == r.leaf && request.Class == uint8(mad.Vendor) {
				inInterval[interval]++
				require.LessOrEqual(t, inInterval[interval], 24, "the sensors and one port, and a few repeats")
			}
		}
	})
}

func TestALinkThatWentDownIsAskedWhyAtOnce(t *testing.T) {
	onPhysicalRig(t, func(t *testing.T, r *rig) {
		time.AfterFunc(2*time.Minute, func() {
			r.Change(func() {
				r.leaf.Ports[2].Down, r.leaf.Ports[2].Counters = true, always(map[string]uint64{"LinkDownedCounter": 1})
				alter(r.leaf, "link_down_info", 2, setting(map[string]uint64{"local_reason_opcode": 2}))
			})
		})
		r.run(2*time.Minute + 11*time.Second)
		samples := r.physical(r.leaf, 2)
		require.Len(t, samples, 2)
		assert.EqualValues(t, 2, samples[1].LinkDown.LocalReason)
		assert.Nil(t, samples[1].Counts)
	})
}

func TestDevicesWithoutRegistersOrWithAKeyKeepTheirCounters(t *testing.T) {
	onPhysicalRig(t, func(t *testing.T, r *rig) {
		r.local.Registers, r.leaf.VendorKey = nil, 9
		r.local.Ports[1].Counters = always(map[string]uint64{"PortFECCorrectedSymbolCtr": 70})
		assert.Len(t, r.Nodes, r.once())
		assert.EqualValues(t, 70, r.physical(r.local, 1)[0].Counts.GetCorrectedSymbols())
		assert.Empty(t, r.physical(r.leaf, 1))
		assert.Len(t, r.counters(r.leaf, 1), 1)
		assert.Equal(t, 1, r.logged("--guid2vskey"))

		r.target.VendorKeys = map[topology.GUID]uint64{r.leaf.GUID: 9}
		r.Change(func() { r.Lose = func(request standin.Request) bool { return request.Modifier == 0x9007 } })
		r.once()
		assert.Len(t, r.physical(r.leaf, 1), 1)
		assert.Empty(t, r.sensors(r.leaf)[0].Fans, "fans are not reported without their alarms")
	})
}

func TestCheckSaysWhatAnsweredAndNamesNothing(t *testing.T) {
	onPhysicalRig(t, func(t *testing.T, r *rig) {
		r.config.MKey, r.leaf.Ports[0].MKey = 0x5ec2e7, 0x5ec2e7
		r.Named("cn0009 mlx5_0").Dead, r.Named("cn0010 mlx5_0").Ports[1].MKey = true, 1
		r.local.NarrowErrors, r.local.Ports[1].Counters = true, always(map[string]uint64{"PortXmitWait": 1 << 40})
		r.leaf.Refuses = []uint16{mad.PortExtendedSpeedsCounters}
		var report strings.Builder
		fabric, _ := r.poller()
		devices, answered, err := fabric.Check(t.Context(), r.target, &report)
		require.NoError(t, err)
		assert.Equal(t, []int{30, 28}, []int{devices, answered})
		for _, line := range []string{
			`Local port: mlx5_0 port 1, P_Key 0xffff \(full member\)`, ` 1  adapter: no answer\n`, ` 1  adapter: no answer to subnet queries.*M_Key`, ` 6  switch: read`,
			` 6  switch: vendor 0x2c9, device 0xd2f2, traffic in 64 bits, waits in 64, Tick 7`, ` 1  with a full PortXmitWait`,
			`PortExtendedSpeedsCounters +switch +31 +1 +0 `, `register PPCNT 0x16 +switch +39 +0 +0 `, `raw error rate since the clear +61 +4e-09 +4e-09 +4e-09`,
			`bits received, Gb/s +61 +425 `,
		} {
			assert.Regexp(t, line, report.String())
		}
		assert.NotRegexp(t, `(?i)5ec2e7|leaf0|cn00|fe10|MT10|MT23`, report.String())
	})
}
