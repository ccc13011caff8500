package formula

import (
	"fmt"
	"math"
	"reflect"
	"time"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/builtin"
)

// timeName is the name of the step's date, in seconds since 1970.
const timeName = "time"

var timeTerm = floatTerm(func(s *scope) float64 { return float64(s.date/1e9) + float64(s.date%1e9)/1e9 })

// dateParts holds the functions that read the calendar of the model's zone.
var dateParts = map[string]func(time.Time) int{
	"year": time.Time.Year, "day": time.Time.Day, "hour": time.Time.Hour, "minute": time.Time.Minute,
	"month":   func(t time.Time) int { return int(t.Month()) },
	"weekday": func(t time.Time) int { return (int(t.Weekday())+6)%7 + 1 },
}

// A minute is one on the clocks of a zone. It lasts from one date until another, in Unix nanoseconds.
type minute struct {
	from, until int64
	// wall is a time in UTC that reads as the clocks do.
	wall time.Time
}

// wallClock returns the step's date as the zone's clocks show it, to the minute. Looking up a zone's rules takes as long as many steps.
func (s *scope) wallClock(zone *time.Location) time.Time {
	if m := s.minute; m != nil && m.from <= s.date && s.date < m.until {
		return m.wall
	}
	now := time.Unix(0, s.date).In(zone)
	_, offset := now.Zone()
	began := s.date - int64(now.Second())*int64(time.Second) - int64(now.Nanosecond())
	if s.minute == nil {
		s.minute = new(minute)
	}
	*s.minute = minute{from: s.date, until: began + int64(time.Minute), wall: now.UTC().Add(time.Duration(offset) * time.Second)}
	if _, change := now.ZoneBounds(); !change.IsZero() && change.Sub(now) < time.Minute {
		s.minute.until = min(s.minute.until, change.UnixNano())
	}
	return s.minute.wall
}

// location returns the model's zone, and notes that the formula depends on it.
func (src *source) location() *time.Location {
	src.zoned = true
	return src.zone
}

// resolveDatePart replaces hour() by a variable, and hour(x) by a call of a function of this formula's own.
func (src *source) resolveDatePart(node *ast.Node, call *ast.CallNode, name string) {
	part, zone := dateParts[name], src.location()
	switch own := name + " of a time"; len(call.Arguments) {
	case 0:
		src.byMinute = true
		src.define(node, own, intTerm(func(s *scope) int64 { return int64(part(s.wallClock(zone))) }))
	case 1:
		own = name + " of seconds"
		call.Callee = &ast.IdentifierNode{Value: own}
		src.config.Functions[own] = datePartFunction(name, own, zone)
	default:
		src.fail(call, "%s takes nothing, or a time in seconds since 1970", name)
	}
}

func datePartFunction(name, own string, zone *time.Location) *builtin.Function {
	return &builtin.Function{
		Name: own,
		Func: func(args ...any) (any, error) {
			seconds, err := asFloat(args[0])
			if err != nil || !(math.Abs(seconds) < math.MaxInt64/1e9) {
				return nil, fmt.Errorf("%s takes a time in seconds since 1970, not %s", name, brief(args[0]))
			}
			return dateParts[name](time.Unix(int64(math.Floor(seconds)), 0).In(zone)), nil
		},
		Validate: func(args []reflect.Type) (reflect.Type, error) {
			_, err := takesNumbers[float64](name, 1)(args)
			return intType, err
		},
	}
}
