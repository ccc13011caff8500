package layout

// HistoryKey returns the attribute by which an agent's history is kept, if there is one.
func (l *Layout) HistoryKey(agent int) (attribute int, keyed bool) {
	attribute, keyed = l.historyKeys[agent]
	return attribute, keyed
}

func (l *Layout) sameHistoryKey(j int, old *Layout, i int) bool {
	before, was := old.HistoryKey(i)
	now, is := l.HistoryKey(j)
	return was == is && before == now
}
