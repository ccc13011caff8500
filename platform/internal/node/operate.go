package node

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/internal/wakeup"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/mesh"
)

// An operation takes three steps. The agent's node is asked whether the agent could carry it out now. Then raft puts it in
// the deployment, from where any owner of the agent takes it. Last, the owner confirms that a secured checkpoint has its effect.

// maxLasting bounds how long a force or a shelving with an end may last.
const maxLasting = 366 * 24 * time.Hour

// An inquiry is about an operation of one agent or shard.
type inquiry struct {
	Run, Agent string
	Verb       spec.Verb
	// Version is that of the deployment which has the operation. Zero asks what stands in its way.
	Version uint64
}

var inquiryService = mesh.Service[inquiry, string]("agent.inquire")

func (n *Node) inquireHere(ctx context.Context, q inquiry) (obstacle string, err error) {
	if q.Version == 0 {
		return n.container.Obstacle(ctx, q.Run, q.Agent, q.Verb)
	}
	return "", n.container.Confirm(ctx, q.Run, q.Agent, q.Version)
}

// inquire asks the agent's node, whichever that is by now, until it answers or ctx ends.
func (n *Node) inquire(ctx context.Context, model string, q inquiry) (obstacle string, err error) {
	var last error
	for wait := searchPause; ; wait = min(2*wait, time.Second) {
		d, i, err := n.find(model, q.Agent)
		if err != nil {
			return "", err
		}
		node := d.Slots[i].Node
		switch node {
		case n.config.Name:
			obstacle, err = n.inquireHere(ctx, q)
		case "":
			return "", errors.New("no node can run it")
		default:
			attempt, cancel := context.WithTimeout(ctx, searchTime) // the node may have died meanwhile
			obstacle, err = inquiryService.Call(attempt, n.cluster.mesh, node, q)
			cancel()
		}
		if err == nil {
			return obstacle, nil
		}
		if last == nil || ctx.Err() == nil {
			last = fmt.Errorf("on node %s: %w", node, err)
		}
		if wakeup.Sleep(ctx, wait); ctx.Err() != nil {
			return "", last
		}
	}
}

// A Target is an agent of a running model or, with a Key, one of its instances.
type Target struct {
	Model, Agent string
	Key          *string
}

// A subject is a target that has been found.
type subject struct {
	*managers.Deployment
	agent int
	// operation has all that follows from the target.
	operation spec.Operation
	// holders are the agent itself, or the shards that carry out the operation.
	holders []string
}

// findSubject checks a target, and that its key exists.
func (n *Node) findSubject(ctx context.Context, t Target, verb spec.Verb) (*subject, error) {
	d, i, err := n.find(t.Model, t.Agent)
	if err != nil {
		return nil, err
	}
	if d.Model.Virtual {
		return nil, managers.Wrong.Errorf("model %q runs in virtual time, where results depend on the model alone", t.Model)
	}
	s := &subject{Deployment: d, agent: i, operation: spec.Operation{Agent: t.Agent, Verb: verb, Keyed: t.Key != nil}}
	if err := s.operation.Check(d.Model, i); err != nil && verb != spec.Force {
		return nil, managers.Wrong.Errorf("%v", err)
	}
	if t.Key == nil {
		for j := range d.Model.Agents {
			if d.Model.Operated(j) == t.Agent {
				s.holders = append(s.holders, d.Model.Agents[j].Name)
			}
		}
		return s, nil
	}
	if _, err := n.Get(ctx, t.Model, t.Agent, *t.Key); err != nil {
		return nil, err
	}
	holder, keyed := d.Model.FindKey(i, *t.Key)
	if !keyed {
		return nil, managers.Outdated.Errorf("model %q has changed meanwhile", t.Model)
	}
	key, err := agents.ParseValue(d.Model.Agents[holder].KeyType(), *t.Key)
	s.operation.Key, s.holders = key.String(), []string{d.Model.Agents[holder].Name}
	return s, err
}

// operate returns nil once the operations have taken effect for good. They last for the given time, unless that is zero.
func (n *Node) operate(ctx context.Context, s *subject, lasting time.Duration, operations ...spec.Operation) (*managers.Change, error) {
	if lasting < 0 || lasting > maxLasting {
		return nil, managers.Wrong.Errorf("%v is not between zero and a year", lasting)
	}
	model, name, q := s.Model.Name, s.operation.Agent, inquiry{Run: s.ID, Verb: s.operation.Verb}
	for i := range operations {
		if err := operations[i].Check(s.Model, s.agent); err != nil {
			return nil, managers.Wrong.Errorf("%v", err)
		}
	}
	search, cancel := context.WithTimeout(ctx, searchTime)
	defer cancel()
	for _, q.Agent = range s.holders {
		if obstacle, err := n.inquire(search, model, q); err != nil {
			return nil, managers.Unavailable.Errorf("agent %q cannot be reached (%v); nothing has changed", name, err)
		} else if obstacle != "" {
			return nil, managers.Failed.Errorf("cannot %s agent %q: %s", q.Verb, name, obstacle)
		}
	}
	// The wait ends before the operation's life does, so that one which has lapsed cannot pass for carried out.
	ctx, cancel = context.WithTimeout(ctx, spec.OperationLife)
	defer cancel()
	now := time.Duration(n.time.Clock.Now() - s.Start)
	for i := range operations {
		if operations[i].At = now; lasting > 0 {
			operations[i].Until = now + lasting
		}
	}
	change, err := n.Command(ctx, managers.Request{Action: managers.Operate, Model: model, Run: s.ID, Operations: operations})
	if err != nil {
		return nil, err
	}
	q.Version = change.Version
	for _, q.Agent = range s.holders {
		if _, err := n.inquire(ctx, model, q); err != nil && q.Verb == spec.Force {
			return nil, managers.Unavailable.Errorf("agent %q has not confirmed the force (%v); it stands until it ends or is released", name, err)
		} else if err != nil {
			return nil, managers.Unavailable.Errorf("agent %q has not confirmed the %s (%v); if it has had no effect in %v, it will have none", name, q.Verb, err, spec.OperationLife)
		}
	}
	return change, nil
}

// Press presses a button.
func (n *Node) Press(ctx context.Context, t Target) (*managers.Change, error) {
	s, err := n.findSubject(ctx, t, spec.Press)
	if err != nil {
		return nil, err
	}
	return n.operate(ctx, s, 0, s.operation)
}

// A Forcing says what readers are to see of an agent.
type Forcing struct {
	// Values holds text for each attribute. Null, with Stale, keeps the agent's own value, and no attribute at all means all.
	Values map[string]*string `json:"values,omitempty"`
	Stale  bool               `json:"stale,omitempty"`
}

// Force forces attributes for the given time or, for zero, until they are released.
func (n *Node) Force(ctx context.Context, t Target, f Forcing, lasting time.Duration) (*managers.Change, error) {
	s, err := n.findSubject(ctx, t, spec.Force)
	if err != nil {
		return nil, err
	}
	names := slices.Sorted(maps.Keys(f.Values))
	if len(names) == 0 && f.Stale {
		shape := s.Model.Agents[s.agent].Shape
		if holder := s.Model.KeyHolder(s.agent); holder != nil {
			shape = holder.Keyed.Shape
		}
		for _, a := range shape.Attributes {
			names = append(names, a.Name)
		}
	}
	if len(names) == 0 {
		return nil, managers.Wrong.Errorf("there is nothing to force; give ATTRIBUTE=VALUE, or --stale for an agent with attributes")
	}
	var forces []spec.Operation
	for _, name := range names {
		o := s.operation
		o.Attribute, o.Stale, o.KeepsValue = name, f.Stale, f.Values[name] == nil
		if !o.KeepsValue {
			o.Value = *f.Values[name]
		} else if !o.Stale {
			return nil, managers.Wrong.Errorf("%q has no value; give ATTRIBUTE=VALUE, or --stale", name)
		}
		forces = append(forces, o)
	}
	return n.operate(ctx, s, lasting, forces...)
}
