package formula

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/dates"
)

// dateLayouts are those that expr-lang documents for a date without a layout.
var dateLayouts = []string{time.DateOnly, time.TimeOnly, time.DateTime, time.RFC3339, time.RFC822, time.RFC850, time.RFC1123}

// date is the guard for date(text), date(text, layout) and date(text, layout, zone). Expr-lang's own
// function consults the machine's zone.
func (src *source) date() guard {
	const perLayout = 50
	local := src.location()
	return func(a account, args []any) (any, error) {
		zone, layouts := local, dateLayouts
		if given, ok := args[0].(*time.Location); ok && len(args) > 1 {
			zone, args = given, args[1:]
		}
		texts := make([]string, len(args))
		for i, arg := range args {
			var err error
			if texts[i], err = as[string](arg); err != nil {
				return nil, err
			}
		}
		if len(texts) > 1 {
			layouts = texts[1:2]
		}
		err := cmp.Or(a.spend(perLayout*float64(len(layouts))), a.spendOn(copying, args...))
		if err != nil {
			return nil, err
		}
		if len(texts) > 2 {
			if zone, err = namedZone(texts[2]); err != nil {
				return nil, err
			}
		}
		return parseDate(texts[0], layouts, zone)
	}
}

func parseDate(text string, layouts []string, zone *time.Location) (time.Time, error) {
	for _, layout := range layouts {
		t, err := time.ParseInLocation(layout, text, zone)
		if err != nil && len(layouts) > 1 {
			continue
		}
		abbreviation, _ := t.Zone()
		hasOffset := strings.Contains(layout, "-07") || strings.Contains(layout, "Z07")
		if err != nil || hasOffset || t.Location() == zone || t.Location() == time.UTC {
			return t, err
		}
		// Go takes an abbreviation that the zone does not use, such as CET, for UTC.
		if zone, err = namedZone(abbreviation); err != nil {
			return t, err
		}
		return time.ParseInLocation(layout, text, zone)
	}
	return time.Time{}, fmt.Errorf("invalid date %.100s", text)
}

// zoneName leaves out the other files in a machine's folder of zones, such as localtime.
var zoneName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^$|^[A-Z+-][\w:+-]{0,30}(/[A-Z][\w+-]{0,30}){0,2}$`) })

// zones spares each step the reading of a file. It is emptied when full.
var zones = struct {
	sync.Mutex
	named map[string]*time.Location
}{named: map[string]*time.Location{}}

func namedZone(name string) (*time.Location, error) {
	const most = 1000
	zones.Lock()
	defer zones.Unlock()
	if zone := zones.named[name]; zone != nil {
		return zone, nil
	}
	if zoneName().MatchString(name) {
		if zone, err := dates.NamedZone(name); err == nil {
			if len(zones.named) == most {
				clear(zones.named)
			}
			zones.named[strings.Clone(name)] = zone
			return zone, nil
		}
	}
	return nil, fmt.Errorf("unknown time zone %.100q; write a name such as Europe/Berlin, or an offset such as +01:00", name)
}

// localize is the guard for what a method returns. It replaces the machine's zone, which Local sets.
func (src *source) localize() guard {
	local := src.location()
	return func(_ account, args []any) (any, error) {
		if t, ok := args[0].(time.Time); ok && t.Location() == time.Local {
			return t.In(local), nil
		}
		return args[0], nil
	}
}
