package host

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/cell"
	"github.com/tsdlplatform/tsdl-platform/internal/connector"
	"github.com/tsdlplatform/tsdl-platform/internal/port"
	"github.com/tsdlplatform/tsdl-platform/internal/secret"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/internal/state"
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
	// Rounds says that the run is in virtual time and has keyed agents.
	Rounds bool
	// Resumes says that a run which ends can be started again from its last checkpoint.
	Resumes bool
	// Offline says that the run is a replay, in which no agent may have a queue or an inbox.
	Offline bool
	// Outboxes may be nil if no agent can have one.
	Outboxes Outboxes
	// Observer is nil in a plugin, a replay and a test.
	Observer Observer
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
	// Leased says that the agent has no lease until its lane gets one.
	Leased bool
	// These are for a replay. A StandIn runs none of its class's code. Revive says that the agent was not started
	// here in the field, but was running: so what its Start asks for, or changes of its state, does not count.
	StandIn, Revive bool
	Role            spec.Role
	// Keyed is nil for an agent without a key. Keys holds the changes of its instances that go
	// with State, oldest first.
	Keyed *spec.Keyed
	Keys  [][]byte
	// AllKeys says that the agent fails to start if one of its instances does.
	AllKeys bool
}

// An Instance is one agent with the cells of its attributes. One goroutine uses it at a time. It is the largest
// part of a small agent, so what few agents need is behind pointers.
type Instance struct {
	// Agent is replaced by Restart.
	Agent agents.Agent
	// Cells are in the order of the shape's attributes, and stay in place over a restart.
	Cells []cell.Cell
	// Inputs are in the order of the shape's inputs. Whoever steps the agent connects them.
	Inputs []*cell.Port
	Spec   Spec

	class *class
	run   *Run
	log   *slog.Logger
	// mismatch is nil unless the class differs from the one that the shape or the state came from.
	mismatch *mismatch
	// connectors is nil until the agent has a queue or an inbox.
	connectors *connector.Set
	signals
	continues atomic.Bool
	// Finished says that the agent has called [agents.Env.Finish].
	Finished           bool
	started, underTest bool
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
	in, err := c.Prototype(run, spec, log)
	if err != nil {
		return nil, err
	}
	err = in.start()
	if in.Agent == nil {
		return nil, err
	}
	return in, err
}

// Prototype returns an instance without an agent, for [Instance.NewAgent].
func (c *Catalogue) Prototype(run *Run, spec Spec, log *slog.Logger) (*Instance, error) {
	class := c.classes[spec.Class]
	if class == nil {
		return nil, fmt.Errorf("unknown class %q", spec.Class)
	}
	in := &Instance{Spec: spec, class: class, run: run, log: log, underTest: c.UnderTest}
	if !spec.Leased {
		in.SetLease(agents.Forever)
	}
	in.Cells = make([]cell.Cell, len(spec.Shape.Attributes))
	for i, a := range spec.Shape.Attributes {
		in.Cells[i] = cell.Cell{Kind: uint8(a.Type), Flags: cell.Missing}
	}
	if err := in.matchAttributes(c); err != nil {
		return nil, err
	}
	return in, nil
}

// Running reports whether the agent has started, and has not been closed since.
func (in *Instance) Running() bool { return in.started }

// Amendable reports whether [Instance.Restart] would do the same as a new instance, after a change to the
// parameters in Spec. That is not so for an agent with a peer, or one whose class may disagree with its model.
func (in *Instance) Amendable() bool {
	return in.connectors == nil && in.Following == nil && in.mismatch == nil && !in.class.redeclares
}

// Restart replaces a closed agent with a new one in the given state, on the same ports.
func (in *Instance) Restart(saved []byte) error {
	in.Spec.State, in.Spec.Replay = saved, false
	in.Finished, in.Following = false, nil
	in.continues.Store(false)
	return in.start()
}

func (in *Instance) start() error {
	agent, kept, err := in.NewAgent(in.Spec.State)
	if agent != nil {
		in.Agent = agent
	}
	if kept != nil && in.mismatch == nil {
		in.mismatch = new(mismatch)
	}
	if agent != nil && in.mismatch != nil {
		in.mismatch.kept = kept
	}
	if err == nil {
		err = in.restoreConnectors()
	}
	if starter, ok := agent.(agents.Starter); ok && err == nil {
		if err = Guard(func() error { return starter.Start(env{in}) }); err != nil {
			err = in.Conceal(err)
			_ = in.closeConnectors(true) // the failure that led here is the one to report
		}
	}
	if in.started = err == nil; in.started && in.Spec.Revive {
		in.Revive(agent, in.Spec.State)
	}
	return err
}

// NewAgent makes an agent in the given state, and does not start it. It writes the instance's cells, and
// reads what Inputs were connected to. The agent is nil if the class does not fit the shape. Kept is
// what the agent could not take of its state, and must be saved with it.
func (in *Instance) NewAgent(saved []byte) (agent agents.Agent, kept *state.Kept, err error) {
	return in.MakeAgent(in.class.new(), saved)
}

// Presets reports whether the class's New fills in any field.
func (in *Instance) Presets() bool { return !reflect.ValueOf(in.class.new()).Elem().IsZero() }

// Erase makes a dismissed agent a zero struct again, which frees its state, and reports whether it has. It leaves alone
// a plugin's agent and a connector, which a goroutine may still use.
func (in *Instance) Erase(agent agents.Agent) bool {
	if !in.class.builtin || in.Spec.Shape.Traits&(agents.Sink|agents.Live|agents.Finite|agents.Blocking) != 0 {
		return false
	}
	for j, input := range in.Inputs { // they may be this agent's, and the next takes them over
		in.Inputs[j] = new(*input)
	}
	reflect.ValueOf(agent).Elem().SetZero()
	return true
}

// MakeAgent is NewAgent in a zero struct of the class that the caller has allocated.
func (in *Instance) MakeAgent(agent agents.Agent, saved []byte) (_ agents.Agent, kept *state.Kept, err error) {
	root := reflect.ValueOf(agent).Elem()
	if err := in.connectInputs(root); err != nil {
		return nil, nil, err
	}
	in.connectAttributes(root)
	if problems := in.class.setParams(agent, in.Spec.Params, true); len(problems) > 0 {
		return agent, nil, in.Conceal(problems[0])
	}
	err = Guard(func() (err error) {
		if in.class.own {
			kept, err = state.Restore(root, in.class.state, saved)
		} else {
			kept, err = state.RestoreAll(root, in.class.state, saved, connectorsField[0].Name)
		}
		return err
	})
	if err != nil {
		return agent, nil, fmt.Errorf("restore state: %w", err)
	}
	for field := range kept.Fields {
		in.warn(fmt.Sprintf("its state field %q has changed type; the value of the other type is kept, but not used", field))
	}
	return agent, kept, nil
}

// connectInputs points the struct's inputs at what they read before.
func (in *Instance) connectInputs(root reflect.Value) error {
	shape, previous := in.Spec.Shape, in.Inputs
	if err := CheckInputs(&in.class.Class, shape); err != nil {
		return err
	}
	in.Inputs = make([]*cell.Port, len(shape.Inputs))
	for i, info := range in.class.Inputs {
		field := root.FieldByIndex(in.class.inputs[i])
		if info.Name == spec.Any {
			field = makeSlice(field, len(shape.Inputs))
			for j := range shape.Inputs {
				in.Inputs[j] = port.OfField(field.Index(j))
			}
			continue
		}
		*port.OfField(field) = cell.NewPort(&unconnected[info.Type], idle)
		if j := slices.IndexFunc(shape.Inputs, func(b agents.Binding) bool { return b.Label == info.Name }); j >= 0 {
			in.Inputs[j] = port.OfField(field)
		}
	}
	for j, input := range in.Inputs {
		if previous != nil {
			*input = *previous[j]
		} else {
			*input = cell.NewPort(&unconnected[shape.Inputs[j].Type], idle)
		}
	}
	return nil
}

// connectAttributes points the struct's attributes at their cells.
func (in *Instance) connectAttributes(root reflect.Value) {
	var added reflect.Value
	next := 0
	for i, info := range in.class.Attributes {
		field := root.FieldByIndex(in.class.attributes[i])
		if info.Name == spec.Any {
			added = field
			continue
		}
		*port.OfField(field) = cell.NewPort(in.cellOf(next), idle)
		next++
	}
	if added.IsValid() {
		added = makeSlice(added, len(in.Shape().Attributes)-next)
		for j := range added.Len() {
			*port.OfField(added.Index(j)) = cell.NewPort(in.cellOf(next+j), idle)
		}
	}
}

func makeSlice(field reflect.Value, n int) reflect.Value {
	field = state.Expose(field)
	field.Set(reflect.MakeSlice(field.Type(), n, n))
	return field
}

// Stateless reports whether the agent's class has no state fields.
func (in *Instance) Stateless() bool { return len(in.class.state) == 0 }

// SavesQuietly reports whether the agent has state fields, and no [agents.Saver] or connector to ask when they are saved.
func (in *Instance) SavesQuietly() bool {
	_, saver := in.Agent.(agents.Saver)
	return len(in.class.state) > 0 && !saver && in.connectors == nil
}

// Save encodes the agent's state fields, and what its connectors hold.
func (in *Instance) Save() ([]byte, error) {
	b, err := in.AppendState(nil, in.Agent)
	if err != nil || in.connectors == nil {
		return b, err
	}
	return AppendConnectorState(b, in.connectors.Save())
}

// AppendState adds the state fields of an agent of the instance's class to b, unless it has none.
func (in *Instance) AppendState(b []byte, agent agents.Agent) ([]byte, error) {
	if saver, ok := agent.(agents.Saver); ok {
		if err := Guard(saver.Save); err != nil {
			return nil, err
		}
	}
	b, err := state.Append(b, reflect.ValueOf(agent).Elem(), in.class.state)
	if err != nil || in.mismatch == nil {
		return b, err
	}
	return in.mismatch.kept.Append(b), nil
}

// Close ends the agent, if it is running. The argument is the answer to [agents.Env.Continues].
func (in *Instance) Close(continues bool) error { return CloseAll([]*Instance{in}, continues)[0] }

// CloseAll closes agents in turn, and returns the error of each. Their connectors end side by side, since
// each may have to wait for its peer.
func CloseAll(instances []*Instance, continues bool) []error {
	errs := make([]error, len(instances))
	var ending sync.WaitGroup
	for i, in := range instances {
		if !in.started {
			continue
		}
		in.started = false
		in.continues.Store(continues)
		errs[i] = in.Dismiss(in.Agent)
		if in.connectors != nil {
			ending.Go(func() { errs[i] = cmp.Or(errs[i], in.closeConnectors(continues)) })
		}
	}
	ending.Wait()
	return errs
}

// Dismiss flushes and closes an agent of the instance's class.
func (in *Instance) Dismiss(agent agents.Agent) error {
	var errs []error
	if flusher, ok := agent.(agents.Flusher); ok {
		errs = append(errs, Guard(flusher.Flush))
	}
	if closer, ok := agent.(agents.Closer); ok {
		errs = append(errs, Guard(closer.Close))
	}
	for _, err := range errs {
		if err != nil {
			return in.Conceal(err)
		}
	}
	return nil
}

// Conceal returns err without the agent's secrets.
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

func (in *Instance) conceal(text string) string { return secret.Conceal(text, in.Spec.Params) }

// MaxUndo is the size up to which an agent's state is saved before each step, so that one which fails
// changes none of it. A larger state goes back to the last checkpoint instead.
const MaxUndo = 1 << 10
