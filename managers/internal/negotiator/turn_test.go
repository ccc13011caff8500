package negotiator

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/acl"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/acl/acltest"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/negotiate"
)

// A shop is a trade that finishes each job as soon as it gets it.
type shop struct {
	open     bool
	reserved int
	events   map[negotiate.Event]int
}

func (*shop) Load() negotiate.Load                       { return negotiate.Load{} }
func (s *shop) Room(negotiate.Job) (time.Duration, bool) { return 0, s.open }
func (s *shop) Reserve(negotiate.ID, negotiate.Job)      { s.reserved++ }
func (s *shop) Release(negotiate.ID)                     { s.reserved-- }
func (*shop) Routine() bool                              { return true }

func (s *shop) Outcome(t *Turn, o negotiate.Outcome) {
	if s.events[o.Event]++; o.Event == negotiate.Awarded {
		t.Settle(o.ID, true)
	}
}

func TestTwoTradesShareANegotiator(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, posts, all, shops := t.Context(), map[string]*acl.Post{}, map[string]*Negotiator{}, map[string]*shop{}
		dial := func(ctx context.Context, node string) (acl.Conn, error) {
			near, far := acltest.Pipe(ctx)
			go func() { _ = posts[node].Serve(ctx, far) }()
			return near, nil
		}
		var nodes []*contract.Node
		for _, name := range []string{"a", "b", "c"} {
			self := &contract.Node{Name: name, Boot: "1", Classes: []string{"class"}}
			nodes, posts[name] = append(nodes, self), &acl.Post{Node: name, Dial: dial}
			all[name] = New(posts[name], *self, negotiate.Live(negotiate.Hybrid))
			for _, word := range []string{"b", "c"} { // each is open on the node of its name
				shops[name+word] = &shop{open: name == word, events: map[negotiate.Event]int{}}
				all[name].Add(word, shops[name+word])
			}
		}
		for _, n := range all {
			go n.Run(ctx)
			n.Do(ctx, func(t *Turn) { t.Meet(nodes) })
		}
		offer := func(subject string, count int) {
			synctest.Wait()
			for range count {
				all["a"].Do(ctx, func(t *Turn) { t.Offer(negotiate.Job{Subject: subject, Class: "class"}) })
			}
			time.Sleep(5 * time.Second)
			synctest.Wait()
		}
		offer("b job", 200)
		offer("c job", 100)
		if b, c := shops["bb"], shops["cc"]; b.events[negotiate.Awarded] != 200 || c.events[negotiate.Awarded] != 100 || b.reserved+c.reserved != 0 {
			t.Errorf("the takers are left with %+v and %+v", b, c)
		}

		all["a"].Do(ctx, func(t *Turn) { t.Meet(nodes[:1]) })
		offer("c job", 1)
		if events := shops["ac"].events; events[negotiate.Done] != 100 || events[negotiate.GivenUp] != 1 {
			t.Errorf("the origin has seen %v", events)
		}
		if s := all["a"].Status(ctx); s.Requests != 301 || s.Accepted != 300 || s.Hops < 300 || s.Dropped != 0 || len(s.Links) != 0 {
			t.Errorf("the status is %+v", s)
		}
	})
}

func TestEachHalvingCostsAGrade(t *testing.T) {
	best := []*contract.Node{{Capacity: contract.Resources{CPU: 8, NetIn: 100, NetOut: 100, Memory: 1000}}}
	if got := grades(contract.Resources{CPU: 2, NetIn: 100, NetOut: 90}, best); got != (negotiate.Grades{3, 1, 5}) {
		t.Errorf("got %v", got)
	}
}
