package node

import (
	"context"
	"fmt"

	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
)

// RollbackOptions say which revision to go back to.
type RollbackOptions struct {
	// Revision is zero for the one before the present one or, if the model is stopped, for its last.
	Revision int  `json:"revision,omitempty"`
	DryRun   bool `json:"dry_run,omitempty"`
	// Base, unless zero, is the version that a dry run has given. The model must not have changed since.
	Base uint64 `json:"base_version,omitempty"`
}

// Rollback applies an earlier revision of a model again, and gives each of its agents the state that it had, wherever
// that is now. The change's notes tell of any state that could not be brought back.
func (n *Node) Rollback(ctx context.Context, model string, options RollbackOptions) (*managers.Change, error) {
	r, err := n.revisionsOf(model)
	if err != nil {
		return nil, err
	}
	switch {
	case options.Revision != 0:
	case r.deployment == nil:
		options.Revision = r.latest()
	case len(r.list) == 1:
		return nil, managers.Wrong.Errorf("model %q has no earlier revision to go back to", model)
	default:
		options.Revision = r.list[len(r.list)-2].Number
	}
	revision, err := r.find(options.Revision)
	if err != nil {
		return nil, err
	}
	text, err := n.textOf(ctx, r, revision)
	if err != nil {
		return nil, err
	}
	s := &Submission{
		Name: model, Virtual: text.Virtual, Start: text.Start, Limit: text.Limit, DryRun: options.DryRun, Base: options.Base,
		Bundle: revision.Bundle.OrEmpty(), Kept: true, rollback: revision.Number,
	}
	m, err := n.checkRevision(ctx, s, text)
	if err != nil {
		return nil, fmt.Errorf("revision %d no longer fits this cluster, so nothing has changed: %w", revision.Number, err)
	}
	_, change, err := n.deploy(ctx, s, m)
	return change, err
}

// checkRevision completes a submission with the text of a revision, and checks it.
func (n *Node) checkRevision(ctx context.Context, s *Submission, text *revisionText) (m *spec.Model, err error) {
	if source := text.Source; source != nil {
		s.Path, s.Files, s.Set, s.tagged = source.Path, source.Files, source.Set, source.Tagged
		return n.check(ctx, s)
	}
	s.checked, s.delivery = text.Checked, &delivery{bundle: s.Bundle, running: n.runningBundle(s.Name)}
	ctx, s.explain = watchAnswers(ctx)
	s.delivery.classes, err = n.classesWith(ctx, "", s.Bundle, nil)
	return text.Checked, err
}
