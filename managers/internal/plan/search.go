package plan

import "math/rand/v2"

const (
	// minGain keeps rounding errors from counting as progress.
	minGain = 1e-10
	// maxPartners is how many agents of a node are tried for an exchange.
	maxPartners = 12
	// maxWoken is how many neighbours are looked at again after a move.
	maxWoken = 16
)

// A search improves a layout around the agents that have moved, until its work is used up.
type search struct {
	*layout
	random *rand.Rand
	budget int
	// queue holds the agents to look at, each once.
	queue  []int
	queued []bool
}

func (s *search) spent() bool { return s.work >= s.budget }

func (s *search) wake(agent int) {
	if !s.queued[agent] && len(s.Agents[agent].Allowed) > 1 {
		s.queued[agent], s.queue = true, append(s.queue, agent)
	}
}

// shift moves an agent, and wakes it and its neighbours.
func (s *search) shift(agent, node int) {
	s.move(agent, node)
	for _, t := range window(s.random, s.ties[agent], maxWoken) {
		s.wake(t.agent)
	}
	s.wake(agent)
}

// window returns a random run of at most n items.
func window[T any](random *rand.Rand, items []T, n int) []T {
	if len(items) <= n {
		return items
	}
	return items[random.IntN(len(items)-n+1):][:n]
}

func (s *search) oneOf(items []int) int { return items[s.random.IntN(len(items))] }

// descend makes moves and exchanges that pay, until no woken agent has one.
func (s *search) descend() {
	for ; len(s.queue) > 0; s.queue = s.queue[1:] {
		i := s.queue[0]
		if s.queued[i] = false; s.spent() {
			continue
		}
		if node, price := s.cheapest(i); price < -minGain {
			s.shift(i, node)
		} else if other := s.destination(i); !s.exchange(i, node) && other != node {
			s.exchange(i, other)
		}
	}
}

// destination returns a node that an agent might go to: a neighbour's, or any.
func (s *search) destination(agent int) int {
	if ties := s.ties[agent]; len(ties) > 0 {
		if n := s.at[ties[s.random.IntN(len(ties))].agent]; n != s.at[agent] && s.Agents[agent].allows(n) {
			return n
		}
	}
	return s.oneOf(s.Agents[agent].Allowed)
}

// exchange swaps an agent with one on the given node, if that pays.
func (s *search) exchange(agent, there int) bool {
	here := s.at[agent]
	if here == there || len(s.sites[there].members) == 0 {
		return false
	}
	s.focus(agent)
	going := s.price(s.change(agent, here, -1)) + s.price(s.change(agent, there, 1))
	s.move(agent, there)
	partner, best := Nowhere, -minGain
	members := s.sites[there].members
	for _, j := range window(s.random, members[:len(members)-1], maxPartners) {
		if s.Agents[j].allows(here) {
			s.focus(j)
			if price := going + s.price(s.change(j, there, -1)) + s.price(s.change(j, here, 1)); price < best {
				partner, best = j, price
			}
		}
	}
	if partner == Nowhere {
		s.move(agent, here)
		return false
	}
	s.shift(agent, there)
	s.shift(partner, here)
	return true
}

// wander moves about n agents at random, in groups of neighbours. An overloaded node gives first.
func (s *search) wander(n int) {
	for n > 0 {
		first := s.oneOf(s.free)
		if node := s.random.IntN(len(s.Nodes)); len(s.sites[node].members) > 0 && s.rate(node).overload > 0 {
			first = s.oneOf(s.sites[node].members)
		}
		from, to, size := s.at[first], s.destination(first), 1+s.random.IntN(n)
		group := []int{first}
		s.shift(first, to)
		for next := 0; next < len(group) && from != to; next++ {
			for _, t := range window(s.random, s.ties[group[next]], maxWoken) {
				if len(group) < size && s.at[t.agent] == from && s.Agents[t.agent].allows(to) {
					s.shift(t.agent, to)
					group = append(group, t.agent)
				}
			}
		}
		n -= len(group)
	}
}
