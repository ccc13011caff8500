package negotiate

import (
	"slices"
	"time"
)

// A renewal is self-actualisation under way: the link to old is unused, and is replaced at until
// by one to heir.
//
// The heir is a neighbour of old, so a way round remains. Neither of its two links was retiring
// when old agreed. If one of them goes too, its own way round was fixed later still, so ways round
// never rely on each other in a circle and the graph stays connected.
type renewal struct {
	old, heir string
	until     time.Time
}

// renew starts the first phase, or carries out the second, when it is due.
func (n *Node) renew() {
	if r := n.renewal; r.old != "" && n.passed(r.until) {
		if heir := n.link(r.heir); heir == nil || heir.retiring {
			n.keepOld()
		} else {
			n.renewal = renewal{}
			n.unlink(r.old)
			n.remember(former{name: r.old, banned: true}, n.settings.Ban)
			n.send(Disconnect, r.old, Message{})
		}
	}
	if !n.passed(n.renewAt) {
		return
	}
	n.renewAt = n.after(n.settings.Renew)
	// In a cluster so small that all are neighbours, there is nothing to gain.
	if l := n.leastUseful(); l != nil && n.renewal.old == "" && slices.ContainsFunc(n.members, n.free) {
		l.retiring = true
		n.renewal = renewal{old: l.Name, until: n.after(n.settings.Grace)}
		n.send(Retire, l.Name, Message{})
	}
}

// leastUseful returns the link with the least pheromone, or nil if the node cannot do without any.
func (n *Node) leastUseful() *link {
	var worst *link
	var least float64
	usable := 0
	for _, l := range n.links {
		if !l.retiring {
			usable++
			if use := l.base + l.use + n.worth(l.Profile); worst == nil || use < least {
				worst, least = l, use
			}
		}
	}
	if usable < 2 {
		return nil
	}
	return worst
}

// keepOld calls the renewal off.
func (n *Node) keepOld() {
	if l := n.link(n.renewal.old); l != nil {
		l.retiring = false
		n.introduce(Connected, l.Name)
	}
	n.renewal = renewal{}
}

func (n *Node) onRetire(m *Message) {
	var heirs []Profile
	if l := n.link(m.From); l != nil && n.renewal.old != m.From {
		l.retiring, l.asks, l.askAt = true, 0, n.after(n.settings.Grace+n.settings.Patience)
		for _, other := range n.links {
			if !other.retiring {
				heirs = append(heirs, other.Profile)
			}
		}
	}
	n.send(Heirs, m.From, Message{Profiles: heirs})
}

func (n *Node) onHeirs(m *Message) {
	if n.renewal.old != m.From || n.renewal.heir != "" {
		return
	}
	var most float64
	for _, i := range n.random.Perm(len(m.Profiles)) {
		peer := m.Profiles[i]
		if worth := n.worth(peer); n.free(peer.Name) && (n.renewal.heir == "" || worth > most) {
			n.renewal.heir, most = peer.Name, worth
		}
	}
	if n.renewal.heir == "" {
		n.keepOld()
	} else {
		n.dial(n.renewal.heir)
	}
}
