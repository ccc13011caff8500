package lane

import (
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/cell"
	"github.com/tsdlplatform/tsdl-platform/internal/host"
)

// A source is a member or a feed, as its readers see it.
type source struct {
	cells   []cell.Cell
	readers []reader
	// shadows hold the values from before the instant, for the attributes with delayed readers.
	shadows []*cell.Cell
	// lastDelayed is the node of the last of those readers.
	lastDelayed int32
	// position is how far a member has written, or a feed has been read.
	position Position
	mark     Instant
	// date is the own time of the latest sample that had one.
	date int64
	// member or feed is the source itself.
	member *member
	feed   *feed
}

func (s *source) name() string {
	if s.feed != nil {
		return s.feed.plan.Agent
	}
	return s.member.in.Spec.Name
}

func (s *source) attributes() []agents.Attribute {
	if s.feed != nil {
		return s.feed.plan.Attributes
	}
	return s.member.shape().Attributes
}

// A reader is a triggered member's undelayed input.
type reader struct{ attribute, node int32 }

// A member is an agent in its lane.
type member struct {
	source
	lane   *Lane
	in     *host.Instance
	plan   *Member
	inputs []input
	clock  *clock // nil unless clocked
	// extra is nil for a member that has had no need of it.
	extra *extra

	index, node int32
	// guarded says that it has a timeout, and savesItself that it takes checkpoints for its own
	// restarts. In virtual time those fall on a grid, so that results do not depend on speed.
	guarded, savesItself bool
	// undoes says that it saves its state before each step, for as long as that is small.
	undoes bool
	// isolated says that it has asked for a lane of its own.
	isolated bool
	// viewed says that an input has a view.
	viewed bool
	// paced says that extra has its agent as a pacer.
	paced bool
	// masked says that an attribute is forced, so that cells are not the agent's own.
	masked bool
	// outside is as in the plan, if the lane has a journal. revived is as [host.Spec] Revive.
	outside, revived bool
	state            State
	exported         bool
	captured         bool
	stopped          bool // failed for good
	lost             bool
	unflushed        bool
	slowSteps        uint8
	// reported is a digest of the last report.
	reported uint64
}

// extra holds what most members of a large model never use.
type extra struct {
	counters           Counters // but for steps, which the node counts
	timer, wake, retry event
	// fired is the stamp of the last instant in which one of its events made the member due.
	fired uint64
	// passedOver is that of the last in which a route spared it a step.
	passedOver uint64
	// described is where its latest failure was put among those of a response.
	described int
	// last is the step that the trait LastStep asks for, which falls on lastAt.
	last   event
	lastAt Instant
	// gap is the latest, and suspended is since when the member has not been running, or zero.
	gap       Gap
	suspended int64
	// away is how much of the time since its last sample it could not have written.
	away time.Duration
	// failing reaches from the first to the last of the steps that have just failed in a row.
	failing Gap
	// parked holds a timer and a wake that came due while the member could not step.
	parkedTimer, parkedWake Instant
	export                  exportBuffer
	vectors                 [][]float64
	dates                   []dating
	pacer                   pacer
	// follower is nil unless it has followed its outbox.
	follower *follower
	// outsider is nil unless the member is outside.
	outsider *outsider
	// redoing says that it is taking the messages that its snapshot held.
	redoing bool
	// operations is nil unless an operator has acted on it.
	operations *operations
	// numbered is how many steps the position covers, unless the member is exported.
	numbered uint64

	// restore is the state that a restart begins from, and saveAt when virtual time renews it.
	restore   []byte
	undo      []byte // a buffer for restore
	saveAt    int64
	backoff   time.Duration
	restarted int64

	// What the agent has noted, and whether that is news since the last report.
	outage string
	files  []string
	noted  bool
}

func (m *member) more() *extra {
	if m.extra == nil {
		m.extra = &extra{
			timer: event{at: Never, member: m}, wake: event{at: Never, member: m}, retry: event{at: Never, member: m},
			last: event{at: Never, member: m}, lastAt: Never, parkedTimer: Never, parkedWake: Never, saveAt: MinInstant.Time,
		}
	}
	return m.extra
}

func (m *member) shape() *agents.Shape { return m.in.Spec.Shape }

// over reports whether the member will never step again.
func (m *member) over() bool { return m.stopped || m.in.Finished }

// An input connects a member to one attribute of a source.
type input struct {
	from *source
	// cell is what the agent reads: the source's own cell, or that of the view.
	cell      *cell.Cell
	view      *cell.View
	attribute int32
	// needs is Missing if the member cannot step without a value, and taints the flags that make
	// its results stale.
	needs, taints cell.Flags
	delayed       bool
}

// setLost flags all of the source's values as lost, or as no longer so.
func (s *source) setLost(lost bool) { setLost(s.cells, lost) }

func setLost(cells []cell.Cell, lost bool) {
	for i := range cells {
		cells[i].Flags &^= cell.Lost
		if lost {
			cells[i].Flags |= cell.Lost
		}
	}
}

// changed lets the source's delayed readers see its values from the next instant on.
func (l *Lane) changed(s *source) {
	switch {
	case s.shadows == nil:
	case l.next >= 0:
		l.pending = append(l.pending, s)
	default:
		s.cast()
	}
}

func (s *source) cast() {
	for i, shadow := range s.shadows {
		if shadow != nil {
			shadow.Copy(&s.cells[i])
		}
	}
}

// trigger makes the readers of the attributes that have changed in this instant due.
func (l *Lane) trigger(s *source) {
	cells, due, stamp := s.cells, l.due, l.frame.Stamp
	for _, r := range s.readers {
		if cells[r.attribute].ChangedAt(stamp) {
			due[r.node] = 1
		}
	}
}
