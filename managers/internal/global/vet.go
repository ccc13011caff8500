package global

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/acl"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
)

// vettedActions are those that stop healthy agents. A failover is not among them, since it has nothing to lose.
var vettedActions = []contract.Action{contract.Deploy, contract.Unset, contract.Move, contract.Migrate, contract.Drain}

// A placement is one agent on one node.
type placement struct{ node, model, agent string }

// commitVetted is like commit, but first asks each node whether it can run the agents that the command
// would start there. Other commands, such as a failover, go on meanwhile. A dry run commits nothing.
func (g *Manager) commitVetted(ctx context.Context, req *contract.Request, plan func(*State) (*Command, error)) error {
	vetted := map[placement]bool{}
	var c *Command
	var revision uint64
	for {
		var open map[placement]contract.Candidate
		err := g.commit(ctx, func(s *State) (_ *Command, err error) {
			// Planning is costly, so it is repeated only for another state, or for a migration's deadline.
			if c == nil || s.Revision != revision || req.Action == contract.Migrate {
				if c, err = plan(s); c == nil || err != nil {
					return nil, err
				}
				revision = s.Revision
				if slices.Contains(vettedActions, req.Action) {
					open = candidates(s, c)
					maps.DeleteFunc(open, func(p placement, _ contract.Candidate) bool { return vetted[p] })
				}
			}
			if len(open) > 0 || req.DryRun {
				return nil, nil
			}
			return c, nil
		})
		if err != nil || len(open) == 0 {
			return err
		}
		silence, refusal := g.vet(ctx, open)
		if refusal != nil {
			return refusal
		}
		if silence == nil {
			for p := range open {
				vetted[p] = true
			}
			continue
		}
		c = nil // the node answers, or is declared dead
		time.Sleep(retryPause)
		if err := g.Consensus.Barrier(ctx); err != nil {
			return contract.Unavailable.Errorf("%v, after %v", err, silence)
		}
	}
}

// vet asks all the candidates' nodes at once. It tells why one did not answer, and why one refused.
func (g *Manager) vet(ctx context.Context, candidates map[placement]contract.Candidate) (silence, refusal error) {
	byNode := map[string][]contract.Candidate{}
	for p, candidate := range candidates {
		byNode[p.node] = append(byNode[p.node], candidate)
	}
	errs := make([]error, len(byNode))
	var asking sync.WaitGroup
	for i, node := range slices.Sorted(maps.Keys(byNode)) {
		slices.SortFunc(byNode[node], func(a, b contract.Candidate) int { return cmp.Compare(a.Name, b.Name) })
		asking.Go(func() {
			_, errs[i] = g.Post.Request(ctx, node, acl.Global, node, &contract.Request{Action: contract.Vet, Candidates: byNode[node]})
		})
	}
	asking.Wait()
	for _, err := range errs {
		if contract.FaultOf(err) == contract.Unavailable {
			silence = err
		} else {
			refusal = cmp.Or(refusal, err)
		}
	}
	return silence, refusal
}

// candidates lists the agents that a command adds to running models, restarts or moves, on nodes that are ready.
func candidates(s *State, c *Command) map[placement]contract.Candidate {
	found := map[placement]contract.Candidate{}
	for name, next := range c.Put {
		old := s.Models[name]
		if old == nil || old.ID != next.ID || next.Failure != "" {
			continue
		}
		m := cmp.Or(next.Model, old.Model)
		chosen := map[int]placement{}
		for i, change := range spec.Diff(old.Model, m).Agents {
			a, node := &m.Agents[i], next.Slots[i].Node
			starts := change.Verdict >= spec.Restarted || node != old.Slots[change.Old].Node
			if n := s.Nodes[node]; starts && (a.Role == spec.Whole || a.Tasks != nil) && n != nil && n.Ready() {
				chosen[i] = placement{node, name, a.Name}
			}
		}
		if len(chosen) == 0 {
			continue
		}
		needed := neededAttributes(s, m, slices.Collect(maps.Keys(chosen)))
		for i, p := range chosen {
			a := &m.Agents[i]
			candidate := contract.Candidate{Name: a.Name, Class: a.Class, Params: a.Params, Shape: a.Shape, Needed: needed[cmp.Or(a.Of, a.Name)]}
			candidate.Plugin, candidate.SentTable = next.Bundle.Plugin(a.Build), next.Bundle.TableFor(a, cmp.Or(next.Source, old.Source)) != ""
			if a.Keyed != nil {
				candidate.Shape = a.Keyed.Shape
			} else if a.Tasks != nil {
				candidate.Shape = a.Tasks.Shape
			}
			found[p] = candidate
		}
	}
	return found
}

// neededAttributes lists, by name, the attributes of some of a model's agents that any model reads or exposes.
// Those of a shard go by the name of the whole agent.
func neededAttributes(s *State, m *spec.Model, chosen []int) map[string][]string {
	needed := map[string][]string{}
	for _, i := range chosen {
		needed[cmp.Or(m.Agents[i].Of, m.Agents[i].Name)] = nil
	}
	need := func(agent, attribute string) {
		if list, wanted := needed[agent]; wanted && !slices.Contains(list, attribute) {
			needed[agent] = append(list, attribute)
		}
	}
	note := func(reader *spec.Model, prefix string) {
		for i := range reader.Agents {
			for _, in := range reader.Agents[i].Inputs {
				from := &reader.Agents[in.Agent]
				if agent, ours := strings.CutPrefix(from.Name, prefix); ours {
					need(agent, from.Shape.Attributes[in.Attribute].Name)
				}
			}
		}
	}
	note(m, "")
	for name, d := range s.Models {
		if name != m.Name {
			note(d.Model, m.Name+"/")
		}
	}
	for i := range m.Agents {
		for _, e := range m.Agents[i].Exposed {
			need(m.Agents[i].Name, e.Attribute)
		}
	}
	return needed
}
