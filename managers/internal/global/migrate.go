package global

import (
	"maps"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
)

// maxMoves is how many moves the state remembers.
const maxMoves = 100

// Anchor says why rebalancing must leave an agent where it is, or nothing if it may move.
func (s *State) Anchor(d *contract.Deployment, agent int) string {
	switch slot := &d.Slots[agent]; {
	case d.Model.Virtual:
		return "runs in virtual time"
	case !d.Started || d.Failure != "" || slices.Contains(s.Finished[d.Model.Name], slot.Node):
		return "is not running"
	case d.Model.Agents[agent].Container != "":
		return "is pinned"
	case slot.Manual:
		return "was placed by an operator"
	case slot.Held:
		return "is held"
	}
	return ""
}

// Barred says why a node cannot take an agent from a peer, or nothing if it can.
func (s *State) Barred(node string, d *contract.Deployment, agent int) string {
	n := s.Nodes[node]
	if n != nil && closed(n) != "" {
		return closed(n)
	}
	return obstacle(n, d, &d.Model.Agents[agent])
}

// decideMigrate checks again all that two peers assumed when they agreed on a move.
func decideMigrate(s *State, c *Command, req *contract.Request, now int64) error {
	d, err := s.Deployment(req.Model)
	if err != nil {
		return err
	}
	i, err := find(d, req.Agent)
	if err != nil {
		return err
	}
	agreed, slot := req.Migration, d.Slots[i]
	switch anchor, barred := s.Anchor(d, i), s.Barred(req.Node, d, i); {
	case agreed == nil || agreed.From == req.Node:
		return contract.Wrong.Errorf("a migration of agent %q needs two nodes", req.Agent)
	case d.ID != agreed.Run || slot.Node != agreed.From || slot.Epoch != agreed.Epoch:
		return contract.Outdated.Errorf("agent %q has changed hands since node %s offered it", req.Agent, agreed.From)
	case now > agreed.Before:
		return contract.Outdated.Errorf("node %s no longer keeps room for agent %q", req.Node, req.Agent)
	case anchor != "":
		return contract.Wrong.Errorf("agent %q %s", req.Agent, anchor)
	case barred != "":
		return contract.Wrong.Errorf("agent %q cannot move to node %s, which %s", req.Agent, req.Node, barred)
	}
	slot.Node, slot.Epoch, slot.Prior, slot.Reason = req.Node, s.Revision+1, slot.Epoch, agreed.Reason
	slot.From, slot.FailedOver = agreed.From, false
	if slot.Left == req.Node {
		slot.Left = ""
	}
	next := revise(d)
	next.Slots[i] = slot
	c.put(req.Model, next)
	return nil
}

// movesOf lists the agents that a command takes from one node to another.
func movesOf(s *State, c *Command, date time.Time) (moves []contract.Moved) {
	for _, name := range slices.Sorted(maps.Keys(c.Put)) {
		old, next := s.Models[name], c.Put[name]
		if old == nil || old.ID != next.ID {
			continue
		}
		for i, slot := range next.Slots {
			if slot.Epoch <= s.Revision || slot.Born == slot.Epoch {
				continue
			}
			was, known := i, true
			if next.Model != nil {
				was, known = old.Model.Find(next.Model.Agents[i].Name)
			}
			if known && old.Slots[was].Node != slot.Node {
				moves = append(moves, contract.Moved{
					Time: date, Model: name, Agent: old.Model.Agents[was].Name,
					From: old.Slots[was].Node, To: slot.Node, Reason: slot.Reason,
				})
			}
		}
	}
	return moves
}

func latest(moves []contract.Moved) []contract.Moved { return moves[max(len(moves)-maxMoves, 0):] }
