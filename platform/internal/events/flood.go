package events

import (
	"cmp"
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
	// An account chatters after chatterOffers events with no chatterPause between them.
	chatterOffers, chatterPause = 10, time.Minute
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

// An account is that of one key of a source, of a source, or of all sources in a model.
type account struct {
	kind managers.EventKind
	source
	key   string
	whole bool
}

// upwards yields the account, and then those that it is a part of.
func (a account) upwards(yield func(account) bool) {
	if a.key != "" && !yield(a) {
		return
	}
	if a.key = ""; a.whole || yield(a) {
		yield(account{kind: a.kind, source: source{model: a.model}, whole: true})
	}
}

type bucket struct {
	allowance
	tokens float64
	filled time.Time
	// offers counts the events that have come, and offered is the time of the last.
	offers  int
	offered time.Time
	// held counts the events that have come too fast, and latest is the last of them.
	held   int
	latest *managers.Event
}

func (b *bucket) refill(now time.Time) {
	b.tokens, b.filled = min(b.tokens+float64(now.Sub(b.filled))/float64(b.every), b.burst), now
}

func (b *bucket) hold(e *managers.Event) {
	if b.latest == nil {
		b.latest = new(managers.Event)
	}
	b.held, *b.latest = b.held+1, *e
}

// obstacle returns the bucket in which an account's event must wait, or nil if it may pass. An account that chatters
// gets only the first half of what it shares with others, so that it cannot hide them.
func (f *flood) obstacle(of account, now time.Time) *bucket {
	var chatterer *bucket
	for a := range of.upwards {
		b := f.buckets[a]
		if b == nil {
			continue
		}
		b.refill(now)
		switch {
		case chatterer != nil && b.tokens < b.burst/2:
			return chatterer
		case b.tokens < 1:
			return b
		case chatterer == nil && b.offers > chatterOffers:
			chatterer = b
		}
	}
	return nil
}

// charge takes a token for an event that passes. Only that makes buckets, which bounds their number.
func (f *flood) charge(of account, now time.Time) {
	if f.buckets == nil {
		f.buckets = map[account]*bucket{}
	}
	for a := range of.upwards {
		b := f.buckets[a]
		if b == nil {
			b = newBucket(a, now)
			f.buckets[a] = b
		}
		b.tokens--
	}
}

func newBucket(a account, now time.Time) *bucket {
	b := &bucket{allowance: otherAllowance, filled: now, offered: now}
	if a.kind == managers.EventAlarm {
		b.allowance = alarmAllowance
	}
	if a.whole {
		b.allowance = allowance{b.burst * modelFactor, b.every / modelFactor}
	}
	b.tokens = b.burst
	return b
}

// offer reports whether an event has passed.
func (f *flood) offer(e *managers.Event) bool {
	of := account{kind: e.Kind, source: sourceOf(e), key: e.Key}
	if beginning, ends := beginnings[e.Kind]; ends {
		of.kind = beginning
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	now := time.Now()
	var nearest, waits *bucket
	for a := range of.upwards {
		if b := f.buckets[a]; b != nil {
			b.offers, b.offered, nearest = b.offers+1, now, cmp.Or(nearest, b)
			if b.held > 0 { // it must not overtake one that may be its own
				waits = cmp.Or(waits, b)
			}
		}
	}
	if waits == nil {
		waits = f.obstacle(of, now)
	}
	if waits == nil && len(f.admitted) >= maxAdmitted {
		waits = nearest
	}
	if waits != nil {
		waits.hold(e)
		return false
	}
	f.charge(of, now)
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
		switch b.refill(now); {
		case b.held == 0 && b.tokens == b.burst && now.Sub(b.offered) > chatterPause:
			delete(f.buckets, a)
		case b.held > 0 && (end || f.obstacle(a, now) == nil):
			f.charge(a, now)
			b.latest.Omitted += b.held - 1
			events, b.held, b.latest = append(events, *b.latest), 0, nil
		}
	}
	return events
}

// quiet reports whether take has nothing more to do.
func (f *flood) quiet() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.buckets) == 0
}
