package ufm

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
)

// Limits on one answer.
const (
	maxBodyBytes = 2 << 30
	maxLineBytes = 64 << 10
	maxPorts     = 150_000
	maxNames     = 2000
	// maxTextBytes is for a name or a text. A cable's longest field has 16 bytes.
	maxTextBytes = 64
	// maxCachedBytes bounds the label sets that are remembered, so as not to parse them again on every line.
	maxCachedBytes = 64 << 20
	// maxAhead keeps out a time that would make every later sample look old.
	maxAhead = time.Hour
)

// scrape is one answer of an endpoint.
type scrape struct {
	ports map[topology.Port]*portValues
	names map[string]*nameUse
	// labels has the names of the labels.
	labels map[string]bool
	// leftOut counts the lines that cannot be used, and firstFault says what is wrong with the first.
	lines, leftOut int
	firstFault     error

	latestMs    int64
	byLabels    map[string]*portValues
	cachedBytes int
}

// nameUse is how one metric appeared.
type nameUse struct {
	meaning
	lines   int
	example string
}

var errTooManyPorts = fmt.Errorf("more than %d ports", maxPorts)

// readScrape reads Prometheus's text format. Prometheus's own parser does not suit: it rounds counters
// above 2^53, refuses a whole answer for one bad line, and holds every line in memory.
func readScrape(body io.Reader, now time.Time) (*scrape, error) {
	s := &scrape{
		ports: map[topology.Port]*portValues{}, names: map[string]*nameUse{}, labels: map[string]bool{},
		latestMs: now.Add(maxAhead).UnixMilli(), byLabels: map[string]*portValues{},
	}
	limited := &io.LimitedReader{R: body, N: maxBodyBytes + 1}
	lines := bufio.NewScanner(limited)
	lines.Buffer(make([]byte, maxLineBytes), maxLineBytes)
	number := 1
	for ; lines.Scan(); number++ {
		line := bytes.TrimSpace(lines.Bytes())
		if len(line) == 0 || line[0] == '#' {
			continue
		}
		s.lines++
		switch err := s.addLine(line); {
		case errors.Is(err, errTooManyPorts):
			return nil, fmt.Errorf("line %d: %w", number, err)
		case err != nil:
			s.leftOut++
			if s.firstFault == nil {
				s.firstFault = fmt.Errorf("line %d: %w", number, err)
			}
		}
	}
	s.byLabels = nil
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, fmt.Errorf("line %d is longer than 64 KiB", number)
	case err != nil:
		return nil, err
	case limited.N == 0:
		return nil, errors.New("the answer is longer than 2 GiB; ask for a smaller set of counters")
	}
	return s, nil
}

var (
	errNotALine = errors.New(`it is not NAME{LABELS} VALUE TIME; give the Prometheus address, which has no /csv or /json`)
	errNoTime   = errors.New("it has no time, in milliseconds since 1970")
	errAhead    = errors.New("its time is over an hour ahead; check the clocks")
	errNoPort   = errors.New("it lacks the labels node_guid and port_num")
)

func (s *scrape) addLine(line []byte) error {
	opening, closing := bytes.IndexByte(line, '{'), bytes.LastIndexByte(line, '}')
	if opening < 1 || closing < opening {
		return errNotALine
	}
	rest := bytes.TrimSpace(line[closing+1:])
	split := bytes.LastIndexAny(rest, " \t")
	value := bytes.TrimSpace(rest[:max(split, 0)])
	use := s.use(bytes.TrimSpace(line[:opening]), value)
	atMs, err := strconv.ParseInt(string(rest[split+1:]), 10, 64)
	const year2001Ms = 1e12
	if atMs > 1000*year2001Ms {
		atMs /= 1000 // UFM's other forms count microseconds.
	}
	switch {
	case split < 0 || err != nil || atMs < year2001Ms:
		return errNoTime
	case atMs > s.latestMs:
		return errAhead
	}
	port, err := s.port(line[opening+1:closing], atMs)
	if err == nil && use.spelling != absent {
		port.set(use.meaning, string(bytes.Trim(value, `"`)), atMs)
	}
	return err
}

func (s *scrape) use(name, value []byte) *nameUse {
	use := s.names[string(name)]
	if use == nil {
		use = &nameUse{meaning: meaningOf(string(name)), example: shorten(string(value))}
		if len(s.names) < maxNames && len(name) <= 2*maxTextBytes {
			s.names[string(name)] = use
		}
	}
	use.lines++
	return use
}

// port returns the values of the port that some labels name. Text, such as a cable's serial number, comes as labels too.
func (s *scrape) port(text []byte, atMs int64) (*portValues, error) {
	if values := s.byLabels[string(text)]; values != nil {
		return values, nil
	}
	labels, ok := parseLabels(string(text))
	if !ok {
		return nil, errNotALine
	}
	var guidText, numberText string
	for _, label := range labels {
		switch fold(label.name) {
		case "nodeguid":
			guidText = strings.TrimPrefix(strings.ToLower(label.value), "0x")
		case "portnum", "portnumber":
			numberText = label.value
		case "port":
			numberText = cmp.Or(numberText, label.value)
		}
		if len(s.labels) < maxNames {
			s.labels[shorten(label.name)] = true
		}
	}
	guid, badGUID := strconv.ParseUint(guidText, 16, 64)
	number, badNumber := strconv.ParseUint(numberText, 10, 8)
	if badGUID != nil || badNumber != nil || guid == 0 {
		return nil, errNoPort
	}
	port := topology.Port{Node: topology.GUID(guid), Number: uint8(number)}
	values := s.ports[port]
	if values == nil {
		if len(s.ports) == maxPorts {
			return nil, errTooManyPorts
		}
		values = &portValues{}
		s.ports[port] = values
	}
	for _, label := range labels {
		if m := meaningOf(label.name); m.spelling != absent && m.field >= counterFields && label.value != "" {
			values.set(m, label.value, atMs)
		}
	}
	s.cachedBytes += len(text)
	if s.cachedBytes > maxCachedBytes {
		s.byLabels, s.cachedBytes = map[string]*portValues{}, len(text)
	}
	s.byLabels[string(text)] = values
	return values, nil
}

type label struct{ name, value string }

var unescape = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\n`, "\n")

// parseLabels reads a="1", b="2".
func parseLabels(text string) (labels []label, ok bool) {
	for {
		text = strings.TrimLeft(text, ", \t")
		if text == "" {
			return labels, true
		}
		name, rest, _ := strings.Cut(text, "=")
		rest, quoted := strings.CutPrefix(strings.TrimSpace(rest), `"`)
		end := 0
		for ; end < len(rest) && rest[end] != '"'; end++ {
			if rest[end] == '\\' {
				end++
			}
		}
		if !quoted || end >= len(rest) {
			return nil, false
		}
		labels, text = append(labels, label{strings.TrimSpace(name), unescape.Replace(rest[:end])}), rest[end+1:]
	}
}

// shorten returns a short copy in valid UTF-8, as Protobuf demands.
func shorten(text string) string {
	text = strings.Trim(text, " \x00")
	return strings.Clone(strings.ToValidUTF8(text[:min(len(text), maxTextBytes)], "?"))
}
