package negotiate

import "slices"

// The constants of the ant colony. The exponents are α = 2 and β = 1.
const (
	initialPheromone = 50
	// leastPheromone keeps the weights of long-idle links from vanishing.
	leastPheromone = 1e-6
	persistence    = 0.7
	reward         = 100
	etaWithClass   = 100
	etaWithout     = 50
)

func (n *Node) onAnt(m *Message) {
	if bid, ok := n.bid(m); ok && !n.passesOn(m, bid) {
		n.promise(m, bid)
	} else {
		n.walk(m)
	}
}

// walk moves an ant on from this node, which is not on its path yet.
func (n *Node) walk(m *Message) {
	hybrid := n.settings.Strategy == Hybrid
	ant := *m
	ant.Hops++
	ant.Left -= n.settings.Hop
	if hybrid && !slices.Contains(ant.Visited, n.self.Name) {
		ant.Visited = append(slices.Clip(ant.Visited), n.self.Name)
	}
	if ant.Left > 0 && ant.Hops <= maxHops && (!hybrid || ant.Hops <= hybridHops) {
		if next := n.choose(m); next != nil {
			ant.Path = append(slices.Clip(ant.Path), n.self.Name)
			n.send(Ant, next.Name, ant)
			return
		}
		if last := len(m.Path) - 1; hybrid && last >= 0 {
			ant.Path = m.Path[:last]
			n.send(Retreat, m.Path[last], ant)
			return
		}
	}
	refusal := Message{ID: m.ID, Job: m.Job, Hops: m.Hops}
	if m.ID.Origin == n.self.Name {
		n.onRefusal(&refusal)
	} else {
		n.send(Refusal, m.ID.Origin, refusal)
	}
}

// choose returns the ant's next link, or nil at a dead end.
func (n *Node) choose(m *Message) *link {
	switch n.settings.Strategy {
	case Hybrid:
		return n.chooseHybrid(m)
	case ACO:
		return n.draw(m, func(l *link) float64 {
			tau, eta := l.base+l.trail[m.Job.Class], float64(etaWithout)
			if l.has(m.Job.Class) {
				eta = etaWithClass
			}
			return tau * tau * eta
		})
	}
	return n.draw(m, func(*link) float64 { return 1 })
}

// draw picks one of the links that are open to an ant, with a chance in proportion to its weight.
func (n *Node) draw(m *Message, weight func(*link) float64) *link {
	var chosen *link
	var total float64
	for _, l := range n.links {
		if l.openTo(m) {
			w := weight(l)
			if total += w; n.random.Float64()*total < w {
				chosen = l
			}
		}
	}
	return chosen
}

// onPromise is a step of the backward ant.
func (n *Node) onPromise(m *Message) {
	if l := n.link(m.From); l != nil && m.Via == "" {
		l.reinforce(m.Job.Class, m.Quality, m.Hops)
	}
	if m.ID.Origin == n.self.Name {
		n.decide(m)
	} else {
		n.sendBack(*m)
	}
}

// sendBack passes a promise to the last node of its path, or with random to the first that is a neighbour.
func (n *Node) sendBack(m Message) {
	to, i := m.ID.Origin, len(m.Path)-1
	if n.settings.Strategy == Random {
		if shortcut := slices.IndexFunc(m.Path, func(name string) bool { return n.link(name) != nil }); shortcut >= 0 {
			i = shortcut
		}
	}
	if i >= 0 {
		to, m.Path = m.Path[i], m.Path[:i]
	}
	n.send(Promise, to, m)
}

func (l *link) openTo(m *Message) bool {
	return !l.retiring && !slices.Contains(m.Path, l.Name) && !slices.Contains(m.Visited, l.Name)
}

func (l *link) reinforce(class string, quality float64, hops int) {
	if l.trail == nil {
		l.trail = map[string]float64{}
	}
	if _, known := l.trail[class]; known || len(l.trail) < maxClasses {
		deposit := reward * quality / float64(max(hops, 1))
		l.trail[class] += deposit
		l.use += deposit
	}
}

// fade multiplies a link's pheromone by a factor below 1.
func (l *link) fade(factor float64) {
	l.base, l.use = max(l.base*factor, leastPheromone), l.use*factor
	for class, tau := range l.trail {
		if l.trail[class] = tau * factor; tau < leastPheromone {
			delete(l.trail, class)
		}
	}
}

func (n *Node) evaporate() {
	for _, l := range n.links {
		l.fade(persistence)
	}
}
