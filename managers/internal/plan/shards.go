package plan

// dealShards spreads the shards of each agent over the nodes, in proportion to their speeds. Without estimates the
// cost would rather keep them together, beside their producer, but an agent is split because its work outweighs that traffic.
func (l *layout) dealShards() {
	counts := map[string][]int{}
	for i := range l.Agents {
		if of := l.Agents[i].ShardOf; of != "" {
			if counts[of] == nil {
				counts[of] = make([]int, len(l.Nodes))
			}
			counts[of][l.at[i]]++
		}
	}
	for _, i := range l.free {
		a, best := &l.Agents[i], l.at[i]
		count := counts[a.ShardOf]
		if count == nil {
			continue
		}
		count[best]--
		crowding := func(n int) float64 { return float64(count[n]+1) / l.Nodes[n].Speed }
		busy := func(n int) float64 { return l.sites[n].load / l.Nodes[n].Speed }
		l.focus(i)
		for _, n := range a.Allowed {
			better := crowding(n) < crowding(best) || crowding(n) == crowding(best) && best != l.at[i] && busy(n) < busy(best)
			if better && l.change(i, n, 1).overload <= 0 {
				best = n
			}
		}
		count[best]++
		l.move(i, best)
	}
}
