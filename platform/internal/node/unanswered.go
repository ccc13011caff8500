package node

import (
	"context"
	"sync/atomic"

	"github.com/tsdlplatform/tsdl-platform/managers"
)

// A class can only find problems with a model. So a node that does not answer for one would pass for a mistake of the user's.

type unansweredKey struct{}

// watchAnswers returns the context for a check, and a function that gives the check's error its true cause.
func watchAnswers(ctx context.Context) (context.Context, func(error) error) {
	unanswered := new(atomic.Bool)
	return context.WithValue(ctx, unansweredKey{}, unanswered), func(err error) error {
		if fault := managers.FaultOf(err); err != nil && unanswered.Load() && (fault == managers.Wrong || fault == managers.Failed) {
			return managers.Unavailable.Errorf("a node did not answer during the check, so nothing has changed: %v", err)
		}
		return err
	}
}

// noteUnanswered says that a check has found problems which a node that did not answer might not have found.
func noteUnanswered(ctx context.Context) {
	if unanswered, ok := ctx.Value(unansweredKey{}).(*atomic.Bool); ok {
		unanswered.Store(true)
	}
}
