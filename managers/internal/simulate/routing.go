package simulate

import (
	"context"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/routing"
	"github.com/tsdlplatform/tsdl-platform/tsdl/condition"
)

const (
	maxDegree = 1000
	// unrest is the number of seconds for which nodes move and fail.
	unrest = 30
)

// A Routing is a run of the routing scenario: a tree forms, nodes may move and fail, the tree
// settles, and the root asks one query.
type Routing struct {
	// Layout names a CSV file with the starting tree. Without one, Nodes are spread at random and
	// join a tree of the Degree.
	Layout        string
	Nodes, Degree int
	Where         string
	Seed          uint64
	// Move and Fail are numbers of nodes. FailRoot fails the root besides.
	Move, Fail int
	FailRoot   bool
	// Loss is the share of messages that are lost.
	Loss float64
}

// A RoutingResult holds the figures of a Routing.
type RoutingResult struct {
	// Nodes are those alive at the end. Matching counts those for which the condition holds, Answered
	// those in the answer, and Received those that got the query, with the root.
	Nodes    int `json:"nodes"`
	Matching int `json:"matching"`
	Answered int `json:"answered"`
	Received int `json:"received"`
	// Overhead is the share of nodes that got the query, less the share that match.
	Overhead float64  `json:"overhead"`
	Missing  []string `json:"missing"`
	// Upkeep counts all messages but the query's. Startup is the part before any node moved or failed.
	Upkeep        int `json:"upkeep_messages"`
	Startup       int `json:"startup_messages"`
	QueryMessages int `json:"query_messages"`
	Depth         int `json:"depth"`

	Tree []RoutedNode `json:"-"`
}

// A RoutedNode is a node at the end of a Routing.
type RoutedNode struct {
	Name, Parent      string
	X, Y              float64
	Received, Matches bool
}

// Run simulates the scenario. A wrong condition gives a *condition.Error.
func (r Routing) Run(ctx context.Context) (RoutingResult, error) {
	where, err := condition.Compile(r.Where)
	if err != nil {
		return RoutingResult{}, err
	}
	f, err := r.fleet()
	if err != nil {
		return RoutingResult{}, err
	}
	f.settle(ctx)
	result := RoutingResult{Startup: f.upkeep}
	if err := r.disturb(ctx, f); err != nil {
		return RoutingResult{}, err
	}
	if f.settle(ctx); ctx.Err() != nil {
		return RoutingResult{}, ctx.Err()
	}
	received := map[string]bool{f.root: true}
	f.watch = func(m *routing.Message) {
		if m.Kind == routing.Query {
			received[m.To] = true
		}
	}
	answer, err := f.ask(f.named[f.root], r.Where)
	for _, m := range f.live {
		place := m.Place()
		node := RoutedNode{Name: m.name, Parent: place.Parent, Received: received[m.name], Matches: where.Holds(m.properties)}
		node.X, node.Y = m.position()
		result.Tree, result.Depth = append(result.Tree, node), max(result.Depth, place.Tier)
		if node.Matches {
			result.Matching++
		}
	}
	result.Nodes, result.Answered, result.Received = len(f.live), len(answer.Matches), len(received)
	result.Overhead = float64(result.Received-result.Matching) / float64(result.Nodes)
	result.Missing, result.Upkeep, result.QueryMessages = append([]string{}, answer.Missing...), f.upkeep, f.others
	return result, err
}

// fleet checks the run, and starts its nodes.
func (r Routing) fleet() (*fleet, error) {
	random := rand.New(rand.NewPCG(r.Seed, 0))
	sites, err := r.sites(random)
	switch others := len(sites) - 1; {
	case err != nil:
		return nil, err
	case r.Degree < 2 || r.Degree > maxDegree:
		return nil, contract.Wrong.Errorf("cannot build a tree of degree %d: choose 2 to %d", r.Degree, maxDegree)
	case r.Move < 0 || r.Move > len(sites):
		return nil, contract.Wrong.Errorf("cannot move %d nodes: choose 0 to %d", r.Move, len(sites))
	case r.Fail < 0 || r.Fail > others:
		return nil, contract.Wrong.Errorf("cannot fail %d nodes: choose 0 to %d", r.Fail, others)
	case r.FailRoot && r.Fail == others:
		return nil, contract.Wrong.Errorf("cannot fail the root and %d other nodes: none would be left", r.Fail)
	case !(r.Loss >= 0 && r.Loss <= 0.5):
		return nil, contract.Wrong.Errorf("cannot lose a share of %v of the messages: choose 0 to 0.5", r.Loss)
	}
	widest, children := r.Degree, map[string]int{}
	for _, s := range sites {
		if s.parent != "" {
			children[s.parent]++
			widest = max(widest, children[s.parent])
		}
	}
	settings := routing.Defaults()
	settings.Degree, settings.MaxChildren = r.Degree, max(settings.MaxChildren, 4*widest)
	f := newFleet(sites, settings, random)
	f.loss = r.Loss
	return f, nil
}

func (r Routing) sites(random *rand.Rand) ([]site, error) {
	if r.Layout != "" {
		return readLayout(r.Layout)
	}
	if r.Nodes < 1 || r.Nodes > maxNodes {
		return nil, contract.Wrong.Errorf("cannot simulate %d nodes: choose 1 to %d", r.Nodes, maxNodes)
	}
	return scatter(r.Nodes, random), nil
}

func (m *member) position() (x, y float64) {
	x, _ = condition.Number(m.properties["x"])
	y, _ = condition.Number(m.properties["y"])
	return x, y
}

// disturb moves nodes in straight lines to random places among the others, a step a second, and
// fails others at random times. A failure is noticed a second later.
func (r Routing) disturb(ctx context.Context, f *fleet) error {
	if r.Move == 0 && r.Fail == 0 && !r.FailRoot {
		return nil
	}
	left, bottom, right, top := math.Inf(1), math.Inf(1), math.Inf(-1), math.Inf(-1)
	for _, m := range f.live {
		x, y := m.position()
		left, bottom, right, top = min(left, x), min(bottom, y), max(right, x), max(top, y)
	}
	type trip struct {
		*member
		x, y float64
	}
	var trips []trip
	for _, i := range f.random.Perm(len(f.live))[:r.Move] {
		trips = append(trips, trip{f.live[i], left + (right-left)*f.random.Float64(), bottom + (top-bottom)*f.random.Float64()})
	}
	var failures [unrest][]*member
	for _, i := range f.random.Perm(len(f.live) - 1)[:r.Fail] {
		second := f.random.IntN(unrest)
		failures[second] = append(failures[second], f.live[i+1])
	}
	if r.FailRoot {
		failures[unrest/2] = append(failures[unrest/2], f.live[0])
	}
	for second, failing := range failures {
		for _, m := range failing {
			f.fail(m)
		}
		trips = slices.DeleteFunc(trips, func(t trip) bool { return f.named[t.name] == nil })
		for _, t := range trips {
			x, y := t.position()
			properties, steps := maps.Clone(t.properties), float64(unrest-second)
			properties["x"], properties["y"] = decimal(x+(t.x-x)/steps), decimal(y+(t.y-y)/steps)
			f.change(t.member, properties)
		}
		if err := f.pass(ctx, time.Second); err != nil {
			return err
		}
		if len(failing) > 0 {
			f.announce()
		}
	}
	return nil
}
