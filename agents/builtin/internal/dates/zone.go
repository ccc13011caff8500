package dates

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // for a machine without zones

	"github.com/tsdlplatform/tsdl-platform/internal/zone"
)

// zoneMinutes holds the offsets of abbreviations that have one meaning in practice.
var zoneMinutes = map[string]int64{
	"z": 0, "ut": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 60, "cet": 60, "cest": 120, "mez": 60, "mesz": 120,
	"eet": 120, "eest": 180, "msk": 180, "sast": 120, "hkt": 480, "sgt": 480, "jst": 540, "kst": 540,
	"awst": 480, "acst": 570, "acdt": 630, "aest": 600, "aedt": 660, "nzst": 720, "nzdt": 780,
	"est": -300, "edt": -240, "cdt": -300, "mst": -420, "mdt": -360, "pst": -480, "pdt": -420,
	"akst": -540, "akdt": -480, "hst": -600,
}

// meanings lists the zones of the other abbreviations.
var meanings = map[string][]struct {
	minutes int64
	place   string
}{
	"cst": {{-360, "North America"}, {480, "China"}, {-300, "Cuba"}},
	"ist": {{330, "India"}, {60, "Ireland"}, {120, "Israel"}},
	"bst": {{60, "Britain"}, {360, "Bangladesh"}},
	"ast": {{-240, "the Atlantic"}, {180, "Arabia"}},
}

func formatOffset(seconds int64) string {
	return time.Unix(0, 0).In(time.FixedZone("", int(seconds))).Format("-07:00")
}

// A zoneError is an abbreviation that several zones use.
type zoneError string

func (e zoneError) Error() string {
	var choices []string
	for _, m := range meanings[strings.ToLower(string(e))] {
		choices = append(choices, fmt.Sprintf("%s for %s", formatOffset(m.minutes*60), m.place))
	}
	return fmt.Sprintf(`several zones are called %s; set the parameter "zone" to %s`, string(e), strings.Join(choices, ", or "))
}

func isZoneError(err error) bool {
	_, ok := errors.AsType[zoneError](err)
	return ok
}

// abbreviation returns the offset in seconds of a zone's short name, given in lower case.
func abbreviation(name string, zone *time.Location) (int64, error) {
	if zone != time.UTC {
		for _, month := range []time.Month{time.January, time.July} {
			if own, offset := time.Date(2020, month, 1, 0, 0, 0, 0, zone).Zone(); strings.EqualFold(own, name) {
				return int64(offset), nil
			}
		}
	}
	if minutes, ok := zoneMinutes[name]; ok {
		return minutes * 60, nil
	}
	if meanings[name] == nil {
		return 0, errNoDate
	}
	_, offset := time.Date(2020, time.January, 1, 0, 0, 0, 0, zone).Zone()
	for _, m := range meanings[name] {
		if m.minutes*60 == int64(offset) {
			return int64(offset), nil
		}
	}
	return 0, zoneError(strings.ToUpper(name))
}

// cutOffset reads +5, -0800 or +05:30 as seconds.
func cutOffset(text []byte) (offset int64, rest []byte, ok bool) {
	s := scanner{rest: text}
	if !s.take("+", "-") {
		return 0, nil, false
	}
	hours, digits := s.run()
	minutes := 0
	if digits > 2 {
		hours, minutes = hours/100, hours%100
	} else if s.take(":") {
		minutes, digits = s.run()
	}
	if offset = int64(hours*3600 + minutes*60); text[0] == '-' {
		offset = -offset
	}
	return offset, s.rest, digits <= 4 && hours <= 14 && minutes < 60
}

// parseZone reads a name such as Europe/Berlin, an offset such as UTC+2, or an abbreviation.
func parseZone(name string) (*time.Location, error) {
	lower := strings.ToLower(strings.ReplaceAll(name, " ", ""))
	bare := strings.TrimPrefix(strings.TrimPrefix(lower, "utc"), "gmt")
	if bare == "" {
		return time.UTC, nil
	}
	if offset, rest, ok := cutOffset([]byte(bare)); ok && len(rest) == 0 {
		return time.FixedZone(name, int(offset)), nil
	}
	if named, ok := zone.Named(name); ok {
		return named, nil
	}
	if minutes, ok := zoneMinutes[lower]; ok {
		return time.FixedZone(name, int(minutes*60)), nil
	}
	return nil, fmt.Errorf("%q is not a zone; write a name such as Europe/Berlin, or an offset such as +01:00", name)
}

var (
	offsetInName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(?:GMT|UTC)\s*[+-]\s*\d{1,2}(?::?\d\d)?|[+-]\d\d:\d\d`)
	})
	wordInName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`[A-Z][a-z]+(?:/[A-Z][A-Za-z_-]+)+|[A-Z]+(?:/[A-Z]+)?`)
	})
	// seasonal maps the pairs by which some loggers say that they follow daylight saving.
	seasonal = map[string]string{
		"EST/EDT": "America/New_York", "CST/CDT": "America/Chicago", "MST/MDT": "America/Denver",
		"PST/PDT": "America/Los_Angeles", "CET/CEST": "Europe/Berlin", "EET/EEST": "Europe/Helsinki",
		"GMT/BST": "Europe/London", "AEST/AEDT": "Australia/Sydney", "NZST/NZDT": "Pacific/Auckland",
	}
)

// zoneIn returns the zone that a column's name mentions, as parseZone reads it, or "".
func zoneIn(column string) (string, error) {
	if offset := offsetInName().FindString(column); offset != "" {
		return offset, nil
	}
	for _, word := range wordInName().FindAllString(column, -1) {
		if zone := seasonal[word]; zone != "" {
			return zone, nil
		}
		offset, err := abbreviation(strings.ToLower(word), time.UTC)
		switch {
		case err == nil:
			return formatOffset(offset), nil
		case isZoneError(err):
			return "", err
		case strings.Contains(word, "/"):
			if _, ok := zone.Named(word); ok {
				return word, nil
			}
		}
	}
	return "", nil
}
