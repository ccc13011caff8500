package plan

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
)

var cases = flag.Int("cases", 120, "how many random problems to try")

var unlimited = Amounts{math.Inf(1), math.Inf(1), math.Inf(1), math.Inf(1)}

// randomProblem has pins, barred nodes and loads of other models. The given resources are tight.
func randomProblem(random *rand.Rand, agents, nodes int, room float64, tight ...Resource) *Problem {
	p := &Problem{}
	between := func(low, high float64) float64 { return low + (high-low)*random.Float64() }
	var need Amounts
	for i := range agents {
		a := Agent{Name: fmt.Sprint("a", i), Load: between(1, 10) * between(1e5, 1e6), Flow: between(1, 10) * between(10, 100), Memory: between(1e6, 1e7)}
		a.CPU, a.Output, a.Allowed = a.Load, a.Flow, upTo(nodes)
		if random.IntN(4) == 0 {
			a.Allowed = slices.Sorted(slices.Values(random.Perm(nodes)[:1+random.IntN(nodes)]))
		}
		for range random.IntN(3) {
			a.Inputs = append(a.Inputs, max(i-random.IntN(20), random.IntN(i+1)))
		}
		p.Agents = append(p.Agents, a)
		need = Amounts{need[CPU] + a.CPU, need[Memory] + a.Memory, need[NetIn] + a.Flow/3, need[NetOut] + a.Flow/3}
	}
	for n := range nodes {
		node := Node{Name: fmt.Sprint("n", n), Speed: between(1e9, 4e9), Capacity: unlimited}
		for _, r := range tight {
			node.Capacity[r] = room * between(0.5, 1.5) * need[r] / float64(nodes)
		}
		if random.IntN(4) == 0 {
			node.Load = between(0, 0.2) * need[CPU] / float64(nodes)
			node.Used[CPU] = node.Load
		}
		p.Nodes = append(p.Nodes, node)
	}
	return p
}

// smallProblem makes each resource tight in turn, and then all.
func smallProblem(seed, maxAgents, maxNodes int) (*Problem, contract.Planning) {
	random := rand.New(rand.NewPCG(uint64(seed), 1))
	tight, room := []Resource{Resource(seed % 5)}, 1.15
	if tight[0] == resources {
		tight, room = []Resource{CPU, Memory, NetIn, NetOut}, 1.7
	} else if tight[0] >= NetIn && seed%2 == 0 {
		room = 0.1
	}
	p := randomProblem(random, maxAgents-random.IntN(4), 2+random.IntN(maxNodes-1), room, tight...)
	return p, contract.Planning{Seed: int64(seed), TrafficWeight: []float64{0, 0.5, 0.5, 2}[random.IntN(4)]}
}

// judge works out the cost from its definition, and tells which capacities are exceeded.
func judge(p *Problem, weight float64, nodes []int) (cost float64, exceeded [resources]bool) {
	var squares, total, speed, crossing, bytes float64
	for n, node := range p.Nodes {
		load, use := node.Load, node.Used
		for i, a := range p.Agents {
			if nodes[i] == n {
				load, use[CPU], use[Memory] = load+a.Load, use[CPU]+a.CPU, use[Memory]+a.Memory
			}
			for _, j := range a.Inputs {
				switch from := p.Agents[j]; {
				case nodes[i] == n && nodes[j] == n:
					bytes += from.Flow
				case nodes[i] == n:
					bytes, crossing, use[NetIn] = bytes+from.Flow, crossing+from.Flow, use[NetIn]+from.Output
				case nodes[j] == n:
					use[NetOut] += from.Output
				}
			}
		}
		squares, total, speed = squares+load*load/node.Speed, total+load, speed+node.Speed
		for r := range resources {
			exceeded[r] = exceeded[r] || use[r] > node.Capacity[r]
		}
	}
	return squares/(total*total/speed) + weight*crossing/max(bytes, 1), exceeded
}

// bruteForce returns the least cost within all capacities, and the least if each in turn is lifted.
func bruteForce(p *Problem, weight float64) (least float64, lifted Amounts) {
	least, lifted = math.Inf(1), unlimited
	var try func(nodes []int)
	try = func(nodes []int) {
		if len(nodes) < len(p.Agents) {
			for _, n := range p.Agents[len(nodes)].Allowed {
				try(append(nodes, n))
			}
			return
		}
		cost, exceeded := judge(p, weight, nodes)
		if exceeded == [resources]bool{} {
			least = min(least, cost)
		}
		for r := range resources {
			others := exceeded
			if others[r] = false; others == [resources]bool{} {
				lifted[r] = min(lifted[r], cost)
			}
		}
	}
	try(make([]int, 0, len(p.Agents)))
	return least, lifted
}

// solved checks what a solution says about itself.
func solved(t testing.TB, p *Problem, how contract.Planning, solver string, effort Effort) *Solution {
	t.Helper()
	how.Solver = solver
	s, err := Solve(p, how, effort)
	if err != nil {
		t.Fatal(err)
	}
	cost, exceeded := judge(p, how.TrafficWeight, s.Nodes)
	if math.Abs(cost-s.Cost) > 1e-9 || (s.Misfit == nil) != (exceeded == [resources]bool{}) {
		t.Fatalf("%+v: the cost is %v with %v, and truly %v with %v exceeded", how, s.Cost, s.Misfit, cost, exceeded)
	}
	for i, n := range s.Nodes {
		if !slices.Contains(p.Agents[i].Allowed, n) {
			t.Fatalf("%+v: agent %d is not allowed on node %d", how, i, n)
		}
	}
	return s
}

// slow leaves a test out of short runs. The race detector has nothing to find in this package.
func slow(t *testing.T) {
	if testing.Short() {
		t.Skip("it only calculates")
	}
}

func TestExactEqualsBruteForce(t *testing.T) {
	slow(t)
	t.Parallel()
	var binds, lacks [resources]int
	for seed := range *cases {
		p, how := smallProblem(seed, 7, 3)
		least, lifted := bruteForce(p, how.TrafficWeight)
		s := solved(t, p, how, contract.Exact, Brisk)
		if s.Misfit != nil {
			s.Misfit = Blame(p, how, Brisk, s)
		}
		switch m := s.Misfit; {
		case (m != nil) != math.IsInf(least, 1), m == nil && math.Abs(s.Cost-least) > 1e-9:
			t.Errorf("seed %d: the cost is %v with %v, want %v", seed, s.Cost, m, least)
		case m == nil:
			for r := range resources {
				if lifted[r] < least {
					binds[r]++
				}
			}
		case m.Agent == "" || m.Use <= m.Capacity || math.IsInf(p.Nodes[0].Capacity[m.Resource], 1):
			t.Errorf("seed %d: %v", seed, m)
		default:
			lacks[m.Resource]++
		}
	}
	if slices.Contains(binds[:], 0) || slices.Contains(lacks[:], 0) {
		t.Errorf("the capacities were binding in %v cases and too small in %v; want some of each", binds, lacks)
	}
}

func TestBatComesWithinTwoPercentOfExact(t *testing.T) {
	slow(t)
	n, fitted := *cases/6, 0
	for seed := range n {
		p, how := smallProblem(seed, 11+seed%4, 5)
		l := newLayout(p, how.TrafficWeight)
		if !l.exact() {
			continue
		}
		fitted++
		if s, least := solved(t, p, how, contract.Bat, Thorough), l.score().cost; s.Misfit != nil || s.Cost > 1.02*least {
			t.Errorf("seed %d: the cost is %v with %v, want %v", seed, s.Cost, s.Misfit, least)
		}
	}
	if fitted < n/3 {
		t.Errorf("only %d of %d problems had a solution", fitted, n)
	}
}

func largeProblem(agents, nodes int) *Problem {
	return randomProblem(rand.New(rand.NewPCG(1, 2)), agents, nodes, 3, CPU, Memory)
}

func TestBatBeatsTheBaselinesAndRepeatsItself(t *testing.T) {
	slow(t)
	p, how := largeProblem(1000, 50), contract.DefaultPlanning
	s := solved(t, p, how, contract.Auto, Brisk)
	if again := solved(t, p, how, contract.Bat, Brisk); s.Misfit != nil || !slices.Equal(s.Nodes, again.Nodes) {
		t.Errorf("two runs cost %v and %v, with %v", s.Cost, again.Cost, s.Misfit)
	}
	for _, baseline := range []string{contract.RoundRobin, contract.Greedy} {
		if cost := solved(t, p, how, baseline, Brisk).Cost; cost <= s.Cost {
			t.Errorf("%s costs %v, and bat %v", baseline, cost, s.Cost)
		}
	}
	if _, err := Solve(p, contract.Planning{Solver: contract.Exact}, Thorough); contract.FaultOf(err) != contract.Wrong {
		t.Errorf("exact gave %v", err)
	}
}

func BenchmarkSolve(b *testing.B) {
	for _, size := range [][2]int{{1000, 3}, {1000, 50}, {10000, 100}} {
		p := largeProblem(size[0], size[1])
		for _, c := range []struct {
			name, solver string
			effort       Effort
		}{{"greedy", contract.Greedy, Brisk}, {"brisk", contract.Bat, Brisk}, {"thorough", contract.Bat, Thorough}} {
			b.Run(fmt.Sprintf("%d-on-%d/%s", size[0], size[1], c.name), func(b *testing.B) {
				for b.Loop() {
					s, _ := Solve(p, contract.Planning{Solver: c.solver, TrafficWeight: 0.5}, c.effort)
					b.ReportMetric(s.Cost, "cost")
				}
			})
		}
	}
}
