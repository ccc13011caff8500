package file

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/template"
)

const (
	sinkTraits = agents.Sink | agents.Blocking | agents.Keyless
	// timeLabel heads the time in a sink's output.
	timeLabel = "time"
)

const sinkDoc = `

Without a period, a line has only the inputs that have just been written. With a period, it has the last value of every
input. A stale value is left out, unless its input has a fallback. A run in real time adds to the file, and a virtual
run replaces the output of an earlier virtual run. See [Logs](logs.md) for what happens to any other file of that name.`

// A sink is what the writing classes share: it decides when and where a row goes.
type sink struct {
	Time   string         `param:"time" enum:"seconds iso none" doc:"How each row's time is written. The default is iso (RFC 3339, in the model's zone) where the clock has a real date, else seconds since the start."`
	Append *bool          `param:"append" doc:"Whether a new run adds to an existing file, or replaces it. The default is true in real time, and false in virtual time. In real time, a file with the time in its path is always added to."`
	Inputs []agents.Input `input:"*" doc:"The values to write."`
	Ledger ledger         `state:"ledger"`

	labels  []string
	clocked bool
	// delayed inputs are never fresh, and so are always written.
	delayed map[*agents.Input]bool
	clock   clock
	path    *template.Template
	// name and row are reused by each step.
	name, row []byte

	// In real time, mu guards the outputs against the watcher of rotation, which ends when closed does.
	outputs  outputs
	mu       sync.Mutex
	realTime bool
	watcher  sync.WaitGroup
	closed   chan struct{}
}

func labelsOf(shape *agents.Shape) []string {
	labels := make([]string, len(shape.Inputs))
	for i, in := range shape.Inputs {
		labels[i] = in.Label
	}
	return labels
}

// bind checks the path and the labels, and claims the path.
func (s *sink) bind(shape *agents.Shape, path string) error {
	shape.Location() // for the times and the path
	var problems []error
	labels := labelsOf(shape)
	taken := make(map[string]bool, len(labels))
	for _, label := range labels {
		switch {
		case label == timeLabel && s.Time != noTime:
			problems = append(problems, agents.BadInput(label, `the row's time has this name; choose another with "as", or set the parameter "time" to none`))
		case taken[label]:
			problems = append(problems, agents.BadInput(label, `two inputs have this label; rename one with "as"`))
		}
		taken[label] = true
	}
	if !shape.Secret("path") {
		_, err := parsePath(path, labels)
		problems = append(problems, err)
		shape.Writes = path
	}
	return errors.Join(problems...)
}

func parsePath(path string, labels []string) (*template.Template, error) {
	if path == "" {
		return nil, agents.BadParam("path", "it is empty; name a file, or write - for standard output")
	}
	t, err := template.Parse(path, labels)
	if err != nil {
		return nil, agents.BadParam("path", "%v", err)
	}
	return t, nil
}

// start opens the output. Of the format, the class gives the header or the time's key.
func (s *sink) start(env agents.Env, path string, format rowFormat) (err error) {
	shape := env.Shape()
	s.labels = labelsOf(shape)
	s.clocked, s.delayed = shape.Period > 0, map[*agents.Input]bool{}
	for i, in := range shape.Inputs {
		if in.Delayed {
			s.delayed[&s.Inputs[i]] = true
		}
	}
	format.time, format.timeInput = cmp.Or(s.Time, isoTime), slices.Contains(s.labels, timeLabel)
	if s.Time == "" && shape.Virtual && env.Origin().IsZero() {
		format.time = secondsTime
	}
	s.clock = clock{iso: format.time == isoTime, zone: shape.Location()}
	if s.path, err = parsePath(path, s.labels); err != nil {
		return err
	}
	s.outputs = outputs{opener: s.newOpener(env, format), static: s.path.Static(), open: map[string]*output{}, newNames: map[string]bool{}}
	if shape.Virtual && env.Replays() && path != standard {
		if err := s.outputs.takeBack(); err != nil {
			return err
		}
	}
	if s.path.Static() {
		s.name = []byte(path)
		if _, err := s.outputs.use(s.name, nil); err != nil {
			return err
		}
	}
	s.realTime, s.closed = !shape.Virtual, make(chan struct{})
	if s.realTime && path != standard {
		s.watcher.Go(s.watchRotation)
	}
	return nil
}

// newOpener works out how the sink treats existing files, and begins the ledger of a new run.
func (s *sink) newOpener(env agents.Env, format rowFormat) opener {
	o := opener{env: env, format: format, started: time.Now(), resumed: s.Ledger.Sizes != nil, places: s.Ledger.places()}
	if !o.resumed {
		s.Ledger = ledger{Began: o.started.UnixNano(), ReplacesDated: true}
	}
	o.began = min(s.Ledger.Began, o.started.UnixNano())
	o.replacesAll = s.Append != nil && !*s.Append && !s.path.Dated()
	o.appends = !o.replacesAll
	if env.Shape().Virtual {
		o.appends = s.Append != nil && *s.Append || s.path.Dated() && !s.Ledger.ReplacesDated
	}
	return o
}

func (s *sink) timed() bool { return s.Time != noTime }

// shows reports whether an input has a value for this step's row.
func (s *sink) shows(in *agents.Input) bool {
	return (s.clocked || in.Fresh() || s.delayed[in]) && in.Valid()
}

// write ends the row, which was built on s.row, and sends it to its file.
func (s *sink) write(t agents.Tick, row []byte) error {
	row = append(row, '\n')
	s.row = row[:0]
	if !s.path.Static() {
		s.name = s.path.AppendPath(s.name[:0], t.Time().In(s.clock.zone), s.Inputs)
	}
	if s.realTime {
		s.mu.Lock()
		defer s.mu.Unlock()
	}
	return s.outputs.write(t, s.name, row)
}

func (s *sink) Flush() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.outputs.flush()
}

func (s *sink) Save() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.outputs.sync()
	s.Ledger.record(s.outputs.places)
	return err
}

func (s *sink) Close() error {
	close(s.closed)
	s.watcher.Wait()
	return s.outputs.close()
}
