package negotiate

import (
	"slices"
	"time"
)

// A promise is room that the host has reserved for another node's job.
type promise struct {
	job     Job
	awarded bool
	until   time.Time
}

// Settle ends a job that this node has promised to take: it releases the room and tells the origin.
func (n *Node) Settle(now time.Time, id ID, success bool) Output {
	n.begin(now)
	if p := n.promises[id]; p != nil {
		n.release(id)
		kind := Failure
		if success {
			kind = Success
		}
		n.send(kind, id.Origin, Message{ID: id, Job: p.job})
	}
	return n.out
}

// bid returns this node's answer to a call, if it has the class and room.
func (n *Node) bid(call *Message) (Message, bool) {
	if call.ID.Origin == n.self.Name || !slices.Contains(n.self.Classes, call.Job.Class) {
		return Message{}, false
	}
	bid := Message{ID: call.ID, Job: call.Job, Hops: call.Hops, Via: call.Via, Taker: n.self.Name}
	if n.promises[call.ID] == nil {
		if len(n.promises) >= n.settings.Jobs {
			n.dropped++
			return Message{}, false
		}
		var ok bool
		if bid.Finish, ok = n.host.Room(call.Job); !ok {
			return Message{}, false
		}
	}
	bid.Quality = (1 - n.load().Share) / n.self.Grades.Mean()
	return bid, true
}

// promise reserves the room for a bid, and sends the bid back along the call's path.
func (n *Node) promise(call *Message, bid Message) {
	until := n.after(max(call.Left, 0) + n.settings.Promise)
	if p := n.promises[call.ID]; p == nil {
		n.promises[call.ID] = &promise{job: call.Job, until: until}
		n.host.Reserve(call.ID, call.Job)
	} else if !p.awarded {
		p.until = until
	}
	bid.Path = call.Path
	n.sendBack(bid)
}

func (n *Node) onClaim(m *Message) {
	if bid, ok := n.bid(m); ok {
		n.promise(m, bid)
	} else {
		n.send(Refusal, m.From, Message{ID: m.ID, Job: m.Job})
	}
}

func (n *Node) onVerdict(m *Message) {
	switch p := n.promises[m.ID]; {
	case m.From != m.ID.Origin:
		n.dropped++
	case p == nil:
		if m.Kind == Accept {
			n.send(Failure, m.From, Message{ID: m.ID, Job: m.Job})
		}
	case m.Kind == Reject:
		n.revoke(m.ID)
	case !p.awarded:
		p.awarded, p.until = true, n.after(n.settings.Lease)
		n.report(Outcome{Event: Awarded, ID: m.ID, Job: p.job, Peer: m.From})
	}
}

// revoke ends a promise that has not been settled.
func (n *Node) revoke(id ID) {
	if p := n.promises[id]; p.awarded {
		n.report(Outcome{Event: Revoked, ID: id, Job: p.job, Peer: id.Origin})
	}
	n.release(id)
}

func (n *Node) release(id ID) {
	delete(n.promises, id)
	n.host.Release(id)
}
