package routing

import (
	"cmp"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/tsdl/condition"
)

// A gathering collects the replies of the children to one round of a query.
type gathering struct {
	query   Message
	waiting []child
	answer  Answer
	// spared holds the nodes that their ranges have ruled out.
	spared         []string
	retryAt, until time.Time
}

// onQuery answers for this node, and passes the query to the children that can match.
func (n *Node) onQuery(m *Message) {
	if m.Kind == Query {
		n.disown(m.From)
	} else if !n.isRoot() {
		return
	}
	if slices.ContainsFunc(n.gatherings, func(g *gathering) bool { return g.of(m) && g.query.From == m.From }) {
		return
	}
	where, err := condition.Compile(m.Condition)
	if err != nil || len(n.gatherings) >= maxQueries {
		n.dropped++
		return
	}
	g := &gathering{query: *m, until: n.now.Add(min(m.Left, n.settings.Timeout)), answer: Answer{Reached: []string{n.name}}}
	if where.Holds(n.properties) {
		g.answer.Matches = []Match{n.match()}
	}
	for _, c := range n.children {
		switch {
		case len(c.names) == 0:
		case where.Possible(c.summary):
			g.waiting = append(g.waiting, *c)
		default:
			g.spared = append(g.spared, c.names...)
		}
	}
	n.gatherings = append(n.gatherings, g)
	if s := n.subscribe(m, where); s != nil {
		s.matched, s.version, s.told = len(g.answer.Matches) > 0, n.version, nil
		for _, c := range g.waiting {
			s.told = append(s.told, c.name)
		}
	}
}

func (n *Node) match() Match { return Match{n.name, n.properties, n.version} }

func (g *gathering) of(m *Message) bool { return g.query.ID == m.ID && g.query.Serial == m.Serial }

func (n *Node) onReply(m *Message) {
	for _, g := range n.gatherings {
		if i := slices.IndexFunc(g.waiting, func(c child) bool { return c.name == m.From }); i >= 0 && g.of(m) {
			g.waiting = slices.Delete(g.waiting, i, i+1)
			g.answer.Matches = append(g.answer.Matches, m.Answer.Matches...)
			g.answer.Reached = append(g.answer.Reached, m.Answer.Reached...)
			g.answer.Missing = append(g.answer.Missing, m.Answer.Missing...)
			g.spared = append(g.spared, m.Names...)
		}
	}
}

// giveUp stops waiting for some children, and counts their subtrees as missing.
func (g *gathering) giveUp(on func(name string) bool) {
	g.waiting = slices.DeleteFunc(g.waiting, func(c child) bool {
		if on(c.name) {
			g.answer.Missing = append(g.answer.Missing, c.names...)
		}
		return on(c.name)
	})
}

func (n *Node) tendGatherings() {
	n.gatherings = slices.DeleteFunc(n.gatherings, func(g *gathering) bool {
		if len(g.waiting) == 0 || n.passed(g.until) {
			g.giveUp(func(string) bool { return true })
			n.reply(g)
			return true
		}
		if n.passed(g.retryAt) {
			// Each tier has less time than the one above, so that a partial reply still counts.
			query := g.query
			query.Kind, query.Left = Query, g.until.Sub(n.now)*7/8
			for _, c := range g.waiting {
				n.send(c.name, query)
			}
			g.retryAt = n.after(n.settings.Retry)
		}
		return false
	})
}

// reply sends up what was gathered. The root first works out which members are unaccounted for.
func (n *Node) reply(g *gathering) {
	if g.query.Kind == Query {
		n.send(g.query.From, Message{Kind: Reply, ID: g.query.ID, Serial: g.query.Serial, Answer: g.answer, Names: g.spared})
		return
	}
	// A node that is changing parents may have replied to both.
	matches := g.answer.Matches
	slices.SortFunc(matches, func(a, b Match) int { return cmp.Or(cmp.Compare(a.Node, b.Node), cmp.Compare(b.Version, a.Version)) })
	answer := Answer{
		Matches: slices.CompactFunc(matches, func(a, b Match) bool { return a.Node == b.Node }),
		Reached: unique(g.answer.Reached), Nodes: len(n.members.sorted),
	}
	spared, silent := unique(g.spared), unique(g.answer.Missing)
	for _, name := range n.members.sorted {
		if !contains(answer.Reached, name) && (!contains(spared, name) || contains(silent, name)) {
			answer.Missing = append(answer.Missing, name)
		}
	}
	n.send(g.query.From, Message{Kind: Result, ID: g.query.ID, Serial: g.query.Serial, Answer: answer})
}
