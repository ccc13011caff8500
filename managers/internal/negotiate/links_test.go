package negotiate

import (
	"slices"
	"testing"
	"time"
)

// reach counts the peers that peer 0 reaches over links that both ends have.
func (w *network) reach() int {
	reached := []*peer{w.peers[0]}
	for i := 0; i < len(reached); i++ {
		for _, l := range reached[i].links {
			if next := w.peers[number(l.Name)]; next.link(reached[i].self.Name) != nil && !slices.Contains(reached, next) {
				reached = append(reached, next)
			}
		}
	}
	return len(reached)
}

// In a tree every link is a bridge, and with renewals this frequent many of them overlap.
func TestSelfActualisationKeepsTheGraphConnected(t *testing.T) {
	const size = 12
	for seed := range scaled(24) {
		settings := Live(searching[seed%4])
		settings.Links, settings.Renew, settings.Ban = 1, 5*time.Second, 8*time.Second
		w := newNetwork(t, settings, seed, slices.Repeat([]string{"x"}, size)...)
		for i := 1; i < size; i++ {
			w.join([2]int{i, w.random.IntN(i)})
		}
		w.meet()
		w.trouble = 0.04 * float64(seed%3)
		w.check = func() {
			if reached := w.reach(); reached < size {
				t.Fatalf("seed %d: only %d peers hang together", seed, reached)
			}
		}
		if w.run(2 * time.Minute); w.count(Disconnect) < size {
			t.Errorf("seed %d: only %d links were dropped", seed, w.count(Disconnect))
		}
	}
}

func TestTheLeastUsefulLinkGoesInTwoPhases(t *testing.T) {
	settings := Live(ACO)
	settings.Links = 1
	w := newNetwork(t, settings, 1, "x", "x", "x", "x")
	w.join([2]int{0, 1}, [2]int{0, 2}, [2]int{2, 3})
	origin := w.peers[0]
	origin.link("1").reinforce("x", 1, 1)
	w.do(0, origin.Meet(w.now, "3"))
	w.run(origin.renewAt.Sub(w.now) + settings.Grace/2)
	if l := origin.link("2"); l == nil || l.openTo(&Message{}) || w.peers[2].link("0").openTo(&Message{}) {
		t.Fatalf("in the first phase, the links are %+v", origin.Links())
	}
	w.run(settings.Grace)
	if origin.link("2") != nil || w.peers[2].link("0") != nil || origin.link("3") == nil {
		t.Fatalf("after the second phase, the links are %+v", origin.Links())
	}
	request := Message{Kind: Connect, From: "2", To: "0", Profiles: []Profile{{Name: "2"}}}
	for _, want := range []Kind{Disconnect, Connected} {
		if got := origin.Handle(w.now, request).Messages[0].Kind; got != want {
			t.Errorf("the answer to the old neighbour is %v, want %v", got, want)
		}
		w.run(settings.Ban)
	}
}

func TestIdleNodesSendNextToNothing(t *testing.T) {
	for size, most := range map[int]int{3: 0, 20: 10} {
		w := newNetwork(t, Live(Hybrid), 1, slices.Repeat([]string{"x"}, size)...)
		w.meet()
		w.run(time.Second)
		w.sent = nil
		if w.run(10 * time.Minute); len(w.sent) > 10*size*most {
			t.Errorf("%d nodes sent %d messages in 10 minutes", size, len(w.sent))
		}
	}
}

func TestNeighboursLearnOfNewClasses(t *testing.T) {
	w := newNetwork(t, Live(Hybrid), 1, "x", "x")
	w.join([2]int{0, 1})
	w.do(1, w.peers[1].Describe(w.now, []string{"y"}, Grades{1, 2, 3}))
	w.run(time.Second)
	if l := w.peers[0].Links()[0]; !slices.Equal(l.Classes, []string{"y"}) || l.Grades != (Grades{1, 2, 3}) {
		t.Errorf("got %+v", l)
	}
}
