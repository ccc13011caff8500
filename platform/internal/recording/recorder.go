package recording

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/wakeup"
	"github.com/tsdlplatform/tsdl-platform/managers"
)

const (
	// flushInterval is how long records wait for the disk, unless there are flushSize bytes of them.
	flushInterval = 250 * time.Millisecond
	flushSize     = 1 << 20
	// maxWaiting bounds them. Beyond it they are dropped, and the recording has a gap.
	maxWaiting = 32 << 20
	// retryInterval is the least time between attempts to begin again after a gap, each of which costs a checkpoint.
	retryInterval = time.Second
	// closeTime is how long a run that has ended waits for a disk that does not answer.
	closeTime = 10 * time.Second
)

// An Output is where a recorder writes. One goroutine uses it.
type Output interface {
	// Write adds whole frames, or else nothing.
	Write(frames []byte) error
	// Turn reports whether what is written from now on must be replayable without what came before.
	Turn(now int64) bool
	Close() error
}

// Config holds what a recorder needs.
type Config struct {
	Node   string
	Output Output
	// Now is the run's clock, and Secret gives the value of an environment variable that the model names.
	Now    func() int64
	Secret func(name string) (string, error)
	// Checkpoint asks for one, at which lanes give their images. It must not block.
	Checkpoint func()
	Log        *slog.Logger
}

// A Recorder writes the track of one run on one node. It is safe for concurrent use.
type Recorder struct {
	config Config
	track  uint64
	// generation rises whenever all lanes must describe themselves again.
	generation, lanes atomic.Uint64
	wake              wakeup.Signal
	flushes           chan chan struct{}
	closing, closed   chan struct{}

	mu      sync.Mutex
	waiting batch

	// Only the writing goroutine uses the rest.
	header []byte
	// described says that the output has the header. lost is the time from which it lacks records, or zero.
	described     bool
	lost, retried int64
	blocks        uint64
	secrets       secrets
	written       textSecrets
	spare         []byte
	// dropped says that lanes have stopped for want of room, and err is the first cause of a gap.
	dropped bool
	err     error
}

// A batch holds the records that wait for the next block.
type batch struct {
	head    blockHead
	records []byte
	// lanes are encoded by the writing goroutine. size is an estimate of theirs.
	lanes []pendingLane
	size  int
	// deployments are those that have come, and gaps counts the gap records.
	deployments []*managers.Deployment
	gaps        int
}

type pendingLane struct {
	// offset is its place in the batch's records.
	offset int
	kind   Kind
	id     uint64
	lane   *Lane
}

// Start begins to record a deployment.
func Start(config Config, d *managers.Deployment) *Recorder {
	r := &Recorder{
		config: config, track: rand.Uint64(), wake: wakeup.New(), secrets: secrets{},
		flushes: make(chan chan struct{}), closing: make(chan struct{}), closed: make(chan struct{}),
	}
	r.Deploy(d)
	go r.run()
	return r
}

// Deploy notes a version of the model, before any of its lanes is opened.
func (r *Recorder) Deploy(d *managers.Deployment) {
	const maxDeployments = 16
	r.mu.Lock()
	defer r.mu.Unlock()
	waiting := r.waiting.deployments
	if n := len(waiting); n > 0 && (waiting[n-1].Model == d.Model || n == maxDeployments) {
		waiting = waiting[:n-1]
	}
	waiting = append(waiting, d)
	r.waiting.deployments = waiting
}

func (b *batch) cover(now int64) {
	b.head.first, b.head.last = min(cmp.Or(b.head.first, now), now), max(b.head.last, now)
}

// add reports whether there was room for a record.
func (r *Recorder) add(kind Kind, id uint64, now int64, body []byte) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	b := &r.waiting
	if len(b.records)+len(body) > maxWaiting {
		return false
	}
	b.cover(now)
	if b.records = appendRecord(b.records, kind, id, body); len(b.records) > flushSize {
		r.wake.Raise()
	}
	return true
}

// addLane is add for the description of a lane, which the recorder takes over.
func (r *Recorder) addLane(kind Kind, id uint64, l *Lane) bool {
	const memberSize = 256
	size := len(l.Image)
	for i := range l.Members {
		size += memberSize + len(l.Members[i].Snapshot)
		for _, keys := range l.Members[i].Keys {
			size += len(keys)
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	b := &r.waiting
	if len(b.records) > maxWaiting/2 || b.size+size > maxUnpacked/2 {
		return false
	}
	b.cover(l.Time)
	b.lanes, b.size = append(b.lanes, pendingLane{len(b.records), kind, id, l}), b.size+size
	return true
}

// addGap always finds room. If a disk that does not answer has left too many gaps, the block counts as lost instead.
func (r *Recorder) addGap(id uint64, now int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	b := &r.waiting
	if b.gaps++; len(b.records) > 2*maxWaiting {
		b.head.lost = b.head.first
		return
	}
	b.cover(now)
	b.records = appendRecord(b.records, Gap, id, binary.AppendVarint(nil, now))
}

func (r *Recorder) run() {
	defer close(r.closed)
	for ticks := time.Tick(flushInterval); ; {
		select {
		case <-ticks:
			r.flush()
		case <-r.wake:
			r.flush()
		case flushed := <-r.flushes:
			r.flush()
			close(flushed)
		case <-r.closing:
			if r.flush(); r.lost == 0 {
				r.note(r.config.Output.Write(r.closeMark()))
			}
			r.note(r.config.Output.Close())
			return
		}
	}
}

// closeMark returns the frame which says that the track has not broken off.
func (r *Recorder) closeMark() []byte { return newFrame(closeFrame, trackPayload(r.track)) }

func (r *Recorder) note(err error) {
	if err != nil && r.err == nil {
		r.err = err
	}
}

var errBehind = errors.New("the disk could not keep up, or a lane's state is too large")

// flush writes what is waiting, and then sees that the lanes describe themselves again if they have to.
func (r *Recorder) flush() {
	r.mu.Lock()
	b := r.waiting
	r.waiting = batch{records: r.spare[:0]}
	r.mu.Unlock()
	err := r.write(&b)
	if r.spare = b.records; cap(r.spare) > 2*flushSize {
		r.spare = nil
	}
	now, cause := r.config.Now(), err
	if b.gaps > 0 {
		r.dropped, cause = true, cmp.Or(err, errBehind)
	}
	if cause != nil && r.lost == 0 {
		r.config.Log.Warn("the recording has a gap; the run goes on", "cause", cause)
	}
	if r.note(cause); err != nil {
		r.lost, r.described = cmp.Or(r.lost, b.head.first, now), false
	}
	turned := r.config.Output.Turn(now)
	if turned || (r.dropped || err != nil) && time.Duration(now-r.retried) >= retryInterval {
		r.described, r.retried, r.dropped = r.described && !turned, now, false
		r.generation.Add(1)
		r.config.Checkpoint()
	} else if err != nil {
		r.dropped = true
	}
}

func (r *Recorder) write(b *batch) error {
	var frames []byte
	for _, d := range b.deployments {
		written := r.written.of(d.Source)
		h := concealedHeader(d, written)
		h.Node, h.Arch = r.config.Node, runtime.GOARCH
		header := headerCodec.Encode(h)
		r.secrets.learn(d.Model, header, written, r.config.Secret)
		if frame := newFrame(headerFrame, appendPacked(trackPayload(r.track), header)); !slices.Equal(frame, r.header) {
			r.header, r.described, frames = frame, true, append(frames, frame...)
		}
	}
	if len(b.records)+len(b.lanes) == 0 && frames == nil {
		return nil
	}
	if !r.described {
		frames = slices.Clone(r.header)
	}
	if b.head.lost != 0 {
		return errBehind
	}
	if records := b.encode(); len(records) > maxUnpacked {
		return errBehind
	} else if len(records) > 0 {
		b.head.number, b.head.lost, b.head.struck = r.blocks, r.lost, r.secrets.strike(records)
		frames = append(frames, newFrame(blockFrame, appendPacked(b.head.append(trackPayload(r.track)), records))...)
	}
	if err := r.config.Output.Write(frames); err != nil {
		return err
	}
	if r.described = true; b.head.first != 0 {
		r.blocks, r.lost = r.blocks+1, 0
	}
	return nil
}

// encode returns all the batch's records, with its lanes concealed.
func (b *batch) encode() []byte {
	if b.lanes == nil {
		return b.records
	}
	var records []byte
	copied := 0
	for _, p := range b.lanes {
		for i := range p.lane.Members {
			if taken := p.lane.Members[i].Taken; taken != 0 && !slices.Contains(b.head.resumed, taken) {
				b.head.resumed = append(b.head.resumed, taken)
			}
		}
		concealLane(p.lane)
		records, copied = appendRecord(append(records, b.records[copied:p.offset]...), p.kind, p.id, laneCodec.Encode(p.lane)), p.offset
	}
	return append(records, b.records[copied:]...)
}

// Flush returns once all that has been recorded so far is in the output. It returns a frame with which to end a copy
// of the output, so that the track does not seem to break off. If the recorder is closed, the output has that frame already.
func (r *Recorder) Flush(ctx context.Context) (closing []byte, err error) {
	flushed := make(chan struct{})
	select {
	case r.flushes <- flushed:
	case <-r.closed:
		return nil, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	select {
	case <-flushed:
		return r.closeMark(), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Close ends the track and closes the output. It returns the cause of the first gap, if there was any.
func (r *Recorder) Close() error {
	close(r.closing)
	select {
	case <-r.closed:
	case <-time.After(closeTime):
		return fmt.Errorf("the recording is cut short, because the disk has not answered for %v", closeTime)
	}
	if r.err != nil {
		return fmt.Errorf("the recording is not complete: %w", r.err)
	}
	return nil
}
