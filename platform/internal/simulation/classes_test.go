package simulation

import (
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

// classes returns the test classes, whose agents know the process that they run in.
func (p *process) classes() []agents.Class {
	witnesses := agents.Define[witness]("witness", "Notes each of its steps.")
	witnesses.New = func() agents.Agent { return &witness{process: p} }
	intakes := agents.Define[intake]("intake", "Takes a broker's messages through its outbox.", agents.SelfTimed|agents.Live)
	intakes.New = func() agents.Agent { return &intake{process: p} }
	censuses := agents.Define[census]("census", "Notes which of an intake's samples it has had.")
	censuses.New = func() agents.Agent { return &census{process: p} }
	couriers := agents.Define[courier]("courier", "Sends its steps to a slow peer.", agents.Sink|agents.Exclusive)
	couriers.New = func() agents.Agent { return &courier{depot: &p.host.cluster.depot} }
	return append(p.upgradeClasses(),
		witnesses, intakes, censuses, couriers,
		agents.Define[tally]("tally", "Counts and adds up the samples of its input."),
		agents.Define[reel]("reel", "Writes 1 to 50 in five seconds, as a file would.", agents.SelfTimed|agents.Finite),
		agents.Define[keepsake]("keepsake", "Writes the time of its first step."),
		agents.Define[chore]("chore", "Takes its time to pass on its input."),
		agents.Define[laggard]("laggard", "Passes on its input, now in time and now too late.", agents.Blocking),
	)
}

// A tally counts and adds up the samples of its input. Number is there for commands to change.
type tally struct {
	Number float64            `param:"number" default:"0"`
	N      agents.In[float64] `input:"n"`

	OutSamples agents.Out[float64] `output:"samples"`
	OutSum     agents.Out[float64] `output:"sum"`
	OutLast    agents.Out[float64] `output:"last"`
	OutNumber  agents.Out[float64] `output:"number"`

	Samples float64       `state:"samples"`
	Sum     float64       `state:"sum"`
	Last    float64       `state:"last"`
	LastAt  time.Duration `state:"last-at"`

	log *slog.Logger
}

func (t *tally) Start(env agents.Env) error {
	t.log = env.Log()
	t.log.Info("a tally starts", "last", t.Last, "at", t.LastAt)
	return nil
}

func (t *tally) Step(tick agents.Tick) error {
	if t.N.Fresh() {
		if t.N.Get() != t.Last+1 {
			t.log.Info("a sample is out of turn", "value", t.N.Get(), "at", tick.Elapsed, "last", t.Last, "last-at", t.LastAt)
		}
		t.Last, t.LastAt = t.N.Get(), tick.Elapsed
		t.Samples++
		t.Sum += t.N.Get()
		t.OutSamples.Set(t.Samples)
		t.OutSum.Set(t.Sum)
		t.OutLast.Set(t.N.Get())
		t.OutNumber.Set(t.Number)
	}
	return nil
}

type chore struct {
	N   agents.In[float64]  `input:"n"`
	Out agents.Out[float64] `output:"value"`
}

func (c *chore) Step(agents.Tick) error {
	time.Sleep(10 * time.Millisecond)
	c.Out.Set(c.N.Get())
	return nil
}

type laggard struct {
	N   agents.In[float64]  `input:"n"`
	Out agents.Out[float64] `output:"value"`

	random *rand.Rand
}

func (l *laggard) Start(env agents.Env) error {
	l.random = rand.New(rand.NewPCG(env.Seed(), 0))
	return nil
}

func (l *laggard) Step(agents.Tick) error {
	time.Sleep(pick(l.random, []time.Duration{0, 0, 20, 70, 120, 300}) * time.Millisecond)
	l.Out.Set(l.N.Get())
	return nil
}

// A witness stands for an agent that acts on the world. Each start makes another copy of it.
type witness struct {
	Tag    int64             `param:"tag" default:"0"`
	OutTag agents.Out[int64] `output:"tag"`

	process *process
	name    string
}

func (w *witness) Start(env agents.Env) error {
	w.name = env.Name()
	return nil
}

func (w *witness) Step(t agents.Tick) error {
	w.OutTag.Set(w.Tag)
	if !w.process.dead() {
		w.process.host.cluster.steps.add(step{copy: w, at: time.Now(), date: time.Unix(0, t.UnixNano)})
	}
	return nil
}

// A step is one that a witness took at a time of the simulation, and the date that it was told.
type step struct {
	copy     *witness
	at, date time.Time
}

// A stepLog holds the steps of each witness, on whichever node. It is safe for concurrent use.
type stepLog struct {
	mu    sync.Mutex
	steps map[string][]step
}

func (l *stepLog) add(s step) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.steps == nil {
		l.steps = map[string][]step{}
	}
	l.steps[s.copy.name] = append(l.steps[s.copy.name], s)
}

// since returns the steps of a witness after a time.
func (l *stepLog) since(name string, t time.Time) []step {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(l.steps[name]), func(s step) bool { return !s.at.After(t) })
}
