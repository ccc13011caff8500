package spec

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

// A Verdict says what a change of its model does to an agent. A later one disturbs it more.
type Verdict uint8

// The verdicts.
const (
	// Same leaves the agent alone.
	Same Verdict = iota
	// Rewired keeps the agent alive, with other inputs or rules.
	Rewired
	// Restarted closes the agent, and starts a successor with its state.
	Restarted
	// Reset closes the agent, and starts a successor without its state.
	Reset
	// Added starts an agent that the model did not have.
	Added
)

func (v Verdict) String() string {
	return [...]string{"same", "rewired", "restarted", "reset", "added"}[v]
}

// A Change is what becomes of one agent.
type Change struct {
	// Reason completes "because". It is empty for an agent that is the same, or added.
	Reason string
	// Old is the agent's index in the old model, unless it is added.
	Old     int
	Verdict Verdict
	// ParamsOnly says that the agent is restarted for its parameters, and would otherwise be the same.
	ParamsOnly bool
	// Resharded says that the agent, or the one whose shard it is, hands its keys over to another number of shards.
	Resharded bool
}

// A Difference is all that changes from one model to the next.
type Difference struct {
	// Agents has one element for each agent of the new model.
	Agents []Change
	// Removed holds indexes in the old model.
	Removed []int
}

// Diff matches the agents of two models by name, and gives each a verdict. The old model may be nil.
// What `apply` reports and what a container does both follow from it, and from nothing else.
func Diff(old, next *Model) Difference {
	d := Difference{Agents: make([]Change, len(next.Agents))}
	if old == nil {
		old = new(Model)
	}
	if touched, only := touchedAgents(old, next); only {
		for j := range d.Agents {
			d.Agents[j].Old = j
		}
		for _, j := range touched {
			d.Agents[j].judge(old, next, j)
		}
		return d
	}
	var index map[string]int
	stays := make([]bool, len(old.Agents))
	for j := range next.Agents {
		i, found := j, j < len(old.Agents) && old.Agents[j].Name == next.Agents[j].Name
		if !found {
			if index == nil {
				index = old.Index()
			}
			i, found = index[next.Agents[j].Name]
		}
		if !found {
			d.Agents[j].Verdict = Added
			continue
		}
		stays[i], d.Agents[j].Old = true, i
		switch from, to := old.KeyHolder(i), next.KeyHolder(j); {
		case from != nil && to != nil && from.Keyed.Shards != to.Keyed.Shards:
			d.reshard(j, from, to, &next.Agents[j])
		default:
			d.Agents[j].judge(old, next, j)
		}
	}
	for i := range old.Agents {
		if !stays[i] {
			d.Removed = append(d.Removed, i)
		}
	}
	return d
}

// touchedAgents lists the agents of next that are not copies of those in old. It reports whether only those can have changed,
// which is so if they keep their places, and all that others know them by.
func touchedAgents(old, next *Model) (touched []int, only bool) {
	if len(old.Agents) != len(next.Agents) {
		return nil, false
	}
	for j := range next.Agents {
		if Copied(old.Agents[j:j+1], next.Agents[j:j+1]) {
			continue
		}
		a, b := &old.Agents[j], &next.Agents[j]
		if a.Name != b.Name || a.Keyed != nil || b.Keyed != nil || !slices.Equal(a.Shape.Attributes, b.Shape.Attributes) {
			return nil, false
		}
		touched = append(touched, j)
	}
	return touched, true
}

// judge compares agent j of next with the old one.
func (c *Change) judge(old, next *Model, j int) {
	a, b := &old.Agents[c.Old], &next.Agents[j]
	c.Verdict, c.Reason = compare(old, a, next, b)
	c.ParamsOnly = c.Verdict == Restarted && paramsOnly(old, a, next, b)
}

// reshard judges agent j, whose number of shards has changed, by an old and a new holder of its keys.
func (d *Difference) reshard(j int, from, to, a *Agent) {
	c := &d.Agents[j]
	c.Verdict, c.Reason = Reset, whyReset(from, to)
	if c.Reason != "" {
		return
	}
	c.Verdict, c.Reason, c.Resharded = Restarted, "the number of shards has changed, and the keys are handed over", true
	if a.Role == Merger {
		for _, shard := range a.Inputs {
			d.Agents[shard.Agent].Resharded = true
		}
	}
}

func compare(old *Model, a *Agent, next *Model, b *Agent) (Verdict, string) {
	if reason := whyReset(a, b); reason != "" {
		return Reset, reason
	}
	if reason := whyRestarted(a, b); reason != "" {
		return Restarted, reason
	}
	sameInput := func(x, y Input) bool {
		from, to := &old.Agents[x.Agent], &next.Agents[y.Agent]
		sameSource := from.Name == to.Name && from.Shape.Attributes[x.Attribute].Name == to.Shape.Attributes[y.Attribute].Name
		y.Agent, y.Attribute = x.Agent, x.Attribute
		return sameSource && (x == y || reflect.DeepEqual(x, y))
	}
	switch {
	case !slices.EqualFunc(a.Inputs, b.Inputs, sameInput):
		return Rewired, "its inputs have changed"
	case a.OnFailure != b.OnFailure || a.Timeout != b.Timeout || a.MaxLag != b.MaxLag:
		return Rewired, "its on-failure, timeout or max-lag has changed"
	case a.Exclusive != b.Exclusive:
		return Rewired, fmt.Sprintf("exclusive has become %t", b.Exclusive)
	case a.History != b.History:
		return Rewired, "how much history it keeps has changed"
	case !slices.Equal(a.Exposed, b.Exposed):
		return Rewired, "what it exposes has changed"
	case a.Container != b.Container || a.Where != b.Where || !slices.Equal(a.Sends, b.Sends):
		return Rewired, "where it may run has changed"
	case a.CPU != b.CPU || a.Memory != b.Memory || a.Bytes != b.Bytes || a.ZeroCPU != b.ZeroCPU || a.ZeroBytes != b.ZeroBytes:
		return Rewired, "its estimates have changed"
	}
	return Same, ""
}

// paramsOnly reports whether two agents differ in their parameters, and in no more than what their class has noted of those.
func paramsOnly(old *Model, a *Agent, next *Model, b *Agent) bool {
	reverted, shape := *b, *b.Shape
	reverted.Params, reverted.Shape, shape.Memo = a.Params, &shape, a.Shape.Memo
	verdict, _ := compare(old, a, next, &reverted)
	return verdict == Same && !slices.Equal(a.Params, b.Params)
}

func whyReset(a, b *Agent) string {
	switch {
	case a.Class != b.Class:
		return "its class has changed from " + a.Class
	case a.Custom != b.Custom:
		return "its class has changed from " + a.DescribeClass()
	case (a.Tasks == nil) != (b.Tasks == nil):
		return "its mode has changed"
	case a.Role != b.Role, (a.Keyed == nil) != (b.Keyed == nil):
		return "it has gained or lost its key"
	case a.Keyed != nil && a.KeyType() != b.KeyType():
		return "the type of its key has changed"
	}
	return ""
}

func whyRestarted(a, b *Agent) string {
	if !slices.Equal(a.Params, b.Params) {
		return "its parameters have changed"
	}
	if a.Build != b.Build {
		return "its plugin has another build"
	}
	if reason := whyReshaped(a.Shape, b.Shape); reason != "" {
		return reason
	}
	switch {
	case a.Keyed != b.Keyed:
		x, y := *a.Keyed, *b.Keyed
		x.Shape, y.Shape = nil, nil
		if !reflect.DeepEqual(x, y) {
			return "its keys, their limits or their inputs have changed"
		}
		return whyReshaped(a.Keyed.Shape, b.Keyed.Shape)
	case a.Tasks != b.Tasks:
		if a.Tasks.Queue != b.Tasks.Queue || a.Tasks.TTL != b.Tasks.TTL {
			return "its queue or ttl has changed"
		}
		return whyReshaped(a.Tasks.Shape, b.Tasks.Shape)
	}
	return ""
}

// whyReshaped compares what an agent learns at its start. One that writes an attribute which has lost its readers does no harm.
func whyReshaped(a, b *agents.Shape) string {
	switch {
	case a == b:
		return ""
	case a.Zone != b.Zone:
		return "the model's zone has changed"
	case a.Period != b.Period:
		return "its period has changed"
	case !slices.Equal(a.Inputs, b.Inputs) || a.Loop != b.Loop:
		return "its inputs have changed"
	case !slices.EqualFunc(a.Attributes, b.Attributes, func(x, y agents.Attribute) bool { return x.Name == y.Name && x.Type == y.Type }):
		return "its attributes have changed"
	case a.Files != b.Files || a.Reads != b.Reads || a.Writes != b.Writes || !a.First.Equal(b.First) || a.Reads != "" && a.Memo != b.Memo:
		return "its file has changed"
	case a.Node != b.Node:
		return "where it may run has changed"
	case a.Traits != b.Traits || a.Memo != b.Memo || a.Virtual != b.Virtual || !slices.Equal(a.Secrets, b.Secrets):
		return "its class describes it differently"
	}
	for i, attribute := range b.Attributes {
		if attribute.Read && !a.Attributes[i].Read {
			return fmt.Sprintf("its attribute %q has got its first reader", attribute.Name)
		}
	}
	return ""
}
