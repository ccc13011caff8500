package file

import (
	"errors"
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

A triggered sink writes the inputs that were written in that instant, and a clocked one their last
values. A stale value is left out, unless its input has a fallback. A new run replaces the file,
unless the path is dated or ` + "`append`" + ` is true, and a resumed run continues it.`

// A sink is what the writing classes share: it decides when and where a row goes.
type sink struct {
	Time   string         `param:"time" enum:"seconds iso none" doc:"How each row's time is written. The default is iso (RFC 3339, UTC) where the clock has a real date, else seconds since the start."`
	Append bool           `param:"append" default:"false" doc:"Add to an existing file instead of replacing it."`
	Inputs []agents.Input `input:"*" doc:"The values to write."`
	Ledger ledger         `state:"ledger"`

	labels  []string
	clocked bool
	// delayed inputs are never fresh, and so are always written.
	delayed map[*agents.Input]bool
	clock   clock
	path    *template.Template
	outputs outputs
	// name and row are reused by each step.
	name, row []byte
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
	var problems []error
	labels := labelsOf(shape)
	taken := make(map[string]bool, len(labels))
	for _, label := range labels {
		switch {
		case label == timeLabel && s.Time != "none":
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

// start opens the output, whose files begin with the header.
func (s *sink) start(env agents.Env, path string, header []byte) (err error) {
	shape := env.Shape()
	s.labels = labelsOf(shape)
	s.clocked, s.delayed = shape.Period > 0, map[*agents.Input]bool{}
	for i, in := range shape.Inputs {
		if in.Delayed {
			s.delayed[&s.Inputs[i]] = true
		}
	}
	s.clock = clock{iso: s.Time == "iso" || s.Time == "" && (!shape.Virtual || !env.Origin().IsZero())}
	if s.path, err = parsePath(path, s.labels); err != nil {
		return err
	}
	if s.Ledger.Sizes == nil {
		s.Ledger = ledger{Began: time.Now().UnixNano(), Sizes: map[string]int64{}}
	}
	s.outputs = outputs{
		env: env, ledger: &s.Ledger, header: header,
		appends: s.Append || s.path.Dated(), standard: path == standard,
	}
	if env.Replays() {
		if err := s.outputs.takeBack(); err != nil {
			return err
		}
	}
	if !s.path.Static() {
		return nil
	}
	s.name = []byte(path)
	_, err = s.outputs.use(s.name, nil)
	return err
}

func (s *sink) timed() bool { return s.Time != "none" }

// shows reports whether an input has a value for this step's row.
func (s *sink) shows(in *agents.Input) bool {
	return (s.clocked || in.Fresh() || s.delayed[in]) && in.Valid()
}

// write ends the row, which was built on s.row, and sends it to its file.
func (s *sink) write(t agents.Tick, row []byte) error {
	row = append(row, '\n')
	s.row = row[:0]
	if !s.path.Static() {
		s.name = s.path.AppendPath(s.name[:0], t.Time(), s.Inputs)
	}
	return s.outputs.write(s.name, row)
}

func (s *sink) Flush() error { return s.outputs.flush() }

func (s *sink) Save() error { return s.outputs.sync() }

func (s *sink) Close() error { return s.outputs.close() }
