package fields

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

// A Decoder takes a fixed list of fields from one JSON object after another. It allocates only for
// an error, a text with escapes, and a text that differs from the field's last one.
type Decoder struct {
	// Partial accepts an object in which fields are absent or null, and leaves those unwritten.
	Partial bool

	fields []Field
	finder finder
	values []agents.Value
}

// NewDecoder returns a decoder of the given fields.
func NewDecoder(fields []Field) *Decoder {
	d := &Decoder{fields: fields, finder: newFinder(fields), values: make([]agents.Value, len(fields))}
	for i, f := range fields {
		d.values[i].Type = f.Type
	}
	return d
}

// Decode reads one object. After an error the decoder holds no field.
func (d *Decoder) Decode(data []byte) error {
	clear(d.finder.found)
	err := d.decode(data)
	if err != nil {
		clear(d.finder.found)
	}
	return err
}

func (d *Decoder) decode(data []byte) error {
	if !json.Valid(data) {
		return fmt.Errorf("not valid JSON: %w", json.Unmarshal(data, new(json.RawMessage)))
	}
	if data = skipSpace(data); data[0] != '{' {
		return errors.New("not a JSON object")
	}
	d.finder.search(data)
	for i, raw := range d.finder.found {
		switch field := d.fields[i]; {
		case raw != nil && raw[0] != 'n':
			if !convert(raw, &d.values[i]) {
				return fmt.Errorf("the field %q is %s, which is not %s", field.Name, excerpt(raw), wanted[field.Type])
			}
		case d.Partial:
			d.finder.found[i] = nil
		case raw == nil:
			return fmt.Errorf("the field %q is missing", field.Name)
		default:
			return fmt.Errorf("the field %q is null", field.Name)
		}
	}
	return nil
}

// Value returns the i-th field of the last object, and whether the object had it. A vector is
// valid until the next Decode.
func (d *Decoder) Value(i int) (agents.Value, bool) { return d.values[i], d.finder.found[i] != nil }

// Write sets each attribute to the field with the same index, if the last object had it. Either
// list may be the longer one.
func (d *Decoder) Write(attributes []agents.Output) {
	for i := range min(len(attributes), len(d.values)) {
		if d.finder.found[i] != nil {
			attributes[i].SetValue(d.values[i])
		}
	}
}

var wanted = [...]string{
	agents.Unknown: "a string or a number",
	agents.Float:   "a number within the range of a float",
	agents.Int:     "a whole number of at most 64 bits",
	agents.Bool:    "true or false",
	agents.String:  "a string",
	agents.Floats:  "an array of numbers",
}

// convert stores a JSON value in v, and reports whether it is of v's type.
func convert(raw []byte, v *agents.Value) (ok bool) {
	switch v.Type {
	case agents.Float:
		v.Float, ok = toFloat(raw)
	case agents.Int:
		v.Int, ok = toInt(raw)
	case agents.Bool:
		v.Bool, ok = raw[0] == 't', raw[0] == 't' || raw[0] == 'f'
	case agents.Floats:
		v.Floats, ok = appendFloats(v.Floats[:0], raw)
	default:
		ok = raw[0] == '"' || v.Type == agents.Unknown && isNumber(raw)
		if raw[0] == '"' {
			raw = unquote(raw)
		}
		if ok && v.Text != string(raw) {
			v.Text = string(raw)
		}
	}
	return ok
}

func isNumber(raw []byte) bool { return raw[0] == '-' || '0' <= raw[0] && raw[0] <= '9' }

func toFloat(raw []byte) (float64, bool) {
	if raw[0] == '"' {
		switch string(unquote(raw)) {
		case "NaN":
			return math.NaN(), true
		case "+Inf":
			return math.Inf(1), true
		case "-Inf":
			return math.Inf(-1), true
		}
		return 0, false
	}
	f, err := strconv.ParseFloat(string(raw), 64)
	return f, err == nil
}

// toInt also takes 5.0 and 1e3, in the range where a float holds every whole number.
func toInt(raw []byte) (int64, bool) {
	if !bytes.ContainsAny(raw, ".eE") {
		n, err := strconv.ParseInt(string(raw), 10, 64)
		return n, err == nil
	}
	f, ok := toFloat(raw)
	return int64(f), ok && f == math.Trunc(f) && math.Abs(f) < 1<<53
}

func appendFloats(list []float64, raw []byte) ([]float64, bool) {
	if raw[0] != '[' {
		return list, false
	}
	for element, rest := next(raw[1:]); element != nil; element, rest = next(rest) {
		f, ok := toFloat(element)
		if !ok {
			return list, false
		}
		list = append(list, f)
	}
	return list, true
}

// excerpt puts the start of a JSON value on one line.
func excerpt(raw []byte) string {
	const limit = 40
	if len(raw) > limit {
		raw = append(raw[:limit:limit], "…"...)
	}
	return string(bytes.ToValidUTF8(bytes.Join(bytes.Fields(raw), []byte(" ")), nil))
}
