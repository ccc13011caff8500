package global

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
)

// decide works out the command for a request. It is empty if what is asked for already holds.
func decide(s *State, req *contract.Request, now int64) (*Command, *contract.Change, error) {
	c, change := new(Command), &contract.Change{Model: req.Model}
	var err error
	switch req.Action {
	case contract.Deploy, contract.Unset:
		change, err = decideDeploy(s, c, req, now)
	case contract.Stop, contract.Hold, contract.Resume, contract.Move, contract.Fail, contract.Finish:
		err = decideModel(s, c, req, change, now)
	case contract.Drain, contract.Undrain, contract.Remove, contract.Register:
		err = decideNode(s, c, req, change)
	case contract.Leave, contract.HandOver:
		decideLeave(s, c, req)
	case contract.CatchUp:
		decideCatchUp(s, c, req)
	case contract.Operate, contract.Release:
		err = decideOperations(s, c, req, change, now)
	case contract.Restore:
		err = decideRestore(s, c, req, change, now)
	case contract.Migrate:
		err = decideMigrate(s, c, req, now)
	case contract.CreateToken, contract.RevokeToken, contract.Approve:
		err = decideAccess(s, c, req)
	case contract.Expire:
		decideExpire(s, c, req, now)
		forgetRevisions(s, c, req)
	case contract.Record:
		c.Events = req.Events
	default:
		err = contract.Wrong.Errorf("the global manager has no action %q", req.Action)
	}
	if err != nil {
		return nil, nil, err
	}
	for name, d := range c.Put {
		notePlacements(s, name, d, change)
	}
	noteRequest(s, c, req, change)
	return c, change, nil
}

func decideModel(s *State, c *Command, req *contract.Request, change *contract.Change, now int64) error {
	d, err := s.Deployment(req.Model)
	if err != nil {
		return err
	}
	var next *contract.Deployment
	switch req.Action {
	case contract.Stop:
		c.Remove, change.EndedSettings = req.Model, contract.ShowSettings(d.Settings)
		for _, ended := range change.EndedSettings {
			change.Notes = append(change.Notes, fmt.Sprintf("%s loses its setting %s=%v", ended.Agent, ended.Parameter, ended.Set))
		}
		setAsideAll(s, c, d, req, change, now)
	case contract.Move:
		next, err = newPlacer(s, s.Nodes).move(d, req.Agent, req.Node)
	case contract.Finish:
		if d.ID == req.Run && !slices.Contains(s.Finished[req.Model], req.Node) {
			c.Finished = map[string]string{req.Model: req.Node}
		}
	case contract.Fail:
		if d.ID == req.Run && d.Started && d.Failure == "" {
			next = revise(d)
			next.Failure = req.Failure
		}
	default:
		next, err = hold(d, req.Agent, req.Action == contract.Hold)
	}
	if next != nil {
		c.put(req.Model, next)
	}
	return err
}

func decideNode(s *State, c *Command, req *contract.Request, change *contract.Change) error {
	known := s.Nodes[req.Node]
	if known == nil {
		return contract.Unknown.Errorf("the cluster has no node %q", req.Node)
	}
	switch n := *known; {
	case n.Solo:
		return contract.Wrong.Errorf("this is a run on one machine, not a cluster")
	case req.Action == contract.Register && n.ID != req.Self.ID:
		return contract.Unknown.Errorf("the cluster still knows another node as %q", req.Node)
	case req.Action == contract.Register:
		self := *req.Self
		self.Alive, self.Draining, self.Behind = true, n.Draining, n.Behind
		c.set(self)
	case req.Action == contract.Remove && n.Alive:
		return contract.Wrong.Errorf("node %s is alive; drain it and stop its process first", req.Node)
	case req.Action == contract.Remove:
		c.Forget = []string{req.Node}
	case n.Draining != (req.Action == contract.Drain):
		n.Draining = !n.Draining
		c.set(n)
	}
	if relocate(s, c); req.Action != contract.Undrain {
		noteStayers(s, c, req.Node, change)
	}
	return nil
}

// noteStayers lists the agents that a command leaves on a node.
func noteStayers(s *State, c *Command, node string, change *contract.Change) {
	for _, name := range slices.Sorted(maps.Keys(s.Models)) {
		d, slots := s.Models[name], s.Models[name].Slots
		if next := c.Put[name]; next != nil {
			slots = next.Slots
		}
		for i, slot := range slots {
			why := "no other node can run it and has room for it"
			if d.Model.Agents[i].Container != "" {
				why = "it is pinned"
			} else if d.Model.Virtual {
				why = "it runs in virtual time"
			}
			if slot.Node == node {
				change.Notes = append(change.Notes, fmt.Sprintf("%s/%s stays on node %s: %s", name, d.Model.Agents[i].Name, node, why))
			}
		}
	}
}

func notePlacements(s *State, name string, d *contract.Deployment, change *contract.Change) {
	m, prefix := d.Model, ""
	if m == nil {
		m = s.Models[name].Model
	}
	if name != change.Model {
		prefix = name + "/"
	}
	for i, slot := range d.Slots {
		if slot.Epoch <= s.Revision {
			continue
		}
		if n := s.Nodes[slot.Node]; n == nil || !n.Solo {
			if change.Placed == nil {
				change.Placed = map[string]string{}
			}
			change.Placed[prefix+m.Agents[i].Name] = slot.Node
		}
	}
}
