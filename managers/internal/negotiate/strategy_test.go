package negotiate

import (
	"math"
	"slices"
	"testing"
	"time"
)

func TestNoneStaysSilent(t *testing.T) {
	w := newNetwork(t, Live(None), 1, "x", "x")
	w.meet()
	if o := w.search(); o.Event != GivenUp || len(w.sent) > 0 {
		t.Errorf("got %+v after %v", o, w.sent)
	}
}

func TestRandomRepliesTakeShortcuts(t *testing.T) {
	w := newNetwork(t, Live(Random), 1, "x", "other", "other", "x")
	w.join([2]int{3, 1}, [2]int{3, 2})
	out := w.peers[3].Handle(w.now, Message{Kind: Ant, From: "2", To: "3", ID: ID{"0", 1}, Job: job, Hops: 3, Path: []string{"0", "1", "2"}})
	if m := out.Messages[0]; m.Kind != Promise || m.To != "1" || !slices.Equal(m.Path, []string{"0"}) {
		t.Errorf("got %+v", m)
	}
}

func TestAntsLayPheromoneThatEvaporates(t *testing.T) {
	w := newNetwork(t, Live(ACO), 1, "x", "other", "x")
	w.join([2]int{0, 1}, [2]int{1, 2})
	w.search()
	// Q is 1/2, over 2 hops.
	for _, want := range []float64{75, 52.5} {
		for i, link := range []Link{w.peers[0].Links()[0], w.peers[1].Links()[1]} {
			if got := link.Pheromone["x"]; math.Abs(got-want) > 1e-9 {
				t.Errorf("peer %d has pheromone %v, want %v", i, got, want)
			}
		}
		w.run(Live(ACO).Evaporate)
	}
}

func TestAntsChooseByPheromoneAndClass(t *testing.T) {
	w := newNetwork(t, Live(ACO), 1, "x", "other", "x", "other")
	w.join([2]int{0, 1}, [2]int{0, 2}, [2]int{0, 3})
	origin := w.peers[0]
	origin.link("3").reinforce("x", 0.5, 1)
	const draws = 7000
	chosen := map[string]float64{}
	for range draws {
		chosen[origin.choose(&Message{Job: job}).Name]++
	}
	// The weights are 50²·50, 50²·100 and 100²·50.
	for name, want := range map[string]float64{"1": 1000, "2": 2000, "3": 4000} {
		if math.Abs(chosen[name]-want) > 150 {
			t.Errorf("%s was chosen %v times of %d, want about %v", name, chosen[name], draws, want)
		}
	}
}

func TestGossipPicksTheBestQualityForItsHops(t *testing.T) {
	w := newNetwork(t, Live(Gossip), 1, "x", "x", "x", "x")
	w.join([2]int{0, 1}, [2]int{0, 2}, [2]int{1, 2}, [2]int{2, 3})
	w.peers[1].used, w.peers[1].limit = 3, 5 // Q/hops is 0.2
	w.peers[2].used, w.peers[2].limit = 2, 5 // 0.3, and that of the idle peer 3 is 0.25
	if o := w.search(); o.Peer != "2" || w.count(Discover) != 5 || w.count(Promise) != 1 {
		t.Errorf("got %+v after %d discoveries and %d promises", o, w.count(Discover), w.count(Promise))
	}

	// The best has filled up since its quote.
	w.peers[2].used = 0
	w.offer(0)
	w.run(Live(Gossip).TTL / 4)
	w.peers[2].used = 5
	w.run(Live(Gossip).TTL)
	if o := w.peers[0].outcomes[1]; o.Peer != "3" || o.Hops != 2 {
		t.Errorf("got %+v, want the second best", o)
	}
}

func TestHybridBacksOutOfDeadEndsAndLearnsWhoIsFull(t *testing.T) {
	w := newNetwork(t, Live(Hybrid), 1, "x", "x", "other", "x")
	w.join([2]int{0, 1}, [2]int{0, 2}, [2]int{2, 3})
	w.peers[1].used, w.peers[3].limit = 1, 2
	w.offer(0)
	w.run(100 * time.Millisecond)
	if o := w.peers[0].outcomes[0]; o.Peer != "3" || o.Hops != 4 || w.count(Retreat) != 1 {
		t.Errorf("got %+v after %d retreats", o, w.count(Retreat))
	}
	if o := w.search(); o.Peer != "3" || o.Hops != 2 {
		t.Errorf("the second search got %+v", o)
	}
}

func TestHybridFallsBackOnABoundedFlood(t *testing.T) {
	settings := Live(Hybrid)
	settings.Links = 12
	w := newNetwork(t, settings, 1, slices.Repeat([]string{"x"}, 30)...)
	w.meet()
	w.run(time.Second)
	origin := w.peers[0]
	w.peers[number(origin.choose(&Message{Job: job}).Name)].down = true
	if o, flood := w.search(), w.count(Discover); o.Event != Taken || flood == 0 || flood > floodBudget {
		t.Errorf("got %+v after a flood of %d", o, flood)
	}
}

func TestHybridSparesDeepQueues(t *testing.T) {
	w := newNetwork(t, Live(Hybrid), 1, "x", "x", "x")
	w.join([2]int{0, 1}, [2]int{0, 2})
	origin := w.peers[0]
	origin.link("1").Grades = Grades{1, 1, 1}
	for _, c := range []struct {
		depth time.Duration
		want  string
	}{{0, "1"}, {time.Minute, "2"}} {
		origin.Handle(w.now, Message{Kind: Refusal, From: "1", To: "0", Load: Load{Depth: c.depth}})
		if got := origin.choose(&Message{Job: Job{Class: "x", Work: time.Second}}).Name; got != c.want {
			t.Errorf("chose %s when the faster peer has a depth of %v", got, c.depth)
		}
	}
}

func TestOnlyHybridKeepsPartOfALostNeighboursPheromone(t *testing.T) {
	for strategy, want := range map[Strategy]float64{ACO: 0, Hybrid: 75} {
		w := newNetwork(t, Live(strategy), 1, "x", "x")
		w.join([2]int{0, 1})
		w.search()
		origin := w.peers[0]
		w.do(0, origin.Lose(w.now, "1"))
		w.do(0, origin.Meet(w.now, "1"))
		w.run(time.Second)
		if got := origin.Links()[0].Pheromone["x"]; got != want {
			t.Errorf("%s: got %v, want %v", strategy, got, want)
		}
	}
}
