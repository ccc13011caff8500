package events

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/disk/simdisk"
	"github.com/tsdlplatform/tsdl-platform/internal/harness"
	"github.com/tsdlplatform/tsdl-platform/internal/host"
	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/clock"
)

// A pair is a node's journal, and that of its peer b, which is nil while b is down.
type pair struct {
	own  *Journal
	mu   sync.Mutex
	peer *Journal
}

func (p *pair) setPeer(j *Journal) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.peer = j
}

func (p *pair) cluster() Cluster {
	return Cluster{
		Own: p.own, Others: func() (alive, absent []string) { return []string{"b"}, nil },
		Ask: func(_ context.Context, _ string, q Query) (List, error) {
			p.mu.Lock()
			defer p.mu.Unlock()
			if p.peer == nil {
				return List{}, errors.New("it is down")
			}
			return p.peer.Read(q), nil
		},
	}
}

func TestAFollowerMissesAndRepeatsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		drive := simdisk.New()
		a, b := New("own", time.Now), open(t, drive.Mount())
		p, lines := &pair{own: a, peer: b}, make(chan string, 100)
		a.Copy(committed(1, 3))
		b.Copy(committed(1, 2))
		go func() {
			harness.Must(t, p.cluster().Follow(t.Context(), Query{Limit: 2}, func(list List) error {
				lines <- fmt.Sprint(texts(list.Events), list.Unreachable)
				return nil
			}))
		}()
		expect := func(want string) {
			t.Helper()
			time.Sleep(4*followInterval + time.Millisecond)
			var got []string
			for len(lines) > 0 {
				got = append(got, <-lines)
			}
			if strings.Join(got, "|") != want {
				t.Errorf("it got %q, want %q", got, want)
			}
		}
		expect("2 3[]")
		b.Copy(committed(1, 4))
		b.Record(managers.Event{ID: "same", Kind: managers.EventAlarm, Text: "raised"})
		expect("4 raised[]")

		p.setPeer(nil)
		b.Record(managers.Event{Kind: managers.EventAlarm, Text: "unseen"})
		b.Close()
		expect("[b]")
		a.Copy(committed(1, 5))
		a.Record(managers.Event{ID: "same", Kind: managers.EventAlarm, Text: "repeated"})
		expect("5[b]")

		b = open(t, drive.Mount())
		b.Copy(committed(1, 5))
		b.Record(managers.Event{Kind: managers.EventNodeStarted, Text: "started"})
		p.setPeer(b)
		expect("unseen started[]")
		if list := p.cluster().List(t.Context(), Query{}); texts(list.Events) != "1 2 3 4 5 raised unseen started" {
			t.Errorf("the list is %q", texts(list.Events))
		}
	})
}

func TestANodeFetchesTheCommittedEventsThatItHasMissed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, b := New("a", time.Now), New("b", time.Now)
		a.Copy(committed(1, 2))
		b.Copy(committed(1, 7))
		b.Record(managers.Event{Kind: managers.EventAlarm, Text: "b's own"})
		p := &pair{own: a}
		go p.cluster().CatchUp(t.Context(), func() []managers.Event { return committed(6, 8) })
		time.Sleep(1500 * time.Millisecond)
		p.setPeer(b)
		time.Sleep(time.Second)
		if got := texts(a.Read(Query{}).Events); got != "1 2 3 4 5 6 7 8" {
			t.Errorf("it has %q", got)
		}
	})
}

func TestTwoPeersKeepANodesOwnEvents(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		drive, c := simdisk.New(), New("c", time.Now)
		peers := map[string]*Journal{"a": open(t, drive.Mount()), "b": New("b", time.Now), "d": New("d", time.Now)}
		peers["a"].Keep(managers.Event{Kind: "alarm", Text: "kept"})
		c.Copy(committed(1, 1))
		began := time.Now()
		go c.Share(t.Context(), func() []string { return []string{"a", "b", "d"} }, func(_ context.Context, node string, copies Copies) error {
			if node == "a" && time.Since(began) < time.Second {
				return errors.New("it is down")
			}
			peers[node].KeepCopies(copies)
			return nil
		})
		const recorded = 3000 // more than is kept
		for i := range recorded {
			c.Keep(managers.Event{Kind: "alarm", Text: strings.Repeat("x", 500)})
			if i%100 == 0 {
				time.Sleep(time.Second)
			}
		}
		time.Sleep(time.Second)
		again, _ := c.ownAfter(0)
		peers["a"].KeepCopies(Copies{From: "c", Events: again})
		peers["a"].Close()
		a := open(t, drive.Mount())
		if got := []int{accounted(a.Read(Query{})), accounted(peers["b"].Read(Query{})), accounted(peers["d"].Read(Query{}))}; !slices.Equal(got, []int{recorded + 1, 0, recorded}) {
			t.Errorf("the peers account for %v", got)
		}
		if own, _ := a.ownAfter(0); texts(own) != "kept" {
			t.Errorf("a keeper has %d events of its own", len(own))
		}
	})
}

func TestAFollowerIsNotGivenOldCopiesAsNews(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, lines := New("a", time.Now), make(chan string, 10)
		a.Adopt(committed(5, 7))
		go func() {
			harness.Must(t, (&pair{own: a}).cluster().Follow(t.Context(), Query{Limit: 1}, func(list List) error {
				lines <- texts(list.Events)
				return nil
			}))
		}()
		synctest.Wait()
		a.KeepCopies(Copies{From: "b", Events: []managers.Event{
			{ID: "1", Node: "b", Time: time.Unix(1, 0), Text: "old"}, {ID: "2", Node: "b", Time: time.Now(), Text: "new"},
		}})
		if got := <-lines + " " + <-lines; got != "7 new" {
			t.Errorf("it got %q", got)
		}
	})
}

func TestALimitDoesNotSplitOneTime(t *testing.T) {
	events := committed(1, 4)
	events[1].Time = events[2].Time
	j := New("a", time.Now)
	j.Copy(events)
	last := Merge([]List{j.Read(Query{Limit: 2})}, 2)
	first := Merge([]List{j.Read(Query{Limit: 2, Until: last.Events[0].Time})}, 2)
	if texts(first.Events) != "1" || first.More || texts(last.Events) != "2 3 4" || !last.More {
		t.Errorf("the pages are %+v and %+v", first, last)
	}
}

func story(list List) (lines []string) {
	for _, e := range list.Events {
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprint(e.Kind, " ", e.Agent, " ", e.Key, " ", e.Text)), " "))
	}
	return lines
}

func TestStepsThatASuccessorRepeatsAreReportedOnce(t *testing.T) {
	var lists []List
	for _, node := range []string{"a", "b"} {
		j := New(node, time.Now)
		r := NewReporter(j, &host.Run{ID: "run", Model: "m"}, clock.New(time.Now(), 0))
		r.Begin(1)
		for turn, active := range []bool{true, false, true} {
			r.Alarm("warm#0", spec.AlarmChange{Key: "f1", Active: active, At: time.Second, Turn: uint16(turn)})
		}
		r.Alarm("warm#0", spec.AlarmChange{Key: node, Active: true, At: time.Duration(2+len(lists)) * time.Second})
		r.Failure("sum", "overflow", 5)
		lists = append(lists, j.Read(Query{}))
	}
	want := []string{"alarm warm f1", "alarm-end warm f1", "alarm warm f1", "alarm warm a", "alarm warm b", "failure sum overflow"}
	if got := story(Merge(lists, 0)); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestATroubleIsReportedAsItBeginsAndEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j, c := New("a", time.Now), clock.New(time.Now(), 0)
		r := NewReporter(j, &host.Run{Model: "m"}, c)
		report := func(steps uint64, outage string) func() {
			return func() {
				r.Observe("x", &lane.Report{State: lane.Running, Counters: lane.Counters{Steps: steps}, Outage: outage}, c.Now())
			}
		}
		fail, lose := func() { r.Failure("x", "boom", 0) }, func() { r.Outage("x", "no broker") }
		for _, step := range []func(){fail, report(1, ""), fail, report(2, ""), fail, report(3, ""), report(4, ""), lose, lose, report(5, "no broker"), report(6, "")} {
			time.Sleep(time.Second)
			step()
		}
		want := []string{"failure x boom", "recovery x after 3 failures", "outage x no broker", "outage-end x after 3s"}
		if got := story(j.Read(Query{})); !slices.Equal(got, want) || len(r.troubles) > 0 {
			t.Errorf("got %q, and %d troubles are left", got, len(r.troubles))
		}
	})
}

func TestATroubleThatComesAgainMuchLaterIsANewEvent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := New("a", time.Now)
		r := NewReporter(j, &host.Run{Model: "m"}, clock.New(time.Now(), 0))
		for range 2 {
			time.Sleep(time.Hour)
			r.Failure("x", "boom", 0)
			time.Sleep(time.Second)
			r.Outage("y", "no broker")
			r.Forget("y")
		}
		if got := texts(j.Read(Query{}).Events); got != "boom no broker boom no broker" {
			t.Errorf("got %q", got)
		}
	})
}

// BenchmarkAlarmStorm measures what a lane pays for each key in a storm.
func BenchmarkAlarmStorm(b *testing.B) {
	r := NewReporter(New("a", time.Now), &host.Run{ID: "run", Model: "m"}, clock.New(time.Now(), 0))
	for b.Loop() {
		r.Alarm("warm", spec.AlarmChange{Key: "f12345", Text: "Too warm", Active: true})
	}
}
