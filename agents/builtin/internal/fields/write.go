package fields

import (
	"fmt"
	"log/slog"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/cell"
	"github.com/tsdlplatform/tsdl-platform/internal/port"
)

var deviceName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i:(^|[^a-z])(id|uu?id|dev|device|deveui|imei|mac|serial|sensor|machine|meter|station))$|[a-z](Id|ID)$|(?i:(dev|device|sensor|machine|node)id)$`)
})

// NamesDevice reports whether a name such as id, deviceId or serial is likely that of a device's ID.
func NamesDevice(name string) bool { return deviceName().MatchString(name) }

// NoDevice is the list of ID fields that says that there are none.
const NoDevice = "none"

// ListedDevices returns the names in a list of ID fields.
func ListedDevices(device string) []string { return strings.FieldsFunc(device, isSeparator) }

// A role says whether a field tells devices apart.
type role uint8

const (
	measurement role = iota
	// A suspect may be an ID for as long as every record has it, and it is a text or a whole number.
	suspect
	identifier
)

// A Writer writes records to attributes. A field that a record lacks keeps its value only if
// the record is from the same device as the one before.
type Writer struct {
	fields []Field
	roles  []role
	// named marks the fields that have the name of an ID.
	named      []bool
	attributes []agents.Output
	// acquitted names the suspects that have turned out to be measurements.
	acquitted *[]string
	// log is nil if the model lists the IDs, and once the writer has warned of its guess.
	log *slog.Logger
}

// CheckDevice reports a name in a list of ID fields that is not that of a field.
func CheckDevice(device string, fields []Field) error {
	for name := range strings.FieldsFuncSeq(device, isSeparator) {
		if device != NoDevice && !slices.ContainsFunc(fields, func(f Field) bool { return f.Name == name }) {
			return fmt.Errorf("%q is not one of the fields; name those that tell devices apart, or write %s", name, NoDevice)
		}
	}
	return nil
}

// NewWriter returns a writer for attributes that begin with those of the fields. Device lists the fields
// that tell devices apart. If it is empty the writer guesses them, and more warily for messages than for
// a file, in which sparse rows are usual. It keeps what it learns in acquitted, which is the agent's state.
func NewWriter(fields []Field, attributes []agents.Output, device string, file bool, acquitted *[]string, log *slog.Logger) *Writer {
	w := &Writer{fields: fields, roles: make([]role, len(fields)), attributes: attributes, acquitted: acquitted}
	if device == "" {
		w.log = log
	}
	listed := ListedDevices(device)
	for i, f := range fields {
		w.named = append(w.named, NamesDevice(f.Name))
		switch {
		case slices.Contains(listed, f.Name):
			w.roles[i] = identifier
		case device != "", f.Type == agents.Bool, f.Type == agents.Floats, len(fields) == 1:
		case w.named[i], f.Type != agents.Float && !file:
			w.roles[i] = identifier
		case (f.Type != agents.Float || !file) && !slices.Contains(*acquitted, f.Name):
			w.roles[i] = suspect
		}
	}
	return w
}

// NewWriterFor returns a writer that guesses nothing: the fields at the given indexes tell devices apart.
func NewWriterFor(fields []Field, attributes []agents.Output, devices []int) *Writer {
	w := NewWriter(fields, attributes, NoDevice, true, nil, nil)
	for _, i := range devices {
		w.roles[i] = identifier
	}
	return w
}

// Write takes the [Decoder.Values] of a record. Elsewhere says that it has another origin than the last.
func (w *Writer) Write(values []agents.Value, elsewhere bool) {
	changed := -1
	if HasAny(values[:len(w.fields)]) {
		changed = w.changedID(values)
	}
	for i := range w.fields {
		switch out, v := &w.attributes[i], &values[i]; {
		case v.Type == agents.Float:
			out.SetFloat(v.Float)
		case v.Type != agents.Unknown:
			out.SetValue(*v)
		default:
			if changed >= 0 && !elsewhere && !IsNull(v) {
				w.warnOfGuess(changed, i)
			}
			if changed >= 0 || elsewhere {
				out.Clear()
			}
			if IsNull(v) {
				out.Invalidate()
			}
		}
	}
}

// warnOfGuess says, once, that an attribute loses its value for a field that only by its type may be an ID.
func (w *Writer) warnOfGuess(id, absent int) {
	if w.log == nil || w.named[id] || port.Of(&w.attributes[absent]).Cell.Flags&cell.Missing != 0 {
		return
	}
	w.log.Warn(`an absent field loses its value, because a field that may be a device's ID has changed; list the IDs in the parameter "device", or set it to none`,
		"absent", w.fields[absent].Name, "changed", w.fields[id].Name)
	w.log = nil
}

// HasAny reports whether any of a record's values is not absent.
func HasAny(values []agents.Value) bool {
	for i := range values {
		if v := &values[i]; v.Type != agents.Unknown || IsNull(v) {
			return true
		}
	}
	return false
}

// changedID compares a record's IDs with those that the attributes hold. It returns one that differs,
// if possible one with the name of an ID, or else -1.
func (w *Writer) changedID(values []agents.Value) (changed int) {
	changed = -1
	for i, role := range w.roles {
		if role == measurement {
			continue
		}
		v, held := &values[i], port.Of(&w.attributes[i]).Cell
		had, has := held.Flags&cell.Missing == 0, v.Type != agents.Unknown
		other := false
		switch {
		case role == suspect && IsNull(v) && w.fields[i].Type != agents.Float:
			other = true
		case role == suspect && (!has || v.Float != math.Trunc(v.Float)):
			w.roles[i], *w.acquitted = measurement, append(*w.acquitted, w.fields[i].Name)
		case had && has:
			other = held.Float != v.Float || held.Int != v.Int || held.Text != v.Text || held.Bool != v.Bool
		case had != has:
			other = role == identifier
		}
		if other && (changed < 0 || w.named[i]) {
			changed = i
		}
	}
	return changed
}
