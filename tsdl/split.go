package tsdl

import (
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
)

const (
	// strictWait outlasts a failover. A merger waits so long for a shard, because only merging in order
	// lets a replay give the same instants again; and a key and its value wait for each other.
	strictWait = 10 * time.Second
)

// batchAttribute is all that a shard or a packer has to say to its merger.
var batchAttribute = agents.Attribute{Name: "batch", Type: agents.String, Read: true}

// split gives a sound model's agents the form in which they run: a keyed one gets its description,
// and one with shards or tasks becomes parts that lead to a merger of its name.
func (c *checker) split(m *spec.Model) {
	if !slices.ContainsFunc(c.drafts, func(d draft) bool { return d.spread != nil }) {
		return
	}
	s := splitter{checker: c, model: m, group: make([]int, len(m.Agents))}
	for g, group := range c.groups {
		for _, i := range group {
			s.group[i] = g
		}
	}
	parts, places, count := make([][]spec.Agent, len(m.Agents)), make([]int, len(m.Agents)), 0
	for i := range m.Agents {
		parts[i] = s.partsOf(i)
		count += len(parts[i])
		places[i] = count - 1
	}
	all, order := make([]spec.Agent, 0, count), make([]int, 0, count)
	for i := range parts {
		for p, part := range parts[i] {
			part.Inputs = slices.Clone(part.Inputs)
			for j := range part.Inputs {
				if in := &part.Inputs[j]; p > 0 && part.Role == spec.Merger {
					in.Agent += places[i] - p
				} else {
					in.Agent = places[in.Agent]
				}
			}
			all = append(all, part)
		}
	}
	for _, i := range m.Order {
		for p := range parts[i] {
			order = append(order, places[i]-len(parts[i])+1+p)
		}
	}
	m.Agents, m.Order = all, order
}

type splitter struct {
	*checker
	model *spec.Model
	// group gives each agent's, among the checker's groups.
	group []int
}

// keyOf returns the attribute in which an agent writes its key, or -1.
func (s splitter) keyOf(agent int) int {
	if s.drafts[agent].key == "" {
		return -1
	}
	return len(s.model.Agents[agent].Shape.Attributes) - 1
}

// partsOf returns an agent as it runs. The inputs of a merger index the parts before it.
func (s splitter) partsOf(i int) []spec.Agent {
	a, d := s.model.Agents[i], &s.drafts[i]
	visible, own := a.Shape, a.Shape
	if d.key != "" {
		own = withoutKey(visible)
	}
	switch {
	case d.spread == nil, d.key == "" && !d.spread.task:
		s.silenceKeys(&a)
		return []spec.Agent{a}
	case d.spread.task:
		merger := mergerOf(a, []spec.Agent{s.packerOf(i, own)})
		merger[1].Tasks, merger[1].Shape.Secrets = &spec.Tasks{Shape: own, Queue: d.spread.queue, TTL: d.spread.ttl}, own.Secrets
		merger[1].Shape.Reads = own.Reads // its tasks run where the file is
		if merger[1].CPU, merger[1].ZeroCPU, merger[1].Memory = a.CPU, a.ZeroCPU, a.Memory; a.OnFailure == spec.Restart {
			merger[1].OnFailure = spec.Resume // each task starts afresh anyway
		}
		return merger
	}
	if s.describeKeys(i, &a, own); d.spread.shards == 0 {
		return []spec.Agent{a}
	}
	shards, shape := make([]spec.Agent, d.spread.shards), *a.Shape
	shape.Attributes = []agents.Attribute{batchAttribute}
	for n := range shards {
		shard, keyed, share := a, *a.Keyed, float64(len(shards))
		keyed.Shard, keyed.Shards = n, len(shards)
		shard.Name, shard.Of, shard.Shape, shard.Keyed = spec.ShardName(a.Name, n), a.Name, &shape, &keyed
		shard.CPU, shard.Memory, shard.Bytes = a.CPU/share, a.Memory/share, a.Bytes/share
		shards[n] = shard
	}
	a.Shape = visible
	return mergerOf(a, shards)
}

// packerOf returns the part that gathers the inputs of an agent's tasks. The worker decides what
// missing and stale ones mean, so the packer does not depend on the parameters.
func (s splitter) packerOf(i int, own *agents.Shape) spec.Agent {
	a := s.model.Agents[i]
	shape := agents.Shape{
		Period: own.Period, Virtual: own.Virtual, Files: own.Files, Node: own.Node, Traits: agents.Sink,
		Inputs: slices.Clone(a.Shape.Inputs), Attributes: []agents.Attribute{batchAttribute},
	}
	for j := range shape.Inputs {
		shape.Inputs[j].Optional, shape.Inputs[j].Tolerant = true, true
	}
	a.Of, a.Role, a.Params, a.Shape, a.CPU, a.Memory, a.Bytes = a.Name, spec.Packer, nil, &shape, 0, 0, 0
	if key := s.keyOf(i); key < 0 {
		s.silenceKeys(&a)
	} else {
		a.Shape = new(shape)
		a.Shape.Attributes = []agents.Attribute{batchAttribute, s.model.Agents[i].Shape.Attributes[key]}
		s.describeKeys(i, &a, &shape)
	}
	a.Name, a.Exposed = spec.PackerName(a.Name), nil
	return a
}

// mergerOf returns some parts, followed by the merger that shows them as the given agent.
func mergerOf(a spec.Agent, parts []spec.Agent) []spec.Agent {
	shape := a.Shape
	a.Shape = &agents.Shape{Virtual: shape.Virtual, Files: shape.Files, Node: shape.Node, Attributes: shape.Attributes}
	a.Role, a.Keyed, a.Inputs, a.CPU, a.Memory, a.Exclusive = spec.Merger, nil, nil, 0, 0, false
	for p := range parts {
		a.Inputs = append(a.Inputs, spec.Input{Agent: p, Wait: strictWait, Strict: true})
		a.Shape.Inputs = append(a.Shape.Inputs, agents.Binding{Label: parts[p].Name, Type: agents.String, Optional: true, Tolerant: true})
	}
	return append(parts, a)
}

// silenceKeys keeps a key from triggering an agent that reads more of its producer. The key only
// says whose the other values are, so an alarm that is seldom written is as seldom read.
func (s splitter) silenceKeys(a *spec.Agent) {
	var others map[int]bool
	for j, in := range a.Inputs {
		if key := s.keyOf(in.Agent); key >= 0 && in.Attribute != key && !a.Shape.Inputs[j].Delayed {
			if others == nil {
				others, a.Inputs = map[int]bool{}, slices.Clone(a.Inputs)
			}
			others[in.Agent] = true
		}
	}
	for j, in := range a.Inputs {
		if others[in.Agent] && in.Attribute == s.keyOf(in.Agent) {
			a.Inputs[j].Silent = true
		}
	}
}

// describeKeys turns agent i, whose last input is its key, into one that holds instances of the
// given shape. It reads their inputs as they come, and leaves their options to each instance.
func (s splitter) describeKeys(i int, a *spec.Agent, instance *agents.Shape) {
	given, bindings, spread := a.Inputs, a.Shape.Inputs, s.drafts[i].spread
	last := len(given) - 1
	key, keyType := given[last], bindings[last].Type
	k := &spec.Keyed{Name: a.Name, Label: spread.key, Shape: instance, Max: spread.maxKeys, Idle: spread.idle}
	for _, text := range spread.keys {
		value, _ := agents.ParseValue(keyType, text) // it has been checked
		k.Listed = append(k.Listed, value)
	}
	a.Keyed, a.Inputs, a.Shape = k, nil, new(*a.Shape)
	a.Shape.Inputs = nil
	read := func(in spec.Input, b agents.Binding) int {
		b.Optional, b.Tolerant = true, true
		a.Inputs, a.Shape.Inputs = append(a.Inputs, in), append(a.Shape.Inputs, b)
		return len(a.Inputs) - 1
	}
	k.Keys = []int{read(key, bindings[last])}
	keyFrom, origins := map[int]int{key.Agent: 0}, s.originsOf(key.Agent)
	for j, b := range instance.Inputs {
		in := given[j]
		planned := spec.KeyedInput{Source: spec.Held, Initial: in.Initial, Fallback: in.Fallback, MaxAge: in.MaxAge}
		attribute := keyIn(s.model, in.Agent, key, spread.key)
		switch {
		case in.Attribute == attribute && (in.Agent == i || !b.Delayed):
			planned.Source = spec.OwnKey
		case in.Agent == i:
			planned.Source, planned.Index = spec.OwnAttribute, in.Attribute
		case b.Delayed && s.group[in.Agent] == s.group[i], attribute < 0 && !s.meets(in.Agent, origins):
			planned.Source, planned.Index = spec.Shared, read(in, b)
		default:
			if _, known := keyFrom[in.Agent]; attribute >= 0 && !known {
				keyFrom[in.Agent] = len(k.Keys)
				label := s.model.Agents[in.Agent].Name + "." + spread.key
				k.Keys = append(k.Keys, read(spec.Input{Agent: in.Agent, Attribute: attribute, Wait: in.Wait}, agents.Binding{Label: label, Type: keyType}))
			} else if attribute < 0 {
				in.Wait, in.Strict, a.Inputs[0].Wait, a.Inputs[0].Strict = strictWait, true, strictWait, true
			}
			in.Initial, in.Fallback, in.MaxAge, b.Delayed = nil, nil, 0, false
			planned.Index, planned.Key = read(in, b), keyFrom[in.Agent]
		}
		k.Inputs = append(k.Inputs, planned)
	}
	s.silenceKeys(a)
}

// An origin is what makes instants: all agents of one period, or one agent that starts itself.
type origin struct {
	period time.Duration
	agent  int
}

// originsOf returns the origins of the instants in which an agent steps.
func (s splitter) originsOf(agent int) map[origin]bool {
	origins, seen := map[origin]bool{}, map[int]bool{agent: true}
	for todo := []int{agent}; len(todo) > 0; todo = todo[1:] {
		a, triggered := &s.model.Agents[todo[0]], false
		if a.Shape.Period > 0 {
			origins[origin{period: a.Shape.Period}] = true
			continue
		}
		for j, in := range a.Inputs {
			if a.Shape.Inputs[j].Delayed {
				continue
			}
			if triggered = true; !seen[in.Agent] {
				seen[in.Agent], todo = true, append(todo, in.Agent)
			}
		}
		if !triggered {
			origins[origin{agent: todo[0]}] = true
		}
	}
	return origins
}

// meets reports whether an agent steps in instants of the given origins.
func (s splitter) meets(agent int, origins map[origin]bool) bool {
	for o := range s.originsOf(agent) {
		if origins[o] {
			return true
		}
	}
	return false
}
