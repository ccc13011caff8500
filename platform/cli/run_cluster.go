package cli

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/wakeup"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/api"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/node"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

const (
	minPoll, maxPoll = 10 * time.Millisecond, 500 * time.Millisecond
	// contactTime is how long a run waits for a cluster that has stopped answering.
	contactTime = 15 * time.Second
)

func (a *app) runOnCluster(ctx context.Context, path string, f *runFlags) error {
	client, err := (&clientFlags{keyFlag: f.keyFlag, tokenFlag: f.tokenFlag}).dial(f.addr)
	if err != nil {
		return err
	}
	return a.runRemotely(ctx, path, f, &remoteRun{clients: []*api.Client{client}})
}

// runRemotely deploys a model, waits for it, and removes it again.
func (a *app) runRemotely(ctx context.Context, path string, f *runFlags, run *remoteRun) error {
	submission, src, err := f.submission(path)
	if err == nil {
		submission.PlanOptions, err = f.planning.given()
	}
	if err == nil {
		err = f.checkWatch(f.virtual)
	}
	if err == nil {
		err = asTyped(path, a.offerPlugins(ctx, run.clients[0], submission, src.Plugins()))
	}
	if err != nil {
		return err
	}
	submission.Limit, submission.Fresh = time.Duration(f.limit), true
	began := time.Now()
	// A signal must not leave the model behind, so the deployment is seen through.
	change, err := run.clients[0].Apply(context.WithoutCancel(ctx), submission)
	if err != nil {
		return asTyped(path, err)
	}
	for _, note := range abridge(change.Notes) {
		a.log.Info(note)
	}
	run.model, run.interrupted = change.Model, wakeup.New()
	if f.watch {
		defer a.applyOnSave(ctx, path, f.modelFlags, func(ctx context.Context, s *node.Submission, src *tsdl.Source) (*managers.Change, error) {
			if err := a.offerPlugins(ctx, run.client(), s, src.Plugins()); err != nil {
				return nil, err
			}
			s.Name = run.model
			change, err := run.client().Apply(ctx, s)
			return &change, err
		})()
	}
	err = a.attend(ctx, run, f.virtual, time.Duration(f.limit))
	took := time.Since(began)
	stopping, cancel := context.WithTimeout(context.Background(), 2*contactTime)
	defer cancel()
	if err == nil || run.children == nil { // local nodes take the model with them
		if _, stopErr := run.client().Stop(stopping, run.model); managers.FaultOf(stopErr) != managers.Unknown {
			err = errors.Join(err, stopErr)
		}
	}
	return errors.Join(err, a.conclude(run.status, run.model, took, f.stats))
}

// A remoteRun is a model that runs on a cluster for as long as a command does.
type remoteRun struct {
	// clients are tried in turn, from the current one.
	clients []*api.Client
	current atomic.Int64
	// children delivers the death of a local node, if that ends the run.
	children    <-chan error
	model       string
	interrupted wakeup.Signal
	elapsed     atomic.Int64
	// status is the last one that had the model in it.
	status managers.Status
}

func (r *remoteRun) client() *api.Client { return r.clients[r.current.Load()%int64(len(r.clients))] }

func (r *remoteRun) Elapsed() time.Duration { return time.Duration(r.elapsed.Load()) }

func (r *remoteRun) Interrupt() { r.interrupted.Raise() }

func (r *remoteRun) Wait(ctx context.Context) error {
	for pause, contact, last := minPoll, time.Now(), false; ; pause = min(pause+pause/4, maxPoll) {
		over, err := r.poll(ctx)
		switch {
		case over:
			return err
		case last:
			return nil
		case err == nil:
			contact = time.Now()
		case time.Since(contact) > contactTime:
			return err
		default:
			r.current.Add(1)
		}
		select {
		case <-time.After(pause):
		case <-r.interrupted:
			last = true
		case err := <-r.children:
			return err
		}
	}
}

// poll reports whether the run is over. If so, the error is its failure.
func (r *remoteRun) poll(ctx context.Context) (over bool, err error) {
	ctx, cancel := reading(ctx)
	defer cancel()
	status, err := r.client().Status(ctx)
	i := slices.IndexFunc(status.Models, func(m managers.ModelStatus) bool { return m.Name == r.model })
	if err != nil || i < 0 {
		return err == nil, err
	}
	r.status = status
	m := &status.Models[i]
	if r.elapsed.Store(int64(m.Elapsed * float64(time.Second))); m.Ended && m.Error != "" {
		return true, errors.New(m.Error)
	}
	return m.Ended, nil
}
