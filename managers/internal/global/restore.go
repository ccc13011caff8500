package global

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
)

// ForBackup returns the part of the state that does not belong to its nodes. That leaves out the runs in virtual
// time, which a cluster keeps no checkpoints of.
func (s *State) ForBackup() *State {
	models := maps.Clone(s.Models)
	maps.DeleteFunc(models, func(_ string, d *contract.Deployment) bool { return d.Model.Virtual })
	return &State{Revision: s.Revision, Models: models, Finished: s.Finished, Access: s.Access, Archive: s.Archive}
}

// CheckEmpty refuses a state that a restore would overwrite. Tokens do not count.
func (s *State) CheckEmpty() error {
	const advice = "a backup is restored only into an empty cluster, so start nodes with new data folders; nothing has changed"
	switch {
	case len(s.Models) > 0:
		return contract.Wrong.Errorf("this cluster has the model %q, and %s", slices.Min(slices.Collect(maps.Keys(s.Models))), advice)
	case len(s.Archive.Revisions) > 0:
		return contract.Wrong.Errorf("this cluster has revisions of the stopped model %q, and %s", s.Archive.Revisions[0].Model, advice)
	}
	return nil
}

// decideRestore takes over all of a backup's state in one command. Its runs go on as after a loss of all their nodes.
func decideRestore(s *State, c *Command, req *contract.Request, change *contract.Change, now int64) error {
	if err := s.CheckEmpty(); err != nil {
		return err
	}
	saved, err := Decode[State](req.Backup.State)
	if err == nil {
		err = saved.Check()
	}
	if err != nil {
		return contract.Wrong.Errorf("read the backup: %v", err)
	}
	p := newPlacer(s, s.Nodes)
	p.epoch = max(s.Revision, saved.Revision) + 1 // epochs are revisions, and must rise beyond those in the records
	c.Revision, c.Access, c.Finished = p.epoch, mergeAccess(s.Access, saved.Access, change), map[string]string{}
	away := max(now-req.Backup.Clock, 0) // it counts neither against a model's duration, nor against state that is set aside
	for _, aside := range saved.Archive.Asides {
		aside.At, aside.Used = aside.At+away, aside.Used+away
	}
	c.Archive = &ArchiveEdit{Revisions: saved.Archive.Revisions, Asides: saved.Archive.Asides}
	for _, name := range slices.Sorted(maps.Keys(saved.Models)) {
		d := saved.Models[name]
		over := d.Failure != "" || saved.Ended(d)
		d.Files, d.Trial = hostsOf(d, req.Files), contract.Trial{}
		if c.put(name, d); !over {
			p.resumeRestored(d, time.Duration(away), now, change)
			continue
		}
		// No node is to run it again. It is kept for its text and its settings.
		node := p.names[max(slices.IndexFunc(p.names, func(name string) bool { return !s.Nodes[name].Witness }), 0)]
		c.Finished[name], d.FailedToStart = node, d.Failure != ""
		for i := range d.Slots {
			d.Slots[i].Node = node
		}
		change.Notes = append(change.Notes, fmt.Sprintf("model %q had ended, and does not run until it is applied again", name))
	}
	text := "restored the backup of " + req.Backup.Taken.UTC().Format(time.RFC3339)
	c.Events = append(slices.Clone(req.Events), contract.Event{Kind: contract.EventRestore, By: req.By, Text: text})
	return nil
}

// hostsOf picks a model's files from those of all models.
func hostsOf(d *contract.Deployment, all map[string][]string) map[string][]string {
	hosts := map[string][]string{}
	for i := range d.Model.Agents {
		a := &d.Model.Agents[i]
		if nodes, listed := all[a.Shape.Reads]; listed && d.Bundle.TableFor(a, nil) == "" {
			hosts[a.Shape.Reads] = nodes
		}
	}
	return hosts
}

// mergeAccess adds a backup's tokens to those that the cluster has already. Either may be nil.
func mergeAccess(own, saved *contract.Access, change *contract.Change) *contract.Access {
	if own == nil || saved == nil {
		return saved
	}
	merged := &contract.Access{Tokens: slices.Clone(own.Tokens), Pairings: saved.Pairings}
	for _, token := range saved.Tokens {
		if i, found := findToken(merged.Tokens, token.Name); found {
			change.Notes = append(change.Notes, fmt.Sprintf("this cluster has a token %q of its own, so that of the backup is left out", token.Name))
		} else {
			merged.Tokens = slices.Insert(merged.Tokens, i, token)
		}
	}
	return merged
}

// resumeRestored places the agents of a deployment that has been away for some time. Those that no node can run wait for one.
func (p *placer) resumeRestored(d *contract.Deployment, away time.Duration, now int64, change *contract.Change) {
	if d.Limit > 0 {
		d.Limit += away
	}
	d.Operations = slices.DeleteFunc(d.Operations, func(o spec.Operation) bool {
		return o.Verb != spec.Force || o.Over(time.Duration(now-d.Start))
	})
	notes := agentNotes{}
	for i := range d.Slots {
		a, slot := &d.Model.Agents[i], &d.Slots[i]
		if a.Foreign {
			continue
		}
		chosen := slot.ReturnTo
		if slot.Manual {
			chosen = slot.Node
		}
		if chosen != "" && a.Container == "" && !p.available(chosen, d, a) {
			notes.add("placed afresh, not on node "+chosen+", where an operator had moved it", a.Name)
			chosen = ""
		}
		slot.Node, slot.Left, slot.From, slot.FailedOver, slot.FirstLost = "", "", "", false, 0
		slot.Manual, slot.ReturnTo, slot.Reason = false, chosen, "it was restored from a backup"
		slot.Since, slot.WiredBefore = now, now-slot.ReadsSince()
	}
	p.begin(d, d.Model).relocate(true)
	for i, slot := range d.Slots {
		switch a := &d.Model.Agents[i]; {
		case a.Foreign:
		case slot.Node == "":
			notes.add("waiting, with its state, for a node that can run it: "+p.obstacles(d, a), a.Name)
		case obstacle(p.nodes[slot.Node], d, a) != "":
			notes.add(fmt.Sprintf("waiting, with its state, because it is pinned to node %s, which %s", slot.Node, obstacle(p.nodes[slot.Node], d, a)), a.Name)
		}
	}
	change.Notes = append(change.Notes, notes.lines(d.Model.Name)...)
}

// agentNotes lists the agents that each note is about.
type agentNotes map[string][]string

func (n agentNotes) add(note, agent string) { n[note] = append(n[note], agent) }

func (n agentNotes) lines(model string) (lines []string) {
	for _, note := range slices.Sorted(maps.Keys(n)) {
		line := fmt.Sprintf("%s/%s is %s", model, n[note][0], note)
		if others := n[note][1:]; len(others) > 0 {
			line += " (likewise " + contract.ListNames(others) + ")"
		}
		lines = append(lines, line)
	}
	return lines
}
