package local

import (
	"context"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/wakeup"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
)

// The pause before a failed change is tried again doubles from firstRetry up to lastRetry.
const (
	firstRetry = time.Second
	lastRetry  = 30 * time.Second
)

// A worker takes one model from the deployment that it has to the one that is wanted. The manager's
// lock guards it.
type worker struct {
	// has is the deployment that the container was last given. It has been reached only if err is nil.
	has, wants *contract.Deployment
	busy       bool
	// err is what went wrong in the last attempt, and told says that a request has heard of it.
	err  error
	told bool
	// awaited says that a request waits for the next attempt.
	awaited bool
	// trial belongs to the goroutine that makes the attempts.
	trial trial
	// wake ends the pause before that attempt.
	wake wakeup.Signal
}

// retries reports whether the last attempt is to be repeated. A model that fails before its start is
// not tried again, because the global manager gives it up.
func (w *worker) retries() bool { return w.err != nil && w.has != nil && w.has.Started }

// outcome returns how the last attempt went, for a request about a revision. An error that is old news to
// the request is not known to hold still, so it calls for another attempt, which the request must await.
func (w *worker) outcome(revision uint64) (known bool, err error) {
	if w == nil { // the node has nothing of the model
		return true, nil
	}
	if w.retries() && w.told && revision > w.has.Version {
		w.awaited = true
		w.wake.Raise()
		return false, nil
	}
	w.told = true
	return true, w.err
}

// work runs until a model has reached the deployment that is wanted.
func (m *Manager) work(ctx context.Context, model string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	w := m.workers[model]
	for pause := firstRetry; (w.has != w.wants || w.retries()) && ctx.Err() == nil; {
		if w.has != w.wants {
			pause = firstRetry
		} else {
			m.rest(ctx, w, pause)
			pause = min(2*pause, lastRetry)
		}
		if ctx.Err() == nil {
			m.attempt(ctx, model, w)
		}
	}
	w.busy = false
	if w.has == nil && w.wants == nil {
		delete(m.workers, model)
	}
}

// rest waits, without the lock, until the pause is over or there is a reason to end it.
func (m *Manager) rest(ctx context.Context, w *worker, pause time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, pause)
	defer cancel()
	for w.has == w.wants && !w.awaited && ctx.Err() == nil {
		m.mu.Unlock()
		select {
		case <-w.wake:
		case <-ctx.Done():
		}
		m.mu.Lock()
	}
}

// attempt takes the container one step towards what is wanted. It lets go of the lock meanwhile.
func (m *Manager) attempt(ctx context.Context, model string, w *worker) {
	has, wants, before := w.has, w.wants, w.err
	m.mu.Unlock()
	var err error
	if has != nil && (wants == nil || wants.ID != has.ID) {
		err, wants = m.Container.Remove(ctx, has.ID), nil
	} else {
		err = m.Container.Apply(ctx, wants)
		if wants.Started && (has == nil || !has.Started) && m.Ask != nil {
			m.tasks.Go(func() { m.relayEnd(ctx, wants) })
		}
		err = m.followTrial(ctx, &w.trial, has, wants, err)
	}
	repeated := has == wants && err != nil && err.Error() == before.Error()
	if err != nil && !repeated && m.Ask != nil && ctx.Err() == nil {
		m.Log.Error("run a model", "model", model, "error", err)
	}
	m.mu.Lock()
	w.has, w.err, w.told, w.awaited = wants, err, false, false
	m.announce()
}
