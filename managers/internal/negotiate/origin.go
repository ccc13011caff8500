package negotiate

import "time"

type stage uint8

const (
	walking    stage = iota // an ant is out
	collecting              // a flood is out
	claiming                // peer has been asked to stand by its quote
	taken                   // peer has the job
)

// A request is a job that this node has offered.
type request struct {
	id    ID
	job   Job
	stage stage
	// until ends the stage, and expires the search.
	until, expires time.Time
	peer           string
	// hops counts those of the searches that are over.
	hops   int
	quotes []quote
}

// Offer starts the search for a taker. The output may already say that it is given up.
func (n *Node) Offer(now time.Time, job Job) (ID, Output) {
	n.begin(now)
	if job.TTL <= 0 {
		job.TTL = n.settings.TTL
	}
	r := &request{id: n.newID(), job: job, expires: now.Add(job.TTL)}
	switch {
	case n.settings.Strategy == None:
		n.end(r, GivenUp)
	case len(n.requests) >= n.settings.Jobs:
		n.dropped++
		n.end(r, GivenUp)
	case n.settings.Strategy == Gossip:
		n.requests[r.id] = r
		n.flood(r, 0, job.TTL/2)
	default:
		n.requests[r.id] = r
		wait := job.TTL
		if n.settings.Strategy == Hybrid {
			wait = min(wait/2, n.settings.Patience)
		}
		r.until = n.after(wait)
		call := n.call(r)
		n.walk(&call)
	}
	return r.id, n.out
}

// Withdraw ends one of this node's requests without a further outcome, and frees the taker's room.
func (n *Node) Withdraw(now time.Time, id ID) Output {
	n.begin(now)
	if r := n.requests[id]; r != nil {
		delete(n.requests, id)
		if r.stage == taken {
			n.send(Reject, r.peer, Message{ID: id, Job: r.job})
		}
	}
	return n.out
}

// call returns a call for proposals that has yet to make its first hop.
func (n *Node) call(r *request) Message {
	return Message{ID: r.id, Job: r.job, Left: r.expires.Sub(n.now)}
}

func (n *Node) end(r *request, event Event) {
	delete(n.requests, r.id)
	if event == GivenUp {
		r.peer = ""
	}
	n.report(Outcome{Event: event, ID: r.id, Job: r.job, Peer: r.peer, Hops: r.hops})
}

func (n *Node) timeOut(r *request) {
	switch r.stage {
	case walking:
		// The ant is lost, after one hop at least.
		n.antFailed(r, 1)
	case collecting, claiming:
		n.claimNext(r)
	case taken:
		n.end(r, Failed)
	}
}

func (n *Node) antFailed(r *request, hops int) {
	r.hops += hops
	if left := r.expires.Sub(n.now); n.settings.Strategy == Hybrid && left > 0 {
		n.flood(r, floodBudget, min(left/2, n.settings.Patience/2))
	} else {
		n.end(r, GivenUp)
	}
}

func (n *Node) onRefusal(m *Message) {
	switch r := n.requests[m.ID]; {
	case r == nil:
	case r.stage == walking:
		n.antFailed(r, m.Hops)
	case r.stage == claiming && r.peer == m.From:
		n.claimNext(r)
	}
}

// decide accepts the first promise that comes in time, and rejects all others.
func (n *Node) decide(m *Message) {
	r, verdict := n.requests[m.ID], Reject
	switch {
	case r == nil:
	case r.stage == taken:
		if r.peer == m.Taker {
			verdict = Accept
		}
	case n.now.Before(r.expires):
		verdict = Accept
		r.stage, r.peer, r.until, r.quotes = taken, m.Taker, n.after(n.settings.Lease), nil
		r.hops += m.Hops
		n.report(Outcome{Event: Taken, ID: r.id, Job: r.job, Peer: r.peer, Hops: r.hops})
	}
	n.send(verdict, m.Taker, Message{ID: m.ID, Job: m.Job})
}

func (n *Node) onSettled(m *Message) {
	switch r := n.requests[m.ID]; {
	case r == nil || r.stage != taken || r.peer != m.From:
	case m.Kind == Success:
		n.end(r, Done)
	default:
		n.end(r, Failed)
	}
}
