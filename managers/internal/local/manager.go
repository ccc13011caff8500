// Package local is the local manager, which makes one node's container follow the global state.
package local

import (
	"context"
	"log/slog"
	"sync"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/acl"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/global"
)

// A Manager commands a container. Each model has a worker, so that none holds up another.
type Manager struct {
	Container contract.Container
	Replica   *global.Replica
	Log       *slog.Logger

	mu sync.Mutex
	// revision is that of the state that the workers have been given.
	revision uint64
	workers  map[string]*worker
	// progress is closed when revision rises or a worker finishes a job.
	progress chan struct{}
}

// A worker takes one model from the deployment that it has to the one that is wanted.
type worker struct {
	has, wants *contract.Deployment
	busy       bool
	// err is what went wrong on the way to has.
	err error
}

// Run follows the state until ctx ends.
func (m *Manager) Run(ctx context.Context) {
	var workers sync.WaitGroup
	defer workers.Wait()
	for {
		s, changed := m.Replica.State()
		for _, model := range m.want(s) {
			workers.Go(func() { m.work(ctx, model) })
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

// want hands a state to the workers, and returns the models whose workers must be set going.
func (m *Manager) want(s *global.State) (idle []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.workers == nil {
		m.workers = map[string]*worker{}
	}
	for model := range s.Models {
		if m.workers[model] == nil {
			m.workers[model] = new(worker)
		}
	}
	for model, w := range m.workers {
		if w.wants = s.Models[model]; !w.busy && w.wants != w.has {
			w.busy, idle = true, append(idle, model)
		}
	}
	m.revision = s.Revision
	m.announce()
	return idle
}

func (m *Manager) announce() {
	if m.progress != nil {
		close(m.progress)
		m.progress = nil
	}
}

func (m *Manager) work(ctx context.Context, model string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	w := m.workers[model]
	for w.has != w.wants && ctx.Err() == nil {
		has, wants := w.has, w.wants
		m.mu.Unlock()
		var err error
		if has != nil && (wants == nil || wants.ID != has.ID) {
			err, wants = m.Container.Remove(ctx, has.ID), nil
		} else {
			err = m.Container.Apply(ctx, wants)
		}
		m.mu.Lock()
		w.has, w.err = wants, err
		m.announce()
	}
	if w.busy = false; w.has == nil && w.wants == nil {
		delete(m.workers, model)
	}
}

// Handle is the manager's [acl.Handler]. It answers once a model runs as of a given revision.
func (m *Manager) Handle(ctx context.Context, l *acl.Letter, agree func()) (acl.Letter, error) {
	req := l.Request
	if req.Action != contract.Assign {
		return acl.Letter{}, contract.Wrong.Errorf("a local manager has no action %q", req.Action)
	}
	agree()
	return acl.Letter{}, m.Await(ctx, req.Model, req.Version)
}

// Await returns once the container has caught up with a revision of the state, for one model.
func (m *Manager) Await(ctx context.Context, model string, revision uint64) error {
	for {
		m.mu.Lock()
		if m.progress == nil {
			m.progress = make(chan struct{})
		}
		w, progress := m.workers[model], m.progress
		done := m.revision >= revision && (w == nil || w.has == w.wants || w.has != nil && w.has.Version >= revision)
		var err error
		if w != nil {
			err = w.err
		}
		m.mu.Unlock()
		if done {
			return err
		}
		select {
		case <-progress:
		case <-ctx.Done():
			return contract.Unavailable.Errorf("model %q is still being changed: %v", model, context.Cause(ctx))
		}
	}
}
