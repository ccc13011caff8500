package links

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/layout"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/link"
)

// guestTime is how long samples are kept for a guest that has lost its link.
const guestTime = time.Minute

// A Guest is a reader in another model. It never slows this one down. Its samples are kept, also in this
// model's checkpoints, until one of its own has them.
type Guest struct {
	sender *link.Sender
	layout uint32

	mu sync.Mutex
	// sessions counts those that are under way, and left is when the last one ended.
	sessions int
	left     time.Time
}

type guestKey struct{ node, run, agent string }

// Admit begins a session for a run on a node that reads one of this node's agents. Call [Guest.Serve] next.
func (l *Links) Admit(node, run string, a *spec.Agent) *Guest {
	l.mu.Lock()
	defer l.mu.Unlock()
	g := l.guest(node, run, a)
	g.count(1)
	return g
}

// Expect keeps samples for the readers that some other models have of this node's agents, as for guests that have just lost their links.
func (l *Links) Expect(layout *layout.Layout, others []*managers.Deployment) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, d := range others {
		producers := map[int]*spec.Agent{}
		for i := 0; i < len(d.Model.Agents) && d.Failure == ""; i++ {
			if a := &d.Model.Agents[i]; a.Foreign {
				model, agent, _ := strings.Cut(a.Name, "/")
				if _, here := layout.Seat(agent); here && model == l.run.Model {
					producers[i] = &layout.Model.Agents[layout.Index[agent]]
				}
			}
		}
		for i := 0; i < len(d.Model.Agents) && len(producers) > 0; i++ {
			for _, in := range d.Model.Agents[i].Inputs {
				if a := producers[in.Agent]; a != nil {
					l.guest(d.Slots[i].Node, d.ID, a)
				}
			}
		}
	}
}

func (l *Links) guest(node, run string, a *spec.Agent) *Guest {
	key := guestKey{node, run, a.Name}
	g := l.guests[key]
	if g == nil {
		g = &Guest{sender: link.NewGuestSender(), left: time.Now()}
		l.offer(g, a)
		l.guests[key] = g
	}
	return g
}

func (l *Links) offer(g *Guest, a *spec.Agent) {
	g.layout = lane.Layout(a.Shape.Attributes)
	g.sender.Add(map[string]link.Offer{a.Name: {Stream: l.stream(a.Name), Editions: l.editions(a)}})
}

// Serve sends the guest its samples, until ctx or the connection ends.
func (g *Guest) Serve(ctx context.Context, hello *link.Hello, conn link.Conn) error {
	defer g.count(-1)
	return g.sender.Serve(ctx, hello, conn)
}

func (g *Guest) count(sessions int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.sessions, g.left = g.sessions+sessions, time.Now()
}

func (g *Guest) stayedAway() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.sessions == 0 && time.Since(g.left) > guestTime
}

// HasGuests reports whether another model reads an agent.
func (l *Links) HasGuests(agent string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for key := range l.guests {
		if key.agent == agent {
			return true
		}
	}
	return false
}

// DismissGuests ends the links of guests that have stayed away, or whose agent has left the node. Those whose
// agent has other attributes link up again, and their samples are kept meanwhile.
func (l *Links) DismissGuests(layout *layout.Layout) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for key, g := range l.guests {
		if _, here := layout.Seat(key.agent); !here || g.stayedAway() {
			g.sender.Close()
			delete(l.guests, key)
		} else if a := &layout.Model.Agents[layout.Index[key.agent]]; lane.Layout(a.Shape.Attributes) != g.layout {
			l.offer(g, a)
		}
	}
}
