package negotiate

import (
	"math"
	"slices"
	"time"
)

// The constants of the hybrid strategy.
const (
	// hybridHops is how far an ant may go before a flood of floodBudget messages takes over.
	hybridHops  = 12
	floodBudget = 64
	// keptPheromone is the part that a lost neighbour gets back on its return.
	keptPheromone = 0.5
	// usualShare is the load that is expected of a neighbour of which nothing recent is known, and
	// usualQueue the number of jobs that would be ahead there.
	usualShare = 0.3
	usualQueue = 2
	// fullShare is the expected load from which a neighbour is not worth asking.
	fullShare = 0.85
	// For its first passHops, an ant passes over a node if a neighbour should finish in passFactor
	// of the time, or if the node is deep and loaded to deepShare.
	passHops   = 4
	passFactor = 0.6
	deepShare  = 0.15
	// A node is deep if its depth is at least nearDeepest of the greatest around, and aboveMean of the mean.
	nearDeepest = 0.85
	aboveMean   = 1.2
	// curiosity is the pheromone that every link counts as having, so that untried ones are tried.
	curiosity = 5
)

// overhear notes the load that a message tells of.
func (n *Node) overhear(m *Message) {
	if l := n.link(m.From); l != nil {
		l.load, l.Depth, l.heard = m.Load, m.Load.Depth, n.now
	}
}

// expect returns a neighbour's likely load, and the cost of giving it a job: the seconds until that
// is finished, or for a job without an end the inverse of the quality.
func (n *Node) expect(l *link, job *Job) (share, cost float64) {
	trust := math.Exp2(-float64(n.now.Sub(l.heard)) / float64(n.settings.Memory))
	share = trust*l.load.Share + (1-trust)*usualShare
	if job.Work <= 0 {
		return share, l.Grades.Mean() / max(1-share, 0.01)
	}
	service := job.Work.Seconds() * l.Grades.Mean()
	return share, trust*l.load.Wait.Seconds() + (1-trust)*usualQueue*service + service
}

// deep returns the depth from which a node counts as deep. The slowest results come from the queues
// of such nodes, and a guest there delays all the jobs behind it.
func (n *Node) deep() time.Duration {
	deepest := n.load().Depth
	sum := deepest
	for _, l := range n.links {
		deepest, sum = max(deepest, l.Depth), sum+l.Depth
	}
	return 1 + time.Duration(max(nearDeepest*float64(deepest), aboveMean*float64(sum)/float64(len(n.links)+1)))
}

// soonest returns the neighbour with the class and, by all accounts, room that should finish first.
func (n *Node) soonest(m *Message) (best *link, least float64) {
	deep := n.deep()
	for _, l := range n.links {
		if l.has(m.Job.Class) && l.openTo(m) && (l.Depth < deep || m.Hops >= passHops) {
			if share, cost := n.expect(l, &m.Job); share < fullShare && (best == nil || cost < least) {
				best, least = l, cost
			}
		}
	}
	return best, least
}

// chooseHybrid goes straight to a likely taker, and follows the pheromone if there is none.
func (n *Node) chooseHybrid(m *Message) *link {
	l, _ := n.soonest(m)
	if l == nil {
		return n.draw(m, func(l *link) float64 {
			tau := curiosity + l.trail[m.Job.Class]
			return tau * tau
		})
	}
	// The next job should not follow this one blindly, before the answer is back.
	l.load.Wait += time.Duration(float64(m.Job.Work) * l.Grades.Mean())
	return l
}

// passesOn tells whether a job that would fit here is better off further on. If the ant
// backs out again, it is taken here after all.
func (n *Node) passesOn(m *Message, bid Message) bool {
	if n.settings.Strategy != Hybrid || m.Kind != Ant || m.Hops > passHops || m.Job.Work <= 0 || m.Left <= 4*n.settings.Hop {
		return false
	}
	if load := n.load(); load.Share >= deepShare && load.Depth >= n.deep() {
		return slices.ContainsFunc(n.links, func(l *link) bool { return l.openTo(m) })
	}
	l, cost := n.soonest(m)
	return l != nil && cost < passFactor*bid.Finish.Seconds()
}

// worth rates a peer as a neighbour: by how fast it is at the classes of this node, which are the
// ones that this node may have to offer. A deep one is worth nothing.
func (n *Node) worth(peer Profile) float64 {
	if n.settings.Strategy != Hybrid || peer.Depth >= n.deep() {
		return 0
	}
	l := link{Profile: peer}
	return reward * float64(l.count(n.self.Classes...)) / peer.Grades.Mean()
}
