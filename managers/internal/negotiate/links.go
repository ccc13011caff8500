package negotiate

import (
	"slices"
	"time"
)

// maxAsks is how often a neighbour is asked whether a retiring link still stands.
const maxAsks = 8

// A link leads to a neighbour.
type link struct {
	Profile
	// The pheromone for a class is base plus its trail. use is the sum of the trails.
	base, use float64
	trail     map[string]float64
	// load is what the neighbour said when it was last heard.
	load     Load
	heard    time.Time
	retiring bool
	// If the neighbour is retiring the link, in the given renewal, it is asked about it at askAt.
	renewal ID
	askAt   time.Time
	asks    int
}

func (l *link) has(class string) bool { return slices.Contains(l.Classes, class) }

// count returns how many of the classes the neighbour has.
func (l *link) count(classes ...string) (count int) {
	for _, class := range classes {
		if l.has(class) {
			count++
		}
	}
	return count
}

// A dial is a request for a link that has not been answered.
type dial struct {
	name  string
	until time.Time
}

// A former neighbour, or a peer that did not become one, is remembered for a while.
type former struct {
	name  string
	until time.Time
	// banned is set if its requests for a link are refused.
	banned bool
	// lost is the link that it gets back if it returns.
	lost *link
}

// Links describes the node's links. The result is the caller's own, but for the classes.
func (n *Node) Links() []Link {
	links := make([]Link, len(n.links))
	for i, l := range n.links {
		links[i] = Link{Profile: l.Profile, Base: l.base, Retiring: l.retiring, Pheromone: make(map[string]float64, len(l.trail))}
		for class, tau := range l.trail {
			links[i].Pheromone[class] = l.base + tau
		}
	}
	return links
}

// Meet tells the node of living members of the cluster, among which it finds its links. It ignores
// its own name and those that it knows, and keeps a sample if there are very many.
func (n *Node) Meet(now time.Time, names ...string) Output {
	n.begin(now)
	for _, name := range names {
		switch {
		case name == n.self.Name || slices.Contains(n.members, name):
		case len(n.members) < maxMembers:
			n.members = append(n.members, name)
		default:
			n.members[n.random.IntN(maxMembers)] = name
		}
	}
	n.topUp()
	return n.out
}

// Connect asks the given peers for links, however many the node has.
func (n *Node) Connect(now time.Time, names ...string) Output {
	n.begin(now)
	for _, name := range names {
		if n.free(name) {
			n.dial(name, Message{})
		}
	}
	return n.out
}

// Lose tells the node that a member has failed or left. The jobs that it had taken fail. The room
// that was promised to it stays reserved for its time, since its job may be on the way.
func (n *Node) Lose(now time.Time, name string) Output {
	n.begin(now)
	n.members = slices.DeleteFunc(n.members, func(member string) bool { return member == name })
	n.hangUp(name)
	if l := n.unlink(name); l != nil && n.settings.Strategy == Hybrid {
		l.fade(keptPheromone)
		n.remember(former{name: name, lost: l}, n.settings.Ban)
	}
	for _, id := range matching(n.requests, func(r *request) bool { return r.peer == name }) {
		n.timeOut(n.requests[id])
	}
	n.topUp()
	return n.out
}

// Describe replaces the node's classes and grades, and tells its neighbours if they have changed.
func (n *Node) Describe(now time.Time, classes []string, grades Grades) Output {
	n.begin(now)
	if grades != n.self.Grades || !slices.Equal(classes, n.self.Classes) {
		n.self.Classes, n.self.Grades = slices.Clone(classes), grades
		for _, l := range n.links {
			n.introduce(Connect, l.Name, Message{})
		}
	}
	return n.out
}

func (n *Node) link(name string) *link {
	for _, l := range n.links {
		if l.Name == name {
			return l
		}
	}
	return nil
}

func (n *Node) unlink(name string) *link {
	l := n.link(name)
	n.links = slices.DeleteFunc(n.links, func(other *link) bool { return other == l })
	return l
}

func (n *Node) recall(name string) former {
	for _, f := range n.former {
		if f.name == name {
			return f
		}
	}
	return former{}
}

func (n *Node) forget(name string) {
	n.former = slices.DeleteFunc(n.former, func(f former) bool { return f.name == name })
}

func (n *Node) remember(f former, d time.Duration) {
	if n.forget(f.name); len(n.former) == maxFormer {
		n.former = slices.Delete(n.former, 0, 1)
	}
	f.until = n.after(d)
	n.former = append(n.former, f)
}

// free tells whether a peer may be asked for a link.
func (n *Node) free(name string) bool {
	if n.settings.Strategy == None || name == n.self.Name || n.link(name) != nil || len(n.links)+len(n.dialled) >= maxLinks {
		return false
	}
	f := n.recall(name)
	return (f.name == "" || f.lost != nil) && !slices.ContainsFunc(n.dialled, func(d dial) bool { return d.name == name })
}

func (n *Node) dial(name string, m Message) {
	n.dialled = append(n.dialled, dial{name, n.after(n.settings.Patience)})
	n.introduce(Connect, name, m)
}

func (n *Node) hangUp(name string) {
	n.dialled = slices.DeleteFunc(n.dialled, func(d dial) bool { return d.name == name })
}

func (n *Node) introduce(kind Kind, to string, m Message) {
	m.Profiles = []Profile{n.self}
	n.send(kind, to, m)
}

// topUp asks random members for the links that the node lacks.
func (n *Node) topUp() {
	lacking := n.settings.Links - len(n.links) - len(n.dialled)
	if lacking <= 0 {
		return
	}
	for _, i := range n.random.Perm(len(n.members)) {
		if name := n.members[i]; lacking > 0 && n.free(name) {
			n.dial(name, Message{})
			lacking--
		}
	}
}

func (n *Node) onConnect(m *Message) {
	n.hangUp(m.From)
	l := n.link(m.From)
	if l == nil {
		f := n.recall(m.From)
		if full := len(n.links) >= maxLinks; full || f.banned {
			if full {
				n.dropped++
			}
			n.send(Disconnect, m.From, Message{})
			return
		}
		l = &link{base: initialPheromone, load: m.Load, heard: n.now}
		if f.lost != nil {
			l.trail, l.use = f.lost.trail, f.lost.use
		}
		n.forget(m.From)
		n.links = append(n.links, l)
	}
	l.Profile = m.Profiles[0]
	l.Depth = m.Load.Depth
	if m.Kind == Connect {
		n.introduce(Connected, m.From, Message{ID: n.vouch(l, m)})
	} else {
		n.onVouched(l, m.ID)
	}
}

func (n *Node) onDisconnect(m *Message) {
	known := len(n.links) + len(n.dialled)
	n.unlink(m.From)
	n.hangUp(m.From)
	if len(n.links)+len(n.dialled) < known {
		n.remember(former{name: m.From}, n.settings.Ban)
		n.topUp()
	}
}

// tendLinks ends the waits for answers, and the memories, that are due.
func (n *Node) tendLinks() {
	n.former = slices.DeleteFunc(n.former, func(f former) bool { return n.passed(f.until) })
	n.dialled = slices.DeleteFunc(n.dialled, func(d dial) bool {
		silent := n.passed(d.until)
		if silent {
			n.remember(former{name: d.name}, n.settings.Grace)
		}
		return silent
	})
	n.links = slices.DeleteFunc(n.links, func(l *link) bool {
		if !l.retiring || l.Name == n.renewal.old || !n.passed(l.askAt) {
			return false
		}
		l.asks++
		l.askAt = n.after(n.settings.Patience)
		n.introduce(Connect, l.Name, Message{ID: l.renewal})
		return l.asks > maxAsks
	})
	n.topUp()
}
