// Package local is the local manager, which makes one node's container follow the global state.
package local

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/wakeup"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/acl"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/global"
)

// stuckInterval is how often a node that is behind looks whether its disk is the cause.
const stuckInterval = 250 * time.Millisecond

// A Manager commands a container. Each model has a worker, so that none holds up another.
type Manager struct {
	Node      string
	Container contract.Container
	Replica   *global.Replica
	// Ask sends a request to the global manager, wherever that is.
	Ask func(context.Context, contract.Request) (*contract.Change, error)
	// CatchUp returns once the replica has all that the cluster had decided before the call.
	CatchUp func(context.Context) error
	// Vet, unless nil, tells why the node could not run an agent.
	Vet func(*contract.Candidate) error
	// Stuck, unless nil, tells why the disk may keep the node from following the cluster.
	Stuck func() error
	// Remembers says that the node keeps the state in a file, and tells of that with [Manager.Remembered].
	Remembers bool
	// Witness says that the node follows the state, and runs none of it.
	Witness bool
	// Secure answers [contract.Secure] for another node, once this one runs the state that the request is about.
	Secure func(ctx context.Context, requester string) error
	Log    *slog.Logger

	// tasks are the goroutines that Wait waits for.
	tasks sync.WaitGroup
	// saved is the state that was last written whole. It belongs to the caller of [Manager.Save].
	saved *global.State

	mu sync.Mutex
	// state is the one that the workers have been given.
	state   *global.State
	workers map[string]*worker
	// remembered is the revision of the state in the node's file.
	remembered uint64
	// forgetful is why the file is behind, if the last try to write it failed.
	forgetful error
	// progress is closed when the state is replaced or remembered, or a worker finishes a job.
	progress chan struct{}
}

// Follow runs what the replica says until ctx ends, and tells seen of each state.
func (m *Manager) Follow(ctx context.Context, seen func(*global.State)) {
	for {
		s, changed := m.Replica.State()
		m.Run(ctx, s)
		seen(s)
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

// Run sets the workers going towards a state, and returns.
func (m *Manager) Run(ctx context.Context, s *global.State) {
	for _, model := range m.want(s) {
		m.tasks.Go(func() { m.work(ctx, model) })
	}
}

// Wait returns when all that the manager has started has ended with its context.
func (m *Manager) Wait() { m.tasks.Wait() }

// State returns the state that the node is running, or nil before the first.
func (m *Manager) State() *global.State {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.state
}

// want hands a state to the workers, and returns the models whose workers must be set going.
func (m *Manager) want(s *global.State) (idle []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.workers == nil {
		m.workers = map[string]*worker{}
	}
	for model := range s.Models {
		if m.workers[model] == nil && !m.Witness {
			m.workers[model] = &worker{wake: wakeup.New()}
		}
	}
	for model, w := range m.workers {
		w.wants = s.Models[model]
		if w.wants != nil && (w.wants.FailedToStart || w.has == nil && s.Ended(w.wants)) {
			w.wants = nil // a node that has restarted does not run an ended model again
		}
		switch {
		case w.wants == w.has:
		case w.busy:
			w.wake.Raise()
		default:
			w.busy, idle = true, append(idle, model)
		}
	}
	m.state = s
	m.announce()
	return idle
}

func (m *Manager) announce() {
	if m.progress != nil {
		close(m.progress)
		m.progress = nil
	}
}

// relayEnd tells the global manager how this node's part of a run ends. A failure ends all parts.
func (m *Manager) relayEnd(ctx context.Context, d *contract.Deployment) {
	req := contract.Request{Action: contract.Finish, Model: d.Model.Name, Node: m.Node, Run: d.ID}
	if failure := m.Container.Wait(ctx, d.ID); failure != nil {
		req.Action, req.Failure = contract.Fail, failure.Error()
	}
	for ctx.Err() == nil {
		if _, err := m.Ask(ctx, req); contract.FaultOf(err) != contract.Unavailable {
			return
		}
	}
}

// Report is the manager's [acl.Handler] for the monitoring ontology.
func (m *Manager) Report(ctx context.Context, l *acl.Letter, _ func()) (acl.Letter, error) {
	answer := acl.Letter{Message: l.Reply(agents.Inform, "(status)"), Runs: map[string]contract.RunStatus{}}
	if s := m.State(); s != nil {
		for _, d := range s.Models {
			answer.Runs[d.ID] = m.Container.Status(ctx, d.ID)
		}
	}
	return answer, nil
}

// Deliver is the [acl.Handler] for this node's agents.
func (m *Manager) Deliver(ctx context.Context, l *acl.Letter, _ func()) (acl.Letter, error) {
	model, agent, _ := strings.Cut(l.Receivers[0], "/")
	s, _ := m.Replica.State()
	d, err := s.Deployment(model)
	if err != nil {
		return acl.Letter{}, err
	}
	reply, err := m.Container.Send(ctx, d.ID, agent, l.Message)
	return acl.Letter{Message: reply}, err
}

// Handle is the manager's [acl.Handler] for the management ontology. It answers once a model runs
// as of a given revision, or else with the Disk or the halt that keeps a node with none of its agents from it.
func (m *Manager) Handle(ctx context.Context, l *acl.Letter, agree func()) (acl.Letter, error) {
	req := l.Request
	if req.Action == contract.Vet {
		return acl.Letter{}, m.vet(ctx, req)
	}
	if req.Action == contract.Secure && m.Secure != nil {
		return acl.Letter{}, m.secure(ctx, req)
	}
	if req.Action != contract.Assign {
		return acl.Letter{}, contract.Wrong.Errorf("a local manager has no action %q", req.Action)
	}
	agree()
	stuck, err := m.await(ctx, req.Model, req.Version)
	if halted := m.Replica.Halted(); stuck != nil && halted != nil {
		return acl.Letter{Halted: halted.Error()}, nil
	} else if stuck != nil {
		return acl.Letter{Disk: stuck.Error()}, nil
	}
	return acl.Letter{}, err
}

func (m *Manager) secure(ctx context.Context, req *contract.Request) error {
	if err := m.Reach(ctx, req.Version); err != nil {
		return err
	}
	return m.Secure(ctx, req.Node)
}

// Reach returns once the container has been given all models as of a revision, whether or not it could run them.
func (m *Manager) Reach(ctx context.Context, revision uint64) error {
	for {
		m.mu.Lock()
		if m.progress == nil {
			m.progress = make(chan struct{})
		}
		reached, progress := m.state != nil && m.state.Revision >= revision, m.progress
		for _, w := range m.workers {
			reached = reached && (w.has == w.wants || w.has != nil && w.has.Version >= revision)
		}
		m.mu.Unlock()
		if reached {
			return nil
		}
		select {
		case <-progress:
		case <-ctx.Done():
			return contract.Unavailable.Errorf("node %s is still starting or stopping agents", m.Node)
		}
	}
}

// vet refuses the first of some agents that the node could not run.
func (m *Manager) vet(ctx context.Context, req *contract.Request) error {
	if err := req.Check(); err != nil {
		return err
	}
	candidates := req.Candidates
	for i := 0; m.Vet != nil && i < len(candidates) && ctx.Err() == nil; i++ {
		if err := m.Vet(&candidates[i]); err != nil {
			return contract.Wrong.Errorf("agent %q cannot run on node %s, so nothing has changed: %v", candidates[i].Name, m.Node, err)
		}
	}
	return ctx.Err()
}

// await returns once the container has caught up with a revision of the state, for one model. A node
// with pinned agents must also have remembered it, or a restart with no leader would take the change back.
func (m *Manager) await(ctx context.Context, model string, revision uint64) (stuck, err error) {
	look := time.NewTicker(stuckInterval)
	defer look.Stop()
	for known := false; ; {
		m.mu.Lock()
		if m.progress == nil {
			m.progress = make(chan struct{})
		}
		w, progress := m.workers[model], m.progress
		reached := m.state != nil && m.state.Revision >= revision && (w == nil || w.has == w.wants || w.has != nil && w.has.Version >= revision)
		if reached && !known {
			known, err = w.outcome(revision)
		}
		done := reached && known
		if done && m.Remembers && m.remembered < revision && w != nil && pins(w.wants, m.Node) {
			done, stuck = false, m.forgetful
		}
		bystander := w == nil || !w.has.Uses(m.Node) && !w.wants.Uses(m.Node)
		m.mu.Unlock()
		if done {
			return nil, err
		}
		if stuck != nil {
			return stuck, nil
		}
		if halted := m.Replica.Halted(); halted != nil && bystander {
			return halted, nil
		} else if halted != nil {
			return nil, contract.Halted.Errorf("%v", halted)
		}
		select {
		case <-look.C:
			if bystander && m.Stuck != nil {
				if stuck = m.Stuck(); stuck != nil {
					return stuck, nil
				}
			}
		case <-progress:
		case <-ctx.Done():
			return nil, contract.Unavailable.Errorf("model %q is still being changed: %v", model, context.Cause(ctx))
		}
	}
}
