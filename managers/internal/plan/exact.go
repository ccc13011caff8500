package plan

import (
	"math"
	"math/bits"
	"slices"
)

// maxTable bounds the entries that exact keeps.
const maxTable = 1 << 24

// exactWork returns about how many subsets exact would look at. It is infinite if they need too much memory.
func (l *layout) exactWork() float64 {
	agents, nodes := float64(len(l.free)), float64(len(l.Nodes))
	table := nodes * math.Pow(2, agents)
	if table > maxTable {
		return math.Inf(1)
	}
	ties := 0
	for _, i := range l.free {
		ties = max(ties, len(l.ties[i]))
	}
	return max(nodes-2, 0)*math.Pow(3, agents) + table*float64(32+ties)
}

// exact finds the cheapest placement that fits, and reports whether there is one. A node's part of
// the cost depends only on its own set of agents, so the best way to put a set on the first n nodes
// follows from the best ways to put its subsets on the first n-1.
func (l *layout) exact() bool {
	all := 1<<len(l.free) - 1
	own, best := make([]float64, all+1), make([]float64, all+1)
	taken := make([][]uint32, len(l.Nodes))
	for n := range l.Nodes {
		l.priceSubsets(n, own)
		taken[n] = make([]uint32, all+1)
		// Going down, a set's subsets still hold their values for one node fewer.
		for set := all; set >= 0; set-- {
			cost, take := own[set], set
			if n > 0 {
				cost, take = split(set, own, best)
			}
			if best[set], taken[n][set] = cost, uint32(take); n == len(l.Nodes)-1 {
				break
			}
		}
	}
	if math.IsInf(best[all], 1) {
		return false
	}
	for n, take := range slices.Backward(taken) {
		for bit, i := range l.free {
			if take[all]>>bit&1 == 1 {
				l.move(i, n)
			}
		}
		all &^= int(take[all])
	}
	return true
}

// split returns the subset that one more node should take, and the cost of the whole set then.
func split(set int, own, earlier []float64) (cost float64, take int) {
	cost = own[0] + earlier[set]
	for sub := set; sub > 0; sub = (sub - 1) & set {
		if c := own[sub] + earlier[set^sub]; c < cost {
			cost, take = c, sub
		}
	}
	return cost, take
}

// priceSubsets gives the cost of each set of free agents on a node, which is infinite if it does not
// fit. It goes through them in Gray code, where one agent comes or goes at a time.
func (l *layout) priceSubsets(node int, costs []float64) {
	barred := 0
	for bit, i := range l.free {
		if !l.Agents[i].allows(node) {
			barred |= 1 << bit
		}
	}
	l.gather(l.elsewhere)
	for step := range costs {
		set := step ^ step>>1
		if step > 0 {
			i := l.free[bits.TrailingZeros(uint(step))]
			l.move(i, node+l.elsewhere-l.at[i])
		}
		part := l.rate(node)
		if costs[set] = part.cost; part.overload > 0 || set&barred != 0 {
			costs[set] = math.Inf(1)
		}
	}
}
