package session

import "time"

const (
	// busyRate is the number of messages a second from which reads are paced.
	busyRate = 4000
	// rateWindow is long enough that a burst in light traffic does not count as busy.
	rateWindow = 200 * time.Millisecond
	readPause  = 2 * time.Millisecond
	// Pacing ends after thinReads in a row that each bring fewer than thinRead messages, which is
	// half of what a pause gathers at the busy rate.
	thinReads, thinRead = 3, 4
	// backlog is the size of a read that shows the reader to be behind.
	backlog = 8 << 10
)

// A pacer lets heavy traffic gather in the socket between reads. A wake-up and its system calls cost
// far more than a message does, and so are shared by many. Light traffic is never delayed.
type pacer struct {
	since time.Time
	// messages counts those of QoS 0. A pause would throttle the others, which await acknowledgement.
	messages int
	busy     bool
	// counted is messages as of the last read, and thin how many thin reads have just come.
	counted, thin int
}

// pause returns how long to wait before the next read, given the size of the last.
func (p *pacer) pause(now time.Time, lastRead int) time.Duration {
	if p.thin++; !p.busy || p.messages-p.counted >= thinRead {
		p.thin = 0
	}
	p.counted = p.messages
	if p.thin == thinReads {
		*p = pacer{since: now}
	} else if window := now.Sub(p.since); window >= rateWindow {
		*p = pacer{since: now, busy: float64(p.messages) >= busyRate*window.Seconds()}
	}
	if p.busy && lastRead < backlog {
		return readPause
	}
	return 0
}
