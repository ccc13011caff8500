package driver

import "time"

const (
	// FailoverTime is how long a run that has come to its end waits for the agents of a node that is out of reach.
	FailoverTime = 30 * time.Second
	failoverPoll = 100 * time.Millisecond
)

// awaitsFailover reports whether the run has come to its end by itself, and a producer that still owes the lane samples is failing over.
func (x *exchange) awaitsFailover() bool {
	req := &x.req
	if x.closing || req.Now < req.End.Time {
		return false
	}
	for i := range x.imports {
		if in := &x.imports[i]; in.FailsOver && in.Triggers && in.lost && in.mark.Before(req.End) {
			return !x.services.End.Interrupted() && time.Duration(req.Now-req.End.Time) < FailoverTime
		}
	}
	return false
}
