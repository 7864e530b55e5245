package standin

import (
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/ibscope/ibscope/internal/base/mad"
)

// Registers returns what a node has in a register, or nil if it refuses. The name is mstflint's, such as MTMP, or for
// PPCNT and PDDR the page's, such as Module_info_page. The index is the port or the tachometer, if the register has one.
type Registers func(name string, index uint8, now time.Time) *Values

// Values are by mstflint's names of fields, such as temperature, hw_info.uptime or hist.3.
type Values struct {
	Numbers map[string]uint64
	Texts   map[string]string
	// PowerInDBm is for firmware that does not know module_info_ext, and so does not give it back.
	PowerInDBm bool
}

// harmless lists what the fact sheets and mlxlink's plain use show to be safe to read.
var harmless = []string{
	"Physical_Layer_Statistical_Counters", "RS_FEC_Histogram_group", "PPHCR", "Operational_info_page", "Module_info_page", "link_down_info",
	"MTMP", "MFCR", "MFSM", "FORE", "MGIR", "MSGI",
}

// pages has, for each register with pages, the field that selects one and the field that holds it.
var pages = map[string][2]string{"PPCNT": {"grp", "counter_set"}, "PDDR": {"page_select", "page_data"}}

func (f *Fabric) vendorAgent(r Request, datagram *mad.Datagram) (status uint16) {
	switch {
	case r.Attribute != 0x17 && r.Attribute != 0x51:
		f.misuses = append(f.misuses, fmt.Sprintf("the vendor's attribute %#x", r.Attribute))
		return statusUnsupported
	case r.Node.VendorKey != 0 && r.Node.VendorKey != binary.BigEndian.Uint64(datagram[24:]):
		return silence
	case r.Attribute == 0x17:
		binary.BigEndian.PutUint32(datagram[160:], uint32(bit(r.Node.Registers != nil))<<20)
		return statusOK
	case r.Node.Registers == nil:
		return statusUnsupported
	case binary.BigEndian.Uint32(datagram[32:]) != 0:
		return statusBadValue // Only the first block is played.
	}
	all, err := readDefinitions()
	if err != nil {
		f.misuses = append(f.misuses, err.Error())
		return statusUnsupported
	}
	return f.readRegister(all, r, datagram[36:])
}

func (f *Fabric) readRegister(all definitions, r Request, data []byte) (status uint16) {
	name := all.field("access_reg_summary_ctrl_ext", "id").nameOf(uint64(r.Modifier))
	if name == "" {
		return statusUnknownRegister
	}
	register := all.field("access_reg_summary_ext", name).Layout
	layout, body := register, data
	if page, paged := pages[name]; paged {
		selector, holder := all.field(register, page[0]), all.field(register, page[1])
		at, _ := holder.span()
		name = selector.nameOf(selector.read(data))
		layout, body = all.field(holder.Layout, name).Layout, data[at/8:]
	}
	// A request may fill the fields that select, and no other. Some others clear counters, even in a Get.
	var index, numbering uint64 = 0, 1
	rest := slices.Clone(data)
	for _, field := range all[register] {
		if field.Access == "INDEX" || field.Name == "module_info_ext" {
			at, bits := field.span()
			put(rest, at, bits, 0)
		}
		switch field.Name {
		case "local_port", "tacho", "sensor_index":
			index = field.read(data)
		case "pnat":
			numbering = field.read(data)
		}
	}
	if !slices.Contains(harmless, name) || slices.Max(rest) != 0 {
		f.misuses = append(f.misuses, fmt.Sprintf("a request for %s that may change the device: % x", name, data[:16]))
		return statusBadValue
	}
	values := r.Node.Registers(name, uint8(index), r.At)
	if values == nil || numbering != 1 { // The chip's own numbers for its ports are not played.
		return statusBadValue
	}
	for path, value := range values.Numbers {
		at, bits := all.locate(layout, path)
		put(body, at, bits, value)
	}
	for path, text := range values.Texts {
		at, bits := all.locate(layout, path)
		copy(body[at/8:(at+bits)/8], text)
	}
	if values.PowerInDBm {
		at, bits := all.locate(register, "module_info_ext")
		put(data, at, bits, 0)
	}
	return statusOK
}
