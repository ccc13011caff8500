package plan

import (
	"math"
	"slices"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
)

func TestShardsWithoutEstimatesAreSpreadWhereTheyFit(t *testing.T) {
	for name, c := range map[string]struct {
		speed, memory float64 // of the second node
		want          []int
	}{
		"equal nodes":    {1, 9, []int{2, 2}},
		"a quicker node": {3, 9, []int{1, 3}},
		"a small node":   {1, 1, []int{3, 1}},
	} {
		inf := math.Inf(1)
		p := &Problem{Spread: true, Nodes: []Node{
			{Speed: 1, Capacity: Amounts{inf, inf, inf, inf}}, {Speed: c.speed, Capacity: Amounts{inf, c.memory, inf, inf}},
		}}
		add := func(a Agent) {
			a.Load, a.Flow, a.Allowed = NominalLoad, guessedBytes, []int{0, 1}
			p.Agents = append(p.Agents, a)
		}
		add(Agent{})
		for range 4 {
			add(Agent{ShardOf: "fleet", Memory: 1, Inputs: []int{0, 0}})
		}
		add(Agent{Inputs: []int{1, 2, 3, 4}})
		add(Agent{Inputs: []int{5}})
		add(Agent{Inputs: []int{6}})
		s, err := Solve(p, contract.Planning{Solver: contract.Auto, TrafficWeight: 0.5}, Brisk)
		if err != nil {
			t.Fatal(err)
		}
		got := make([]int, 2)
		for _, n := range s.Nodes[1:5] {
			got[n]++
		}
		if !slices.Equal(got, c.want) || s.Misfit != nil {
			t.Errorf("%s: the nodes have %v shards, want %v; misfit: %v", name, got, c.want, s.Misfit)
		}
	}
}
