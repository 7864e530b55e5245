package ufm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/base/terminal"
)

// Check asks each endpoint once, and writes what it answered. The report has no password, and nothing from
// a label but its name. It is an error if any endpoint gives nothing that would be sent.
func (r *Reader) Check(ctx context.Context, w io.Writer) error {
	var page terminal.Page
	var errs []error
	for i, e := range r.endpoints {
		if i > 0 {
			page.Line("")
		}
		page.Line("UFM endpoint %s", e.name)
		started := time.Now()
		s, err := e.fetch(ctx, r.config.Transport, r.config.Timeout)
		if err == nil {
			page.Line("Answer: %s in %s", terminal.Count(s.lines, "line"), time.Since(started).Round(time.Millisecond))
			r.describe(&page, s)
			err = s.usable()
		}
		if err == nil && time.Since(time.UnixMilli(s.newestMs())) > staleAge {
			err = errors.New("its newest sample is old; check that UFM Telemetry runs, and the clocks")
		}
		if err != nil {
			page.Line("Failed: %v", err)
			errs = append(errs, fmt.Errorf("%s: %w", e.name, err))
		}
	}
	return errors.Join(page.Flush(w), errors.Join(errs...))
}

func (r *Reader) describe(page *terminal.Page, s *scrape) {
	nodes := map[topology.GUID]bool{}
	var traffic, errorCounters, states, rates, physical, serials int
	var doubts implausible
	portsAt := map[string]int{}
	count := func(total *int, has bool) {
		if has {
			*total++
		}
	}
	for port, values := range s.ports {
		nodes[port.Node] = true
		if sample := values.sample(port.Number, r.config.DataInBytes); sample != nil {
			count(&traffic, sample.hasData())
			count(&errorCounters, sample.hasErrors())
			count(&states, sample.Info.State != 0)
			count(&rates, sample.Info.Speed != 0 && sample.Info.Width != 0)
			if sample.Info.Speed != 0 && sample.Info.Width != 0 {
				portsAt[topology.Rate{Lanes: sample.Info.Width.Widest(), Speed: sample.Info.Speed.Fastest()}.String()]++
			}
			doubts.add(nil, sample)
		}
		count(&physical, values.physicalFields() > 0)
		count(&serials, values.text(cableSerial) != "")
	}
	page.Line("Ports: %d on %s", len(s.ports), terminal.Count(len(nodes), "node"))
	page.Line("Of those: %d with traffic, %d with error counters, %d with a state, %d with a rate, %d with physical data, %d with a cable's serial number",
		traffic, errorCounters, states, rates, physical, serials)
	for _, rate := range slices.Sorted(maps.Keys(portsAt)) {
		page.Line("Read as %s: %s", rate, terminal.Count(portsAt[rate], "port"))
	}
	if newestMs := s.newestMs(); newestMs != 0 {
		page.Line("Sample age: %s", time.Since(time.UnixMilli(newestMs)).Round(time.Second))
	}
	if advice := doubts.advice(r.config.DataInBytes); advice != "" {
		page.Line("On %s, %s", terminal.Count(doubts.tooMuch+doubts.tooLittle, "port"), advice)
	}
	switch unit, hasLight := s.lightUnit(); {
	case unit != "":
		page.Line("Optical power: its numbers show %s", unit)
	case hasLight:
		page.Line("Optical power: its numbers fit both dBm and mW, so it is read only with --ufm-light-unit")
	}
	if s.leftOut > 0 {
		page.Line("Left out: %s, such as %v", terminal.Count(s.leftOut, "line"), s.firstFault)
	}
	page.Line("Labels: %s", strings.Join(slices.Sorted(maps.Keys(s.labels)), " "))
	var rows [][]string
	for _, name := range slices.Sorted(maps.Keys(s.names)) {
		use, status := s.names[name], "known"
		if use.spelling == absent {
			status = "unknown"
		}
		rows = append(rows, []string{name, status, strconv.Itoa(use.lines), use.example})
	}
	page.Table([]string{"COUNTER", "STATUS", "LINES", "FIRST VALUE"}, rows, len(rows))
}
