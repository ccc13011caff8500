package channel

import (
	"sync/atomic"
	"time"
)

const (
	// maxSpin outlasts the waking of the other process, or else two ends that sleep would never find each other awake.
	maxSpin = 150 * time.Microsecond
	// After yieldAfter, a spinner offers its core to other threads, as the sender may be waiting for that very core.
	yieldAfter = 10 * time.Microsecond
	// looks is how often a mailbox is read between two readings of the clock.
	looks = 64

	// A spin that ends in time earns spinCredit, which is about what a sleep would have cost. Any other is
	// charged in full. A wait without a spin earns sleepCredit, so that a spinner in debt tries again at last.
	spinCredit  = 20 * time.Microsecond
	sleepCredit = time.Microsecond
	maxCredit   = 5 * time.Millisecond
)

// spinning counts the goroutines of this process that spin.
var spinning atomic.Int32

// A spinner waits for a message without sleeping, for as long as that pays. It does not with slow
// steps, nor on a busy machine. The zero value never spins.
type spinner struct {
	// places is how many goroutines of this process may spin at once.
	places int32
	credit time.Duration
}

// await returns when the message is in the mailbox, or has to be read from the pipe.
func (s *spinner) await(m *mailbox) {
	if !s.wants() {
		return
	}
	defer spinning.Add(-1)
	if spinning.Add(1) <= s.places && m.watch() {
		s.account(spin(m))
		m.unwatch()
	}
}

// wants is asked once for each wait.
func (s *spinner) wants() bool {
	if s.credit < 0 {
		s.credit += sleepCredit
		return false
	}
	return s.places > 0
}

func (s *spinner) account(took time.Duration) {
	if took < maxSpin {
		s.credit = min(s.credit+spinCredit, maxCredit)
	} else {
		s.credit = max(s.credit-took, -maxCredit)
	}
}

func spin(m *mailbox) (took time.Duration) {
	for began := time.Now(); took < maxSpin; took = time.Since(began) {
		for range looks {
			if !m.watched() {
				return took
			}
		}
		if took >= yieldAfter {
			yield()
		}
	}
	return took
}
