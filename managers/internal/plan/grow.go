package plan

import (
	"cmp"
	"container/heap"
	"slices"
)

// grow fills the nodes one after the other, each up to its share of the load. A node takes the
// agent that is most closely tied to those that it has, or else the next of the seeds.
func (l *layout) grow(nodes, seeds []int) {
	l.gather(Nowhere)
	shares, pull := l.shares(), make([]float64, len(l.Agents))
	seeds, owed := slices.Clone(seeds), 0.0
	for _, n := range nodes {
		owed += shares[n]
		var edge frontier
		clear(pull)
		for next := 0; shares[n] > 0 && (len(edge) > 0 || next < len(seeds)); l.work++ {
			var i int
			if len(edge) > 0 {
				i = heap.Pop(&edge).(candidate).agent
			} else {
				i, next = seeds[next], next+1
			}
			a := &l.Agents[i]
			if l.at[i] != Nowhere || !a.allows(n) || a.Load/2 > owed || !l.hasRoom(n, a) {
				continue
			}
			l.move(i, n)
			owed -= a.Load
			for _, t := range l.ties[i] {
				if l.at[t.agent] == Nowhere {
					pull[t.agent] += t.flow()
					heap.Push(&edge, candidate{t.agent, pull[t.agent]})
					l.work += 4
				}
			}
		}
		seeds = slices.DeleteFunc(seeds, func(i int) bool { return l.at[i] != Nowhere })
	}
	for _, i := range seeds {
		l.insert(i)
	}
}

func (l *layout) hasRoom(node int, a *Agent) bool {
	s := &l.sites[node]
	return s.use[CPU]+a.CPU <= s.limit[CPU] && s.use[Memory]+a.Memory <= s.limit[Memory]
}

// shares divides the load of the free agents, which are nowhere, so that it fills up the nodes as
// water would.
func (l *layout) shares() []float64 {
	level := func(n int) float64 { return l.sites[n].load / l.Nodes[n].Speed }
	order := upTo(len(l.Nodes))
	slices.SortStableFunc(order, func(m, n int) int { return cmp.Compare(level(m), level(n)) })
	var load, speed float64
	for _, i := range l.free {
		load += l.Agents[i].Load
	}
	for _, n := range order {
		if speed == 0 || level(n) < load/speed {
			load, speed = load+l.sites[n].load, speed+l.Nodes[n].Speed
		}
	}
	shares := make([]float64, len(l.Nodes))
	for n := range shares {
		shares[n] = max(load/speed*l.Nodes[n].Speed-l.sites[n].load, 0)
	}
	return shares
}

func upTo(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

type candidate struct {
	agent int
	pull  float64
}

// A frontier is a heap with the strongest pull on top.
type frontier []candidate

func (f frontier) Len() int      { return len(f) }
func (f frontier) Swap(i, j int) { f[i], f[j] = f[j], f[i] }
func (f *frontier) Push(c any)   { *f = append(*f, c.(candidate)) }

func (f frontier) Less(i, j int) bool {
	return f[i].pull > f[j].pull || f[i].pull == f[j].pull && f[i].agent < f[j].agent
}

func (f *frontier) Pop() any {
	last := (*f)[len(*f)-1]
	*f = (*f)[:len(*f)-1]
	return last
}
