package poller

import (
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/base/mad"
	"github.com/ibscope/ibscope/schema"
)

// subject is what a query asks for: an attribute or a register.
type subject struct {
	class      mad.Class
	attribute  uint16
	isRegister bool
	register   mad.Register
}

// survey sums up what a fabric answers. It keeps no name, GUID, serial number or key. A nil survey counts nothing.
type survey struct {
	mu      sync.Mutex
	queries map[surveyedQuery]*queryTally
	// facts counts devices or ports by a sentence about them, under each heading.
	facts  map[string]map[string]int
	ranges map[string][]float64
}

type surveyedQuery struct {
	subject
	kind topology.NodeKind
}

type queryTally struct {
	answered, refused, silent int
	slowest                   time.Duration
}

// The headings of the facts.
const (
	ofDevices = "Devices"
	ofModels  = "Models"
	ofPorts   = "Ports"
)

func newSurvey() *survey {
	return &survey{
		queries: map[surveyedQuery]*queryTally{}, ranges: map[string][]float64{},
		facts: map[string]map[string]int{ofDevices: {}, ofModels: {}, ofPorts: {}},
	}
}

func (s *survey) countQuery(d *device, what subject, err error, took time.Duration) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	key := surveyedQuery{what, d.node.Kind}
	if s.queries[key] == nil {
		s.queries[key] = new(queryTally)
	}
	switch tally := s.queries[key]; {
	case err == nil:
		tally.answered, tally.slowest = tally.answered+1, max(tally.slowest, took)
	case errors.Is(err, mad.ErrRefused):
		tally.refused++
	case errors.Is(err, mad.ErrNoAnswer):
		tally.silent++
	}
}

func (s *survey) countDevice(d *device, outcome string) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.facts[ofDevices][fmt.Sprintf("%s: %s", d.node.Kind, outcome)]++
}

func (s *survey) countVisit(d *device, support counterSupport, err error) {
	if s == nil {
		return
	}
	outcome := "read"
	if errors.Is(err, errWrongNode) {
		outcome = errWrongNode.Error() // The error itself has a GUID.
	} else if err != nil {
		outcome = err.Error()
	}
	s.countDevice(d, outcome)
	if err != nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	bits := map[bool]int{false: 32, true: 64}
	model := fmt.Sprintf("%s: vendor %#x, device %#x, traffic in %d bits, waits in %d",
		d.node.Kind, d.model.vendor, d.model.device, bits[support.wideTraffic], bits[support.wideErrors])
	if d.waitTick != 0 {
		model += fmt.Sprintf(", Tick %d", d.waitTick-1)
	}
	s.facts[ofModels][model]++
}

// countReading is an Emit.
func (s *survey) countReading(node NodeReading) {
	s.mu.Lock()
	defer s.mu.Unlock()
	ports := s.facts[ofPorts]
	for _, r := range node.Ports {
		switch r.Info.State {
		case schema.Active:
			ports["active at "+topology.Rate{Lanes: r.Info.Width.Widest(), Speed: r.Info.Speed.Fastest()}.String()]++
		case schema.Init, schema.Armed:
			ports["up, and not made active by a subnet manager"]++
		default:
			ports["down"]++
		}
		if r.XmitWait == math.MaxUint32 {
			ports["with a full PortXmitWait, which hides congestion"]++
		}
		if r.XmitData == math.MaxUint32 || r.RcvData == math.MaxUint32 {
			ports["with a full 32-bit data counter, which hides traffic"]++
		}
	}
	for _, sample := range node.Physical {
		s.countPhysical(sample)
	}
	if sensors := node.Sensors; sensors != nil {
		s.facts[ofModels][fmt.Sprintf("switch: part %q, firmware %q", sensors.Part, sensors.Firmware)]++
		s.measure("chip temperature, C", sensors.TemperatureC)
		s.measure("chip's limit, C", sensors.TemperatureHighC)
		for _, fan := range sensors.Fans {
			s.measure("fan speed, rpm", new(float32(fan.Rpm)))
		}
	}
}

func (s *survey) countPhysical(sample *schema.PhysicalSample) {
	ports := s.facts[ofPorts]
	switch counts := sample.Counts; {
	case counts.GetCorrectedSymbolsStuck():
		ports["with a full counter of corrected symbols, which gives no error rate"]++
	case counts.GetCorrectedSymbols() != 0:
		ports["that count corrected symbols"]++
	case counts.GetReceivedBits() != 0:
		s.measure("raw error rate since the clear", new(float32(counts.GetRawErrors())/float32(counts.GetReceivedBits())))
		if ms := counts.GetMsSinceClear(); ms != 0 {
			s.measure("bits received, Gb/s", new(float32(counts.GetReceivedBits())/float32(ms)/1e6))
		}
	}
	if sample.FecMode != nil {
		ports[fmt.Sprintf("with FEC mode %d and %d histogram bins, on a chip of %d nm", sample.GetFecMode(), len(sample.FecHistogram), sample.ChipNm)]++
	}
	if cable := sample.Cable; cable != nil {
		ports[fmt.Sprintf("with cable %s, vendor %q, part %q", cable.Medium, cable.Vendor, cable.Part)]++
		s.measure("cable length, m", cable.LengthM)
		s.measure("module temperature, C", cable.TemperatureC)
		s.measure("module's limit, C", cable.TemperatureHighC)
		s.measure("light's low limit, mW", cable.RxPowerLowMw)
		for _, light := range cable.RxPowerMw {
			s.measure("light received, mW", &light)
		}
	}
}

func (s *survey) measure(name string, value *float32) {
	if value != nil {
		s.ranges[name] = append(s.ranges[name], float64(*value))
	}
}
