package router

import (
	"context"
	"maps"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/routing"
)

// A query was asked on this node. Only its channels are used outside the router's goroutine.
type query struct {
	id       routing.ID
	names    []string
	followed bool
	answer   contract.Answer
	answered bool
	// latest holds the newest answer that the asker has not taken, so a slow one holds up nothing.
	latest  chan contract.Answer
	refused chan error
}

// Query passes on the answer to a condition, with the properties of the given names. To follow, it
// goes on with each new answer until ctx ends or each fails.
func (r *Router) Query(ctx context.Context, where string, names []string, follow bool, each func(contract.Answer) error) error {
	q := &query{names: names, followed: follow, latest: make(chan contract.Answer, 1), refused: make(chan error, 1)}
	q.answer.Matches = map[string]map[string]string{}
	ask := r.node.Ask
	if follow {
		ask = r.node.Follow
	}
	r.do(func(now time.Time) routing.Output {
		id, out, err := ask(now, where)
		if err != nil {
			q.refused <- err
		} else {
			q.id, r.queries[id] = id, q
		}
		return out
	})
	defer r.do(func(now time.Time) routing.Output {
		delete(r.queries, q.id)
		return r.node.Cancel(now, q.id)
	})
	for {
		select {
		case answer := <-q.latest:
			if err := each(answer); err != nil || !follow {
				return err
			}
		case err := <-q.refused:
			return contract.Unavailable.Errorf("%v", err)
		case <-r.loop.Stopped():
			return contract.Unavailable.Errorf("the node is shutting down")
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (q *query) take(o routing.Outcome) {
	switch o.Event {
	case routing.Matched:
		q.note(o.Match)
	case routing.Unmatched:
		delete(q.answer.Matches, o.Match.Node)
	case routing.Answered:
		if !q.followed { // a follower has been told of them, and perhaps of later changes
			for _, match := range o.Answer.Matches {
				q.note(match)
			}
		}
		q.answered = true
		q.answer.Coverage = contract.Coverage{Reached: len(o.Answer.Reached), Nodes: o.Answer.Nodes, Missing: o.Answer.Missing}
	}
	if !q.answered {
		return
	}
	select {
	case <-q.latest:
	default:
	}
	q.latest <- contract.Answer{Matches: maps.Clone(q.answer.Matches), Coverage: q.answer.Coverage}
}

func (q *query) note(match routing.Match) {
	named := map[string]string{}
	for _, name := range q.names {
		if value, has := match.Properties[name]; has {
			named[name] = value
		}
	}
	q.answer.Matches[match.Node] = named
}
