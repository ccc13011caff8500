package negotiator

import (
	"context"
	"math"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/acl"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/negotiate"
)

// A Turn lets a function on the negotiator's goroutine act. It must not be kept. The outcomes of
// what the function does are told once it has returned.
type Turn struct {
	Now time.Time

	n        *Negotiator
	ctx      context.Context
	outcomes []negotiate.Outcome
}

// Offer starts the search for a taker. The job's subject begins with its trade's word and a space.
func (t *Turn) Offer(job negotiate.Job) negotiate.ID {
	t.n.counts.Requests++
	id, out := t.n.node.Offer(t.Now, job)
	t.carry(out)
	return id
}

// Withdraw takes back an offer of this node's.
func (t *Turn) Withdraw(id negotiate.ID) { t.carry(t.n.node.Withdraw(t.Now, id)) }

// Settle ends a job that this node has taken.
func (t *Turn) Settle(id negotiate.ID, success bool) { t.carry(t.n.node.Settle(t.Now, id, success)) }

// Meet names all the living nodes that negotiate. This one is graded against them.
func (t *Turn) Meet(nodes []*contract.Node) {
	n, peers := t.n, map[string]string{}
	var names []string
	for _, peer := range nodes {
		peers[peer.Name], names = peer.Boot, append(names, peer.Name)
	}
	for name, boot := range n.peers {
		if peers[name] != boot { // one that has restarted has forgotten its links
			t.carry(n.node.Lose(t.Now, name))
		}
	}
	n.peers = peers
	t.carry(n.node.Describe(t.Now, n.self.Classes, grades(n.self.Capacity, nodes)))
	t.carry(n.node.Meet(t.Now, names...))
}

// grades gives 1 for the best capacity among the nodes, and one more for each halving.
func grades(own contract.Resources, nodes []*contract.Node) negotiate.Grades {
	graded := func(r contract.Resources) [3]float64 { return [3]float64{r.CPU, min(r.NetIn, r.NetOut), r.Memory} }
	result := negotiate.Grades{1, 1, 1}
	for _, n := range nodes {
		for i, mine := range graded(own) {
			if theirs := graded(n.Capacity)[i]; theirs > mine {
				result[i] = max(result[i], uint8(min(1+math.Round(math.Log2(theirs/mine)), 5)))
			}
		}
	}
	return result
}

// carry sends the messages of an output, and keeps its outcomes for the end of the turn.
func (t *Turn) carry(out negotiate.Output) {
	for _, m := range out.Messages {
		trade := t.n.trades.of(m.Job)
		t.n.counts.Messages++
		t.n.loop.Send(t.ctx, m.To, acl.Note[negotiate.Message]{Message: m.ACL(), Body: m, Routine: trade == nil || trade.Routine()})
	}
	t.outcomes = append(t.outcomes, out.Outcomes...)
}

// finish tells the trades of the outcomes, and of those that follow from them.
func (t *Turn) finish() {
	for i := 0; i < len(t.outcomes); i++ {
		outcome := t.outcomes[i]
		if outcome.Event == negotiate.Taken {
			t.n.counts.Accepted++
			t.n.counts.Hops += uint64(outcome.Hops)
		}
		if trade := t.n.trades.of(outcome.Job); trade != nil {
			trade.Outcome(t, outcome)
		}
	}
	t.outcomes = t.outcomes[:0]
}
