// Package replay runs a recording again, and compares what the sinks get with what they got in the field.
//
// It opens the recorded lanes with the same agents, and gives them the recorded requests as fast as they go. Stand-ins
// take the place of outside agents. A lane reads the recorded samples for as long as its producers write the same again,
// and from then on what they write instead, with the delays that the field had. Only work that the field had not, such
// as a changed agent's timer, gets exchanges of the replay's own, which are never late.
package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/host"
	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/internal/zone"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/catalogue"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/recording"
)

// slack is how far the other nodes' tracks may be replayed ahead of one that waits for their samples or snapshots.
const slack = 2 * time.Second

// Options say how to replay.
type Options struct {
	Classes *catalogue.Catalogue
	// Change is nil for the recorded model.
	Change *Change
	// Tolerance is how far two numbers may be apart, and still count as the same.
	Tolerance float64
	// Out, unless empty, is the folder in which sinks write their files.
	Out string
	// Trace names agents and uses whose samples go to TraceTo, as CSV.
	Trace   []string
	TraceTo io.Writer
	// Curves keeps those of the signals, for a plot.
	Curves bool
}

// A Result is what a replay has found.
type Result struct {
	// From and To are the dates that the replay has covered, and Start is that at which the run started.
	From, To, Start time.Time
	// Sinks counts those that were compared, and Steps their steps.
	Sinks int
	Steps uint64
	// Signals are the sinks' inputs. The first Differing of them differ, in the order of their first differences,
	// except that the unexplained come last.
	Signals   []*Signal
	Differing int
	// Notes tell of the recording and the replay. Partial says that one of them is about a part that is missing.
	Notes   []string
	Partial bool
	// Doubts say why the sinks might have got something else, although no signal differs.
	Doubts []string
}

// An engine is one replay.
type engine struct {
	Options
	ctx       context.Context
	recording *recording.Recording
	zone      *time.Location
	result    Result
	// noted holds the subjects of the notes and doubts so far.
	noted map[string]bool

	tracks []*track
	// now is the latest time so far, and limits the latest recorded request.
	now    int64
	limits lane.Request
	// due orders the lanes that have work of their own. free lists those that the field had not.
	due  dueLanes
	free []*replayed

	streams map[string]*stream
	lives   map[string][]*life
	saves   map[string][]save
	// producers holds those of each agent, in the field and in the replay.
	producers map[string][]string
	// vetted holds the agents whose classes have been found safe to run.
	vetted   map[string]bool
	changing changing
	signals  signals
	files    files
	trace    *tracer
}

// A track is one of the recording's, with the lanes that are open on it.
type track struct {
	*recording.Track
	run     host.Run
	records *recording.Cursor
	// next is the record whose turn it is, or nil at the end.
	next  *recording.Record
	lanes map[uint64]*replayed
}

// runs keeps the agents of one replay apart from those of another in the same process.
var runs atomic.Uint64

// Run replays a recording. An error of the fault [managers.Wrong] says that it cannot be replayed as asked.
func Run(ctx context.Context, rec *recording.Recording, options Options) (result *Result, err error) {
	if len(rec.Tracks) == 0 {
		return nil, managers.Wrong.Errorf("it holds nothing to replay, because it ends before its first lane")
	}
	e := &engine{
		Options: options, ctx: ctx, recording: rec, noted: map[string]bool{}, streams: map[string]*stream{}, lives: map[string][]*life{},
		saves: map[string][]save{}, producers: map[string][]string{}, vetted: map[string]bool{},
	}
	defer func() {
		if err = cmp.Or(err, guard(e.stop)); err != nil {
			result = nil
		}
	}()
	return &e.result, guard(e.run)
}

// guard turns a panic into an error. A recording is checked for its form, but only its lanes can tell whether it makes sense.
func guard(work func() error) error {
	var err error
	if panicked := host.Guard(func() error { err = work(); return nil }); panicked != nil {
		return damaged(panicked)
	}
	return err
}

func damaged(err error) error { return managers.Wrong.Errorf("the recording is damaged: %v", err) }

func (e *engine) run() error {
	if err := e.begin(); err != nil {
		return err
	}
	for turns := 0; len(e.tracks) > 0; turns++ {
		if turns%256 == 0 && e.ctx.Err() != nil {
			return e.ctx.Err()
		}
		var err error
		if t := e.earliest(); len(e.due) > 0 && e.due[0].due < t.next.Time {
			err = e.exchangeOwn(e.due[0])
		} else {
			err = e.play(t)
		}
		if err != nil {
			return err
		}
	}
	return e.finish()
}

func (e *engine) begin() (err error) {
	rec := e.recording
	e.zone, e.now = zone.Unpack(rec.Headers[0].Model.Zone), rec.First
	e.signals = signals{engine: e, byName: map[signalName]*Signal{}}
	if e.trace, err = newTracer(e); err != nil {
		return err
	}
	e.beginChange()
	e.noteBuilds()
	if rec.Struck {
		e.note("struck", "an agent wrote a secret, for which the recording has stars; what is calculated from that text may differ")
	}
	for _, recorded := range rec.Tracks {
		t := &track{Track: recorded, run: e.runOf(recorded.Header), records: recorded.Records(), lanes: map[uint64]*replayed{}}
		e.tracks = append(e.tracks, t)
		if err := e.advance(t); err != nil {
			return err
		}
		if arch := t.Header.Arch; arch != runtime.GOARCH {
			e.note("arch", "it was recorded on %q, and this is %s, which may round differently; --tolerance allows for that", arch, runtime.GOARCH)
		}
	}
	return nil
}

// noteBuilds tells of each class that has had more than one build, since a replay has only one.
func (e *engine) noteBuilds() {
	first := map[string]string{}
	for _, h := range e.recording.Headers {
		for i := range h.Model.Agents {
			a := &h.Model.Agents[i]
			if a.Build == "" {
				continue
			}
			if first[a.Class] = cmp.Or(first[a.Class], a.Build); first[a.Class] != a.Build {
				e.note("builds "+a.Class+a.Build, "class %q ran in the builds %s and %s of its plugin, and the replay uses the one that you give it throughout",
					a.Class, spec.ShortHash(first[a.Class]), spec.ShortHash(a.Build))
			}
		}
	}
}

// noteUnrecorded tells of the time between tracks, and of a node that has kept less than the others.
func (e *engine) noteUnrecorded() {
	const tolerated = 5 * time.Second // for a move, and for segments that begin a little apart
	tracks := slices.SortedFunc(slices.Values(e.recording.Tracks), func(a, b *recording.Track) int { return cmp.Compare(a.First, b.First) })
	covered, seen := e.recording.First, map[string]bool{}
	for _, t := range tracks {
		switch {
		case t.First > covered && (seen[t.Header.Node] || time.Duration(t.First-covered) > tolerated):
			e.lack(fmt.Sprint("between ", t.First), "nothing is recorded from %s to %s", e.show(covered), e.show(t.First))
		case t.Midway && time.Duration(t.First-e.recording.First) > tolerated:
			e.lack("late "+t.Header.Node, "the recording of node %q begins only at %s; until then, what others got from it stands in", t.Header.Node, e.show(t.First))
		}
		covered, seen[t.Header.Node] = max(covered, t.Last), true
	}
}

func (e *engine) runOf(h *recording.Header) host.Run {
	m := h.Model
	run := host.Run{ID: fmt.Sprint("replay-", runs.Add(1)), Model: m.Name, Seed: m.Seed, Origin: m.Origin, Checkpoint: m.Checkpoint, Offline: true}
	if c := e.Change; c != nil && c.reseeded {
		run.Seed = c.model.Seed
	}
	return run
}

// earliest returns the track whose turn it is. The nodes' clocks differ a little, so a record may have to wait for its cause.
func (e *engine) earliest() *track {
	if len(e.tracks) == 1 {
		return e.tracks[0]
	}
	var first *track
	var soonest int64
	for _, t := range e.tracks {
		if first != nil && t.next.Time >= soonest {
			continue
		}
		turn := t.next.Time
		if !e.ready(t) {
			turn += int64(slack)
		}
		if first == nil || turn < soonest {
			first, soonest = t, turn
		}
	}
	return first
}

// ready reports whether the replay has come to the snapshots and samples that a track's next record goes on from.
func (e *engine) ready(t *track) bool {
	switch rec, l := t.next, t.lanes[t.next.ID]; {
	case rec.Kind == recording.Opened:
		return !slices.ContainsFunc(rec.Lane.Members, func(m recording.Member) bool { return m.Taken != 0 && e.saved(m.Agent.Name, m.Taken) == nil })
	case rec.Kind == recording.Exchanged && l != nil:
		return !slices.ContainsFunc(rec.Request.Flows, func(flow lane.Flow) bool { return !l.links[flow.Index].covers(&flow) })
	}
	return true
}

// play replays a track's next record.
func (e *engine) play(t *track) (err error) {
	rec := t.next
	e.now = max(e.now, rec.Time)
	switch l := t.lanes[rec.ID]; {
	case rec.Kind == recording.Gap:
		err = e.gap(t, rec)
	case rec.Lane != nil && l == nil:
		err = e.open(t, rec.ID, rec.Lane)
	case l == nil:
	case rec.Kind == recording.Exchanged:
		err = e.exchangeRecorded(l, rec)
	case rec.Kind == recording.Closed:
		err = e.close(l, rec.Time)
	}
	return cmp.Or(err, e.advance(t))
}

// advance reads a track's next record, or ends the track.
func (e *engine) advance(t *track) (err error) {
	if t.next, err = t.records.Next(); err != nil {
		return damaged(err)
	} else if t.next != nil {
		return nil
	}
	e.tracks = slices.DeleteFunc(e.tracks, func(other *track) bool { return other == t })
	if !t.Closed && e.recording.Whole {
		e.lack(t.run.ID, "the recording of node %q breaks off at %s; what it did after that is not known", t.Header.Node, e.show(t.Last))
	}
	for _, l := range t.openLanes() {
		if err := e.close(l, t.Last); err != nil {
			return err
		}
	}
	return nil
}

func (t *track) openLanes() (lanes []*replayed) {
	for _, l := range t.lanes {
		lanes = append(lanes, l)
	}
	slices.SortFunc(lanes, func(a, b *replayed) int { return cmp.Compare(a.id, b.id) })
	return lanes
}

// gap ends the lanes whose records are missing. Their agents have gone on, so they must begin again from their next snapshots.
func (e *engine) gap(t *track, rec *recording.Record) error {
	e.lack(fmt.Sprint("gap ", rec.Time/int64(time.Second)), "the recording has a gap from %s; the replay goes on from the field's next snapshot", e.show(rec.Time))
	for _, l := range t.openLanes() {
		if rec.ID != 0 && rec.ID != l.id {
			continue
		}
		if err := e.close(l, rec.Time); err != nil {
			return err
		}
		for _, m := range l.members {
			if err := e.dismiss(m.Name, true); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *engine) finish() error {
	for _, l := range e.free {
		if err := e.close(l, e.recording.Last); err != nil {
			return err
		}
	}
	rec, r := e.recording, &e.result
	if rec.Damaged {
		e.doubt("damaged", "the recording is damaged after byte %d, and the rest of it is not replayed; copy or fetch it again", rec.Size)
	} else if !rec.Whole {
		e.lack("cut", "the recording is cut short after byte %d, so it is replayed up to %s", rec.Size, e.show(rec.Last))
	}
	e.noteUnrecorded()
	for _, node := range rec.Unreached {
		e.lack("node "+node, "node %q was out of reach, so its agents are not replayed; what others got from them stands in", node)
	}
	r.From, r.To, r.Start = e.date(max(rec.First, e.limits.Start)), e.date(rec.Last), e.date(e.limits.Start)
	e.signals.conclude()
	e.endChange()
	if r.Steps == 0 {
		e.doubt("nothing", "no sink took a step, so there is nothing to compare")
	}
	return e.trace.flush(lane.Never.Time)
}

// stop releases all lanes and agents.
func (e *engine) stop() error {
	for _, l := range e.free {
		l.release()
	}
	for _, t := range e.tracks {
		for _, l := range t.lanes {
			l.release()
		}
	}
	var errs []error
	for name := range e.lives {
		errs = append(errs, e.dismiss(name, false))
	}
	return errors.Join(errs...)
}

// date turns a time on the run's clock into a date in the model's zone.
func (e *engine) date(at int64) time.Time { return time.Unix(0, at).Add(e.limits.Skew).In(e.zone) }

func (e *engine) show(at int64) string {
	return e.date(at).Truncate(time.Millisecond).Format(time.RFC3339Nano)
}

// maxNotes bounds the notes, and the doubts.
const maxNotes = 1000

func (e *engine) add(list *[]string, subject, format string, args ...any) {
	if !e.noted[subject] && len(*list) < maxNotes {
		e.noted[subject], *list = true, append(*list, fmt.Sprintf(format, args...))
	}
}

// note adds a note, unless there is one on that subject.
func (e *engine) note(subject, format string, args ...any) {
	e.add(&e.result.Notes, subject, format, args...)
}

// lack is note for something that the recording does not have.
func (e *engine) lack(subject, format string, args ...any) {
	e.result.Partial = true
	e.note(subject, format, args...)
}

func (e *engine) doubt(subject, format string, args ...any) {
	e.add(&e.result.Doubts, "doubt "+subject, format, args...)
}
