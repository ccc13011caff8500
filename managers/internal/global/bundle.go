package global

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
)

// This file decides what becomes of a model's tables and plugins.

// Bundles lists those of the revisions and then of the running models, by model.
func (s *State) Bundles() map[string][]*contract.Bundle {
	bundles := map[string][]*contract.Bundle{}
	for _, r := range s.Archive.Revisions {
		if r.Bundle != nil {
			bundles[r.Model] = append(bundles[r.Model], r.Bundle)
		}
	}
	for name, d := range s.Models {
		if d.Bundle != nil {
			bundles[name] = append(bundles[name], d.Bundle)
		}
	}
	return bundles
}

// replaceBundle gives a new deployment its bundle. The old one may be nil.
func replaceBundle(d, old *contract.Deployment, req *contract.Request, change *contract.Change, now int64) error {
	if old == nil {
		old = new(contract.Deployment)
	}
	switch {
	case req.PriorBundle != nil && !req.PriorBundle.Equal(old.Bundle):
		return contract.Outdated.Errorf("the tables or plugins of model %q have changed meanwhile", req.Model)
	case req.Failed.Request != "" && (req.Failed.Request != old.Trial.Request || !old.Trial.Open(now)):
		return contract.Outdated.Errorf("model %q has changed meanwhile", req.Model)
	case req.Bundle == nil:
		d.Bundle = old.Bundle
	case !req.Bundle.Equal(nil):
		d.Bundle = req.Bundle
	}
	d.Trial, change.Files = req.Failed, d.Bundle.ChangesSince(old.Bundle)
	return nil
}

// beginTrial marks an update that gives running agents another build of their plugin.
func beginTrial(d, old *contract.Deployment, diff spec.Difference, req *contract.Request, now int64) {
	if req.Failed.Request != "" || !old.Started || d.Bundle.Equal(old.Bundle) {
		return
	}
	for i, c := range diff.Agents {
		if c.Verdict != spec.Added && d.Model.Agents[i].Build != old.Model.Agents[c.Old].Build {
			d.Trial = contract.Trial{Request: req.ID, At: now, Replaces: old.Version}
			return
		}
	}
}

// asRollback makes a request that takes a change back a rollback to the revision before, so that agents which
// the change has removed get their state again.
func asRollback(s *State, req *contract.Request, now int64) *contract.Request {
	revisions := s.Archive.RevisionsOf(req.Model)
	if len(revisions) < 2 {
		return req
	}
	before, tried, back := revisions[len(revisions)-2], revisions[len(revisions)-1], *req
	back.Rollback, back.Text, back.Date = before.Number, before.Text, tried.Time.Add(time.Duration(now-req.Failed.At))
	back.By = tried.By
	return &back
}

// endTrial lets a request's change stand or takes it back, if it was on trial and no node has seen to that. Old is
// the deployment that the request has replaced, or nil if an earlier leader did so. It returns what to answer.
func (g *Manager) endTrial(ctx context.Context, req *contract.Request, old *contract.Deployment, failure error) error {
	s, _ := g.Replica.State()
	tried := s.Models[req.Model]
	if tried == nil || tried.Trial.Request == "" || tried.Trial.Request != req.ID || contract.FaultOf(failure) == contract.Unavailable {
		return failure
	}
	if failure == nil && tried.Trial.Failure == "" {
		return g.passTrial(ctx, req)
	}
	if tried.Trial.Failure == "" {
		back := contract.TakeBack(tried, old, failure)
		if back == nil {
			return failure
		}
		back.ID = rand.Text()
		err := g.commit(ctx, func(s *State) (*Command, error) {
			c, _, err := decide(s, back, g.Now())
			return c, err
		})
		if s, _ = g.Replica.State(); s.Models[req.Model] == nil || s.Models[req.Model].Trial.Failure == "" {
			return contract.Failed.Errorf("%v\nThe change could not be taken back: %v", failure, err)
		}
		tried = s.Models[req.Model]
	}
	if err := g.settle(ctx, req.Model, true); err != nil {
		return contract.Failed.Errorf("%s\nThe change has been taken back, but the earlier build has trouble too: %v", tried.Trial.Failure, err)
	}
	return contract.Failed.Errorf("%s\nThe change has been taken back, and the earlier build goes on.", tried.Trial.Failure)
}

// passTrial lets a change stand whose agents have all started, whatever becomes of them later.
func (g *Manager) passTrial(ctx context.Context, req *contract.Request) error {
	var trial contract.Trial
	err := g.commit(ctx, func(s *State) (*Command, error) {
		d := s.Models[req.Model]
		if d == nil || d.Trial.Request != req.ID {
			return nil, nil
		}
		if trial = d.Trial; trial.Failure != "" {
			return nil, nil
		}
		next := revise(d)
		next.Trial = contract.Trial{}
		return new(Command).put(req.Model, next), nil
	})
	switch {
	case err != nil:
		return err
	case trial.Failure != "":
		return g.endTrial(ctx, req, nil, nil)
	}
	return g.settle(ctx, req.Model, false)
}

// noteFiles adds to the event of a change what it does to tables and plugins.
func noteFiles(e *contract.Event, req *contract.Request, change *contract.Change) {
	if req.Failed.Request != "" {
		e.Kind, e.Text = contract.EventPlugin, "took a change back, since its new build did not start: "+req.Failed.Failure
	}
	shown := func(hash string) string {
		if hash == "" {
			return "(not sent)"
		}
		return spec.ShortHash(hash)
	}
	for _, f := range change.Files {
		e.Changes = append(e.Changes, contract.ValueChange{Name: f.Kind + " " + f.Name, Old: shown(f.Old), New: shown(f.New)})
	}
}
