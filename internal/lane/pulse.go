package lane

import "github.com/tsdlplatform/tsdl-platform/internal/spec"

// After a failover or a restart, several of a button's pulses can lie between two ticks of a reader. The button cannot give
// them again, since its triggered readers would count them twice. So the reader's feed lets them pass one tick after another.

// keepsPulses reports whether the feed's samples wait for the ticks of its reader.
func (f *feed) keepsPulses() bool { return f.plan.Pulses && len(f.readers) == 0 && f.node >= 0 }

// passPulses takes the samples up to the reader's tick, but stops at a value that no tick would have missed in
// an undisturbed run, and at the end of such a pulse. A press that has waited too long has no effect.
func (l *Lane) passPulses(f *feed) {
	reader := f.node
	for l.nodes[reader].index < 0 {
		reader++
	}
	period := int64(l.members[l.nodes[reader].index].shape().Period)
	for l.due[reader] != 0 && !l.at.Before(f.head) {
		wasOn := f.cells[0].Number() != 0 && f.head.Time-period >= f.position.At.Time
		since, stamp := f.head.Time, uint64(0)
		if f.head == l.at {
			stamp = l.frame.Stamp
		}
		l.apply(f, stamp)
		l.load(f)
		lasted, ended := f.head.Time-period >= since, wasOn && f.cells[0].Number() == 0
		if (lasted || ended) && l.at.Time-since <= int64(spec.OperationLife) {
			return
		}
	}
}
