package layout

import (
	"cmp"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
)

const (
	// laneSize is about how many agents fit a core's own cache. In virtual time a longer run of
	// them is cut into a pipeline, where at most maxCrossing agents' samples cross the cut.
	laneSize    = 1024
	maxCrossing = 8
	// Agents that do not depend on each other go into lanes of smallLane, each of which steps through many instants while
	// its state is in the nearest cache. Lanes grow beyond that once there would be more than manyLanes.
	smallLane = 32
	manyLanes = 64
	// elsewhere is the home of agents on other nodes.
	elsewhere = -1
)

// A Lane lists the agents of one lane, each after those that it reads without a delay.
type Lane struct {
	Agents []int
	// Depth is how many changes of home lie upstream.
	Depth int
}

// A kind says which agents may share a lane: those in the same place, that wait for the same.
type kind struct {
	home, depth int
	// upstream has a bit for each home that the agent depends on, and wait is how long it waits for
	// them. Both are zero in virtual time, where waiting does no harm.
	upstream uint64
	wait     time.Duration
}

// flow holds what follows for each agent from the sources that trigger it, and from its readers.
type flow struct {
	// canWait says that the sources can all be slowed down, and live that one is fed from outside.
	canWait, live bool
	// strict says that a strict input waits for the agent, directly or through those that it triggers.
	// Its watermark must then stand still while its own producers are out of reach. Otherwise a merger
	// would replay its shards in another order, and its readers would take the repeats for news.
	strict bool
	// stage counts the agents with the trait LastStep on the longest way to the agent, itself included.
	stage int
}

// fleeting is as in [lane.Member]. It holds for an agent that reads one live source and nothing else. An agent in
// between may go back to an earlier count or state, and a second producer may overtake the messages that come again.
// A source with inputs has no outbox that sets its instants, so its messages come again at later ones. So may those
// of a source with a period, unless it is built in, since those classes keep no messages.
func fleeting(m *spec.Model, a *spec.Agent, class func(name string) Class) bool {
	if len(a.Inputs) == 0 || slices.ContainsFunc(a.Inputs, func(in spec.Input) bool { return in.Agent != a.Inputs[0].Agent }) {
		return false
	}
	source := &m.Agents[a.Inputs[0].Agent]
	live := source.Shape.Traits.Has(agents.Live) && !source.Shape.Traits.Has(agents.Finite)
	return live && len(source.Inputs) == 0 && (source.Shape.Period == 0 || class(source.Class).Builtin)
}

// passesAlarms is as in [lane.Member]. It holds for an agent that reads an alarm's event, and that only alarms trigger.
func passesAlarms(m *spec.Model, a *spec.Agent) bool {
	for j, in := range a.Inputs {
		if !a.Shape.Inputs[j].Delayed && m.Agents[in.Agent].Class != spec.AlarmClass {
			return false
		}
	}
	return a.Shape.Period == 0 && slices.ContainsFunc(a.Inputs, m.ReadsAlarmEvent)
}

func flowsOf(m *spec.Model) []flow {
	flows := make([]flow, len(m.Agents))
	for _, i := range m.Order {
		a := &m.Agents[i]
		if a.Shape.Period > 0 {
			continue
		}
		f := flow{canWait: true, live: a.Shape.Traits.Has(agents.Live)}
		triggered := false
		for j, in := range a.Inputs {
			if !a.Shape.Inputs[j].Delayed {
				triggered = true
				f = flow{canWait: f.canWait && flows[in.Agent].canWait, live: f.live || flows[in.Agent].live}
			}
		}
		f.canWait = f.canWait && (triggered || a.Shape.Traits.Has(agents.SelfTimed))
		flows[i] = f
	}
	for _, i := range m.Order {
		a := &m.Agents[i]
		for j, in := range a.Inputs {
			if !a.Shape.Inputs[j].Delayed {
				flows[i].stage = max(flows[i].stage, flows[in.Agent].stage)
			}
		}
		if a.Shape.Traits.Has(agents.LastStep) {
			flows[i].stage++
		}
	}
	for _, i := range slices.Backward(m.Order) {
		a := &m.Agents[i]
		for j, in := range a.Inputs {
			if in.Strict && !follows(a) || flows[i].strict && a.Shape.Period == 0 && !a.Shape.Inputs[j].Delayed {
				flows[in.Agent].strict = true
			}
		}
	}
	return flows
}

// follows reports whether an agent is triggered by a single producer, and so never waits.
func follows(a *spec.Agent) bool {
	return a.Shape.Period == 0 && !slices.ContainsFunc(a.Inputs, func(in spec.Input) bool { return in.Agent != a.Inputs[0].Agent })
}

// partition splits a model into lanes, upstream ones first. Agents with different homes never
// share one: a home is this process, a plugin's, or either of them for one blocking agent alone.
func partition(m *spec.Model, homes []int, flows []flow, cores int) []Lane {
	kinds := kindsOf(m, homes)
	byKind := map[kind][][]int{}
	var order []kind
	for _, component := range components(m, kinds) {
		k := kinds[component[0]]
		if byKind[k] == nil {
			order = append(order, k)
		}
		byKind[k] = append(byKind[k], component)
	}
	rank := make([]int, len(m.Agents))
	for r, i := range m.Order {
		rank[i] = r
	}
	// Pieces that wait for nothing take turns, agent by agent, so that the processor can overlap their steps.
	turn := make([]int, len(m.Agents))
	var lanes []Lane
	for _, k := range order {
		var pieces [][]int
		for _, component := range byKind[k] {
			switch {
			case m.Virtual:
				pieces = append(pieces, cut(m, component)...)
			case slices.ContainsFunc(component, func(i int) bool { return flows[i].canWait }):
				// Slowing down its source must not slow down any other.
				lanes = append(lanes, Lane{Agents: component, Depth: k.depth})
			default:
				pieces = append(pieces, component)
			}
		}
		for _, piece := range pieces {
			if selfContained(m, piece) {
				for place, i := range piece {
					turn[i] = place - len(m.Agents)
				}
			}
		}
		for _, members := range pack(pieces, cores, m.Virtual) {
			slices.SortFunc(members, func(a, b int) int { return cmp.Or(cmp.Compare(turn[a], turn[b]), cmp.Compare(rank[a], rank[b])) })
			lanes = append(lanes, Lane{Agents: members, Depth: k.depth})
		}
	}
	slices.SortStableFunc(lanes, func(a, b Lane) int { return cmp.Compare(a.Depth, b.Depth) })
	return lanes
}

// selfContained reports whether a piece is small, and reads no agent outside it.
func selfContained(m *spec.Model, piece []int) bool {
	return len(piece) < smallLane && !slices.ContainsFunc(piece, func(i int) bool {
		return slices.ContainsFunc(m.Agents[i].Inputs, func(in spec.Input) bool { return !slices.Contains(piece, in.Agent) })
	})
}

// kindsOf keeps a path that leaves a home from coming back to the same lane, unless it is a loop.
// So a producer runs ahead of a plugin in virtual time, and is not held up by it in real time.
func kindsOf(m *spec.Model, homes []int) []kind {
	kinds := make([]kind, len(m.Agents))
	for _, group := range m.Groups() {
		var shared kind
		for _, i := range group {
			for j, in := range m.Agents[i].Inputs {
				from := kinds[in.Agent]
				if homes[in.Agent] != homes[i] || m.Virtual && bringsKeys(m, i, j) {
					from.depth++
					from.upstream |= 1 << (uint(homes[in.Agent]) % 64)
				}
				shared.depth, shared.upstream = max(shared.depth, from.depth), shared.upstream|from.upstream
			}
		}
		if m.Virtual {
			shared.upstream = 0
		}
		for _, i := range group {
			kinds[i], kinds[i].home = shared, homes[i]
		}
	}
	for _, i := range m.Order {
		if kinds[i].upstream != 0 {
			kinds[i].wait = waitOf(&m.Agents[i], kinds[i], kinds)
		}
	}
	return kinds
}

// bringsKeys reports whether an input is where keys enter a fleet. If its producer runs ahead in another lane, the
// keyed agents can fetch each key's state from memory before its sample comes.
func bringsKeys(m *spec.Model, agent, input int) bool {
	a := &m.Agents[agent]
	return a.Keyed != nil && a.Keyed.Keys[0] == input && m.Agents[a.Inputs[input].Agent].Keyed == nil
}

// waitOf returns an agent's longest wait. A triggered agent stays with its producers if it can.
func waitOf(a *spec.Agent, own kind, kinds []kind) time.Duration {
	if a.Shape.Period == 0 && len(a.Inputs) > 0 {
		first := kinds[a.Inputs[0].Agent]
		own.wait = first.wait
		if !slices.ContainsFunc(a.Inputs, func(in spec.Input) bool { return kinds[in.Agent] != own }) {
			return first.wait
		}
	}
	var wait time.Duration
	if !follows(a) {
		for _, in := range a.Inputs {
			wait = max(wait, in.Wait)
		}
	}
	return wait
}

// components returns the connected sets of local agents of one kind, each in the model's order.
func components(m *spec.Model, kinds []kind) [][]int {
	parent := make([]int, len(m.Agents))
	for i := range parent {
		parent[i] = i
	}
	root := func(i int) int {
		for parent[i] != i {
			i, parent[i] = parent[i], parent[parent[i]]
		}
		return i
	}
	for i := range m.Agents {
		for _, in := range m.Agents[i].Inputs {
			if kinds[in.Agent] == kinds[i] {
				parent[root(i)] = root(in.Agent)
			}
		}
	}
	var sets [][]int
	number := map[int]int{}
	for _, i := range m.Order {
		if kinds[i].home == elsewhere {
			continue
		}
		n, known := number[root(i)]
		if !known {
			n, number[root(i)], sets = len(sets), len(sets), append(sets, nil)
		}
		sets[n] = append(sets[n], i)
	}
	return sets
}

// cut splits a large component where few samples cross, and none against the order.
func cut(m *spec.Model, component []int) [][]int {
	if len(component) < 2*laneSize {
		return [][]int{component}
	}
	place := make(map[int]int, len(component))
	for p, i := range component {
		place[i] = p
	}
	// crossing[p] is how many more agents' samples cross a cut before p than one before p-1.
	crossing, lastReader := make([]int, len(component)+1), make([]int, len(component))
	for p, i := range component {
		for _, in := range m.Agents[i].Inputs {
			switch from, inside := place[in.Agent]; {
			case inside && from > p:
				crossing[p+1] += maxCrossing + 1
				crossing[from+1] -= maxCrossing + 1
			case inside:
				lastReader[from] = p
			}
		}
	}
	for from, to := range lastReader {
		if to > from {
			crossing[from+1]++
			crossing[to+1]--
		}
	}
	var pieces [][]int
	begin, width := 0, 0
	for p := range component {
		if width += crossing[p]; p-begin >= laneSize && len(component)-p >= laneSize/2 && width <= maxCrossing {
			pieces, begin = append(pieces, component[begin:p:p]), p
		}
	}
	return append(pieces, component[begin:])
}

// pack shares pieces out over lanes. Virtual time uses every core. Real time does so only for
// many agents, because each lane costs a wake-up at every tick.
func pack(pieces [][]int, cores int, virtual bool) [][]int {
	total := 0
	for _, piece := range pieces {
		total += len(piece)
	}
	share := max((total+cores-1)/cores, 2*laneSize)
	if virtual {
		share = min((total+cores-1)/cores, laneSize, max(smallLane, total/manyLanes))
	}
	var lanes [][]int
	for _, piece := range pieces {
		if last := len(lanes) - 1; last >= 0 && len(lanes[last])+len(piece)/2 < share {
			lanes[last] = append(lanes[last], piece...)
		} else {
			lanes = append(lanes, slices.Clip(piece))
		}
	}
	return lanes
}

// byHome makes one lane of each home, however much it then has to wait.
func byHome(m *spec.Model, homes []int) []Lane {
	lanes := make([]Lane, slices.Max(append(homes, elsewhere))+1)
	for _, i := range m.Order {
		if homes[i] != elsewhere {
			lanes[homes[i]].Agents = append(lanes[homes[i]].Agents, i)
		}
	}
	return lanes
}
