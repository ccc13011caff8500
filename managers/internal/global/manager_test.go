package global

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/acl"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
)

// unopposed is the consensus of a leader without followers.
type unopposed struct{ *Replica }

func (u unopposed) Commit(_ context.Context, c *Command) error { return u.Apply(c) }
func (unopposed) Barrier(context.Context) error                { return nil }

func TestAFailedStartIsAnsweredOnceTheNodesHaveRemovedTheModel(t *testing.T) {
	replica, post := NewReplica(), &acl.Post{Node: "a"}
	replica.Restore(newBench(t, "a").State)
	hasModel := false
	post.Handle("a", acl.Management, func(context.Context, *acl.Letter, func()) (acl.Letter, error) {
		s, _ := replica.State()
		if hasModel = s.Models["m"] != nil; hasModel {
			return acl.Letter{}, errors.New("no such file")
		}
		return acl.Letter{}, nil
	})
	g := &Manager{Replica: replica, Consensus: unopposed{replica}, Post: post, Date: time.Now, Now: func() int64 { return 1 }}
	req := deployment(model("x"))
	if _, err := g.Handle(t.Context(), &acl.Letter{Request: &req}, func() {}); err == nil || !strings.Contains(err.Error(), "no such file") {
		t.Fatalf("the deployment ended with: %v", err)
	}
	if hasModel {
		t.Error("the node still has the model")
	}
}

// leading returns the manager of a state whose nodes agree to everything.
func leading(s *State) *Manager {
	replica, post := NewReplica(), &acl.Post{Node: "a"}
	replica.Restore(s)
	post.Handle("a", acl.Management, func(context.Context, *acl.Letter, func()) (acl.Letter, error) { return acl.Letter{}, nil })
	return &Manager{Replica: replica, Consensus: unopposed{replica}, Post: post, Date: time.Now, Now: func() int64 { return 1 }}
}

func TestARequestWaitsForANodeThatIsJoining(t *testing.T) {
	for name, c := range map[string]struct {
		action       contract.Action
		alive, joins bool
	}{
		"apply":                        {contract.Deploy, true, true},
		"plan":                         {contract.Foresee, true, true},
		"through a node that was dead": {contract.Deploy, false, true},
		"in vain":                      {contract.Deploy, true, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := newBench(t, "a").State
			self := *s.Nodes["a"]
			s.Nodes["a"].Boot, s.Nodes["a"].Alive = "", c.alive
			g, req := leading(s), deployment(model("x"))
			req.Action = c.action
			if c.joins {
				time.AfterFunc(time.Second, func() {
					register := &contract.Request{Action: contract.Register, ID: "register", Node: "a", Self: &self}
					if _, err := g.Handle(t.Context(), &acl.Letter{Request: register}, func() {}); err != nil {
						t.Error(err)
					}
				})
			}
			_, err := g.Handle(t.Context(), &acl.Letter{Request: &req, Message: agents.Message{Sender: "a"}}, func() {})
			if c.joins && err != nil || !c.joins && (err == nil || !strings.Contains(err.Error(), "still joining")) {
				t.Errorf("%s: got %v", name, err)
			}
		})
	}
}
