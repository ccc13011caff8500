package negotiate

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"
)

var (
	searching = []Strategy{Random, ACO, Gossip, Hybrid}
	job       = Job{Subject: "model/agent", Class: "x"}
)

// scaled returns how many rounds a property gets.
func scaled(rounds uint64) uint64 {
	if testing.Short() {
		return rounds / 6
	}
	return rounds
}

// A peer is a node whose host has a number of places.
type peer struct {
	*Node
	t           *testing.T
	used, limit int
	reserved    map[ID]bool
	outcomes    []Outcome
	down        bool
}

func (p *peer) Load() Load {
	return Load{Share: float64(p.used+len(p.reserved)) / float64(p.limit)}
}

func (p *peer) Room(Job) (time.Duration, bool) { return 0, p.used+len(p.reserved) < p.limit }

func (p *peer) Reserve(id ID, job Job) {
	if _, ok := p.Room(job); !ok || p.reserved[id] {
		p.t.Fatalf("%s reserves for %v with room %v and reservations %v", p.self.Name, id, ok, p.reserved)
	}
	p.reserved[id] = true
}

func (p *peer) Release(id ID) {
	if !p.reserved[id] {
		p.t.Fatalf("%s releases %v, which it has not reserved", p.self.Name, id)
	}
	delete(p.reserved, id)
}

type flight struct {
	at time.Time
	Message
}

// A network joins peers that are named by their numbers.
type network struct {
	peers  []*peer
	now    time.Time
	random *rand.Rand
	flying []flight
	sent   []Message
	// trouble is the chance that a message is lost, and also that it is repeated, and that it is late.
	trouble float64
	// check runs after every event.
	check func()
}

// newNetwork starts a peer of one place for each class.
func newNetwork(t *testing.T, settings Settings, seed uint64, classes ...string) *network {
	w := &network{now: time.Unix(1e9, 0), random: rand.New(rand.NewPCG(seed, 1)), check: func() {}}
	for i, class := range classes {
		p := &peer{t: t, limit: 1, reserved: map[ID]bool{}}
		p.Node = New(w.now, Profile{Name: strconv.Itoa(i), Classes: []string{class}, Grades: Grades{2, 2, 2}}, settings, p, w.random.Uint64())
		w.peers = append(w.peers, p)
	}
	return w
}

func number(name string) int {
	i, _ := strconv.Atoi(name)
	return i
}

// join links each pair of peers.
func (w *network) join(pairs ...[2]int) {
	for _, pair := range pairs {
		w.do(pair[0], w.peers[pair[0]].Connect(w.now, strconv.Itoa(pair[1])))
	}
	w.run(100 * time.Millisecond)
	w.sent = nil
}

// meet tells all peers of each other.
func (w *network) meet() {
	for i, p := range w.peers {
		for j := range w.peers {
			w.do(i, p.Meet(w.now, strconv.Itoa(j)))
		}
	}
}

func (w *network) do(i int, out Output) {
	w.peers[i].outcomes = append(w.peers[i].outcomes, out.Outcomes...)
	w.sent = append(w.sent, out.Messages...)
	for _, m := range out.Messages {
		copies := 1
		if chance := w.random.Float64(); chance < w.trouble {
			copies = 0
		} else if chance < 2*w.trouble {
			copies = 2
		}
		for range copies {
			delay := 5 * time.Millisecond
			if w.random.Float64() < w.trouble {
				delay = time.Duration(w.random.Int64N(int64(3 * time.Second)))
			}
			w.flying = append(w.flying, flight{w.now.Add(delay), m})
		}
	}
	slices.SortStableFunc(w.flying, func(a, b flight) int { return a.at.Compare(b.at) })
	w.check()
}

func (w *network) run(d time.Duration) {
	for end := w.now.Add(d); ; {
		first := slices.MinFunc(w.peers, func(a, b *peer) int { return a.Next().Compare(b.Next()) })
		switch {
		case len(w.flying) > 0 && !w.flying[0].at.After(first.Next()) && !w.flying[0].at.After(end):
			f := w.flying[0]
			w.now, w.flying = f.at, w.flying[1:]
			if i := number(f.To); !w.peers[i].down {
				w.do(i, w.peers[i].Handle(w.now, f.Message))
			}
		case !first.Next().After(end):
			w.now = first.Next()
			w.do(number(first.self.Name), first.Tick(w.now))
		default:
			w.now = end
			return
		}
	}
}

func (w *network) offer(i int) ID {
	id, out := w.peers[i].Offer(w.now, job)
	w.do(i, out)
	return id
}

// search offers a job from peer 0, and returns what came of it.
func (w *network) search() Outcome {
	origin := w.peers[0]
	origin.outcomes = nil
	w.offer(0)
	if w.run(origin.settings.TTL); len(origin.outcomes) != 1 {
		origin.t.Fatalf("a search had the outcomes %v", origin.outcomes)
	}
	return origin.outcomes[0]
}

func (w *network) count(kind Kind) (count int) {
	for _, m := range w.sent {
		if m.Kind == kind {
			count++
		}
	}
	return count
}

func (p *peer) events() (events []Event) {
	for _, o := range p.outcomes {
		events = append(events, o.Event)
	}
	return events
}
