package simulate

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/routing"
	"github.com/tsdlplatform/tsdl-platform/tsdl/condition"
)

func route(t *testing.T, r Routing) RoutingResult {
	t.Helper()
	result, err := r.Run(t.Context())
	if err != nil || result.Answered != result.Matching || len(result.Missing) > 0 {
		t.Fatalf("%+v: answered %d of %d, missing %v, error %v", r, result.Answered, result.Matching, result.Missing, err)
	}
	return result
}

func TestOverheadIsAtMostRimes(t *testing.T) {
	data := os.Getenv("TSDL_DATA")
	if data == "" && os.Getenv("CI") != "true" {
		t.Skip("TSDL_DATA is not set")
	}
	for _, c := range []struct {
		name, where string
		percent     float64
	}{{"sel10", "x >= 90", 5.02}, {"sel25", "x >= 50 and y >= 50", 1.83}, {"sel80", "x >= 20", 2.74}} {
		var percent, startup float64
		for run := range 3 {
			r := route(t, Routing{Layout: filepath.Join(data, "routing", fmt.Sprintf("%s-run%d.csv", c.name, run)), Degree: 8, Where: c.where})
			percent, startup = percent+100*r.Overhead/3, max(startup, float64(r.Upkeep)/float64(r.Nodes))
			if r.Depth != 2 {
				t.Errorf("%s: the depth has become %d", c.name, r.Depth)
			}
		}
		t.Logf("%s: overhead %.2f%%, at most %.1f messages a node", c.name, percent, startup)
		if math.Round(100*percent)/100 > c.percent || startup >= 51.0/2 {
			t.Errorf("%s: want at most %.2f%% and under 25.5 messages", c.name, c.percent)
		}
	}
}

func TestUpkeepDoesNotGrowWithTheFleet(t *testing.T) {
	if testing.Short() {
		t.Skip("simulates 10,000 nodes")
	}
	each := func(nodes int) float64 {
		return float64(route(t, Routing{Nodes: nodes, Degree: 8, Seed: 1, Where: "x >= 90"}).Upkeep) / float64(nodes)
	}
	if small, large := each(1000), each(10000); large > 1.2*small {
		t.Errorf("%.1f messages a node at 1,000 nodes, but %.1f at 10,000", small, large)
	}
}

func TestASeedFixesTheRouting(t *testing.T) {
	r := Routing{Nodes: 60, Degree: 3, Seed: 4, Where: "x < 30", Move: 20, Fail: 10, FailRoot: true, Loss: 0.01}
	if a, b := route(t, r), route(t, r); !reflect.DeepEqual(a, b) || a.Nodes != 49 || a.Upkeep <= a.Startup {
		t.Errorf("got %+v, then %+v", a, b)
	}
}

func randomProperties(random *rand.Rand) condition.Properties {
	p := condition.Properties{
		"x": strconv.Itoa(random.IntN(100)), "y": strconv.Itoa(random.IntN(100)),
		"battery": strconv.Itoa(random.IntN(100)), "street": fmt.Sprint("s", random.IntN(40)),
	}
	for _, name := range []string{"x", "battery", "street"} {
		if random.IntN(6) == 0 {
			delete(p, name)
		}
	}
	return p
}

func randomCondition(random *rand.Rand, depth int) string {
	switch choice := random.IntN(3 + 4*min(depth, 1)); choice {
	case 0, 1:
		return fmt.Sprint([]string{"x", "y", "battery"}[random.IntN(3)], []string{" < ", " >= ", " == ", " != "}[random.IntN(4)], random.IntN(100))
	case 2:
		return fmt.Sprintf(`street in ["s%d", "s%d"]`, random.IntN(40), random.IntN(40))
	case 3:
		return "not (" + randomCondition(random, depth-1) + ")"
	default:
		return "(" + randomCondition(random, depth-1) + []string{" or ", " and "}[choice%2] + randomCondition(random, depth-1) + ")"
	}
}

// randomFleet starts from a random tree for odd seeds, and by joining for even ones.
func randomFleet(t *testing.T, seed uint64) *fleet {
	random := rand.New(rand.NewPCG(seed, 1))
	sites := make([]site, 8+random.IntN(50))
	for i := range sites {
		sites[i] = site{name: strconv.Itoa(i), properties: randomProperties(random)}
		if i > 0 && seed%2 == 1 {
			parent := sites[random.IntN(i)]
			sites[i].parent, sites[i].tier = parent.name, parent.tier+1
		}
	}
	settings := routing.Defaults()
	settings.Degree = 2 + random.IntN(3)
	settings.MaxChildren = settings.Degree * (2 + random.IntN(3))
	f := newFleet(sites, settings, random)
	checkSettles(t, f)
	return f
}

// checkSettles wants the fleet to fall silent as one tree, on which parents and children agree.
func checkSettles(t *testing.T, f *fleet) {
	t.Helper()
	if !f.settle(t.Context()) {
		f.watch = func(m *routing.Message) { t.Log(f.now, m.From, m.To, m.ACL().Content, f.named[m.To].Place()) }
		wait(t, f, 1500*time.Millisecond)
		t.Fatal("the fleet never falls silent")
	}
	children := 0
	for _, m := range f.live {
		place := m.Place()
		if children += len(place.Children); !place.Attached || len(place.Children) > f.settings.MaxChildren {
			t.Fatalf("%s is at %+v", m.name, place)
		}
		if m.name == f.root {
			continue
		}
		if above := f.named[place.Parent].Place(); above.Tier >= place.Tier || !slices.Contains(above.Children, m.name) {
			t.Fatalf("%s is at %+v, but its parent at %+v", m.name, place, above)
		}
	}
	if children != len(f.live)-1 {
		t.Fatalf("%d nodes have %d children", len(f.live), children)
	}
}

// checkAnswer compares a random query with asking every node, except for those named as missing.
func checkAnswer(t *testing.T, f *fleet) routing.Answer {
	t.Helper()
	text := randomCondition(f.random, 3)
	answer, err := f.ask(f.anyone(), text)
	if err != nil {
		t.Fatal(err)
	}
	if answer.Nodes == 1 && !answer.Complete() {
		return answer // The asker has just restarted, and knows no other names.
	}
	where, _ := condition.Compile(text)
	for _, m := range f.live {
		listed := slices.ContainsFunc(answer.Matches, func(match routing.Match) bool {
			return match.Node == m.name && maps.Equal(match.Properties, m.properties)
		})
		if listed != where.Holds(m.properties) && (listed || !slices.Contains(answer.Missing, m.name)) {
			t.Fatalf("%s: node %s with %v is listed: %t; missing are %v", text, m.name, m.properties, listed, answer.Missing)
		}
	}
	return answer
}

func forSeeds(t *testing.T, test func(*testing.T, *fleet)) {
	seeds := uint64(20)
	if *full {
		seeds = 200
	} else if testing.Short() {
		seeds = 4
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) { test(t, randomFleet(t, seed)) })
	}
}

func wait(t *testing.T, f *fleet, d time.Duration) {
	if err := f.pass(t.Context(), d); err != nil {
		t.Fatal(err)
	}
}

func TestAnAnswerEqualsAskingEveryNode(t *testing.T) {
	forSeeds(t, func(t *testing.T, f *fleet) {
		for range 20 {
			f.change(f.anyone(), randomProperties(f.random))
			checkSettles(t, f)
			if answer := checkAnswer(t, f); !answer.Complete() {
				t.Fatalf("missing %v", answer.Missing)
			}
		}
	})
}

// upset fails a node, restarts one unnoticed, raises a false alarm or changes the root.
func upset(f *fleet, spared *member) {
	switch m := f.anyone(); f.random.IntN(4) {
	case 0:
		if m != spared && len(f.live) > 3 {
			f.fail(m)
		}
	case 1:
		if m != spared {
			f.fail(m)
			f.add(site{name: m.name, properties: m.properties})
		}
	case 2:
		f.act(m, m.Lost(f.clock(), m.Place().Parent))
		if children := m.Place().Children; len(children) > 0 {
			f.act(m, m.Lost(f.clock(), children[0]))
		}
	case 3:
		f.root = m.name
	}
}

func TestTheTreeHealsAndAnswersNameWhatIsMissing(t *testing.T) {
	forSeeds(t, func(t *testing.T, f *fleet) {
		for range 4 {
			f.loss = 0.15
			for range 5 {
				upset(f, nil)
				checkAnswer(t, f)
				f.announce()
				checkAnswer(t, f)
			}
			var old []routing.Message
			f.watch = func(m *routing.Message) { old = append(old, *m) }
			for range 20 {
				f.change(f.anyone(), randomProperties(f.random))
				if wait(t, f, 200*time.Millisecond); f.random.IntN(5) == 0 {
					upset(f, nil)
					f.announce()
				}
				for range min(len(old), 3) {
					f.send(&old[f.random.IntN(len(old))]) // It comes again, and late.
				}
			}
			f.loss = 0
			checkSettles(t, f)
			if answer := checkAnswer(t, f); !answer.Complete() {
				t.Fatalf("missing %v", answer.Missing)
			}
		}
	})
}

func TestAFollowerKeepsUp(t *testing.T) {
	forSeeds(t, func(t *testing.T, f *fleet) {
		text, follower, seen := randomCondition(f.random, 1), f.anyone(), map[string]condition.Properties{}
		where, _ := condition.Compile(text)
		f.hear = func(o routing.Outcome) {
			switch o.Event {
			case routing.Matched:
				seen[o.Match.Node] = o.Match.Properties
			case routing.Unmatched:
				delete(seen, o.Match.Node)
			}
		}
		id, out, _ := follower.Follow(f.clock(), text)
		f.act(follower, out)
		check := func(after time.Duration) {
			t.Helper()
			wait(t, f, after)
			want := map[string]condition.Properties{}
			for _, m := range f.live {
				if where.Holds(m.properties) {
					want[m.name] = m.properties
				}
			}
			if !reflect.DeepEqual(seen, want) {
				t.Fatalf("%s: following %v, want %v", text, seen, want)
			}
		}
		for range 20 {
			f.change(f.anyone(), randomProperties(f.random))
			check(time.Second)
		}
		f.loss = 0.15
		for range 10 {
			upset(f, follower)
			f.announce()
			f.change(f.anyone(), randomProperties(f.random))
			wait(t, f, 300*time.Millisecond)
		}
		f.loss = 0
		check(2 * f.settings.Lease)
		f.act(follower, follower.Cancel(f.clock(), id))
		checkSettles(t, f)
	})
}

// streets has the root r, its children a and b at x = 0 and 100, and three leaves near a.
func streets(t *testing.T) *fleet {
	sites, err := parseLayout([]byte("node,parent,x,y,battery\nr,,50,0,\na,r,0,0,10\nb,r,100,0,\nc,a,5,0,50\nd,b,20,0,90\ne,a,9,0,60\n"))
	if err != nil {
		t.Fatal(err)
	}
	f := newFleet(sites, routing.Defaults(), rand.New(rand.NewPCG(1, 1)))
	checkSettles(t, f)
	return f
}

func TestAChangeWithinTheRangeStopsAtTheParent(t *testing.T) {
	f := streets(t)
	before := f.upkeep
	f.watch = func(m *routing.Message) {
		if ends := m.From + m.To; ends != "ca" && ends != "ac" {
			t.Errorf("%s sent %s to %s", m.From, m.ACL().Content, m.To)
		}
	}
	for i := range 100 {
		f.change(f.named["c"], condition.Properties{"x": strconv.Itoa(1 + i%15), "y": "0", "battery": strconv.Itoa(20 + i%60)})
		wait(t, f, time.Millisecond)
	}
	if checkSettles(t, f); f.upkeep-before != 6 {
		t.Errorf("100 changes in 100 ms took %d messages, want 3 reports and their acknowledgements", f.upkeep-before)
	}
}

func TestANodeTakesTheNearestParentAndThenItsBackup(t *testing.T) {
	f := streets(t)
	check := func(name, parent, backup string) {
		t.Helper()
		if p := f.named[name].Place(); p.Parent != parent || p.Backup != backup || !p.Attached {
			t.Errorf("%s is at %+v, want it under %s with the backup %s", name, p, parent, backup)
		}
	}
	check("d", "a", "b")
	f.change(f.named["e"], condition.Properties{"x": "60", "y": "0"})
	checkSettles(t, f)
	check("e", "b", "a")

	f.fail(f.named["a"])
	if answer, _ := f.ask(f.named["e"], "battery > 0"); !slices.Equal(answer.Missing, []string{"a", "c", "d"}) {
		t.Errorf("missing %v, want the subtree of a", answer.Missing)
	}
	f.announce()
	wait(t, f, 2*f.hop+time.Microsecond)
	check("c", "b", "r")
	check("d", "b", "r")
}
