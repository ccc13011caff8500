package plan

import (
	"cmp"
	"slices"
)

// roundRobin deals the agents to the nodes in turn, passing over those that cannot run them.
func (l *layout) roundRobin() {
	turn := 0
	for _, i := range l.free {
		allowed := l.Agents[i].Allowed
		next, _ := slices.BinarySearch(allowed, turn)
		l.move(i, allowed[next%len(allowed)])
		turn = l.at[i] + 1
	}
}

// greedy gives each agent, the heaviest first, the node with room where it adds least to the cost.
func (l *layout) greedy() {
	l.gather(Nowhere)
	for _, i := range l.heaviestFirst(l.free) {
		l.insert(i)
	}
}

func (l *layout) heaviestFirst(agents []int) []int {
	order := slices.Clone(agents)
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(l.Agents[j].Load, l.Agents[i].Load) })
	return order
}
