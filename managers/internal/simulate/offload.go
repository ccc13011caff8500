package simulate

import (
	"context"
	"math"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/negotiate"
)

// The bounds of a simulation. Gossip's is lower because its messages grow with the square of the nodes.
const (
	maxNodes       = 100_000
	MaxGossipNodes = 1000
	maxSeeds       = 1000
)

const (
	never time.Duration = math.MaxInt64
	// settling is how long a machine's first links get to form before it looks for others.
	settling = time.Second
)

// epoch is the time at which every simulation starts.
var epoch = time.Unix(0, 0)

// An Offload is a run of the offloading scenario: an hour of tasks on uneven machines.
type Offload struct {
	Strategy negotiate.Strategy `json:"strategy"`
	Nodes    int                `json:"nodes"`
	// Churn lets nodes fail and recover.
	Churn bool `json:"churn"`
	// Seeds runs are averaged, with the seeds from Seed up.
	Seed  uint64 `json:"seed"`
	Seeds int    `json:"seeds"`
}

// Check tells what is wrong with the run, if anything.
func (o Offload) Check() error {
	switch _, err := negotiate.ParseStrategy(string(o.Strategy)); {
	case err != nil:
		return contract.Wrong.Errorf("%v", err)
	case o.Nodes < 2 || o.Nodes > maxNodes:
		return contract.Wrong.Errorf("cannot simulate %d nodes: choose 2 to %d", o.Nodes, maxNodes)
	case o.Strategy == negotiate.Gossip && o.Nodes > MaxGossipNodes:
		return contract.Wrong.Errorf("cannot simulate gossip on %d nodes, since every request floods them all: choose at most %d", o.Nodes, MaxGossipNodes)
	case o.Seeds < 1 || o.Seeds > maxSeeds:
		return contract.Wrong.Errorf("cannot average %d seeds: choose 1 to %d", o.Seeds, maxSeeds)
	}
	return nil
}

// Run simulates the scenario once for each seed, and returns the mean of the figures.
func (o Offload) Run(ctx context.Context) (Result, error) {
	if err := o.Check(); err != nil {
		return Result{}, err
	}
	runs := make([]Figures, o.Seeds)
	for i := range runs {
		w := newWorld(o, o.Seed+uint64(i))
		if err := w.run(ctx); err != nil {
			return Result{}, err
		}
		runs[i] = w.tally.figures(o.Nodes, w.sent)
	}
	return Result{o, mean(runs)}, nil
}

// A timer does something to the whole world, or else brings a machine its next arrival, the end of
// its task, or a tick.
type timer struct {
	do      func()
	machine *machine
	stream  *stream
	task    *task
}

// A world is the state of one run.
type world struct {
	Offload
	queue[negotiate.Message, timer]
	machines    []*machine
	fate, seeds *rand.Rand
	tally       tally
	// waiting counts the tasks in all queues, and searching the requests that are undecided.
	waiting, searching int
}

func newWorld(o Offload, seed uint64) *world {
	w := &world{Offload: o, fate: dice(seed, forChurn, 0), seeds: dice(seed, forStrategy, 0)}
	w.hop = negotiate.Benchmark(o.Strategy).Hop
	for i := range o.Nodes {
		m := &machine{kind: kindOf(i), world: w, profile: negotiate.Profile{Name: strconv.Itoa(i), Grades: kindOf(i).grades}}
		for _, number := range m.types {
			random := dice(seed, forArrivals, i*len(taskTypes)+number)
			s := &stream{taskTypes[number], 2 * math.Pi * random.Float64(), random}
			m.profile.Classes = append(m.profile.Classes, s.class)
			w.expect(m, s)
		}
		w.machines = append(w.machines, m)
	}
	for i, neighbours := range graph(o.Nodes, dice(seed, forGraph, 0)) {
		m := w.machines[i]
		for _, j := range neighbours {
			if j > i {
				m.neighbours = append(m.neighbours, w.machines[j])
			}
		}
		for _, j := range view(i, o.Nodes, dice(seed, forView, i)) {
			m.view = append(m.view, w.machines[j])
		}
	}
	w.boot(w.machines)
	w.at(settling, timer{do: w.meet})
	for at := recoverEvery; o.Churn && at < span; at += recoverEvery {
		w.at(at, timer{do: w.churn})
	}
	return w
}

// run goes on until the hour is over and the queues have drained.
func (w *world) run(ctx context.Context) error {
	deliver, fire := w.deliver, w.fire
	for i := 0; (w.now < span || w.waiting > 0 || w.searching > 0) && w.step(deliver, fire); i++ {
		if i%4096 == 0 && ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	return nil
}

func (w *world) clock() time.Time { return epoch.Add(w.now) }

// named returns a machine by its name, which is its number.
func (w *world) named(name string) *machine {
	i, _ := strconv.Atoi(name)
	return w.machines[i]
}

func (w *world) deliver(message *negotiate.Message) {
	if m := w.named(message.To); m.node != nil {
		m.act(m.node.Handle(w.clock(), *message))
	}
}

func (w *world) fire(t timer) {
	switch {
	case t.do != nil:
		t.do()
	case t.stream != nil:
		if w.expect(t.machine, t.stream); t.machine.node != nil {
			t.machine.arrive(t.stream.taskType)
		}
	case t.task != nil:
		t.machine.finish(t.task)
	default:
		t.machine.tick()
	}
}

// expect sets the timer for a stream's next arrival.
func (w *world) expect(m *machine, s *stream) {
	if at := s.next(w.now); at < span {
		w.at(at, timer{machine: m, stream: s})
	}
}

// queued notes that the queues have grown or shrunk.
func (w *world) queued(change int) {
	w.waiting += change
	w.tally.queueSeconds += float64(change) * max(span-w.now, 0).Seconds()
}
