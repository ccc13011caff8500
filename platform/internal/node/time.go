package node

import (
	"context"
	"time"

	"github.com/tsdlplatform/tsdl-platform/platform/internal/mesh"
)

const (
	// alignInterval suits a drift of 100 parts in a million. An idle node can afford more, and
	// spares the leader.
	alignInterval, idleAlignInterval = 5 * time.Second, 30 * time.Second
	// probeTime bounds one measurement.
	probeTime = 2 * time.Second
	// maxSlew is how far a running clock is set back at a time, which delays one tick by as much.
	// A clock that is far ahead comes back by a twentieth of the interval instead.
	maxSlew = 500 * time.Microsecond
	farOff  = 50 * time.Millisecond
)

var clockService = mesh.Service[bool, int64]("clock")

func (n *Node) serveClock() {
	clockService.Handle(n.cluster.mesh, func(context.Context, bool) (int64, error) { return n.clock.Now(), nil })
}

// offset measures how far the leader's clock is ahead of this one, and to within how much. The
// quickest of a few round trips has the least room for asymmetry.
func (n *Node) offset(ctx context.Context, leader string, trips int) (offset, doubt time.Duration, ok bool) {
	ctx, cancel := context.WithTimeout(ctx, probeTime)
	defer cancel()
	for i := 0; i < trips && leader != n.config.Name && leader != ""; i++ {
		sent := n.clock.Now()
		theirs, err := clockService.Call(ctx, n.cluster.mesh, leader, true)
		if err != nil {
			break
		}
		if half := time.Duration(n.clock.Now()-sent) / 2; !ok || half < doubt {
			offset, doubt, ok = time.Duration(theirs-sent)-half, half, true
		}
	}
	return offset, doubt, ok
}

// align sets the clock by the leader's, unless agents are running that a step back would stall.
func (n *Node) align(ctx context.Context, leader string) {
	if offset, doubt, ok := n.offset(ctx, leader, 5); ok && offset.Abs() > doubt && (offset > 0 || n.container.Idle()) {
		n.clock.Shift(offset)
	}
}

// keepTime corrects the clock's drift from the leader's, until ctx ends.
func (n *Node) keepTime(ctx context.Context) {
	select {
	case <-n.managers.Ready():
	case <-ctx.Done():
		return
	}
	ticker := time.NewTicker(alignInterval)
	defer ticker.Stop()
	for last := time.Now(); ; {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		if n.container.Idle() && time.Since(last) < idleAlignInterval {
			continue
		}
		last = time.Now()
		switch offset, doubt, ok := n.offset(ctx, n.managers.Leader(), 1); {
		case !ok || offset.Abs() <= doubt:
		case offset > 0:
			n.clock.Shift(offset - doubt)
		case n.container.Idle():
			n.clock.Shift(offset + doubt)
		case offset+doubt < -farOff:
			n.clock.Shift(max(offset+doubt, -alignInterval/20))
		default:
			n.clock.Shift(max(offset+doubt, -maxSlew))
		}
	}
}
