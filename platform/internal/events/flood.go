package events

import (
	"sync"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers"
)

// An allowance is how many events a source may record at once, and how long it takes to earn another.
type allowance struct {
	burst float64
	every time.Duration
}

var (
	alarmAllowance = allowance{1000, time.Second}
	otherAllowance = allowance{30, 10 * time.Second}
)

const (
	// modelFactor is how many times as much all the sources of a model may record together.
	modelFactor = 5
	// maxAdmitted bounds the events that wait for the journal to collect them.
	maxAdmitted = 20_000
)

// beginnings pairs an end with its beginning. They share an allowance, so that the last one kept tells how things stand.
var beginnings = map[managers.EventKind]managers.EventKind{
	managers.EventAlarmEnd: managers.EventAlarm, managers.EventOutageEnd: managers.EventOutage, managers.EventRecovery: managers.EventFailure,
}

// A flood bounds how fast a node's own events come. Of those that come too fast it keeps the latest, with a count of
// the others. Its zero value is ready for use.
type flood struct {
	mu       sync.Mutex
	buckets  map[account]*bucket
	admitted []managers.Event
}

// An account is that of one source or, if whole, of all in its model.
type account struct {
	kind managers.EventKind
	source
	whole bool
}

func (a account) ofModel() account {
	return account{kind: a.kind, source: source{model: a.model}, whole: true}
}

type bucket struct {
	allowance
	tokens float64
	filled time.Time
	// held counts the events that have come too fast, and latest is the last of them.
	held   int
	latest *managers.Event
}

func (b *bucket) refill(now time.Time) {
	b.tokens, b.filled = min(b.tokens+float64(now.Sub(b.filled))/float64(b.every), b.burst), now
}

// open reports whether an event may pass now.
func (b *bucket) open() bool {
	if b.held == 0 {
		b.refill(time.Now())
	}
	return b.held == 0 && b.tokens >= 1
}

func (b *bucket) hold(e *managers.Event) {
	if b.latest == nil {
		b.latest = new(managers.Event)
	}
	b.held, *b.latest = b.held+1, *e
}

func (f *flood) bucket(a account) *bucket {
	if b := f.buckets[a]; b != nil {
		return b
	}
	b := &bucket{allowance: otherAllowance, filled: time.Now()}
	if a.kind == managers.EventAlarm {
		b.allowance = alarmAllowance
	}
	if a.whole {
		b.allowance = allowance{b.burst * modelFactor, b.every / modelFactor}
	}
	if f.buckets == nil {
		f.buckets = map[account]*bucket{}
	}
	b.tokens, f.buckets[a] = b.burst, b
	return b
}

// offer reports whether an event has passed. A source gets a bucket only from a token of its model's, which bounds their number.
func (f *flood) offer(e *managers.Event) bool {
	a := account{kind: e.Kind, source: sourceOf(e)}
	if beginning, ends := beginnings[e.Kind]; ends {
		a.kind = beginning
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if own := f.buckets[a]; own != nil && !own.open() {
		own.hold(e)
		return false
	}
	all := f.bucket(a.ofModel())
	if !all.open() || len(f.admitted) >= maxAdmitted {
		all.hold(e)
		return false
	}
	all.tokens--
	f.bucket(a).tokens--
	f.admitted = append(f.admitted, *e)
	return true
}

// take returns the events that have passed, and the held ones that may pass by now. At the end, all may.
func (f *flood) take(end bool) []managers.Event {
	f.mu.Lock()
	defer f.mu.Unlock()
	events, now := f.admitted, time.Now()
	f.admitted = nil
	for a, b := range f.buckets {
		b.refill(now)
		if b.held == 0 {
			if b.tokens == b.burst {
				delete(f.buckets, a)
			}
			continue
		}
		all := f.bucket(a.ofModel())
		if !end && (b.tokens < 1 || all.tokens < 1) {
			continue
		}
		b.tokens--
		if all != b {
			all.tokens--
		}
		b.latest.Omitted += b.held - 1
		events, b.held, b.latest = append(events, *b.latest), 0, nil
	}
	return events
}

// quiet reports whether take has nothing more to do.
func (f *flood) quiet() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.buckets) == 0
}
