package host

import (
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/internal/cell"
	"github.com/tsdlplatform/tsdl-platform/agents/internal/state"
)

// Run holds what all agents of one running model share.
type Run struct {
	// ID tells this run from any other on the same host.
	ID      string
	Model   string
	Seed    int64
	Origin  time.Time
	Virtual bool
	Durable bool
	// Checkpoint is the interval between checkpoints.
	Checkpoint time.Duration
}

// A Spec says how to make one agent.
type Spec struct {
	Name, Class string
	// Params hold the values of secrets too.
	Params []agents.Param
	Shape  *agents.Shape
	// State is what [Instance.Save] returned, or nil.
	State []byte
	// Replay is the answer to [agents.Env.Replays].
	Replay bool
}

// An Instance is one agent with the cells of its attributes. One goroutine uses it at a time.
type Instance struct {
	// Agent is replaced by Restart.
	Agent agents.Agent
	// Cells are in the order of the shape's attributes, and stay in place over a restart.
	Cells []cell.Cell
	// Inputs are in the order of the shape's inputs. Whoever steps the agent connects them.
	Inputs []*cell.Port
	Spec   Spec

	class   *class
	run     *Run
	log     *slog.Logger
	started bool
	signals
}

// idle is the frame of ports that no lane has connected: nothing is fresh in it.
var idle = &cell.Frame{Stamp: 1}

// unconnected holds an empty cell of each type, which is never written.
var unconnected = func() (cells [agents.Floats + 1]cell.Cell) {
	for t := range cells {
		cells[t] = cell.Cell{Kind: uint8(t), Flags: cell.Missing}
	}
	return cells
}()

// Start makes an agent, restores its state and starts it. If it returns an instance together with
// an error, [Instance.Restart] can try again.
func (c *Catalogue) Start(run *Run, spec Spec, log *slog.Logger) (*Instance, error) {
	class := c.classes[spec.Class]
	if class == nil {
		return nil, fmt.Errorf("unknown class %q", spec.Class)
	}
	in := &Instance{Spec: spec, class: class, run: run, log: log}
	in.Cells = make([]cell.Cell, len(spec.Shape.Attributes))
	for i, a := range spec.Shape.Attributes {
		in.Cells[i] = cell.Cell{Kind: uint8(a.Type), Flags: cell.Missing}
	}
	err := in.start()
	if in.Agent == nil {
		return nil, err
	}
	return in, err
}

// Running reports whether the agent has started, and has not been closed since.
func (in *Instance) Running() bool { return in.started }

// Restart replaces a closed agent with a new one in the given state, on the same ports.
func (in *Instance) Restart(saved []byte) error {
	in.Spec.State, in.Spec.Replay = saved, false
	in.Finished = false
	in.continues.Store(false)
	return in.start()
}

func (in *Instance) start() error {
	agent := in.class.new()
	root := reflect.ValueOf(agent).Elem()
	if err := in.connect(root); err != nil {
		return err
	}
	in.Agent = agent
	if problems := in.class.setParams(agent, in.Spec.Params, true); len(problems) > 0 {
		return in.Conceal(problems[0])
	}
	var reset []string
	err := Guard(func() (err error) {
		reset, err = state.Restore(root, in.class.state, in.Spec.State)
		return err
	})
	if err != nil {
		return fmt.Errorf("restore state: %w", err)
	}
	if len(reset) > 0 {
		env{in}.Log().Warn("state fields start afresh, because their types have changed", "fields", reset)
	}
	if starter, ok := agent.(agents.Starter); ok {
		if err := Guard(func() error { return starter.Start(env{in}) }); err != nil {
			return in.Conceal(err)
		}
	}
	in.started = true
	return nil
}

// connect points the struct's attributes at the cells, and its inputs at what they read before.
func (in *Instance) connect(root reflect.Value) error {
	shape, previous := in.Spec.Shape, in.Inputs
	in.Inputs = make([]*cell.Port, len(shape.Inputs))
	for i, info := range in.class.Inputs {
		field := root.FieldByIndex(in.class.inputs[i])
		if info.Name == Any {
			field = makeSlice(field, len(shape.Inputs))
			for j := range shape.Inputs {
				in.Inputs[j] = portOf(field.Index(j))
			}
			continue
		}
		*portOf(field) = cell.NewPort(&unconnected[info.Type], idle)
		if j := slices.IndexFunc(shape.Inputs, func(b agents.Binding) bool { return b.Label == info.Name && b.Type == info.Type }); j >= 0 {
			in.Inputs[j] = portOf(field)
		}
	}
	for j, port := range in.Inputs {
		switch {
		case port == nil:
			return fmt.Errorf("class %s has no %s input %q", in.class.Name, shape.Inputs[j].Type, shape.Inputs[j].Label)
		case previous != nil:
			*port = *previous[j]
		default:
			*port = cell.NewPort(&unconnected[shape.Inputs[j].Type], idle)
		}
	}

	var added reflect.Value
	next := 0
	for i, info := range in.class.Attributes {
		field := root.FieldByIndex(in.class.attributes[i])
		switch {
		case info.Name == Any:
			added = field
		case next == len(in.Cells) || shape.Attributes[next].Name != info.Name || shape.Attributes[next].Type != info.Type:
			return fmt.Errorf("the attribute %q of class %s has changed since the model was checked", info.Name, in.class.Name)
		default:
			*portOf(field) = cell.NewPort(&in.Cells[next], idle)
			next++
		}
	}
	if added.IsValid() {
		added = makeSlice(added, len(in.Cells)-next)
		for j := range added.Len() {
			*portOf(added.Index(j)) = cell.NewPort(&in.Cells[next+j], idle)
		}
	}
	return nil
}

// portOf relies on every In, Out, Input and Output being a cell.Port in memory.
func portOf(field reflect.Value) *cell.Port { return (*cell.Port)(field.Addr().UnsafePointer()) }

func makeSlice(field reflect.Value, n int) reflect.Value {
	field = state.Expose(field)
	field.Set(reflect.MakeSlice(field.Type(), n, n))
	return field
}

// Save encodes the agent's state fields.
func (in *Instance) Save() ([]byte, error) {
	if saver, ok := in.Agent.(agents.Saver); ok {
		if err := Guard(saver.Save); err != nil {
			return nil, err
		}
	}
	return state.Save(reflect.ValueOf(in.Agent).Elem(), in.class.state)
}

// Close ends the agent, if it is running. The argument is the answer to [agents.Env.Continues].
func (in *Instance) Close(continues bool) error {
	if !in.started {
		return nil
	}
	in.started = false
	in.continues.Store(continues)
	var errs []error
	if flusher, ok := in.Agent.(agents.Flusher); ok {
		errs = append(errs, Guard(flusher.Flush))
	}
	if closer, ok := in.Agent.(agents.Closer); ok {
		errs = append(errs, Guard(closer.Close))
	}
	for _, err := range errs {
		if err != nil {
			return in.Conceal(err)
		}
	}
	return nil
}

// Conceal returns err with the values of the agent's secrets replaced by their variables' names.
func (in *Instance) Conceal(err error) error {
	text := in.conceal(err.Error())
	if text == err.Error() {
		return err
	}
	if _, fatal := errors.AsType[agents.FatalError](err); fatal {
		return agents.Fatal(errors.New(text))
	}
	return errors.New(text)
}

func (in *Instance) conceal(text string) string {
	secrets := slices.DeleteFunc(slices.Clone(in.Spec.Params), func(p agents.Param) bool { return p.Env == "" || p.Value == "" })
	// One secret may be the start of another.
	slices.SortFunc(secrets, func(a, b agents.Param) int { return len(b.Value) - len(a.Value) })
	var pairs []string
	for _, p := range secrets {
		quoted := strconv.Quote(p.Value)
		pairs = append(pairs, quoted[1:len(quoted)-1], "$"+p.Env, p.Value, "$"+p.Env)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}
