package ufm_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/ibscope/ibscope/ingest/poller"
	"github.com/ibscope/ibscope/internal/ufm"
	"github.com/ibscope/ibscope/schema"
)

func TestTheManualsExample(t *testing.T) {
	at := time.UnixMilli(1628683905941)
	node, _ := readOne(t, ufm.Config{KeepStale: true}, lines(at, "PortXmitDataExtended=85554128244 PortXmitPktsExtended=1188251785"))
	assert.JSONEq(t, `{"guid": "0x0002c90300f172a0", "port": 2, "PortXmitData": 85554128244, "PortXmitPkts": 1188251785}`, string(node.AppendJSON(nil)))
	assert.Equal(t, at, node.Ports[0].At)
}

func TestSpellingsAndUnits(t *testing.T) {
	const bytesAdvice, wordsAdvice = "give --ufm-unit bytes", "leave out --ufm-unit bytes"
	for _, c := range []struct {
		pairs, want, advice string
		inBytes             bool
	}{
		// From a sample in NVIDIA's ufm_sdk_3.0: 288 bytes a packet, which is a management datagram.
		{pairs: "Infiniband_MBOut_u_Gb=70409952 Infiniband_PckOut_u_Packets=244479 Infiniband_RcvSwRelayErrors_u_Errors=18 Infiniband_LinkDowned_u_Errors=3",
			want: `"PortXmitData":17602488,"PortXmitPkts":244479,"LinkDownedCounter":3,"PortRcvSwitchRelayErrors":18`},
		{pairs: "PortXmitDataExtended=5 PortXmitData=4294967295 PortRcvData=1 PortRcvDataExtended=6", want: `"PortXmitData":5,"PortRcvData":6`},
		{pairs: "port_xmit_data_extended=9007199254740993 PortXmitWaitExtended=1.5e3", want: `"PortXmitData":9007199254740993,"PortXmitWait":1500`},
		{pairs: "PortXmitData=1 PortRcvData=-1 PortXmitPkts=NaN PortRcvPkts=18446744073709551615 PortXmitWait=0.5 VL15Dropped=1e30", want: `"PortXmitData":1`},
		{pairs: "PortXmitData=1 PortXmitData=1 PortRcvData=2 PortRcvData=3", want: `"PortXmitData":1`},
		{pairs: "PortXmitData=400000000 PortXmitPkts=100000", want: `"PortXmitData":400000000,"PortXmitPkts":100000`, advice: bytesAdvice},
		{pairs: "PortXmitData=400000000 PortXmitPkts=100000", want: `"PortXmitData":100000000,"PortXmitPkts":100000`, inBytes: true},
		{pairs: "PortXmitData=800000 PortXmitPkts=100000", want: `"PortXmitData":200000,"PortXmitPkts":100000`, inBytes: true, advice: wordsAdvice},
	} {
		node, logs := readOne(t, ufm.Config{DataInBytes: c.inBytes}, lines(time.Now(), "%s", c.pairs))
		assert.Equal(t, `{"guid":"0x0002c90300f172a0","port":2,`+c.want+"}\n", string(node.AppendJSON(nil)), c.pairs)
		assert.Equal(t, min(1, len(c.advice)), logs.FilterMessageSnippet(c.advice).Len(), c.pairs)
	}
}

func asJSON(t *testing.T, message proto.Message) string {
	t.Helper()
	text, err := protojson.Marshal(message)
	require.NoError(t, err)
	return string(text)
}

func TestThePhysicalSet(t *testing.T) {
	at := time.Now()
	body := lines(at, `Device_ID=54002 phy_state=5 logical_state=4 Link_speed_active=128 Link_width_active=2 Active_FEC=12
		Raw_Errors_Lane_0=100 Raw_Errors_Lane_1=20 Raw_Errors_Lane_2=0 Effective_Errors=3 Symbol_Errors=1 Total_Raw_BER=2e-09 Time_since_last_clear_Min=1.5
		hist0=900 hist1=80 hist2=7 down_blame=2 local_reason_opcode=23 remote_reason_opcode=0 cable_type=2 Module_Temperature=51 Module_Voltage=3250
		temperature_high_th=80 rx_power_lane_0=0 rx_power_lane_1=-10 rx_power_lane_2=-40 tx_power_lane_0=10 tx_power_lane_1=0 rx_power_low_th=-20 Chip_Temp=63`)
	body = strings.ReplaceAll(body, labels, `Node_GUID="0x0002c90300f172a0",Port_Number="2",Cable_SN="MT2244 ",Cable_PN="MMA4Z00",cable_length="3 m",FW_Version="31.2010.6064",`)
	node, logs := readOne(t, ufm.Config{}, body)
	assert.Empty(t, logs.All())
	assert.JSONEq(t, fmt.Sprintf(`{"port": 2, "readUnixMs": "%d", "lanes": 2, "speed": "NDR", "fecMode": 12, "chipNm": 7,
		"counts": {"msSinceClear": "90000", "rawErrors": "120", "effectiveErrors": "3", "symbolErrors": "1"},
		"fecHistogram": ["900", "80", "7"], "linkDown": {"blame": 2, "localReason": 23},
		"cable": {"medium": "OPTICAL_MODULE", "part": "MMA4Z00", "serial": "MT2244", "lengthM": 3, "temperatureC": 51, "voltageV": 3.25,
			"rxPowerMw": [1, 0.1], "txPowerMw": [10, 1], "temperatureHighC": 80, "rxPowerLowMw": 0.01}}`, at.UnixMilli()), asJSON(t, node.Physical[0]))
	assert.JSONEq(t, fmt.Sprintf(`{"readUnixMs": "%d", "temperatureC": 63, "firmware": "31.2010.6064"}`, at.UnixMilli()), asJSON(t, node.Sensors))
	assert.Equal(t, schema.PortInfo{State: schema.Active, PhysicalState: schema.LinkUp, Width: 1 << 2, Speed: schema.SpeedNamed("NDR")}, node.Ports[0].Info)

	node, _ = readOne(t, ufm.Config{}, lines(at, "Link_width_active=4x Raw_Errors_Lane_0=1 Total_Raw_BER=15E-255 CableInfo.Temperature=42C"))
	assert.JSONEq(t, `{"meanRawBer": 0}`, asJSON(t, node.Physical[0].Counts), "one lane of four is not the link's errors")
	assert.EqualValues(t, 42, node.Physical[0].Cable.GetTemperatureC())
}

func TestLightIsNeverGuessed(t *testing.T) {
	for _, c := range []struct {
		pairs string
		unit  ufm.LightUnit
		want  []float32
	}{
		{"rx_power_lane_0=0.5", "", nil},
		{"rx_power_lane_0=0.5", ufm.Milliwatts, []float32{0.5}},
		{"rx_power_lane_0=0.5 rx_power_low_th=0.1", "", []float32{0.5}},
		{"rx_power_lane_0=500 rx_power_lane_1=0 tx_power_lane_1=900 rx_power_lane_2=0", "", []float32{0.5, 0}},
		{"rx_power_lane_0=0 tx_power_lane_0=0", ufm.Milliwatts, nil},
		{"rx_power_lane_0=-999.999", ufm.DBm, nil},
	} {
		node, _ := readOne(t, ufm.Config{Light: c.unit}, lines(time.Now(), "%s", c.pairs))
		assert.Equal(t, c.want, node.Physical[0].Cable.GetRxPowerMw(), c.pairs)
	}
}

func TestLabelsAreReadAsPrometheusReadsThem(t *testing.T) {
	for _, serial := range []string{`a\"b`, `a\\`, `x\", port_num=\"9`, `{a} 1 2`, `a\nb`, "é=,"} {
		body := fmt.Sprintf(`Effective_Errors{Cable_SN="%s",%s} 1 %d`+"\n", serial, labels, time.Now().UnixMilli())
		parser := expfmt.NewTextParser(model.UTF8Validation)
		families, err := parser.TextToMetricFamilies(strings.NewReader(body))
		require.NoError(t, err)
		node, _ := readOne(t, ufm.Config{}, body)
		assert.Equal(t, families["Effective_Errors"].Metric[0].Label[0].GetValue(), node.Physical[0].Cable.Serial)
		assert.EqualValues(t, 2, node.Physical[0].Port)
	}
}

func TestABadLineCostsOnlyItself(t *testing.T) {
	now := time.Now()
	body := lines(now, "PortXmitData=7") +
		fmt.Sprintf("PortRcvData{%s} 1\nPortRcvData{node_guid=\"1} 1 %d\nPortRcvData{port_num=\"2\"} 1 %[2]d\n}{\n", labels, now.UnixMilli()) +
		lines(now.Add(48*time.Hour), "PortXmitData=9") +
		fmt.Sprintf("Symbol_Errors{%s, Cable_SN=\"\xff%s\"} 0 %d", labels, strings.Repeat("é", 900), now.UnixMicro())
	node, logs := readOne(t, ufm.Config{}, body)
	assert.Equal(t, []uint64{7, schema.Unknown}, []uint64{node.Ports[0].XmitData, node.Ports[0].RcvData})
	assert.Equal(t, "?"+strings.Repeat("é", 31)+"?", node.Physical[0].Cable.Serial)
	assert.Equal(t, now.UnixMilli(), node.Physical[0].ReadUnixMs)
	fields := logs.All()[0].ContextMap()
	assert.EqualValues(t, 5, fields["lines"])
	assert.Contains(t, fields["first"], "line 3: it has no time")
}

func TestFailuresSayWhyAndKeepSecrets(t *testing.T) {
	good := lines(time.Now(), "PortXmitData=7")
	bodies := map[string]string{
		"/csv/metrics": "timestamp,node_guid,port_num\n1,0x1,1\n", "/empty": "", "/novel": lines(time.Now(), "PortNovelty=1"),
		"/long": good + strings.Repeat("x", 70_000), "/old": lines(time.Now().Add(-time.Hour), "PortXmitData=7"),
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch _, password, _ := r.BasicAuth(); {
		case password != "hunter/2" || r.URL.Path == "/denied":
			http.Error(w, r.URL.String(), http.StatusUnauthorized)
		case r.URL.Path == "/moved":
			http.Redirect(w, r, "/old", http.StatusFound)
		case r.URL.Path == "/cut":
			w.Header().Set("Content-Length", "100000")
			_, _ = io.WriteString(w, good)
		default:
			_, _ = io.WriteString(w, bodies[r.URL.Path])
		}
	}))
	defer server.Close()
	for path, want := range map[string]string{
		"/csv/metrics": "line 1: it is not NAME{LABELS} VALUE TIME", "/empty": "is empty", "/novel": "PortNovelty", "/long": "line 3 is longer than 64 KiB",
		"/old": "old; check that UFM Telemetry runs", "/denied": "401", "/moved": "302", "/cut": "unexpected EOF",
	} {
		reader, logs := newReader(t, ufm.Config{URLs: []string{strings.Replace(server.URL, "//", "//admin:hunter%2F2@", 1) + path + "?token=hunter2"}})
		err := reader.Once(t.Context(), func(poller.NodeReading) { t.Error("a reading from", path) })
		require.ErrorContains(t, err, want)
		var report strings.Builder
		require.ErrorContains(t, reader.Check(t.Context(), &report), want)
		assert.NotContains(t, fmt.Sprint(err, report.String(), logs.All()), "hunter")
	}
	for _, url := range []string{"http://admin:hunter/2@127.0.0.1", "http://127.0.0.1:12/hunter@127.0.0.1", "admin:hunter@127.0.0.1:9001", "file:///hunter"} {
		_, err := ufm.New(ufm.Config{URLs: []string{url}}, zap.NewNop(), prometheus.NewRegistry())
		require.ErrorContains(t, err, "address 1: expected")
		assert.NotContains(t, err.Error(), "hunter")
	}
}

// BenchmarkScrape reads 120 counters of each of Selene's 25,704 ports, of which 26 are known.
func BenchmarkScrape(b *testing.B) {
	names := strings.Fields("PortXmitDataExtended PortRcvDataExtended PortXmitPktsExtended PortRcvPktsExtended PortXmitWaitExtended Effective_Errors Symbol_Errors Chip_Temp Module_Temperature Active_FEC")
	for bin := range 16 {
		names = append(names, fmt.Sprint("hist", bin))
	}
	for len(names) < 120 {
		names = append(names, fmt.Sprint("other_counter_", len(names)))
	}
	var body []byte
	for _, name := range names {
		for port := range 25_704 {
			body = fmt.Appendf(body, `%s{source="0x%016x", node_guid="%[2]x", port_guid="%[2]x", port_num="%d"} 85554128244 %d`+"\n", name, 1<<56+port/40, 1+port%40, time.Now().UnixMilli())
		}
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(body) }))
	defer server.Close()
	b.SetBytes(int64(len(body)))
	b.ReportAllocs()
	for b.Loop() {
		reader, _ := newReader(b, ufm.Config{URLs: []string{server.URL}})
		require.NoError(b, reader.Check(b.Context(), io.Discard))
	}
}
