// Package payload holds what the classes that receive or send messages share: the [Decoder] of a
// source, and the [Encoder] of a sender. A class embeds one, and so gets its parameters and state.
package payload

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/dates"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/fields"
)

// A Decoder turns messages into samples, one for each record. A step of its agent goes like this:
//
//	if !d.Pending() {
//		d.Load(topic, payload) // if there is a message
//	}
//	if d.WriteNext(tick) {
//		// write the attributes that come from d.Origin()
//	}
//
// The decoder wakes the agent while records are pending, counts and logs what it skips, and keeps the
// pending records in the agent's state. So a message is done with once it has been loaded.
type Decoder struct {
	fields.Selection
	Time   string `param:"time" doc:"The field or path that holds the device's own time, which becomes the time of the sample."`
	Format string `param:"format" doc:"How that time is written: day-first, month-first, year-first, seconds, milliseconds, or a pattern such as DD/MM/YYYY. ISO dates and counts since 1970 need none."`
	Zone   string `param:"zone" doc:"The zone for times that are written without one, such as Europe/Berlin or +01:00. The default is the model's."`

	Progress progress `state:"payload"`

	env     agents.Env
	decoder *fields.Decoder
	writer  *fields.Writer
	// width is the number of fields, after which the decoder has the time.
	width   int
	times   *dates.Reader
	scratch []byte
	// unwanted is nil unless [Decoder.PassOver] has been called.
	unwanted func([]agents.Value) bool
	// warned holds when each warning was last logged.
	warned map[string]time.Time
}

// progress is how far a decoder has come.
type progress struct {
	// Message is empty unless it has records beyond the first Done.
	Message []byte
	Done    int
	// Origin is that of the latest message, and Written that of the latest sample.
	Origin, Written string
	Trail           dates.Trail
}

// DeclareFields checks the parameters, and adds an attribute for each field.
func (d *Decoder) DeclareFields(shape *agents.Shape) error {
	list, err := d.List()
	problems := []error{err}
	note := func(param string, err error) {
		if err != nil {
			problems = append(problems, agents.BadParam(param, "%v", err))
		}
	}
	for _, param := range []string{"fields", "type"} {
		if shape.Secret(param) {
			note(param, errors.New("it declares attributes, so it cannot come from the environment"))
		}
	}
	for _, f := range list {
		if slices.ContainsFunc(shape.Attributes, func(a agents.Attribute) bool { return a.Name == f.Name }) {
			note("fields", fmt.Errorf("the agent already has an attribute called %q", f.Name))
		} else {
			shape.AddAttribute(f.Name, f.Type)
		}
	}
	format, zone := d.settings(shape).Check()
	note("format", format)
	note("zone", zone)
	note("time", fields.CheckPath(d.Time))
	note("device", fields.CheckDevice(d.Device, list))
	switch {
	case d.Time == "" && d.Format+d.Zone != "" && !shape.Secret("time"):
		note("time", errors.New(`"format" and "zone" describe the field that it names, so it is required with them`))
	case d.Time != "" && d.Fields == "":
		note("time", errors.New(`a plain payload has no time; name the value's field in "fields"`))
	}
	return errors.Join(problems...)
}

func (d *Decoder) settings(shape *agents.Shape) dates.Settings {
	s := dates.Settings{Format: d.Format, Zone: d.Zone}
	if d.Zone == "" && (d.Time != "" || shape.Secret("time")) {
		s.Default = shape.Location()
	}
	return s
}

// StartDecoding takes attributes that begin with those of the fields, and returns the others.
func (d *Decoder) StartDecoding(env agents.Env, attributes []agents.Output) (others []agents.Output, err error) {
	list, err := d.List()
	if err != nil {
		return nil, err
	}
	if d.times, err = d.settings(env.Shape()).Reader(); err != nil {
		return nil, err
	}
	d.env, d.width, d.warned, d.times.Trail = env, len(list), map[string]time.Time{}, d.Progress.Trail
	d.writer = fields.NewWriter(list, attributes, d.Device, false, &d.Acquitted, env.Log())
	if d.Time != "" {
		list = append(slices.Clip(list), fields.Field{Name: d.Time, Path: d.Time})
	}
	d.decoder = fields.NewDecoder(list, d.Each)
	if p := &d.Progress; len(p.Message) > 0 {
		d.load(p.Message)
		for i := 0; i < p.Done && d.Pending(); i++ {
			d.decoder.Skip()
		}
		d.goOn()
	}
	return attributes[d.width:], nil
}

// PassOver leaves out the dated records for which unwanted is true. It gets their fields, and then their time as text.
func (d *Decoder) PassOver(unwanted func([]agents.Value) bool) { d.unwanted = unwanted }

// Pending reports whether the last message has records left.
func (d *Decoder) Pending() bool { return d.decoder.More() }

// Origin returns that of the last message.
func (d *Decoder) Origin() string { return d.Progress.Origin }

// Load begins on a message, when none is pending. Messages of different origins, such as topics, are
// from different devices. The payload must stay as it is until WriteNext has been called.
func (d *Decoder) Load(origin string, payload []byte) {
	p := &d.Progress
	if p.Origin, p.Done = origin, 0; d.Each != "" {
		p.Message = append(p.Message[:0], payload...)
		payload = p.Message
	}
	d.load(payload)
}

func (d *Decoder) load(payload []byte) {
	if err := d.decoder.Load(payload); err != nil {
		d.Refuse(d.Progress.Origin, err)
	}
}

// WriteNext writes the next record, and reports whether it has written one.
func (d *Decoder) WriteNext(t agents.Tick) bool {
	defer d.goOn()
	if !d.Pending() {
		return false
	}
	p := &d.Progress
	p.Done++
	if err := d.decoder.Next(); err != nil {
		d.Refuse(p.Origin, err)
		return false
	}
	dated := d.Time != "" && d.decoder.Values[d.width].Type != agents.Unknown
	if dated && d.unwanted != nil && d.unwanted(d.decoder.Values) {
		return false
	}
	values := d.decoder.Values[:d.width]
	if !fields.HasAny(values) {
		d.warn("a message has none of the fields", p.Origin, nil)
	}
	d.writer.Write(values, p.Origin != p.Written)
	if p.Written = p.Origin; d.Time != "" {
		d.setTime(t, &d.decoder.Values[d.width])
	}
	return true
}

// goOn asks for the next record's step, or lets go of the message.
func (d *Decoder) goOn() {
	if d.Pending() {
		d.env.Wake()
	} else {
		d.Progress.Message = d.Progress.Message[:0]
	}
}

func (d *Decoder) setTime(t agents.Tick, field *agents.Value) {
	at, err := d.readTime(field)
	if err == nil {
		err = CheckTime(at, t.Time())
	}
	if err == nil {
		d.Progress.Trail = d.times.Trail
		d.env.SetTime(at)
		return
	}
	d.times.Trail = d.Progress.Trail
	d.env.Late(1)
	d.warn("a message gets the time of its arrival; status counts them all as late", d.Progress.Origin, err)
}

func (d *Decoder) readTime(field *agents.Value) (time.Time, error) {
	if field.Type == agents.Unknown {
		return time.Time{}, fmt.Errorf("it has no time in %s", d.Time)
	}
	d.scratch = append(d.scratch[:0], field.Text...)
	at, err := d.times.ReadAlone(d.scratch)
	if err != nil {
		return time.Time{}, fmt.Errorf("%.40q cannot be read as a time: %w", field.Text, err)
	}
	return time.Unix(0, at), nil
}

// CheckTime refuses a device's time that cannot be right: one before 2000, or over a day after its arrival.
func CheckTime(own, arrival time.Time) error {
	const year2000 = 946684800
	switch {
	case own.Unix() < year2000:
		return fmt.Errorf("its time, %s, is before 2000", own.UTC().Format(time.RFC3339))
	case own.Sub(arrival) > 24*time.Hour:
		return fmt.Errorf("its time, %s, is over a day ahead", own.UTC().Format(time.RFC3339))
	}
	return nil
}

// Discard refuses what is left of the last message.
func (d *Decoder) Discard(cause error) {
	if d.Pending() {
		d.Refuse(d.Progress.Origin, cause)
	}
	for d.Pending() {
		d.decoder.Skip()
	}
	d.goOn()
}

// Refuse counts a message or a record as skipped, and logs why.
func (d *Decoder) Refuse(origin string, cause error) {
	d.env.Skip(1)
	d.warn("skipped a message; status counts them all", origin, cause)
}

// warn logs each warning at most every 10 s.
func (d *Decoder) warn(warning, origin string, cause error) {
	now := time.Now()
	if now.Sub(d.warned[warning]) < 10*time.Second {
		return
	}
	d.warned[warning] = now
	log := d.env.Log()
	if origin != "" {
		log = log.With("topic", origin)
	}
	if cause != nil {
		log = log.With("cause", cause)
	}
	log.Warn(warning)
}
