package outboxes

import (
	"errors"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers"
)

// A node that is cut off cannot tell whether its source has a successor. If it has, a message that only the old copy
// passes on reaches the readers beside it twice, and takes them past the successor's first messages. So the box commits
// nothing while in doubt, and the sender keeps those messages for whichever copy is the owner.

const (
	// takeoverTime is how long a successor needs to connect, or to connect again. A source whose sole connection
	// outlasts it goes on alone, since the other nodes are then down, or cannot reach its peer.
	takeoverTime = 3 * managers.LeaseTime
	// doubtPoll is how often a box in doubt looks again.
	doubtPoll = 50 * time.Millisecond
)

var errInDoubt = errors.New("it takes no messages until its node reaches most voters, since a successor may have taken over")

// A fence keeps a source from competing with its successor. The box's lock guards it.
type fence struct {
	// fed says that a source has been let connect, and sole that a successor would end its connection.
	fed, sole bool
	// began and ended are those of the latest connection that the peer has accepted. Ended is zero while it lasts.
	began, ended time.Time
	trouble      error
	recheck      *time.Timer
}

// confirmed must be called without the lock.
func (b *Box) confirmed() time.Time {
	if b.Confirmed == nil {
		return time.Now()
	}
	return b.Confirmed()
}

// unrivalled reports whether the latest connection had lasted too long by some time for there to be a successor.
func (f *fence) unrivalled(confirmed, by time.Time) bool {
	return f.sole && min(by.Sub(confirmed), by.Sub(f.began)) >= takeoverTime
}

func (f *fence) connected() bool { return !f.began.IsZero() && f.ended.IsZero() }

// Connect implements [outbox.Intake]. Without a recent confirmation, only a sole connection may be tried, since that
// will show whether there is a successor. Once one may have been ended by a successor, the source stays away.
func (b *Box) Connect(sole bool) error {
	confirmed := b.confirmed()
	b.mu.Lock()
	defer b.mu.Unlock()
	f := &b.fence
	ousted := !f.ended.IsZero() && confirmed.Before(f.ended) && !f.unrivalled(confirmed, f.ended)
	if mayTry := f.fed && sole; ousted || time.Since(confirmed) >= managers.LeaseTime && !mayTry {
		return errInDoubt
	}
	f.fed, f.sole = true, sole
	return nil
}

// Connected implements [outbox.Intake].
func (b *Box) Connected() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.fence.began, b.fence.ended = time.Now(), time.Time{}
}

// Disconnect implements [outbox.Intake].
func (b *Box) Disconnect() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.fence.connected() {
		b.fence.ended = time.Now()
	}
}

// inDoubt reports whether nothing may be committed now, and then has the committer come back. A confirmation from
// before doubtUntil does not count.
func (b *Box) inDoubt(confirmed, doubtUntil time.Time) bool {
	f, age := &b.fence, time.Since(confirmed)
	f.trouble = nil
	if !b.Source || age < managers.LeaseTime && !confirmed.Before(doubtUntil) || f.connected() && f.unrivalled(confirmed, time.Now()) {
		return false
	}
	if age >= managers.LeaseTime {
		f.trouble = errInDoubt
	}
	if f.recheck == nil {
		f.recheck = time.AfterFunc(doubtPoll, func() { b.store.committer.enlist(b, false) })
	}
	f.recheck.Reset(doubtPoll)
	return true
}
