package checkpoint

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/host"
	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/link"
	"github.com/tsdlplatform/tsdl-platform/storage"
)

const (
	// copiedOutput bounds the bytes of samples in one checkpoint, so that a reader that stays away
	// cannot make it too large to copy.
	copiedOutput = 32 << 20
	// slowCheckpoint is how long securing a checkpoint may take before status tells of it.
	slowCheckpoint = time.Second
	// largeRecord is the size from which a record is named as the cause of that.
	largeRecord = 1 << 20
)

// A Run makes the checkpoints of one run on one node. Load and Trouble may be called at any time, and the
// other methods one at a time.
type Run struct {
	keeper *Keeper
	info   *host.Run
	log    *slog.Logger

	// stored says that the store may have records of the run.
	stored atomic.Bool
	// serial is that of the latest checkpoint, and resumed the time of the one that this process started from.
	serial  atomic.Uint64
	resumed int64
	// noted is the progress that was stored last.
	noted   Progress
	failed  bool
	trouble atomic.Pointer[string]

	succession atomic.Pointer[succession]
}

// Open begins the checkpoints of a run.
func (k *Keeper) Open(info *host.Run, log *slog.Logger) *Run {
	k.shelf.admit(info.ID)
	return &Run{keeper: k, info: info, log: log}
}

func (r *Run) clustered() bool { return r.keeper.config.Cluster != nil }

func (r *Run) raiseSerial(serial uint64) {
	for old := r.serial.Load(); old < serial && !r.serial.CompareAndSwap(old, serial); {
		old = r.serial.Load()
	}
}

// Load returns the record from which an agent goes on. It is nil if the agent has none, or has been reset.
func (r *Run) Load(a *spec.Agent, slot *managers.Slot) (*Record, error) {
	if !r.stored.Load() {
		return nil, nil
	}
	stored, err := r.keeper.shelf.get(r.info.ID, agentPrefix+a.Name)
	if errors.Is(err, storage.ErrNotFound) {
		return nil, nil
	}
	var rec *Record
	if err == nil {
		rec, err = decodeRecord(stored.Data)
	}
	if err != nil {
		return nil, fmt.Errorf("restore agent %q: %w", a.Name, err)
	}
	r.raiseSerial(rec.stamp.Serial)
	// It may be that of an earlier agent of that name.
	if rec.Snapshot.Class != a.Class || rec.stamp.Epoch < slot.Born {
		return nil, nil
	}
	r.succession.Load().rewire(rec)
	if hasGap(stored.Pieces) {
		r.log.Warn("a piece of the checkpoint was damaged; the keys that last changed in it resume from an earlier state, or afresh", "agent", a.Name)
	}
	rec.pieces = slices.DeleteFunc(stored.Pieces, storage.Piece.Lost)
	if rec.stamp.Serial != handedOver {
		rec.Taken = rec.stamp.Time
	}
	rec.Stopped = rec.stamp.Serial != handedOver && (!r.clustered() || rec.stamp.Epoch == slot.Epoch)
	if rec.Stopped { // an unchanged record is not written again, so the progress may know better
		rec.stamp.Time = max(rec.stamp.Time, r.resumed)
	}
	s := rec.Snapshot
	if !r.info.Virtual {
		s.Running = cmp.Or(s.Running, rec.stamp.Time)
	}
	if rec.since != slot.Since { // a change lets an agent that has ended try again
		s.Stopped, s.Finished = false, false
	}
	return rec, nil
}

// Forget removes the records of agents that have left the model.
func (r *Run) Forget(agents []string) error { return r.keeper.shelf.forgetAgents(r.info.ID, agents) }

// A Pending checkpoint is in the store, and nowhere else yet.
type Pending struct {
	records []storage.Bundle
	// changed says which records differ from those of the checkpoint before.
	changed []bool
	// fresh are the pieces that no earlier checkpoint had.
	fresh pieceSet
	// covered is how far its snapshots have read each link.
	covered map[*link.Reader]lane.Instant
	// spared is the part of covered that producers leave out of their records. It lacks the readers that may
	// fail over alone, since those go back to an earlier checkpoint if this one is never copied.
	spared map[*link.Reader]lane.Instant
	err    error
}

// Save puts the lanes' snapshots in the store. It returns nil if there is nothing to secure. Last says that some
// agents will take no further checkpoint here, so their records need the output that is yet to be read.
func (r *Run) Save(lanes []Lane, progress Progress, last bool) *Pending {
	p := &Pending{fresh: pieceSet{}, covered: map[*link.Reader]lane.Instant{}, spared: map[*link.Reader]lane.Instant{}}
	for i := range lanes {
		if p.err = lanes[i].cover(p); p.err != nil {
			return p
		}
	}
	progress.Serial = r.serial.Add(1)
	room := math.MaxInt
	if r.clustered() {
		room = copiedOutput
	}
	for i := range lanes {
		whole, err := lanes[i].encode(p, progress.Serial, r.info.Durable || last, &room)
		p.err = err
		if err != nil {
			return p
		}
		if !whole && r.info.Virtual {
			return nil // an exact resumption needs the previous checkpoint
		}
	}
	if len(p.records) == 0 {
		return nil
	}
	due := last || progress.Reach != r.noted.Reach || time.Duration(progress.Time-r.noted.Time) >= progressInterval
	r.stored.Store(true)
	p.changed, p.err = r.keeper.shelf.putOwn(r.info.ID, p.records, progress.bundle(), due, r.clustered())
	if due || slices.Contains(p.changed, true) {
		r.noted = progress
	}
	return p
}

// Secure puts a checkpoint on disk and on other nodes, and then acknowledges the samples that it covers. If it has,
// it returns a function that waits for this node's own disk. Otherwise it returns nil.
func (r *Run) Secure(p *Pending) (onDisk func() error) {
	began := time.Now()
	onDisk = func() error { return nil }
	var unsaved, uncopied error
	if p.err == nil && r.info.Durable {
		saving := r.keeper.saver.begin()
		onDisk = saving.wait
		unsaved, uncopied = r.replicate(p, saving)
	}
	if p.err == nil && uncopied == nil {
		for reader, at := range p.covered {
			reader.Acknowledge(at)
		}
	} else {
		onDisk = nil
	}
	if errors.Is(uncopied, errDeposed) { // as in any move, and this node is about to hear of it
		uncopied = nil
	}
	r.count(errors.Join(p.err, unsaved, uncopied))
	r.noteDelay(p, time.Since(began))
	return onDisk
}

// replicate waits for a checkpoint's copies, and for this node's disk unless that is slow and another has it.
func (r *Run) replicate(p *Pending, saving *save) (unsaved, uncopied error) {
	if !r.clustered() {
		return saving.wait(), nil
	}
	elsewhere, uncopied := r.copyOut(p)
	if elsewhere || uncopied != nil {
		return r.keeper.saver.await(saving), uncopied
	}
	if unsaved = saving.wait(); unsaved != nil {
		uncopied = errors.New("no other node has it on disk")
	}
	return unsaved, uncopied
}

func (r *Run) count(err error) {
	if err != nil && !r.failed {
		r.log.Warn("a checkpoint could not be secured; the run goes on", "error", err)
	} else if err == nil && r.failed {
		r.log.Info("checkpoints work again")
	}
	if r.failed = err != nil; r.failed {
		r.keeper.unsecured.Add(1)
	} else {
		r.keeper.secured.Add(1)
	}
}

// Failed reports whether the latest checkpoint could not be secured.
func (r *Run) Failed() bool { return r.failed }

// noteDelay names the agent whose large state has held up a checkpoint, and with it those of all others.
func (r *Run) noteDelay(p *Pending, took time.Duration) {
	var trouble *string
	largest := largeRecord
	for i, changed := range p.changed {
		if size := p.sizeOf(i); changed && size >= largest && took >= slowCheckpoint {
			largest, trouble = size, new(fmt.Sprintf("on node %s, checkpoints take %v, because agent %q adds %d MiB to each",
				r.keeper.config.Node, took.Round(100*time.Millisecond), p.records[i].Name[len(agentPrefix):], size>>20))
		}
	}
	r.trouble.Store(trouble)
}

// sizeOf returns the bytes that a record adds to its checkpoint.
func (p *Pending) sizeOf(record int) int {
	size := len(p.records[record].Data)
	for _, piece := range p.records[record].Pieces {
		if p.fresh[piece.ID] {
			size += len(piece.Data)
		}
	}
	return size
}

// Trouble says what delays the run's checkpoints, if anything.
func (r *Run) Trouble() string {
	if trouble := r.trouble.Load(); trouble != nil {
		return *trouble
	}
	return ""
}
