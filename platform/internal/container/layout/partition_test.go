package layout

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
)

// graph returns a model whose agents read the given ones. Those that read none are clocked, and
// an input from a later agent is delayed.
func graph(virtual bool, inputs ...[]int) *spec.Model {
	m := &spec.Model{Virtual: virtual}
	for i, producers := range inputs {
		a := spec.Agent{Shape: new(agents.Shape)}
		if len(producers) == 0 {
			a.Shape.Period = time.Second
		}
		for _, from := range producers {
			a.Inputs = append(a.Inputs, spec.Input{Agent: from})
			a.Shape.Inputs = append(a.Shape.Inputs, agents.Binding{Delayed: from >= i})
		}
		m.Agents, m.Order = append(m.Agents, a), append(m.Order, i)
	}
	return m
}

func split(m *spec.Model, homes []int) (lanes [][]int) {
	for _, p := range partition(m, homes, flowsOf(m), 2) {
		lanes = append(lanes, p.Agents)
	}
	return lanes
}

func TestPartition(t *testing.T) {
	twoFiles := graph(false, nil, nil, []int{0}, []int{1})
	for i := range 2 {
		twoFiles.Agents[i].Shape = &agents.Shape{Traits: agents.SelfTimed}
	}
	for _, c := range []struct {
		name  string
		model *spec.Model
		homes []int
		want  [][]int
	}{
		{"a small model has one lane in real time", graph(false, nil, nil), []int{0, 0}, [][]int{{0, 1}}},
		{"virtual time uses every core", graph(true, nil, nil), []int{0, 0}, [][]int{{0}, {1}}},
		{"a path does not return to its lane", graph(false, nil, []int{0}, []int{1}), []int{0, 1, 0}, [][]int{{0}, {1}, {2}}},
		{"a loop does", graph(true, []int{2}, []int{0}, []int{1}), []int{0, 1, 0}, [][]int{{0, 2}, {1}}},
		{"sources that can wait do so apart", twoFiles, []int{0, 0, 0, 0}, [][]int{{0, 2}, {1, 3}}},
		{"other nodes' agents are left out", graph(false, nil, []int{0}), []int{elsewhere, 0}, [][]int{{1}}},
	} {
		if got := split(c.model, c.homes); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}

func TestALongChainIsCutButALongLoopIsNot(t *testing.T) {
	inputs, homes := make([][]int, 4*laneSize), make([]int, 4*laneSize)
	for i := 1; i < len(inputs); i++ {
		inputs[i] = []int{i - 1}
	}
	if lanes := split(graph(true, inputs...), homes); len(lanes) != 4 {
		t.Errorf("a chain has %d lanes, want 4", len(lanes))
	}
	inputs[0] = []int{len(inputs) - 1}
	if lanes := split(graph(true, inputs...), homes); len(lanes) != 1 {
		t.Errorf("a loop has %d lanes, want 1", len(lanes))
	}
}

// inOrder reports whether a lane keeps the model's order between each reader and its producer, and among all agents that wait for other lanes.
func inOrder(members []int, inputs [][]int) bool {
	var waiting []int
	for place, i := range members {
		for _, from := range inputs[i] {
			if at := slices.Index(members, from); at < 0 {
				waiting = append(waiting, i)
			} else if (at < place) != (from < i) {
				return false
			}
		}
	}
	return slices.IsSorted(waiting)
}

func TestIndependentAgentsTakeTurns(t *testing.T) {
	lanes := split(graph(false, nil, []int{0}, nil, []int{2}), make([]int, 4))
	if len(lanes) != 1 || !slices.Equal(lanes[0], []int{0, 2, 1, 3}) {
		t.Errorf("two pairs have the lanes %v", lanes)
	}
}

func TestEveryLocalAgentIsInOneLaneOfItsHome(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		size := 1 + random.IntN(30)
		inputs, homes := make([][]int, size), make([]int, size)
		var local []int
		for i := range size {
			for range random.IntN(3) {
				inputs[i] = append(inputs[i], random.IntN(size))
			}
			if homes[i] = random.IntN(4) - 1; homes[i] != elsewhere {
				local = append(local, i)
			}
		}
		lanes := split(graph(seed%2 == 0, inputs...), homes)
		for _, members := range lanes {
			if !inOrder(members, inputs) || slices.ContainsFunc(members, func(i int) bool { return homes[i] != homes[members[0]] }) {
				t.Fatalf("seed %d: the lane %v is out of order, or mixes the homes %v", seed, members, homes)
			}
		}
		if all := slices.Sorted(slices.Values(slices.Concat(lanes...))); !slices.Equal(all, local) {
			t.Fatalf("seed %d: the lanes %v do not hold exactly %v", seed, lanes, local)
		}
	}
}

func TestWhichStepsACrashWouldBringAgain(t *testing.T) {
	// Two devices and a file; a reader of each kind; and readers of both devices, and of a device's reader.
	m := graph(false, nil, nil, nil, []int{0, 0}, []int{2}, []int{0, 1}, []int{3})
	m.Agents[0].Shape.Traits, m.Agents[1].Shape.Traits, m.Agents[2].Shape.Traits = agents.Live, agents.Live, agents.Finite
	m.Agents[0].Shape.Period = 0
	plugin, builtin := func(string) Class { return Class{Process: 1} }, func(string) Class { return Class{Builtin: true} }
	for i := range m.Agents {
		if got := fleeting(m, &m.Agents[i], plugin); got != (i == 3) {
			t.Errorf("for agent %d, fleeting is %v", i, got)
		}
	}
	m.Agents[0].Shape.Period = time.Second
	if fleeting(m, &m.Agents[3], plugin) || !fleeting(m, &m.Agents[3], builtin) {
		t.Error("of the sources with a period, only a plugin's can bring its messages again at later ticks")
	}
}

func TestOnlyWhatAlarmsTriggerWaitsForACheckpoint(t *testing.T) {
	// Agent 1 is an alarm. Agent 4 reads agent 5 with a delay.
	m := graph(false, nil, []int{0}, []int{1}, []int{1, 0}, []int{1, 5}, []int{1})
	m.Agents[1].Class, m.Agents[1].Shape.Attributes = spec.AlarmClass, []agents.Attribute{{Name: spec.AlarmEvent}, {Name: "state"}}
	m.Agents[5].Inputs[0].Attribute = 1
	for i, want := range []bool{false, false, true, false, true, false} {
		if got := passesAlarms(m, &m.Agents[i]); got != want {
			t.Errorf("agent %d: got %v", i, got)
		}
	}
}
