// Package stub runs a model in virtual time, with stubs in place of the agents that need the outside world.
//
// A [Runner] checks the model as it would be deployed, and makes a [Trial] of it. The caller says what the
// stubs are to write and what operators do, puts a [Probe] on each agent that it wants to see, and runs the
// trial. Stubs and probes are ordinary agents, so the model steps as in any other virtual run.
package stub

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/catalogue"
	"github.com/tsdlplatform/tsdl-platform/storage"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

// A Scope says which agents get stubs.
type Scope uint8

// The scopes.
const (
	// World is all that reads from the outside world or acts on it, and all that needs a secret which is not at hand.
	World Scope = iota
	// Sinks leaves the sources as they are.
	Sinks
)

// A Runner makes and runs trials. It is safe for concurrent use.
type Runner struct {
	classes *catalogue.Catalogue
	scope   Scope
	store   *storage.Store
	// loading keeps a plugin from being loaded twice at once.
	loading sync.Mutex
	// texts and files spare later trials the reading of the model, and the scanning of its agents' files.
	texts tsdl.Cache
	files sync.Map
	runs  atomic.Uint64
	// alone serves [Runner.Isolate].
	alone sync.RWMutex
}

// NewRunner returns a runner, which the caller must close before the classes.
func NewRunner(classes *catalogue.Catalogue, scope Scope) (*Runner, error) {
	store, err := storage.Open()
	if err != nil {
		return nil, err
	}
	return &Runner{classes: classes, scope: scope, store: store}, nil
}

// Close may be called once no trial is running.
func (r *Runner) Close() error { return r.store.Close() }

// Parse reads a model for virtual time.
func (r *Runner) Parse(path string, options tsdl.Options) *tsdl.Source {
	options.Virtual, options.Cache = true, &r.texts
	return tsdl.Parse(path, options)
}

// Check reads a model for virtual time, and loads its plugins. Its mistakes are [tsdl.Diagnostics].
func (r *Runner) Check(ctx context.Context, path string, options tsdl.Options) (*Trial, error) {
	src := r.Parse(path, options)
	r.loading.Lock()
	r.classes.LoadNamed(ctx, src)
	r.loading.Unlock()
	return r.CheckSource(src, r.classes)
}

// CheckSource is Check for what [Runner.Parse] has read. It loads no plugin. The classes must be the runner's, or wrap those.
func (r *Runner) CheckSource(src *tsdl.Source, classes tsdl.Catalogue) (*Trial, error) {
	model, err := tsdl.Check(src, declarer{classes, r})
	if err != nil {
		return nil, err
	}
	return r.newTrial(model), nil
}

func (r *Runner) newTrial(m *spec.Model) *Trial {
	t := &Trial{Model: m, Log: slog.New(slog.DiscardHandler), runner: r, index: m.Index(), stubs: map[string]*script{}}
	for i := range m.Agents {
		if a := &m.Agents[i]; a.Of == "" && r.isOutside(m, i) {
			t.stubs[a.Name] = new(script)
		}
	}
	return t
}

// Each calls work for 0 to n-1 on all cores, and done with each result in that order, on the caller's
// goroutine. Once ctx has ended, it calls neither again.
func Each[T any](ctx context.Context, n int, work func(i int) T, done func(i int, result T)) {
	results := make([]chan T, n)
	for i := range results {
		results[i] = make(chan T, 1)
	}
	var next atomic.Int64
	var workers sync.WaitGroup
	defer workers.Wait()
	for range min(n, lane.Cores()) {
		workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < n && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
				results[i] <- work(i)
			}
		})
	}
	for i := range results {
		select {
		case <-ctx.Done():
			return
		case result := <-results[i]:
			if ctx.Err() != nil {
				return
			}
			done(i, result)
		}
	}
}
