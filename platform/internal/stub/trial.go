package stub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/disk"
	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/clock"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

// A Trial is one run of a model. It belongs to one goroutine, and runs once.
type Trial struct {
	// Model is as it was checked, without stubs.
	Model *spec.Model
	// Log gets what the agents log. It discards that unless it is replaced.
	Log *slog.Logger
	// Crowded says that other trials keep the other cores busy.
	Crowded bool

	runner *Runner
	index  map[string]int
	stubs  map[string]*script
	probes []*Probe
	// operations are in the order in which they were added.
	operations []spec.Operation
	// amended is nil, or the model with all that has been set.
	amended *spec.Model
}

// Find returns the index of an agent of the model, or of one of another model that it reads.
func (t *Trial) Find(agent string) (int, error) {
	i, found := t.index[agent]
	if !found {
		return 0, tsdl.NoAgent(t.Model, agent)
	}
	if whole := t.Model.Agents[i].Of; whole != "" {
		return 0, fmt.Errorf("%q is only a part of agent %q; name that", agent, whole)
	}
	return i, nil
}

// Stubbed reports whether a stub runs in place of the agent at index i.
func (t *Trial) Stubbed(i int) bool {
	a := &t.Model.Agents[i]
	return t.stubs[cmp.Or(a.Of, a.Name)] != nil
}

// Unstub lets the agent at index i run after all.
func (t *Trial) Unstub(i int) { delete(t.stubs, t.Model.Agents[i].Name) }

// Start returns the date at which the run starts.
func (t *Trial) Start() time.Time {
	return cmp.Or(t.Model.Start, t.Model.Origin, time.Unix(0, 0).UTC())
}

// Date makes the run start at a time, unless the model's own files have an earlier date.
func (t *Trial) Date(start time.Time) {
	switch m := t.Model; {
	case m.Start.IsZero() && tsdl.IsDate(m.Origin):
		if start.Before(m.Origin) {
			m.Origin = start
		}
	case m.Origin.Equal(m.Start):
		m.Start, m.Origin = start, start
	default: // its files count from zero
		m.Start = start
	}
}

// errPluginLost is part of a run's error if a plugin's process has died, perhaps for the sake of another trial.
// [Runner.Isolate] tells.
var errPluginLost = errors.New("a plugin's process has ended")

// Run runs the model for a time or, for zero, to the end of its files. It returns the status of its agents, and its failure.
func (t *Trial) Run(ctx context.Context, limit time.Duration) ([]managers.AgentStatus, error) {
	const node = "local"
	r, taps := t.runner, map[string]*Probe{}
	m := t.stubbedModel(taps)
	slices.SortStableFunc(t.operations, func(a, b spec.Operation) int { return cmp.Compare(a.At, b.At) })
	classes, err := r.classes.With(t.Log,
		agents.Class{Name: stubClass, New: func() agents.Agent { return &source{trial: t} }},
		agents.Class{Name: tapClass, New: func() agents.Agent { return &tap{probes: taps, start: t.Start().UnixNano()} }})
	if err != nil {
		return nil, err
	}
	config := container.Config{
		Node: node, Classes: classes, Store: r.store, Disk: disk.OS, NewAlarm: clock.NewAlarm, Clock: clock.New(time.Now(), 0), Secret: secret, Log: t.Log,
	}
	if t.Crowded {
		config.Cores = 1
	}
	c := container.New(config)
	defer c.Close()
	d := managers.Deployment{
		ID: "trial-" + strconv.FormatUint(r.runs.Add(1), 10), Version: 1, Model: m, Start: t.Start().UnixNano(), Limit: limit, Operations: t.operations,
		Slots: slices.Repeat([]managers.Slot{{Node: node, Epoch: 1, Born: 1}}, len(m.Agents)),
	}
	started := d
	started.Version, started.Started = 2, true
	hosts := r.hosts(ctx, m)
	if err = c.Apply(ctx, &d); err == nil {
		err = c.Apply(ctx, &started)
	}
	if err == nil {
		err = c.Wait(ctx, d.ID)
	}
	status := c.Status(ctx, d.ID).Agents
	if ctx.Err() == nil && !slices.Equal(hosts, r.hosts(ctx, m)) {
		err = errors.Join(err, errPluginLost)
	}
	return status, errors.Join(err, c.Remove(ctx, d.ID))
}

// stubbedModel returns the model that runs, and notes the probes by the names of their agents.
func (t *Trial) stubbedModel(taps map[string]*Probe) *spec.Model {
	m := new(*t.Model)
	m.Agents, m.Order = slices.Clone(m.Agents), slices.Clone(m.Order)
	for _, script := range t.stubs {
		script.sort()
	}
	for i := range m.Agents {
		if t.Stubbed(i) {
			m.Agents[i] = t.stubFor(&m.Agents[i])
		}
	}
	for _, p := range t.probes {
		taps[p.addTap(m)] = p
	}
	return m
}

func secret(name string) (string, error) {
	value, set := os.LookupEnv(name)
	if !set {
		return "", fmt.Errorf("the environment variable %s is not set", name)
	}
	return value, nil
}

// hosts returns the processes in which a model's classes run now.
func (r *Runner) hosts(ctx context.Context, m *spec.Model) (hosts []lane.Host) {
	for i := range m.Agents {
		if home := r.classes.Home(m.Agents[i].Class); home != nil {
			if host, err := home.Host(ctx); err == nil && !slices.Contains(hosts, host) {
				hosts = append(hosts, host)
			}
		}
	}
	return hosts
}

// Isolate calls attempt, which makes a trial and returns the error of its run. Trials share their plugins'
// processes. So after [errPluginLost] it makes a second attempt, while no other is under way.
func (r *Runner) Isolate(attempt func() error) {
	r.alone.RLock()
	err := attempt()
	r.alone.RUnlock()
	if errors.Is(err, errPluginLost) {
		r.alone.Lock()
		defer r.alone.Unlock()
		_ = attempt() // the attempt keeps its own result
	}
}
