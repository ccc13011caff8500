package negotiate

import (
	"slices"
	"time"
)

// A renewal is self-actualisation under way: the link to old is unused, and is replaced at until
// by one to heir.
//
// The heir vouches that it is a neighbour of both, so a way round remains. Neither of that way's
// links was retiring when old agreed. If one of them goes too, its own way round was fixed later
// still, so ways round never rely on each other in a circle and the graph stays connected.
type renewal struct {
	id        ID
	old, heir string
	vouched   bool
	until     time.Time
}

// renew starts the first phase, or carries out the second, when it is due.
func (n *Node) renew() {
	if r := n.renewal; r.old != "" && n.passed(r.until) {
		if heir := n.link(r.heir); !r.vouched || heir == nil || heir.retiring {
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
		n.renewal = renewal{id: n.newID(), old: l.Name, until: n.after(n.settings.Grace)}
		n.send(Retire, l.Name, Message{ID: n.renewal.id})
	}
	n.spared = ""
}

// leastUseful returns the link with the least pheromone, or nil if none may go.
func (n *Node) leastUseful() *link {
	var worst *link
	var least float64
	for _, l := range n.links {
		if !l.retiring && l.Name != n.spared {
			if use := l.base + l.use + n.worth(l.Profile); worst == nil || use < least {
				worst, least = l, use
			}
		}
	}
	return worst
}

// keepOld calls the renewal off.
func (n *Node) keepOld() {
	if l := n.link(n.renewal.old); l != nil {
		l.retiring = false
		n.introduce(Connected, l.Name, Message{ID: n.renewal.id})
	}
	n.renewal, n.spared = renewal{}, n.renewal.old
}

// vouch returns the renewal that the answer to a request for a link confirms. An heir confirms
// that it has a link to the node that named it, and a renewing node that it keeps the link after all.
func (n *Node) vouch(l *link, m *Message) ID {
	if n.renewal.old == l.Name {
		n.renewal, l.retiring = renewal{}, false
	}
	if via := n.link(m.Via); m.Via != "" && (via == nil || via.retiring) {
		return ID{}
	}
	return m.ID
}

func (n *Node) onVouched(l *link, id ID) {
	switch r := &n.renewal; {
	case id == r.id && l.Name == r.heir:
		r.vouched = true
	case id == l.renewal && l.Name != r.old:
		l.retiring = false
	}
}

func (n *Node) onRetire(m *Message) {
	var heirs []Profile
	if l := n.link(m.From); l != nil && n.renewal.old != m.From && m.ID.Serial > l.renewal.Serial {
		l.retiring, l.renewal, l.asks, l.askAt = true, m.ID, 0, n.after(n.settings.Grace+n.settings.Patience)
		for _, other := range n.links {
			if !other.retiring {
				heirs = append(heirs, other.Profile)
			}
		}
	}
	n.send(Heirs, m.From, Message{ID: m.ID, Profiles: heirs})
}

func (n *Node) onHeirs(m *Message) {
	if n.renewal.old != m.From || n.renewal.id != m.ID || n.renewal.heir != "" {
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
		n.dial(n.renewal.heir, Message{ID: m.ID, Via: m.From})
	}
}
