package historian

import (
	"math"
	"sync"
	"sync/atomic"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
)

// NoKey is the [Member] Key of an agent whose history is not kept by key.
const NoKey = -1

// A Member is one agent of a lane.
type Member struct {
	// Name is empty for an agent that is not recorded.
	Name       string
	Attributes []agents.Attribute
	Mode       spec.History
	// Key indexes the attribute by whose values its history is kept.
	Key   int
	Epoch uint64
	// Halted, unless zero, is the date at which its last lane halted to make way for this one.
	Halted int64
	// Reset says that it has lost its state since then.
	Reset bool
}

// A Tap takes the samples of one lane. Write is for one goroutine, which is the lane's.
type Tap struct {
	historian *Historian
	model     string
	// members are the gatherer's, but for what they were opened with.
	members []member
	wake    func()
	opened  moment
	// reader is for Write.
	reader lane.CaptureReader

	paused atomic.Bool

	wanting atomic.Bool
	mu      sync.Mutex
	// wanted lists the members whose present values are wanted, unless that is so for all.
	wanted []int
	all    bool
}

// Open begins to record the members of a lane, of which describe returns each. Wake asks the lane for an exchange.
func (h *Historian) Open(model string, members int, describe func(member int) Member, wake func()) *Tap {
	t := &Tap{historian: h, model: model, members: make([]member, members), wake: wake, opened: h.present(), all: true}
	for i := range t.members {
		t.members[i].Member = describe(i)
	}
	t.wanting.Store(true)
	h.queue.add(event{tap: t, kind: opened, at: t.opened}, nil, math.MaxInt)
	return t
}

// Records reports whether the tap wants a member's samples.
func (t *Tap) Records(member int) bool { return t.members[member].Name != "" }

func (t *Tap) attributes(member int) []agents.Attribute { return t.members[member].Attributes }

// Wanted returns the members whose present values the lane should now repeat.
func (t *Tap) Wanted() (members []int) {
	if !t.wanting.Load() {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	members = t.wanted
	if t.all {
		members = make([]int, 0, len(t.members))
		for i := range t.members {
			if t.Records(i) {
				members = append(members, i)
			}
		}
	}
	t.wanted, t.all = nil, false
	t.wanting.Store(false)
	return members
}

// want asks for the present values of some members or, for none, of all.
func (t *Tap) want(members ...int) {
	t.mu.Lock()
	t.wanted = append(t.wanted, members...)
	if t.all = t.all || len(members) == 0 || len(t.wanted) > len(t.members); t.all {
		t.wanted = nil
	}
	t.wanting.Store(true)
	t.mu.Unlock()
	t.wake()
}

// Write takes what a lane has captured in an exchange, which began at the given time. If the queue is full, the
// recording of the whole lane pauses until it is half empty.
func (t *Tap) Write(now, skew int64, captured []byte) {
	q, at := &t.historian.queue, moment{now, skew}
	switch {
	case t.paused.Load():
		if q.add(event{tap: t, kind: resumed, at: t.historian.present()}, nil, queueLimit/2) {
			t.paused.Store(false)
		}
	case len(captured) > 0 && !q.add(event{tap: t, kind: sampled, at: at}, captured, queueLimit):
		first := &t.reader
		if first.Reset(captured, t.attributes); first.Next() && !first.Quiet {
			at.time = min(at.time, first.Time)
		}
		t.paused.Store(true)
		t.historian.gaps.Add(1)
		q.add(event{tap: t, kind: paused, at: at}, nil, math.MaxInt)
	}
}

// Close ends the recording at a time on the clock, up to which the lane has given all its samples. It returns the date of
// that, or zero if the recording had paused.
func (t *Tap) Close(until int64) (date int64) {
	at := moment{max(until, t.opened.time), t.historian.present().skew}
	t.historian.queue.add(event{tap: t, kind: closed, at: at}, nil, math.MaxInt)
	if t.paused.Load() {
		return 0
	}
	return at.date()
}
