package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/home"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/link"
)

// maxVirtualLosses is how often a lane may be lost in a row in virtual time, where a replay that
// fails once will most likely always fail.
const maxVirtualLosses = 3

// losses remembers how a lane was lost before.
type losses struct {
	count     int
	backoff   time.Duration
	restarted time.Time
	// fed is the latest instant that the lane was given, and fatal what that was at the last loss.
	fed, fatal lane.Instant
	// skipped says that the lane was spared the samples that it died of twice.
	skipped bool
	// snapshots are the last that the lane took.
	snapshots [][]byte
}

// note takes in a loss of a lane that had begun the given instant.
func (l *losses) note(passed lane.Instant, virtual bool) {
	l.backoff = lane.Backoff(l.backoff, time.Since(l.restarted))
	if time.Since(l.restarted) > time.Minute {
		l.count = 0
	}
	l.skipped = l.count > 0 && passed.Before(l.fatal) && !virtual
	l.count++
	if !l.skipped {
		l.fatal = l.fed
	}
}

// live is the driver's goroutine.
func (d *Driver) live() {
	d.losses.fed = lane.MinInstant
	if d.runner == nil {
		d.openErr = d.reopen()
	}
	if d.openErr == nil {
		d.mu.Lock()
		for i, m := range d.Members {
			if !d.held[i] {
				m.Status.Advance(lane.Running)
			}
		}
		d.mu.Unlock()
	}
	close(d.ready)
	if isLoss(d.openErr) {
		d.runWithRestarts(d.openErr)
	} else {
		d.runWithRestarts(nil)
	}
}

// isLoss reports whether an error of Open has left no lane to drive.
func isLoss(err error) bool {
	_, retried := errors.AsType[startError](err)
	return err != nil && !retried
}

// runWithRestarts drives the lane to its end, rebuilding it after the given loss and any later one.
func (d *Driver) runWithRestarts(loss error) {
	for loss == nil || d.recover(loss) {
		d.mu.Lock()
		runner := d.runner
		d.mu.Unlock()
		switch loss = d.drive(runner); {
		case errors.Is(loss, lane.ErrAbandoned):
			return // another goroutine has taken over
		case errors.Is(loss, errHalted):
			d.closeCapture(loss)
			d.release()
			close(d.done)
			return
		case loss == nil:
			d.closeCapture(loss)
			d.release()
			d.countBacklog()
			if !d.Owes() { // otherwise the run closes them, after its last checkpoint
				d.stop(false)
			}
			d.exit()
			return
		}
	}
	if d.halting() {
		close(d.done)
		return
	}
	d.countBacklog()
	if !d.services.Run.Virtual && !d.services.End.HandingOver() {
		d.eachOutlet(func(stream *link.Stream) { stream.Publish(nil, lane.Never) })
	}
	d.exit()
}

// exit ends a driver whose agents will not step again.
func (d *Driver) exit() {
	d.pace(false)
	for _, m := range d.Members {
		m.Status.Advance(lane.Completion)
	}
	if end := d.services.End; !end.HandingOver() {
		end.Announce(d.reader, lane.MinInstant, false)
	}
	close(d.done)
	d.services.Exited.Raise()
}

// reopen opens the lane, unless the run is abandoned first.
func (d *Driver) reopen() error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		select {
		case <-d.services.End.OnAbandon():
			cancel()
		case <-ctx.Done():
		}
	}()
	return d.Open(ctx)
}

// recover rebuilds a lost lane from the store, and rewinds its links to match. It returns false
// if the lane is not wanted any more.
func (d *Driver) recover(loss error) bool {
	d.closeCapture(loss)
	for {
		d.release()
		if !d.applyFailurePolicies(loss) || !d.backOff() {
			return false
		}
		if loss = d.load(); loss != nil {
			continue
		}
		from := lane.MinInstant
		if d.losses.skipped {
			from = d.losses.fatal.Next()
		}
		for i := range d.imports {
			d.imports[i].Reader.Rewind(from)
			d.imports[i].full = false
		}
		if loss = d.reopen(); !isLoss(loss) {
			d.setLost(false)
			return true
		}
	}
}

// applyFailurePolicies deals with the agents of a lost lane, and reports whether any is to start again.
func (d *Driver) applyFailurePolicies(loss error) (again bool) {
	s := d.services
	d.mu.Lock()
	h, passed := d.host, d.passed
	if d.latest.members != nil {
		d.losses.snapshots, d.latest = d.latest.members, snapshots{}
	}
	d.mu.Unlock()
	culprit := s.Homes.Culprit(d.home, h)
	if _, local := h.(*lane.Pool); local {
		culprit, _ = errors.AsType[home.Culprit](loss)
		d.closeBystanders(culprit.Agent)
	}
	d.losses.note(passed, s.Run.Virtual)
	d.reportLoss(culprit, loss)
	hopeless := !s.Replays || s.Run.Virtual && d.losses.count >= maxVirtualLosses
	if !s.Run.Virtual {
		d.setLost(true)
	}
	var fatal error
	onTrial := d.onTrial()
	for _, m := range d.Members {
		policy, cause := m.Agent.OnFailure, loss
		if culprit.Run == s.Run.ID && culprit.Agent == m.Name {
			cause = culprit.Cause
		} else if culprit.Cause != nil {
			policy, cause = spec.Restart, fmt.Errorf("it was restarted because %w", culprit)
		}
		if onTrial {
			m.Status.Lost(cause)
			again = true
			continue
		}
		m.host, m.stopped, again = nil, m.stopped || policy == spec.Stop, again || policy != spec.Stop
		m.Status.Lost(cause)
		err := fmt.Errorf("agent %q failed: %w", m.Name, cause)
		if m.Agent.Shape.Writes != "" {
			s.End.RecordError(err)
		}
		if fatal == nil && (policy == spec.Escalate || hopeless) {
			fatal = err
		}
	}
	switch {
	case fatal != nil && culprit.Cause != nil:
		s.End.Fail(culprit, passed)
	case fatal != nil:
		s.End.Fail(fatal, passed)
	default:
		s.Log.Error("lane lost", "agents", d.names(), "error", cmp.Or(culprit.Cause, loss), "restart", again)
	}
	if !again || fatal != nil {
		d.setLost(true)
	}
	return again && fatal == nil
}

// names lists a few of the lane's agents, for the log.
func (d *Driver) names() (names []string) {
	for _, m := range d.Members[:min(len(d.Members), 5)] {
		names = append(names, m.Name)
	}
	return names
}

// closeBystanders closes the agents of an abandoned lane, but for the one that is still stepping.
func (d *Driver) closeBystanders(hung string) {
	for _, m := range d.Members {
		if m.Name == hung {
			m.host = nil
		}
	}
	d.stop(true)
}

func (d *Driver) setLost(lost bool) { d.eachOutlet(func(stream *link.Stream) { stream.SetLost(lost) }) }

func (d *Driver) eachOutlet(do func(*link.Stream)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, stream := range d.outlets {
		do(stream)
	}
}

// backOff waits before a restart, and reports whether the lane is still wanted.
func (d *Driver) backOff() bool {
	over := time.NewTimer(d.losses.backoff)
	defer over.Stop()
	poll := time.NewTicker(20 * time.Millisecond)
	defer poll.Stop()
	for end := d.services.End; ; {
		// A lane that has samples to work off gets its one restart even when the run is ending.
		ended := !d.services.Run.Virtual && end.Reached() && d.losses.count > 1
		if d.halting() || ended || end.Abandoned() {
			return false
		}
		select {
		case <-over.C:
			d.losses.restarted = time.Now()
			return true
		case <-poll.C:
		}
	}
}

// countBacklog counts as dropped all that a lane's last snapshots had yet to read, if the run has
// stopped waiting for it.
func (d *Driver) countBacklog() {
	if !d.services.End.Abandoned() || d.services.Run.Virtual {
		return
	}
	snapshots := d.latest.members
	if snapshots == nil {
		snapshots = d.losses.snapshots
	}
	for member, m := range d.Members {
		s := new(lane.Snapshot)
		if snapshots != nil {
			if decoded, err := lane.DecodeSnapshot(snapshots[member]); err == nil {
				s = decoded
			}
		}
		shape, unread := m.Agent.Shape, map[int]uint64{}
		for i, in := range d.plan.Members[member].Inputs {
			if !in.Imported || shape.Period > 0 || shape.Inputs[i].Delayed {
				continue
			}
			read := d.plan.Imports[in.From].After.Seq
			if i < len(s.Inputs) {
				read = s.Inputs[i].Position.Seq
			}
			unread[in.From] = max(d.imports[in.From].Reader.Published(), read) - read
		}
		for _, samples := range unread {
			s.Counters.Dropped += samples
		}
		if len(unread) > 0 {
			m.Status.Recount(s.Counters)
		}
	}
}
