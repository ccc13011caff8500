package home

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/layout"

	"github.com/tsdlplatform/tsdl-platform/internal/host"
	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/task"
)

// maxTries is how often a task is tried alone, after its plugin has died under it.
const maxTries = 2

// A Worker runs one agent's tasks in the home of its class.
type Worker struct {
	// Refuse, which only a peer's tasks have, ends their context and so sends them back.
	Refuse context.CancelCauseFunc

	homes *Homes
	run   host.Run
	home  Home
	spec  host.Spec
	// timeout is zero if there is none.
	timeout time.Duration
	company *sync.RWMutex
}

// An overdue error says that a task has outlasted its timeout.
type overdue time.Duration

func (o overdue) Error() string { return fmt.Sprintf("a step took longer than %v", time.Duration(o)) }

// NewWorker returns a worker for an agent that has tasks.
func (h *Homes) NewWorker(run host.Run, a *spec.Agent) (*Worker, error) {
	params, err := h.Params(a)
	if err != nil {
		return nil, err
	}
	w := &Worker{homes: h, run: run, home: h.find(a)}
	if w.home == nil {
		return nil, fmt.Errorf("this node has no class %q", a.Class)
	}
	w.spec, w.company = host.Spec{Name: a.Name, Class: a.Class, Params: params, Shape: h.Confine(a.Tasks.Shape)}, &h.plugin(w.home).tasks
	if timeout := layout.Timeout(a, a.Tasks.Shape, h.Builtin(a)); timeout != layout.NoTimeout {
		w.timeout = timeout
	}
	return w, nil
}

// TryStart starts the agent in its plugin and closes it again, as each batch of tasks does.
func (w *Worker) TryStart(ctx context.Context) error {
	h, err := w.home.Host(ctx)
	if err != nil {
		return err
	}
	limit := max(w.timeout, spec.DefaultTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("it took longer than %v", limit))
	defer cancel()
	return Await(ctx, h, func(ctx context.Context) error {
		failures, err := h.Start(ctx, w.run, []host.Spec{w.spec})
		if err == nil {
			_, err = h.Stop(ctx, w.run.ID, []string{w.spec.Name}, false)
		}
		if len(failures) > 0 {
			return errors.New(failures[0].Message)
		}
		return err
	})
}

// Work is a [task.Work]. If the tasks are lost, it tries each alone, so that only the culprit fails.
func (w *Worker) Work(ctx context.Context, tasks [][]byte) (o task.Outcome) {
	w.company.RLock()
	err := w.try(&o, tasks)
	w.company.RUnlock()
	if err == nil {
		return o
	}
	if _, late := errors.AsType[overdue](err); late && len(tasks) == 1 {
		o.Results = append(o.Results, lane.FailedResult(err))
		return o
	}
	for i := 0; i < len(tasks) && ctx.Err() == nil; i++ {
		if err := w.retry(&o, tasks[i]); err != nil && ctx.Err() == nil {
			o.Results = append(o.Results, lane.FailedResult(err))
		}
	}
	return o
}

func (w *Worker) retry(o *task.Outcome, data []byte) (err error) {
	if w.home != w.homes.Classes.Own() { // no task takes this process down with it
		w.company.Lock()
		defer w.company.Unlock()
	}
	for range maxTries {
		o.Retries++
		err = w.try(o, [][]byte{data})
		if _, late := errors.AsType[overdue](err); err == nil || late {
			return err
		}
	}
	return fmt.Errorf("a task was given up after %d tries: %w", maxTries+1, err)
}

// try adds the results of the first tasks to an outcome. Nothing but the timeout ends it early,
// because a task keeps its core whether or not it is still wanted.
func (w *Worker) try(o *task.Outcome, tasks [][]byte) error {
	ctx := context.Background()
	h, err := w.home.Host(ctx)
	if err != nil {
		if w.Refuse != nil { // a plugin that cannot start here is no fault of the tasks
			w.Refuse(err)
		}
		return err
	}
	host, able := h.(lane.Worker)
	if !able {
		return fmt.Errorf("class %q cannot run tasks here", w.spec.Class)
	}
	var results [][]byte
	call := func(ctx context.Context) (err error) {
		results, err = host.Work(ctx, w.run, w.spec, tasks)
		return err
	}
	began := time.Now()
	if w.timeout == 0 {
		err = call(ctx)
	} else {
		err = w.limit(h, call)
	}
	o.Time += time.Since(began)
	if err == nil {
		o.Results = append(o.Results, results...)
	}
	return err
}

// limit gives up on a call that outlasts the timeout. A plugin's other agents are not to blame.
func (w *Worker) limit(h lane.Host, call func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	timer := time.AfterFunc(w.timeout+lane.WorkTime, func() {
		cause := overdue(w.timeout)
		if _, remote := h.(Process); remote {
			w.homes.Blame(w.home, Culprit{Agent: w.spec.Name, Cause: cause, Host: h})
		}
		cancel(cause)
	})
	defer timer.Stop()
	return Await(ctx, h, call)
}
