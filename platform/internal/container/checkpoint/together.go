package checkpoint

import (
	"math"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/storage"
)

// Agents that share a node keep no samples for each other, so a reader must never resume from an earlier checkpoint
// than its producer. That could happen if their node drops out before its latest checkpoint is copied, and only one
// of them gets that checkpoint. This file has the two rules against it:
//
//   - A node that hands over an agent sends the records of that agent's readers along.
//   - After a failure, a record that was never copied gives way to the copy, if a reader may have had only that.

const (
	// maxReaders and maxAlongside bound the records that are sent along, since the agent pauses meanwhile.
	maxReaders   = 256
	maxAlongside = 256 << 10
	// maxRewind is the most work that an agent gives up for the sake of its readers.
	maxRewind = time.Minute
)

// readersOf names the agents that depend on arriving ones, and do not arrive with them. Only the arriving agents
// whose slots match count.
func readersOf(d *managers.Deployment, epochs map[string]uint64, match func(*managers.Slot) bool) (readers []string) {
	depends := make([]bool, len(d.Model.Agents))
	for _, i := range d.Model.Order {
		a := &d.Model.Agents[i]
		if _, arrives := epochs[a.Name]; arrives {
			depends[i] = match(&d.Slots[i])
			continue
		}
		for _, in := range a.Inputs {
			depends[i] = depends[i] || depends[in.Agent]
		}
		if depends[i] && a.Container == "" && len(readers) < maxReaders {
			readers = append(readers, a.Name)
		}
	}
	return readers
}

func anySlot(*managers.Slot) bool { return true }

func moved(slot *managers.Slot) bool { return slot.Prior != 0 && !slot.FailedOver }

// alongside returns as many records of the readers as there is room for, of those that this process has written.
func (s *shelf) alongside(run string, readers []string) (records []storage.Bundle) {
	room := maxAlongside
	for _, reader := range readers {
		if !s.headOf(run, agentPrefix+reader).own() {
			continue
		}
		rec, err := s.get(run, agentPrefix+reader)
		if room -= len(rec.Data) + sizeOf(rec.Pieces); err != nil || room < 0 {
			break
		}
		records = append(records, rec)
	}
	return records
}

// A rewind replaces a record that was never copied with the newest copy, which is nil if there is none.
type rewind struct {
	name     string
	uncopied stamp
	copied   *storage.Bundle
}

func (r *Run) rewind(w rewind) error {
	r.raiseSerial(w.uncopied.Serial)
	if w.copied == nil {
		return r.Forget([]string{w.name[len(agentPrefix):]})
	}
	return r.keeper.shelf.replace(r.info.ID, []storage.Bundle{*w.copied})
}

// holdings are the records that each node has, by their names and then by node.
type holdings map[string]map[string]*storage.Bundle

func (h holdings) add(node string, rec *storage.Bundle) {
	if h[rec.Name] == nil {
		h[rec.Name] = map[string]*storage.Bundle{}
	}
	h[rec.Name][node] = rec
}

// rewinds finds the arriving agents that must go back to a copy. Answers are by node, and must include one that has the
// newest copy. It must be called before they are shelved.
func (r *Run) rewinds(d *managers.Deployment, epochs map[string]uint64, answers map[string]fetchAnswer) (rewinds []rewind) {
	shelf, self, held := r.keeper.shelf, r.keeper.config.Node, holdings{}
	for node, answer := range answers {
		for i := range answer.Records {
			held.add(node, &answer.Records[i])
		}
	}
	left := r.readersLeft(d, epochs, held)
	for i := range d.Slots {
		a, slot := &d.Model.Agents[i], &d.Slots[i]
		if _, arrives := epochs[a.Name]; !arrives || a.Container != "" || !slot.FailedOver && len(left) == 0 {
			continue
		}
		name := agentPrefix + a.Name
		if rec, err := shelf.get(r.info.ID, name); err == nil {
			held.add(self, &rec)
		}
		for node := range held[name] {
			w, found := uncopiedOn(node, held[name])
			copiedAt := max(d.Start, slot.ReadsSince())
			if w.copied != nil {
				copiedAt = stampOf(w.copied.Data).Time
			}
			if found && (leftByFailure(slot, node, w.uncopied.Epoch) || left[node] > copiedAt) && time.Duration(w.uncopied.Time-copiedAt) <= maxRewind {
				rewinds = append(rewinds, w)
			}
		}
	}
	return rewinds
}

// leftByFailure reports whether a node's record is of an owner that was lost. The agent may have failed over again
// before its next owner wrote any.
func leftByFailure(slot *managers.Slot, node string, epoch uint64) bool {
	return node == slot.Lost() && epoch < slot.Epoch || slot.FailedOver && slot.FirstLost <= epoch && epoch < slot.Prior
}

// readersLeft returns the nodes that readers of the arriving agents may have left without their last records, with the
// time of the latest such record.
func (r *Run) readersLeft(d *managers.Deployment, epochs map[string]uint64, held holdings) map[string]int64 {
	k, left := r.keeper, map[string]int64{}
	if latest, _ := k.config.Cluster.Deployment(r.info.Model); latest != nil && latest.ID == d.ID && latest.Version > d.Version {
		d = latest // they may have failed over while this node was waiting for answers
	}
	readers := readersOf(d, epochs, anySlot)
	for i := range d.Slots { // one that fails over may arrive together with a producer that was being moved
		if name := d.Model.Agents[i].Name; d.Slots[i].FailedOver && epochs[name] != 0 {
			readers = append(readers, name)
		}
	}
	if len(readers) == 0 {
		return nil
	}
	// A node that was declared dead in the middle of a move may have lost any reader, wherever that is by now.
	diedAt := k.config.Cluster.Peers().DiedAt
	for i := range d.Slots {
		if slot := &d.Slots[i]; moved(slot) && diedAt[slot.From] > slot.Epoch && epochs[d.Model.Agents[i].Name] == slot.Epoch {
			left[slot.From] = math.MaxInt64
		}
	}
	index, restarted := d.Model.Index(), false
	for agent, epoch := range epochs {
		own := k.shelf.headOf(r.info.ID, agentPrefix+agent)
		restarted = restarted || own.held && own.Epoch == epoch
	}
	for _, reader := range readers {
		slot := &d.Slots[index[reader]]
		if own := k.shelf.headOf(r.info.ID, agentPrefix+reader); (restarted || slot.Lost() == k.config.Node) && own.held && own.Epoch < slot.Epoch {
			left[k.config.Node] = max(left[k.config.Node], own.Time)
		}
		if rec := held[agentPrefix+reader][slot.Lost()]; rec != nil && stampOf(rec.Data).Epoch < slot.Epoch {
			left[slot.Lost()] = max(left[slot.Lost()], stampOf(rec.Data).Time)
		}
	}
	return left
}

// uncopiedOn reports whether one node's record of an agent is newer than those of all other nodes.
func uncopiedOn(node string, byNode map[string]*storage.Bundle) (w rewind, found bool) {
	var newest head
	for other, rec := range byNode {
		if h := headOf(rec); other != node && h.replaces(newest) {
			newest, w.copied = h, rec
		}
	}
	h := headOf(byNode[node])
	w.name, w.uncopied = byNode[node].Name, h.stamp
	return w, h.replaces(newest)
}

// failedOver reports whether a copy holds an agent that has since failed over from its sender. Such a copy is
// not kept, or agents that have yet to fetch would get a later checkpoint than those that have.
func (c *claims) failedOver(copied *checkpointCopy, d *managers.Deployment) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	run := c.of(copied.Run)
	run.follow(copied.Run, d)
	for name, s := range copied.stamps() {
		if s.Epoch < run.failedOver[name] {
			return true
		}
	}
	return false
}
