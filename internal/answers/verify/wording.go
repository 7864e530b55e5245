package verify

import (
	"cmp"
	"strings"

	"github.com/ibscope/ibscope/enrich/jobs"
	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/describe"
)

// End is a port, and where to find it.
type End struct {
	Name string        `json:"name"`
	GUID topology.GUID `json:"guid,omitempty"`
	Port uint8         `json:"port,omitempty"`
	// Label is what the front panel says. For an absent end it is the port as the plan writes it.
	Label string `json:"label,omitempty"`
	Rack  string `json:"rack,omitempty"`
	Unit  string `json:"unit,omitempty"`
	// Absent marks an end of the plan that the fabric lacks.
	Absent bool `json:"absent,omitempty"`
	// sharesName has the text give the GUID too.
	sharesName bool
}

func (p *resolvedPlan) describe(port topology.Port) End {
	f := p.fabric
	if written, isAbsent := p.absent[port]; isAbsent {
		guid, _ := topology.ParseGUID(written.guid)
		name := strings.ToLower(written.name)
		host, _, _ := strings.Cut(name, " ")
		end := End{Name: strings.TrimSpace(written.name + " " + written.adapter), GUID: guid, Label: written.port, Absent: true}
		for _, key := range []string{guid.String(), name, jobs.HostKey(host)} {
			end.Rack, end.Unit = cmp.Or(end.Rack, f.labelRows[key][topology.LabelRack]), cmp.Or(end.Unit, f.labelRows[key][topology.LabelUnit])
		}
		return end
	}
	near, _ := f.ends(port)
	name, label := f.Node(port.Node).Name, f.NodeLabels[port.Node]
	return End{
		Name: name, GUID: port.Node, Port: port.Number, Label: near.Label,
		Rack: label[topology.LabelRack], Unit: label[topology.LabelUnit], sharesName: f.namesakes[name] > 1,
	}
}

// String returns the likes of "leaf1 [17] (panel 1/9/1, rack r4, unit 40)".
func (e End) String() string {
	text, details := e.Name, []string{}
	if e.GUID != 0 {
		text = describe.Port(e.Name, e.GUID.String(), e.Port)
	}
	if e.sharesName && !topology.IsFactoryName(e.Name) {
		details = append(details, e.GUID.String())
	}
	if e.Absent && e.Label != "" {
		text += " [" + e.Label + "]"
	} else if e.Label != "" {
		details = append(details, "panel "+e.Label)
	}
	if rack := describe.Rack(e.Rack, e.Unit); rack != "" {
		details = append(details, rack)
	}
	if len(details) == 0 {
		return text
	}
	return text + " (" + strings.Join(details, ", ") + ")"
}
