// Package layout works out how one node runs its part of a model: which agents share a lane, which
// links join the lanes, and which lanes an update leaves alone. It does no I/O and reads no clock.
package layout

import (
	"hash/fnv"
	"math"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
)

// The processes that are no plugin.
const (
	OwnProcess = 0
	// NoProcess stands for a class that the node does not have.
	NoProcess = -1
)

// A Class says where a node runs the agents of a class.
type Class struct {
	// Process numbers the plugins from 1.
	Process int
	Builtin bool
}

// A Node is what a layout needs to know of its node.
type Node struct {
	Name      string
	Cores     int
	Clustered bool
	Class     func(name string) Class
	// Isolate, unless nil, overrides the choice of lanes: agents share one only if it returns the
	// same number for them.
	Isolate func(agent string) int
}

// A Layout is one version of a model, split into lanes. It is never changed.
type Layout struct {
	*managers.Deployment
	// Lanes come before those that read them.
	Lanes []Lane
	// Index finds an agent of the model by its name.
	Index map[string]int
	// Partial says that agents which are on their way to this node have been left out.
	Partial bool

	node  Node
	flows []flow
	seats []Seat
	// operations are the deployment's, by agent.
	operations  map[string][]spec.Operation
	historyKeys map[int]int
}

// A Seat is an agent's place in the lanes of a layout.
type Seat struct{ Lane, Member int32 }

// New lays out a node's agents. Those for which apart is true get a lane of their own.
func New(d *managers.Deployment, node Node, apart func(*spec.Agent) bool) *Layout {
	m := d.Model
	l := &Layout{Deployment: d, Index: m.Index(), node: node, flows: flowsOf(m), seats: make([]Seat, len(m.Agents))}
	l.operations, l.historyKeys = operationsByAgent(d), m.KeyAttributes()
	numbers, homes := map[home]int{}, make([]int, len(m.Agents))
	for i := range m.Agents {
		l.seats[i].Lane, homes[i] = elsewhere, elsewhere
		if d.Slots[i].Node != node.Name {
			continue
		}
		h := l.homeOf(i, apart(&m.Agents[i]))
		if _, known := numbers[h]; !known {
			numbers[h] = len(numbers)
		}
		homes[i] = numbers[h]
	}
	if node.Isolate != nil {
		l.Lanes = byHome(m, homes)
	} else {
		l.Lanes = partition(m, homes, l.flows, node.Cores)
	}
	for n, planned := range l.Lanes {
		for member, i := range planned.Agents {
			l.seats[i] = Seat{int32(n), int32(member)}
		}
	}
	return l
}

func operationsByAgent(d *managers.Deployment) map[string][]spec.Operation {
	operations := map[string][]spec.Operation{}
	for _, o := range d.Operations {
		operations[o.Agent] = append(operations[o.Agent], o)
	}
	return operations
}

// A home is all that agents must have in common to share a lane.
type home struct {
	process, apart, shard int
	constraints           constraints
	// A lane has one lease for all its agents. Those of one epoch came to the node together, so none
	// of them waits for another's predecessor.
	leaseEpoch  uint64
	checksLease bool
}

func (l *Layout) homeOf(i int, apart bool) home {
	a := &l.Model.Agents[i]
	h := home{constraints: l.constraints(i)}
	if a.Role == spec.Whole {
		h.process = l.node.Class(a.Class).Process
	}
	if l.Leased(i) {
		h.leaseEpoch, h.checksLease = l.Slots[i].Epoch, a.Shape.Traits.Has(agents.ChecksLease)
	}
	switch {
	case apart || a.Shape.Traits.Has(agents.Blocking) || a.Tasks != nil || h.process == NoProcess:
		h.apart = i + 1
	case l.node.Isolate != nil:
		h.apart = -l.node.Isolate(a.Name)
	case a.Keyed != nil && a.Keyed.Shards > 1: // shards share out the cores
		h.shard = 1 + a.Keyed.Shard%l.node.Cores
	}
	return h
}

// Amended returns the one agent to which a later deployment gives other parameters. It reports false if that changes
// anything more, and so may need another layout.
func (l *Layout) Amended(d *managers.Deployment) (agent int, ok bool) {
	rest := *d
	rest.Version, rest.Model, rest.Source, rest.Settings, rest.Slots = l.Version, l.Model, l.Source, l.Settings, l.Slots
	if l.Partial || !reflect.DeepEqual(&rest, l.Deployment) || !slices.Equal(d.Model.Order, l.Model.Order) || len(d.Slots) != len(l.Slots) {
		return 0, false
	}
	for i, change := range spec.Diff(l.Model, d.Model).Agents {
		slot := d.Slots[i]
		if change.ParamsOnly && !ok {
			agent, ok, change = i, true, spec.Change{Old: change.Old}
			slot.Since, slot.WiredBefore = l.Slots[i].Since, l.Slots[i].WiredBefore
		}
		if change != (spec.Change{Old: i}) || slot != l.Slots[i] {
			return 0, false
		}
	}
	return agent, ok && l.constraints(agent) == l.With(d).constraints(agent)
}

// Steered reports whether a later deployment differs only in its holds and operations, which need no other layout.
func (l *Layout) Steered(d *managers.Deployment) bool {
	rest := *d
	rest.Version, rest.Held, rest.Operations, rest.Slots = l.Version, l.Held, l.Operations, l.Slots
	return !l.Partial && d.Model == l.Model && reflect.DeepEqual(&rest, l.Deployment) &&
		slices.EqualFunc(d.Slots, l.Slots, func(next, was managers.Slot) bool {
			next.Held = was.Held
			return next == was
		})
}

// With returns the same layout for a later deployment that needs no other.
func (l *Layout) With(d *managers.Deployment) *Layout {
	next := *l
	next.Deployment, next.operations = d, operationsByAgent(d)
	return &next
}

// Seat returns the place of the named agent, and whether it runs on this node.
func (l *Layout) Seat(agent string) (Seat, bool) {
	i, known := l.Index[agent]
	if !known {
		return Seat{}, false
	}
	return l.seats[i], l.Here(i)
}

// OperationsOf returns the operations that an agent's lane carries out.
func (l *Layout) OperationsOf(agent int) []spec.Operation {
	return l.operations[l.Model.Operated(agent)]
}

// Node names the node.
func (l *Layout) Node() string { return l.node.Name }

// Here reports whether an agent runs on this node.
func (l *Layout) Here(agent int) bool { return l.seats[agent].Lane != elsewhere }

// Leased reports whether an agent needs a lease.
func (l *Layout) Leased(agent int) bool { return l.node.Clustered && l.Deployment.Leased(agent) }

// Patient reports whether an agent waits for readers that are behind.
func (l *Layout) Patient(agent int) bool { return l.flows[agent].canWait || l.Model.Virtual }

// Stages returns the highest stage of the last steps, as [lane.LastStep] counts them.
func (l *Layout) Stages() (stages int) {
	for i := range l.flows {
		stages = max(stages, l.flows[i].stage)
	}
	return stages
}

// Acknowledges returns the version for which this node's acknowledgements hold. A partial layout's hold
// for none, because they leave out the readers that are on their way.
func (l *Layout) Acknowledges() uint64 {
	if l.Partial {
		return 0
	}
	return l.Version
}

// Keep returns, for each lane, the lane of the old layout that can go on as that one, or -1.
func (l *Layout) Keep(old *Layout, diff spec.Difference) []int {
	kept := make([]int, len(l.Lanes))
	for n, planned := range l.Lanes {
		kept[n] = -1
		first := diff.Agents[planned.Agents[0]]
		if first.Verdict != spec.Same || !old.Here(first.Old) {
			continue
		}
		before := int(old.seats[first.Old].Lane)
		if slices.EqualFunc(old.Lanes[before].Agents, planned.Agents, func(i, j int) bool {
			return diff.Agents[j] == spec.Change{Old: i} && l.sameWiring(j, old, i)
		}) {
			kept[n] = before
		}
	}
	return kept
}

// sameWiring reports whether an agent that is the same has the same surroundings in both layouts.
func (l *Layout) sameWiring(j int, old *Layout, i int) bool {
	was, now := old.Slots[i], l.Slots[j]
	return was.Epoch == now.Epoch && was.Since == now.Since && old.flows[i] == l.flows[j] && l.sameHistoryKey(j, old, i) &&
		slices.EqualFunc(old.Model.Agents[i].Inputs, l.Model.Agents[j].Inputs, func(x, y spec.Input) bool {
			from, to := old.Model.Agents[x.Agent].Shape, l.Model.Agents[y.Agent].Shape
			return old.flows[x.Agent] == l.flows[y.Agent] && (from == to || lane.Layout(from.Attributes) == lane.Layout(to.Attributes))
		})
}

// Offers returns, for each other node that has agents, which agents of this node they read. With each goes
// a hash of its readers there.
func (l *Layout) Offers() map[string]map[int]uint64 {
	offers := map[string]map[int]uint64{}
	for i := range l.Model.Agents {
		a, slot := &l.Model.Agents[i], &l.Slots[i]
		if l.Here(i) || a.Foreign {
			continue
		}
		if offers[slot.Node] == nil {
			offers[slot.Node] = map[int]uint64{}
		}
		for _, in := range a.Inputs {
			if l.Here(in.Agent) {
				reader := fnv.New64a()
				reader.Write([]byte(a.Name + "@" + strconv.FormatUint(slot.Epoch, 10)))
				offers[slot.Node][in.Agent] += reader.Sum64()
			}
		}
	}
	return offers
}

// NoTimeout is that of an agent which may take any time, but which a run that is ending can still give up on.
const NoTimeout time.Duration = math.MaxInt64

// Timeout returns how long a step may take, or zero if nothing watches it. That spares the built-in classes.
// They block only on a pipe, which may stand still for as long as its other end likes, unless the model sets
// a timeout of its own.
func Timeout(a *spec.Agent, shape *agents.Shape, builtin bool) time.Duration {
	switch {
	case a.Timeout != spec.DefaultTimeout || !builtin:
		return a.Timeout
	case shape.Traits.Has(agents.Blocking):
		return NoTimeout
	}
	return 0
}
