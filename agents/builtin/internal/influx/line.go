package influx

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/numeric"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/payload"
)

// The characters that take a backslash in a measurement, and in a key or a tag's value.
const (
	specialInMeasurement = ", "
	specialInKey         = ", ="
)

// A layout says how an agent's inputs make a line of the line protocol.
type layout struct {
	measurement []byte
	// tags are sorted by key, which spares the server that work.
	tags, fields []column
}

// A column is a tag or a field.
type column struct {
	input int
	key   []byte
}

// reserved are the keys that some version of InfluxDB refuses, or drops without a word.
var reserved = []string{"time", "_field", "_measurement"}

func newLayout(measurement string, tags []string, inputs []agents.Binding) (*layout, error) {
	l := &layout{measurement: appendName(nil, measurement, specialInMeasurement)}
	var problems []error
	labels, taken := make([]string, len(inputs)), map[string]bool{}
	for i, in := range inputs {
		switch {
		case slices.Contains(reserved, in.Label):
			problems = append(problems, agents.BadInput(in.Label, `InfluxDB keeps this name for itself; choose another with "as"`))
		case taken[in.Label]:
			problems = append(problems, agents.BadInput(in.Label, `two inputs have this label; rename one with "as"`))
		}
		labels[i], taken[in.Label] = in.Label, true
		c := column{i, appendName(nil, in.Label, specialInKey)}
		if slices.Contains(tags, in.Label) {
			l.tags = append(l.tags, c)
		} else {
			l.fields = append(l.fields, c)
		}
	}
	slices.SortFunc(l.tags, func(a, b column) int { return slices.Compare(a.key, b.key) })
	for _, tag := range tags {
		if !taken[tag] {
			problems = append(problems, agents.BadParam("tags", "%s names no input; the labels are %s", tag, strings.Join(labels, ", ")))
		}
	}
	if len(l.fields) == 0 {
		problems = append(problems, errors.New("influx.write needs at least one input that is not a tag"))
	}
	return l, errors.Join(problems...)
}

// appendSeries adds the measurement and the tags. A tag cannot be empty, so such a one is left out.
func (l *layout) appendSeries(b []byte, inputs []agents.Input) []byte {
	b = append(b, l.measurement...)
	for _, tag := range l.tags {
		in := &inputs[tag.input]
		if !in.Has() {
			continue
		}
		text := in.Text()
		if in.Type() != agents.String {
			text = in.Value().String()
		}
		if text != "" {
			b = appendName(append(append(append(b, ','), tag.key...), '='), text, specialInKey)
		}
	}
	return b
}

// appendFields adds the fields that a row has, each with a comma in front. The protocol has no NaN
// and no infinity, so it leaves those out and counts them.
func (l *layout) appendFields(b []byte, inputs []agents.Input, row payload.Row) (_ []byte, unfit int) {
	for _, field := range l.fields {
		if !row.Has(field.input) {
			continue
		}
		switch in := &inputs[field.input]; in.Type() {
		case agents.Floats:
			for i, f := range in.Floats() {
				if !numeric.Finite(f) {
					unfit++
					continue
				}
				b = strconv.AppendInt(append(field.appendKey(b), '_'), int64(i), 10)
				b = agents.Value{Type: agents.Float, Float: f}.Append(append(b, '='))
			}
		case agents.String:
			b = appendString(append(field.appendKey(b), '='), in.Text())
		case agents.Int:
			b = append(strconv.AppendInt(append(field.appendKey(b), '='), in.Int(), 10), 'i')
		default:
			if !numeric.Finite(in.Float()) {
				unfit++
				continue
			}
			b = in.Value().Append(append(field.appendKey(b), '='))
		}
	}
	return b, unfit
}

func (c column) appendKey(b []byte) []byte { return append(append(b, ','), c.key...) }

// appendName adds a measurement, a key or a tag's value. The protocol has no escape for a control
// character, nor for a backslash that ends the name or stands before a special character. Those are
// written as %XX, like bytes that are not UTF-8.
func appendName(b []byte, name, special string) []byte {
	const hex = "0123456789ABCDEF"
	for name != "" {
		r, size := utf8.DecodeRuneInString(name)
		unfit := r < ' ' || r == utf8.RuneError && size == 1
		if r == '\\' {
			rest := strings.TrimLeft(name, `\`)
			size, unfit = len(name)-len(rest), rest == "" || strings.IndexByte(specialInKey, rest[0]) >= 0
		}
		switch {
		case unfit:
			for i := range size {
				b = append(b, '%', hex[name[i]>>4], hex[name[i]&15])
			}
		case r <= '=' && strings.ContainsRune(special, r):
			b = append(b, '\\', name[0])
		default:
			b = append(b, name[:size]...)
		}
		name = name[size:]
	}
	return b
}

// appendString adds a field's text, in which a line break needs no escape.
func appendString(b []byte, text string) []byte {
	b = append(b, '"')
	for _, r := range text { // which replaces what is not UTF-8
		if r == '"' || r == '\\' {
			b = append(b, '\\')
		}
		b = utf8.AppendRune(b, r)
	}
	return append(b, '"')
}
