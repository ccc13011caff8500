package negotiate

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// A Node negotiates for one node of the cluster.
type Node struct {
	self     Profile
	settings Settings
	host     Host
	random   *rand.Rand

	// now is the time of the current call, and out its result so far.
	now time.Time
	out Output
	// due is no later than any deadline.
	due     time.Time
	dropped uint64

	serial   uint64
	requests map[ID]*request
	promises map[ID]*promise
	floods   floods

	links   []*link
	members []string
	dialled []dial
	former  []former
	renewal renewal
	// spared is the neighbour that could not be replaced last time.
	spared string

	evaporateAt, renewAt time.Time
}

// New returns a node without links. The same seed and the same calls give the same results.
func New(now time.Time, self Profile, settings Settings, host Host, seed uint64) *Node {
	n := &Node{
		self: self, settings: settings, host: host, random: rand.New(rand.NewPCG(seed, 0)),
		// Starting from the time keeps a restarted node from repeating its IDs.
		serial:   uint64(now.UnixNano()),
		requests: map[ID]*request{}, promises: map[ID]*promise{},
		evaporateAt: now.Add(settings.Evaporate),
	}
	// Nodes that start together should not all renew together.
	n.renewAt = now.Add(settings.Renew/2 + time.Duration(n.random.Float64()*float64(settings.Renew)))
	n.due = n.evaporateAt
	n.wake(n.renewAt)
	return n
}

// Next returns the time at which the node wants a tick. Any call may change it.
func (n *Node) Next() time.Time { return n.due }

// Dropped counts the requests, promises and links that were turned down because a table was full,
// and the messages that made no sense.
func (n *Node) Dropped() uint64 { return n.dropped }

// Tick does what is due. Calling it early or late is harmless.
func (n *Node) Tick(now time.Time) Output {
	n.begin(now)
	if now.Before(n.due) {
		return n.out
	}
	n.due = now.Add(n.settings.Evaporate)
	if n.passed(n.evaporateAt) {
		n.evaporateAt = n.after(n.settings.Evaporate)
		n.evaporate()
	}
	for _, id := range matching(n.promises, func(p *promise) bool { return n.passed(p.until) }) {
		n.revoke(id)
	}
	for _, id := range matching(n.requests, func(r *request) bool { return n.passed(r.until) }) {
		n.timeOut(n.requests[id])
	}
	n.floods.age(now)
	n.tendLinks()
	n.renew()
	return n.out
}

// Handle reacts to a message from another node.
func (n *Node) Handle(now time.Time, m Message) Output {
	n.begin(now)
	if n.settings.Strategy == None {
		// Without a refusal, the peer would soon ask again.
		if m.Kind == Connect {
			n.send(Disconnect, m.From, Message{})
		}
		return n.out
	}
	if !n.sensible(&m) {
		n.dropped++
		return n.out
	}
	if n.settings.Strategy == Hybrid {
		n.overhear(&m)
	}
	switch m.Kind {
	case Ant, Retreat:
		n.onAnt(&m)
	case Discover:
		n.onDiscover(&m)
	case Quote:
		n.onQuote(&m)
	case Claim:
		n.onClaim(&m)
	case Promise:
		n.onPromise(&m)
	case Refusal:
		n.onRefusal(&m)
	case Accept, Reject:
		n.onVerdict(&m)
	case Success, Failure:
		n.onSettled(&m)
	case Connect, Connected:
		n.onConnect(&m)
	case Disconnect:
		n.onDisconnect(&m)
	case Retire:
		n.onRetire(&m)
	case Heirs:
		n.onHeirs(&m)
	default:
		n.dropped++
	}
	return n.out
}

// sensible checks what the handlers rely on.
func (n *Node) sensible(m *Message) bool {
	switch {
	case m.To != n.self.Name, m.From == n.self.Name, m.From == "",
		m.Hops < 0, m.Hops > maxHops, len(m.Path) > maxHops, len(m.Visited) > maxHops,
		!(m.Quality >= 0 && m.Quality <= 1), !(m.Load.Share >= 0):
		return false
	case m.Kind == Ant:
		return len(m.Path) > 0
	case m.Kind == Connect, m.Kind == Connected:
		return len(m.Profiles) == 1 && m.Profiles[0].Name == m.From
	}
	return true
}

func (n *Node) begin(now time.Time) {
	n.now = now
	n.out.Messages, n.out.Outcomes = n.out.Messages[:0], n.out.Outcomes[:0]
}

func (n *Node) send(kind Kind, to string, m Message) { n.post(kind, to, &m) }

// post addresses a message, and adds a copy to the output.
func (n *Node) post(kind Kind, to string, m *Message) {
	m.Kind, m.From, m.To, m.Load = kind, n.self.Name, to, Load{}
	if n.settings.Strategy == Hybrid {
		m.Load = n.load()
	}
	n.out.Messages = append(n.out.Messages, *m)
}

// load returns the host's load, with a share that is a number from 0 to 1.
func (n *Node) load() Load {
	load := n.host.Load()
	if !(load.Share < 1) {
		load.Share = 1
	}
	load.Share = max(load.Share, 0)
	return load
}

func (n *Node) newID() ID {
	n.serial++
	return ID{n.self.Name, n.serial}
}

func (n *Node) report(o Outcome) { n.out.Outcomes = append(n.out.Outcomes, o) }

func (n *Node) wake(at time.Time) {
	if at.Before(n.due) {
		n.due = at
	}
}

// after returns a deadline, and asks for a tick at it.
func (n *Node) after(d time.Duration) time.Time {
	at := n.now.Add(d)
	n.wake(at)
	return at
}

// passed tells whether a deadline has come. If not, it asks for a tick at it.
func (n *Node) passed(deadline time.Time) bool {
	if deadline.After(n.now) {
		n.wake(deadline)
		return false
	}
	return true
}

// matching returns the IDs of the entries that match, in an order that does not depend on the map's.
func matching[V any](table map[ID]V, match func(V) bool) []ID {
	var ids []ID
	for id, entry := range table {
		if match(entry) {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, func(a, b ID) int {
		return cmp.Or(strings.Compare(a.Origin, b.Origin), cmp.Compare(a.Serial, b.Serial))
	})
	return ids
}
