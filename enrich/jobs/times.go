package jobs

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A job's times lie in the years 2000 to 2099, which tells seconds from milliseconds.
const earliest, latest = 946_684_800, 4_102_444_800

// clock reads the times of one list.
type clock struct {
	zone *time.Location
	// dayFirst and monthFirst say which orders the list has in dates that allow only one, such as 26/12/2026.
	dayFirst, monthFirst bool
	// hasAllDigits holds if some Unix time has over seven digits. Then shorter ones only lack their zeros.
	hasAllDigits bool
}

// yearLast matches the dates whose order depends on the country. With points between, the day is always first.
var yearLast = regexp.MustCompile(`^(\d\d?)[/-](\d\d?)[/-](\d{4})\b`)

func firstTwoNumbers(text string) (first, second int, rest string, found bool) {
	match := yearLast.FindStringSubmatchIndex(text)
	if match == nil {
		return 0, 0, "", false
	}
	first, _ = strconv.Atoi(text[match[2]:match[3]])
	second, _ = strconv.Atoi(text[match[4]:match[5]])
	return first, second, text[match[6]:], true
}

const months = 12

func newClock(zone *time.Location, rows []row) clock {
	c := clock{zone: zone}
	for _, r := range rows {
		for _, cell := range []string{r.cells[colStart], r.cells[colEnd]} {
			c.hasAllDigits = c.hasAllDigits || len(cell) >= len("1772456400") && isNumber.MatchString(cell) && !fewDigits.MatchString(cell)
			if first, second, _, found := firstTwoNumbers(cell); found {
				c.dayFirst = c.dayFirst || first > months && second <= months
				c.monthFirst = c.monthFirst || second > months && first <= months
			}
		}
	}
	return c
}

// span returns a job's times. One that is missing is zero.
func (c clock) span(startCell, endCell string) (start, end time.Time, err error) {
	if start, err = c.parse(startCell); err != nil {
		return start, end, fmt.Errorf("its Start %.40q %w", startCell, err)
	}
	if end, err = c.parse(endCell); err != nil {
		return start, end, fmt.Errorf("its End %.40q %w", endCell, err)
	}
	if end.IsZero() || !end.Before(start) {
		return start, end, nil
	}
	// When clocks go back, an hour comes twice, and sacct does not say which of the two it means.
	if later := end.Add(time.Hour); sameWallClock(end, later) {
		end = later
	} else if earlier := start.Add(-time.Hour); sameWallClock(start, earlier) {
		start = earlier
	}
	if end.Before(start) {
		return start, end, errors.New("it ends before it starts")
	}
	return start, end, nil
}

func sameWallClock(a, b time.Time) bool { return a.Format(time.DateTime) == b.Format(time.DateTime) }

var (
	errNoTime = errors.New("is not a time such as 2026-03-02T14:00:00, or Unix seconds; for sacct, unset SLURM_TIME_FORMAT")
	isNumber  = regexp.MustCompile(`^\d+([.,]\d+)?([eE]\+?\d+)?$`)
	// fewDigits is how awk, R and printf round Unix seconds, to a quarter of an hour or worse.
	fewDigits = regexp.MustCompile(`^[1-4]([.,]\d{1,6})?[eE]\+?(0?9|1[258])$`)
	// withZoneName ends in a name such as CST, which several zones have.
	withZoneName = regexp.MustCompile(`\d:\d\d +[A-Z]{2,4}T\b`)
	// inThousands is a number whose digits a spreadsheet has grouped.
	inThousands = regexp.MustCompile(`^\d([,.' \x{a0}\x{202f}]\d{3}){3}$`)
	notDigit    = regexp.MustCompile(`\D`)
)

// parse returns a time in whole seconds, or zero for a cell that has none.
func (c clock) parse(text string) (time.Time, error) {
	if inThousands.MatchString(text) {
		text = notDigit.ReplaceAllString(text, "")
	}
	switch {
	case isMissing(text):
		return time.Time{}, nil
	case !c.hasAllDigits && fewDigits.MatchString(text):
		return time.Time{}, errRounded
	case isNumber.MatchString(text):
		return fromNumber(text)
	}
	if first, second, rest, found := firstTwoNumbers(text); found {
		switch oneOrder := c.dayFirst != c.monthFirst; {
		case first == second || first > months || second <= months && oneOrder && c.dayFirst:
			text = fmt.Sprintf("%d.%d.%s", first, second, rest)
		case second > months || oneOrder:
			text = fmt.Sprintf("%d.%d.%s", second, first, rest)
		default:
			return time.Time{}, errors.New("may have the day or the month first, and no other date tells which; write dates as 2026-03-02")
		}
	}
	return c.fromWords(text)
}

func fromNumber(text string) (time.Time, error) {
	number, err := parseNumber(text)
	if err != nil || number == 0 { // PBS and LSF give 0 for a time that has not come.
		return time.Time{}, err
	}
	for _, perSecond := range []float64{1, 1e3, 1e6, 1e9} {
		if seconds := number / perSecond; seconds >= earliest && seconds < latest {
			return time.Unix(int64(seconds), 0), nil
		}
	}
	const sheetDayIn2000, sheetDayIn2100 = 36_526, 73_051
	if number >= sheetDayIn2000 && number < sheetDayIn2100 {
		return time.Time{}, errors.New("looks like a spreadsheet's count of days; format its column as yyyy-mm-dd hh:mm:ss, and save it again")
	}
	return time.Time{}, errNoTime
}

// layouts are for text that tidyTime has been over. Go takes a fraction after the seconds without being told.
var layouts = func() (all []string) {
	for _, zone := range []string{"", "Z07:00", "Z0700", "Z07"} {
		for _, date := range []string{"2006-1-2", "2006/1/2", "2006.1.2", "2.1.2006", "2 Jan 2006", "2-Jan-2006", "Jan 2 2006", "2 January 2006", "January 2 2006"} {
			for _, hour := range []string{"15:04:05", "15:04", "3:04:05 PM", "3:04 PM"} {
				all = append(all, date+" "+hour+zone)
			}
		}
		all = append(all, "20060102 150405"+zone)
	}
	return append(all, "Jan 2 15:04:05 2006", "Jan 2 15:04 2006", "Jan 2 15:04:05Z07:00 2006")
}()

var (
	weekday    = regexp.MustCompile(`^(MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]* `)
	letterT    = regexp.MustCompile(`(\d)T(\d)`)
	offsetWord = regexp.MustCompile(` (Z|[+-]\d)`)
	zoneWords  = strings.NewReplacer("UTC", "Z", "GMT", "Z", ", ", " ")
	twoDigits  = regexp.MustCompile(`^\d\d?[/.-]\d\d?[/.-]\d\d\b`)
)

func tidyTime(text string) string {
	text = strings.Join(strings.Fields(zoneWords.Replace(strings.ToUpper(text))), " ")
	text = letterT.ReplaceAllString(weekday.ReplaceAllString(text, ""), "$1 $2")
	return offsetWord.ReplaceAllString(text, "$1")
}

func (c clock) fromWords(text string) (time.Time, error) {
	// Nearly every list has sacct's own spelling, which needs no tidying.
	moment, err := time.ParseInLocation("2006-01-02T15:04:05", text, c.zone)
	const longestTime = 60
	if err != nil && len(text) <= longestTime && strings.ContainsAny(text, "0123456789") {
		moment, err = c.byAnyLayout(tidyTime(text))
	}
	switch {
	case err == nil && moment.Unix() >= earliest && moment.Unix() < latest:
		return moment.Truncate(time.Second), nil
	case withZoneName.MatchString(text):
		return time.Time{}, errors.New("names its zone, and several zones share such names; give an offset such as +01:00, or remove the name and give --time-zone")
	case twoDigits.MatchString(text):
		return time.Time{}, errors.New("has a year of two digits, so its order is not known; write dates as 2026-03-02")
	}
	return time.Time{}, errNoTime
}

func (c clock) byAnyLayout(text string) (time.Time, error) {
	for _, layout := range layouts {
		if moment, err := time.ParseInLocation(layout, text, c.zone); err == nil {
			return moment, nil
		}
	}
	return time.Time{}, errNoTime
}
