package container

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents/lane"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/link"
	"github.com/tsdlplatform/tsdl-platform/storage"
)

// snapshotTime is how long a checkpoint waits for busy lanes. It uses their last snapshots instead.
const snapshotTime = 100 * time.Millisecond

// progressName is the name of a run's progress in the store's checkpoints.
const progressName = "progress"

// progress is what a checkpoint holds beside the agents' records.
type progress struct {
	Version int
	Serial  uint64
	// Time is when it was taken, and Reach how far the finite sources had announced.
	Time  int64
	Reach lane.Instant
}

// resume picks up the progress of a run that the store has checkpoints of.
func (r *run) resume() error {
	data, err := r.c.Store.Checkpoint(r.info.ID, progressName)
	if errors.Is(err, storage.ErrNotFound) {
		return nil
	}
	var p progress
	if err == nil {
		err = json.Unmarshal(data, &p)
	}
	if err != nil {
		return fmt.Errorf("read the checkpoint of %s: %w", r.info.Model, err)
	}
	r.serial = p.Serial
	r.stored.Store(true)
	r.ending.announce(reacher{}, p.Reach, false)
	// The system's date may have been set back since, but the instants of a run only rise.
	if behind := p.Time - r.c.Clock.Now(); behind > 0 && !r.info.Virtual {
		r.c.Clock.Shift(time.Duration(behind))
	}
	return nil
}

// checkpoint stores the lanes' latest snapshots, after asking for new ones if fresh, and then
// acknowledges the samples that they cover.
func (r *run) checkpoint(fresh bool) {
	if !r.started() || !r.replays || r.failure() != nil && r.info.Virtual {
		return
	}
	if fresh {
		r.gather()
	}
	err := r.save()
	if err != nil && !r.saveFailed {
		r.log.Error("checkpoint failed; the run goes on from memory", "error", err)
	} else if err == nil && r.saveFailed {
		r.log.Info("checkpoints work again")
	}
	r.saveFailed = err != nil
}

// gather asks readers before their producers, so that no reader's snapshot is ahead of theirs.
func (r *run) gather() {
	lanes := r.lanes()
	for end := len(lanes); end > 0; {
		var answers []<-chan struct{}
		for depth := lanes[end-1].part.depth; end > 0 && lanes[end-1].part.depth == depth; end-- {
			answers = append(answers, lanes[end-1].requestSave())
		}
		awaitAll(answers, snapshotTime)
	}
}

func awaitAll(answers []<-chan struct{}, limit time.Duration) {
	expired := time.NewTimer(limit)
	defer expired.Stop()
	for _, answer := range answers {
		select {
		case <-answer:
		case <-expired.C:
			return
		}
	}
}

// A take is the snapshots of one lane.
type take struct {
	driver    *driver
	snapshots [][]byte
	outlets   map[int]*link.Stream
}

func (r *run) save() error {
	var takes []take
	covered := map[*link.Reader]lane.Instant{}
	for _, d := range r.lanes() {
		t := d.take()
		if t.snapshots == nil {
			continue
		}
		if err := t.cover(covered); err != nil {
			return err
		}
		takes = append(takes, t)
	}
	r.serial++
	var entries []storage.Entry
	for _, t := range takes {
		records, whole, err := t.records(r.serial, covered)
		if err != nil || !whole && r.info.Virtual && r.info.Durable {
			return err // an exact resumption needs the previous checkpoint
		}
		entries = append(entries, records...)
	}
	meta, err := json.Marshal(progress{Version: 1, Serial: r.serial, Time: r.c.Clock.Now(), Reach: r.ending.announced()})
	if err != nil {
		return err
	}
	r.stored.Store(true)
	if err := r.c.Store.PutCheckpoint(r.info.ID, append(entries, storage.Entry{Name: progressName, Data: meta})); err != nil {
		return err
	}
	for reader, at := range covered {
		reader.Acknowledge(at)
	}
	if r.c.Persist != nil {
		return r.c.Persist()
	}
	return nil
}

func (d *driver) take() take {
	d.mu.Lock()
	defer d.mu.Unlock()
	t := take{driver: d, snapshots: d.snapshots, outlets: map[int]*link.Stream{}}
	for member, stream := range d.outlets {
		t.outlets[member] = stream
	}
	return t
}

// cover notes how far the snapshots have read each of the lane's links.
func (t take) cover(covered map[*link.Reader]lane.Instant) error {
	decoded := map[int]*lane.Snapshot{}
	for _, in := range t.driver.imports {
		if decoded[in.witness] == nil {
			s, err := lane.DecodeSnapshot(t.snapshots[in.witness])
			if err != nil {
				return err
			}
			decoded[in.witness] = s
		}
		covered[in.reader] = decoded[in.witness].Inputs[in.input].Position.At
	}
	return nil
}

// records encodes the lane's agents. Whole is false if a link has dropped what a reader needs.
func (t take) records(serial uint64, covered map[*link.Reader]lane.Instant) (entries []storage.Entry, whole bool, err error) {
	d := t.driver
	entries, whole = slices.Grow(entries, len(t.snapshots)), true
	for member, snapshot := range t.snapshots {
		slot := d.layout.deployment.Slots[d.part.agents[member]]
		rec := record{epoch: slot.Epoch, serial: serial, since: slot.Since}
		// Unless the record outlives this process, the stream is there to replay from.
		if stream := t.outlets[member]; stream != nil && d.run.info.Durable {
			s, err := lane.DecodeSnapshot(snapshot)
			if err != nil {
				return nil, false, err
			}
			var complete bool
			rec.chunks, complete = stream.Unacknowledged(s.Position.At, covered)
			whole = whole && complete
		}
		entries = append(entries, storage.Entry{Name: agentPrefix + d.spec(member).Name, Data: encodeRecord(&rec, snapshot)})
	}
	return entries, whole, nil
}

// forget removes agents that have left the model from the store.
func (r *run) forget(removed []*agent) error {
	if len(removed) == 0 {
		return nil
	}
	var entries []storage.Entry
	var errs []error
	for _, a := range removed {
		entries = append(entries, storage.Entry{Name: agentPrefix + a.spec.Name})
		errs = append(errs, r.c.Store.ForgetAgent(r.info.ID, a.spec.Name))
	}
	return errors.Join(append(errs, r.c.Store.PutCheckpoint(r.info.ID, entries))...)
}
