// Package keyed runs one instance of a class for each value of a key, as a single agent of a lane.
//
// All instances share one set of cells. An instance's values are loaded into them before its step
// and stored afterwards, so a key costs little more than its class's struct.
package keyed

import (
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/batch"
	"github.com/tsdlplatform/tsdl-platform/internal/cell"
	"github.com/tsdlplatform/tsdl-platform/internal/host"
	"github.com/tsdlplatform/tsdl-platform/internal/port"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
)

// A Group is a keyed agent, as its lane sees it.
type Group interface {
	OnFailure(Policy)
	// SetParams starts every instance again, in its state and with other parameters.
	SetParams([]agents.Param) error
	Count() Count
	// Size estimates the bytes that the instances hold.
	Size() int
	// Changes encodes the instances that have changed since the last call, or returns nil. The
	// first call after a start gives them all.
	Changes() []byte
	// Force makes the instances show forces to their readers. Their next step repeats the attributes of the changed ones.
	Force(forces, changed []spec.Operation)
}

// A Policy says what becomes of an instance that fails. Unless it restarts or stops, it goes on.
type Policy struct {
	Restart, Stop bool
	// Skip lets an [agents.SampleError] cost no more than its sample.
	Skip bool
	// Undo saves a small state before each step, to restart from.
	Undo bool
}

// A Count holds the steps of all instances, how many there are, how many were evicted, and how many
// samples were refused because their key had no room.
type Count struct{ Steps, Keys, Evicted, Refused uint64 }

// Failures is the error of a group whose instances have failed, and have been dealt with.
type Failures struct {
	// Count leaves out skipped samples.
	Count uint64
	// First is the first fatal one, if any.
	First error
}

func (f Failures) Error() string { return f.First.Error() }
func (f Failures) Unwrap() error { return f.First }

// Wrap returns a catalogue whose one class makes the keyed agent that a spec describes.
func Wrap(classes *host.Catalogue, run *host.Run, spec host.Spec, log *slog.Logger) (*host.Catalogue, error) {
	shape := *spec.Keyed.Shape
	shape.Files = spec.Shape.Files
	prototype, err := classes.Prototype(run, host.Spec{Name: spec.Name, Class: spec.Class, Params: spec.Params, Shape: &shape}, log)
	if err != nil {
		return nil, err
	}
	// Whatever is wrong with the parameters, Start reports.
	sample, _, err := prototype.NewAgent(nil)
	if sample == nil {
		return nil, err
	}
	from := &origin{Keyed: spec.Keyed, run: run, prototype: prototype, saved: spec.Keys, revive: spec.Revive, allKeys: spec.AllKeys, unfit: err, agentType: reflect.TypeOf(sample).Elem()}
	from.preset = prototype.Presets()
	_, from.formulas = sample.(cell.Calculator)
	from.stateful = len(classes.Class(spec.Class).State) > 0
	_, from.saves = sample.(agents.Saver)
	_, from.flushes = sample.(agents.Flusher)
	return host.NewCatalogue(agents.Class{Name: spec.Class, New: func() agents.Agent {
		if from.flushes {
			return &flushingGroup{group{origin: from}}
		}
		return &group{origin: from}
	}})
}

// An origin is what a group is made from.
type origin struct {
	*spec.Keyed
	run       *host.Run
	prototype *host.Instance
	// saved holds the changes to start from, until that has been done.
	saved [][]byte
	// revive and allKeys are as in [host.Spec].
	revive, allKeys          bool
	unfit                    error
	stateful, saves, flushes bool
	agentType                reflect.Type
	// formulas says that the class is nothing else, so that one agent can serve all instances.
	formulas bool
	// preset says that the class's New gives a struct that is not zero.
	preset bool
}

// Prototype implements [host.Wrapper].
func (o *origin) Prototype() *host.Instance { return o.prototype }

type group struct {
	Params  []agents.Param  `param:"*"`
	Ports   []agents.Input  `input:"*"`
	Outputs []agents.Output `output:"*"`
	Head    head            `state:"keyed.head"`

	*origin
	env    agents.Env
	policy Policy
	table  table
	timers timers
	// others is empty unless the group is a shard.
	others census

	frame  cell.Frame
	inputs []input
	keys   []keyInput
	// keyTriggers says that nothing but a key can trigger an instance.
	keyTriggers bool
	// simple says that an instant may take the short way of stepSole.
	simple bool
	// slots describes an instance's: its held inputs, and from firstAttribute on its attributes.
	slots          []slotType
	firstAttribute int
	out            []*cell.Cell
	// inUse counts the attributes up to the last that any instance has a value for. Blank says that the cells of the rest are empty.
	inUse int
	blank bool
	// shared is the agent of all instances, if their class is formulas.
	shared agents.Agent
	block  block

	// These serve the step under way.
	tick agents.Tick // on the run's clock
	// now is the group's running time: the time since the start, less its gaps.
	now time.Duration
	// outer is the lane's frame, and date the own time of what the instance under way writes, or zero.
	outer    *cell.Frame
	date     int64
	due      []*instance
	written  bool
	item     []byte
	batch    []byte
	failures Failures

	forces, changedForces []port.Force
	// lostInputs counts those whose producer was lost at the last step.
	lostInputs int
	// holdsForced is true if any instance may hold a forced input.
	holdsForced bool

	unflushed []*instance
	changes   changeLog
	wakes     struct {
		sync.Mutex
		list []*instance
		any  atomic.Bool
	}
}

// head is the group's state, beside that of its instances.
type head struct {
	Queue                   batch.Queue
	Steps, Evicted, Refused uint64
	// Gaps is the time that the steps' Dt has left out so far.
	Gaps time.Duration
	// Uses counts the samples, which orders the keys by their last use.
	Uses uint64
	// Key and Slots describe the instances that were saved with it.
	Key   agents.Type
	Slots []slotType
	// Leads are those that the group has yet to catch up with, after a change of shards. Replay is
	// the running time at which the slowest of the old shards stopped.
	Leads  []Lead
	Replay time.Duration
	// Raised lists the shared bools that are true, for a class with the trait [agents.HoldsLevels].
	Raised []string
}

// An input is one of those that all instances have.
type input struct {
	spec.KeyedInput
	// port is the group's own input, for one that is held or shared.
	port *agents.Input
	// source is what an instance's value is loaded into, and view, unless nil, what it sees of that.
	source *cell.Cell
	view   *cell.View
	slot   int
	// needs and taints are as for an agent without a key.
	needs, taints cell.Flags
	delayed       bool
}

// A keyInput is one of the group's inputs that holds a key.
type keyInput struct {
	port *agents.Input
	// prompt and delayed list the inputs that bring values for its keys.
	prompt, delayed []*input
	// instance is the one that it has named in this instant.
	instance *instance
}

func (g *group) Start(env agents.Env) error {
	g.env = env
	if g.unfit != nil {
		return g.unfit
	}
	g.out = port.Cells(g.Outputs)
	g.table.init(uint8(env.Shape().Inputs[g.Keys[0]].Type))
	if g.Idle > 0 || len(g.Head.Leads) > 0 {
		g.table.order()
	}
	g.connect()
	env.Drop(g.Head.Queue.Fit(port.Layout(env.Shape().Attributes)))
	if err := g.restore(); err != nil {
		return fmt.Errorf("restore its keys: %w", err)
	}
	for i := range g.Listed {
		key := port.CellOf(&g.Listed[i])
		if !g.owns(&key) {
			g.others.addListed(g.encode(&key))
			continue
		}
		e := g.table.find(&key)
		if e == nil {
			e = g.add(&key)
			g.start(e)
		}
		g.table.unlink(e)
		e.flags |= listed
	}
	if err := g.failures.First; err != nil && g.allKeys {
		_ = g.Close() // the failure to start is the one to report
		return err
	}
	g.saved = nil
	return nil
}

// connect gives the prototype the cells that its agents read.
func (g *group) connect() {
	shape := g.prototype.Spec.Shape
	g.inputs, g.keys = make([]input, len(g.Inputs)), make([]keyInput, len(g.Keys))
	for k, index := range g.Keys {
		g.keys[k].port = &g.Ports[index]
	}
	for i, planned := range g.Inputs {
		in, b := &g.inputs[i], &shape.Inputs[i]
		*in = input{KeyedInput: planned, source: &cell.Cell{Kind: uint8(b.Type), Flags: cell.Missing}, delayed: b.Delayed}
		in.needs, in.taints = port.Rules(b, shape.Traits, planned.Fallback != nil)
		switch key := &g.keys[in.Key]; {
		case in.Source == spec.OwnAttribute:
			in.source = &g.prototype.Cells[in.Index]
		case in.Source == spec.OwnKey:
			in.source.Kind = g.table.kind
		case in.Source == spec.Held && in.delayed:
			key.delayed = append(key.delayed, in)
		case in.Source == spec.Held:
			key.prompt = append(key.prompt, in)
		}
		if in.Source == spec.Held {
			in.slot, g.slots = len(g.slots), append(g.slots, slotType{Name: b.Label, Kind: uint8(b.Type), Input: true})
		}
		if in.Source == spec.Held || in.Source == spec.Shared {
			in.port = &g.Ports[in.Index]
		}
		seen := in.source
		if plain := in.Source == spec.Held && !b.Delayed && in.Initial == nil && in.Fallback == nil && in.MaxAge == 0; !plain && in.Source != spec.Shared {
			in.view = port.NewView(in.source, b, in.Initial, in.Fallback, in.MaxAge)
			seen = &in.view.Cell
		}
		*g.prototype.Inputs[i] = cell.NewPort(seen, &g.frame)
	}
	g.keyTriggers = !slices.ContainsFunc(g.keys, func(key keyInput) bool { return len(key.prompt) > 0 })
	g.simple, g.firstAttribute = g.allowsSole(), len(g.slots)
	for _, a := range shape.Attributes {
		g.slots = append(g.slots, slotType{Name: a.Name, Kind: uint8(a.Type)})
	}
	g.block = g.newBlock()
}

func (g *group) OnFailure(policy Policy) { g.policy = policy }

func (g *group) Count() Count {
	return Count{Steps: g.Head.Steps, Keys: uint64(g.table.size), Evicted: g.Head.Evicted, Refused: g.Head.Refused}
}

func (g *group) Size() int {
	// An instance's state is in its agent, in the copy that it restarts from, and in the store.
	return g.others.bytes() + g.table.size*(int(g.block.typ.Size()+2*unsafe.Sizeof(bucket{}))+3*g.changes.meanSize)
}

// Hold implements [agents.Holder].
func (g *group) Hold(held bool) error {
	for _, e := range g.table.sorted() {
		if holder, ok := e.agent.(agents.Holder); ok {
			g.call(e, func() error { return holder.Hold(held) })
		}
	}
	return g.takeFailures()
}

func (g *group) Close() error {
	for e := range g.table.all() {
		g.dismiss(e)
	}
	return g.takeFailures()
}

// A flushingGroup is a group of [agents.Flusher] instances. Its lane wakes up to flush it.
type flushingGroup struct{ group }

func (g *flushingGroup) Flush() error {
	for _, e := range g.unflushed {
		e.flags &^= unflushed
		if flusher, ok := e.agent.(agents.Flusher); ok {
			g.call(e, flusher.Flush)
		}
	}
	clear(g.unflushed)
	g.unflushed = g.unflushed[:0]
	return g.takeFailures()
}

// call calls one of an instance's methods other than Step.
func (g *group) call(e *instance, method func() error) {
	g.load(e)
	g.changed(e)
	if err := host.Guard(method); err != nil {
		g.fail(e, err)
	}
}

func (g *group) takeFailures() error {
	failures := g.failures
	if failures.First == nil {
		return nil
	}
	g.failures = Failures{}
	return failures
}

// note adds to the failures that the lane is yet to hear of.
func (g *group) note(e *instance, err error) {
	g.failures.Count++
	if g.failures.Count == 1 || isFatal(err) && !isFatal(g.failures.First) {
		g.failures.First = batch.KeyError(new(g.table.key(e)), err)
	}
}
