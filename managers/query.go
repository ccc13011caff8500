package managers

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/routing"
	"github.com/tsdlplatform/tsdl-platform/tsdl/condition"
)

// A Tree shapes the routing tree that queries travel down. The zero value stands for the defaults.
type Tree struct {
	// Attributes are the properties in which a node is near to its parent.
	Attributes []string
	// Degree is how many children a node takes before it passes newcomers down.
	Degree int
}

// DefaultTree returns the shape that suits a small cluster.
func DefaultTree() Tree { return Tree{Attributes: routing.Defaults().Attributes, Degree: 3} }

// Check says what is wrong with the shape, if anything.
func (t Tree) Check() error {
	if most := routing.Defaults().MaxChildren / 2; t.Degree < 2 || t.Degree > most {
		return Wrong.Errorf("the tree's degree must be from 2 to %d, not %d", most, t.Degree)
	}
	if len(t.Attributes) == 0 || slices.Contains(t.Attributes, "") {
		return Wrong.Errorf("the tree's attributes must be one or more names, such as x,y")
	}
	return nil
}

// settings allows more time on slow links, but no more than a client waits.
func (t Tree) settings(patience time.Duration) routing.Settings {
	s := routing.Defaults()
	if s.Degree = cmp.Or(t.Degree, DefaultTree().Degree); len(t.Attributes) > 0 {
		s.Attributes = t.Attributes
	}
	slowness := min(max(patience/time.Second, 1), 4)
	s.Retry, s.Timeout, s.Lease = s.Retry*slowness, s.Timeout*slowness, s.Lease*slowness
	return s
}

// CheckQuery says what is wrong with a query's condition, if anything, and points at the place.
func CheckQuery(where string) error {
	_, err := CompileCondition(where)
	return err
}

// CompileCondition is [condition.Compile], with an error that points a user at the mistake.
func CompileCondition(where string) (*condition.Condition, error) {
	compiled, err := condition.Compile(where)
	mistake, wrong := errors.AsType[*condition.Error](err)
	if !wrong {
		return compiled, err
	}
	line := strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, where)
	return nil, Wrong.Errorf("the condition is wrong %v\n  %s\n  %s^", mistake, line, strings.Repeat(" ", mistake.Offset))
}

// Query returns the nodes whose properties meet a condition.
func (m *Managers) Query(ctx context.Context, where string) (answer Answer, err error) {
	err = m.query(ctx, where, false, func(only Answer) error {
		answer = only
		return nil
	})
	return answer, err
}

// FollowQuery passes on the answer to a condition whenever it may have changed, until ctx ends or
// each fails. A slow caller misses all but the latest.
func (m *Managers) FollowQuery(ctx context.Context, where string, each func(Answer) error) error {
	return m.query(ctx, where, true, each)
}

func (m *Managers) query(ctx context.Context, where string, follow bool, each func(Answer) error) error {
	compiled, err := CompileCondition(where)
	if err != nil {
		return err
	}
	if !m.caughtUp() {
		return Unavailable.Errorf("node %s has not caught up with its cluster, so it cannot ask the others", m.config.Self.Name)
	}
	select {
	case <-m.routed:
	case <-ctx.Done():
		return ctx.Err()
	}
	return m.router.Query(ctx, where, compiled.Names(), follow, each)
}

// route runs the router and, once the node is part of its cluster, keeps it told of the node's
// properties, the members and the leader.
func (m *Managers) route() {
	m.running.Go(func() { m.router.Run(m.ctx) })
	if m.cluster != nil {
		select {
		case <-m.cluster.ready:
		case <-m.ctx.Done():
			return
		}
	}
	var exposed, registered, moved, elected <-chan struct{}
	describe := func() {
		var properties map[string]string
		properties, exposed = m.properties()
		m.router.Describe(properties)
	}
	meet := func() {
		if c := m.cluster; c != nil {
			registered, moved, elected = m.Changed(), c.Network.Changed(), c.log.Changed()
		}
		m.router.Meet(m.Leader(), append(m.Others(), m.config.Self.Name))
	}
	describe()
	meet()
	close(m.routed)
	for {
		select {
		case <-exposed:
			describe()
		case <-m.gauge.changed:
			describe()
		case <-registered:
			meet()
		case <-moved:
			meet()
		case <-elected:
			meet()
		case <-m.ctx.Done():
			return
		}
	}
}
