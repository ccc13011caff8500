package container

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/driver"
)

// Obstacle tells why an agent would not carry out an operation now, or returns "". The error says that it is not here.
func (c *Container) Obstacle(ctx context.Context, id, agent string, verb spec.Verb) (string, error) {
	r := c.run(id)
	if r == nil {
		return "", ErrNotHere
	}
	d, member := r.current().find(agent)
	if d == nil {
		return "", ErrNotHere
	}
	if a := d.Members[member].Agent; verb != spec.Force && !c.node.homes.Builtin(a) {
		return fmt.Sprintf("its class %s is not the built-in one", a.Class), nil
	}
	if err := d.Operable(); errors.Is(err, driver.ErrCannotForce) {
		return err.Error(), nil
	} else if err != nil { // it may be between two lanes
		return "", err
	}
	r.report(ctx, []*driver.Driver{d})
	switch m := d.Members[member]; {
	case verb == spec.Force && m.Agent.Keyed == nil: // the lane does that, whatever state the agent is in
	case m.Status.State() == lane.Holding:
		return "it is held", nil
	case m.Status.State() == lane.Failed:
		return "it has failed", nil
	}
	if d.Leased() && r.leases.Left(agent, d.Members[member].Slot.Epoch) == 0 {
		return "", errors.New("it waits for a lease")
	}
	if verb != spec.Press {
		return "", nil
	}
	reply, err := d.Send(ctx, member, agents.Message{Performative: agents.QueryRef, Ontology: lane.RefusalOntology, Receivers: []string{agent}})
	return reply.Content, err
}

// Confirm takes a checkpoint, and returns nil if that is secured and the agent had carried out its operations by then.
// It means those of a version of the deployment, or of a later one.
func (c *Container) Confirm(ctx context.Context, id, agent string, version uint64) error {
	r := c.run(id)
	if r == nil {
		return ErrNotHere
	}
	return r.do(ctx, func() error {
		now := r.current()
		d, member := now.find(agent)
		if d == nil || now.Version < version {
			return ErrNotHere
		}
		operations := now.OperationsOf(now.Index[agent])
		if len(operations) == 0 { // a force has been released since
			return nil
		}
		r.checkpoint()
		switch done, secured := d.Operated(member, operations[len(operations)-1].At); {
		case !done:
			return errors.New("it has not carried it out")
		case !secured || r.checkpoints.Failed():
			return errors.New("it has carried it out, but no checkpoint of that could be secured")
		}
		return nil
	})
}

// forced reports whether an attribute of an agent, or any for "", is to be forced now.
func (r *run) forced(a *arrangement, agent, attribute string) bool {
	return len(a.Operations) > 0 && slices.ContainsFunc(a.OperationsOf(a.Index[agent]), func(o spec.Operation) bool {
		return o.Verb == spec.Force && (attribute == "" || o.Attribute == attribute) && !o.Over(time.Duration(r.node.Clock.Now()-a.Start))
	})
}

// Alarms returns the alarms that are not normal of some agents or shards: all of them or, given one key, only its own.
// It leaves out the agents that do not answer.
func (c *Container) Alarms(ctx context.Context, id string, names []string, key ...string) map[string][]spec.Alarm {
	r := c.run(id)
	if r == nil {
		return nil
	}
	query := agents.Message{Performative: agents.QueryRef, Ontology: lane.AlarmsOntology}
	if len(key) > 0 {
		query.Ontology, query.Content = lane.AlarmOntology, key[0]
	}
	now, byLane := r.current(), map[*driver.Driver][]string{}
	all := map[string][]spec.Alarm{}
	for _, name := range names {
		switch d, member := now.find(name); {
		case d == nil:
		case c.node.homes.Builtin(d.Members[member].Agent):
			byLane[d] = append(byLane[d], name)
		default: // a user's class hides the built-in one
			all[name] = nil
		}
	}
	var mu sync.Mutex
	var asking sync.WaitGroup
	for _, names := range byLane { // so that a busy lane costs only its own agents
		asking.Go(func() {
			for _, name := range names {
				if alarms, err := now.alarms(ctx, name, query); err == nil {
					mu.Lock()
					all[name] = alarms
					mu.Unlock()
				}
			}
		})
	}
	asking.Wait()
	return all
}

func (a *arrangement) alarms(ctx context.Context, agent string, query agents.Message) ([]spec.Alarm, error) {
	query.Receivers = []string{agent}
	reply, err := a.send(ctx, agent, query)
	if err != nil {
		return nil, err
	}
	if reply.Performative != agents.Inform {
		return nil, fmt.Errorf("agent %q: %s", agent, reply.Content)
	}
	return lane.DecodeAlarms([]byte(reply.Content))
}
