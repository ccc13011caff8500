package global

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
)

// renaming is like model, but NAME<OLD gives an agent a was, and NAME:CLASS another class.
func renaming(names ...string) *spec.Model {
	m := model(names...)
	for i := range m.Agents {
		a := &m.Agents[i]
		a.Name, a.Was, _ = strings.Cut(a.Name, "<")
		if name, class, given := strings.Cut(a.Name, ":"); given {
			a.Name, a.Class = name, class
		}
	}
	return m
}

// change applies a model, or rolls back to it, and starts it if it is a new run.
func (b *bench) change(rollback int, names ...string) *contract.Change {
	b.Helper()
	req := deployment(renaming(names...))
	req.ID, req.Rollback, req.Text = fmt.Sprint("run", b.Revision), rollback, strings.Join(names, " ")
	req.Source = &contract.Source{Path: req.Text}
	change := b.ask(req)
	if d := b.Models["m"]; !d.Started {
		b.commit(new(Command).put("m", start(d, b.now)))
	}
	return change
}

func (b *bench) stop() {
	b.ask(contract.Request{Action: contract.Stop, Model: "m"})
}

// origins returns those of the running agents, in their order.
func (b *bench) origins() (origins []contract.Origin) {
	for i := range b.Models["m"].Slots {
		origins = append(origins, b.Models["m"].OriginOf(i))
	}
	return origins
}

func (b *bench) wantOrigins(want ...contract.Origin) {
	b.Helper()
	if got := b.origins(); !slices.Equal(got, want) {
		b.Errorf("the agents have the state of %v, want %v", got, want)
	}
}

func (b *bench) wantNote(change *contract.Change, text string) {
	b.Helper()
	if !slices.ContainsFunc(change.Notes, func(note string) bool { return strings.Contains(note, text) }) {
		b.Errorf("the notes %q lack %q", change.Notes, text)
	}
}

func (b *bench) expire() {
	b.now += int64(contract.AsideTime)
	b.ask(contract.Request{Action: contract.Expire})
}

func TestRollbacksFollowStateWhereverItIs(t *testing.T) {
	b := newBench(t, "a", "b")
	b.change(0, "x", "y", "z")
	first := b.origins()
	if change := b.change(0, "w<x", "y:noise"); !slices.Equal(change.SetAside, []string{"y", "z"}) || !slices.Equal(change.Removed, []string{"z"}) || len(change.Added) > 0 {
		t.Errorf("the change is %+v", change)
	}
	second := b.origins()
	if second[0] != first[0] || second[1] == first[1] {
		t.Errorf("%v has become %v", first, second)
	}
	if change := b.change(1, "x", "y", "z"); !slices.Equal(change.Restored, []string{"y", "z"}) || !slices.Equal(change.Changed, []string{"x", "y"}) || len(change.Removed) > 0 {
		t.Errorf("the rollback is %+v", change)
	}
	b.wantOrigins(first...)
	b.change(2, "w<x", "y:noise")
	b.wantOrigins(second...)

	began := b.Models["m"].Start
	b.stop()
	b.change(0, "x", "y", "z")
	afresh := b.origins()
	if slices.Contains(first, afresh[0]) {
		t.Errorf("a plain apply after a stop has the state of %v", afresh)
	}
	b.change(1, "x", "y", "z")
	if b.wantOrigins(first...); b.Models["m"].Start != began {
		t.Errorf("the agents count their time from %d, and did from %d", b.Models["m"].Start, began)
	}
	b.change(5, "x", "y", "z")
	b.wantOrigins(afresh...)
}

func TestWas(t *testing.T) {
	b := newBench(t, "a", "b")
	b.change(0, "x", "y")
	first := b.origins()
	b.change(0, "x<y", "y<x")
	b.wantOrigins(first[1], first[0])
	if change := b.change(0, "x<y", "y<x", "z<none"); len(change.Renamed) > 0 {
		t.Errorf("a second apply swaps again: %+v", change)
	} else {
		b.wantNote(change, "has no none")
	}
	b.change(0, "x", "typo")
	b.change(0, "x", "typo<y")
	b.wantOrigins(first[1], first[0])
	if change := b.change(0, "v:noise<x", "typo"); !slices.Equal(change.SetAside, []string{"x"}) {
		t.Errorf("with another class, the change is %+v", change)
	} else {
		b.wantNote(change, "the class has changed")
	}
}

func TestHoldsMovesAndSettingsComeBackAfterAStop(t *testing.T) {
	b := newBench(t, "a", "b", "c")
	b.change(0, "x", "y")
	b.ask(contract.Request{Action: contract.Hold, Model: "m", Agent: "x"})
	b.ask(contract.Request{Action: contract.Move, Model: "m", Agent: "y", Node: "c"})
	d, setting := b.Models["m"], spec.Setting{Agent: "y", Class: "sine", Param: agents.Param{Name: "gain", Value: "2"}}
	b.ask(contract.Request{Action: contract.Deploy, Model: "m", Agent: "y", Version: d.Version, Checked: d.Model, Source: d.Source, Settings: []spec.Setting{setting}})
	if n := len(b.Archive.Revisions); n != 1 {
		t.Errorf("a hold, a move and a setting leave %d revisions", n)
	}
	b.stop()
	descent, err := b.Archive.Trace(contract.Succession{Model: d.Model, Rollback: 1})
	if err != nil {
		t.Fatal(err)
	}
	if settings, _ := descent.CarrySettings(nil, d.Model); !slices.Equal(settings, []spec.Setting{setting}) {
		t.Errorf("the descent is %+v", descent)
	}
	b.change(1, "x", "y")
	if slots := b.Models["m"].Slots; !slots[0].Held || slots[1].Held || slots[1].Node != "c" || !slots[1].Manual {
		t.Errorf("the slots are %+v", slots)
	}
}

func TestARollbackTellsOfStateThatHasExpired(t *testing.T) {
	b := newBench(t, "a")
	b.change(0, "x", "y", "z")
	first := b.origins()
	b.change(0, "v<x")
	b.change(0, "w<v", "z")
	later := b.origins()
	if b.ask(contract.Request{Action: contract.Expire}); len(b.Archive.Asides) != 2 {
		t.Errorf("before their time, %d asides are left", len(b.Archive.Asides))
	}
	if b.expire(); len(b.Archive.Asides) != 0 {
		t.Errorf("after their time, %d asides are left", len(b.Archive.Asides))
	}
	change := b.change(1, "x", "y", "z")
	b.wantNote(change, "start afresh: y")
	b.wantNote(change, "the state that they have now: z")
	if got := b.origins(); got[0] != first[0] || got[2] != later[1] {
		t.Errorf("the agents have the state of %v", got)
	}
}

func TestTheArchiveIsBounded(t *testing.T) {
	b := newBench(t, "a")
	for i := range 60 {
		b.change(0, fmt.Sprint("x", i))
	}
	if all := b.Archive.Revisions; len(all) != contract.MaxRevisions || all[0].Number != 11 || len(b.Content()) != contract.MaxRevisions {
		t.Errorf("there are %d revisions from %d on, with %d texts", len(all), all[0].Number, len(b.Content()))
	}
	asides, size := b.Archive.Asides, func(*contract.Aside) int { return 10 }
	if excess := b.Archive.Excess(b.now, 25, size); len(excess) > 0 {
		t.Errorf("%d asides are to go while agents may be starting from them", len(excess))
	}
	b.now += int64(time.Hour)
	b.ask(contract.Request{Action: contract.Expire, Asides: b.Archive.Excess(b.now, 25, size)})
	if !slices.Equal(b.Archive.Asides, asides[len(asides)-3:]) {
		t.Errorf("with room for two beside the latest, %d are left", len(b.Archive.Asides))
	}
	for _, aside := range b.Archive.Asides {
		aside.Agents = make([]contract.KeptAgent, 150_000)
	}
	if b.ask(contract.Request{Action: contract.Expire}); !slices.Equal(b.Archive.Asides, asides[len(asides)-2:]) {
		t.Errorf("of three large asides, %d are left", len(b.Archive.Asides))
	}
}

func TestTheStateOfAModelThatHasEndedComesBack(t *testing.T) {
	b := newBench(t, "a")
	b.change(0, "x")
	first := b.origins()
	again := func(rollback int) *contract.Change {
		req := deployment(model("x"))
		req.ID, req.Restart, req.Rollback = fmt.Sprint("run", b.Revision), b.Models["m"].ID, rollback
		change := b.ask(req)
		b.commit(new(Command).put("m", start(b.Models["m"], b.now)))
		return change
	}
	if change := again(1); len(change.SetAside) > 0 || len(change.Notes) > 0 {
		t.Errorf("going on from the end gives %+v", change)
	}
	b.wantOrigins(first...)
	if change := again(0); !slices.Equal(change.SetAside, []string{"x"}) || slices.Equal(b.origins(), first) {
		t.Errorf("a plain apply gives %+v", change)
	}
	b.change(2, "x")
	b.wantOrigins(first...)
}

func TestAModelFromBeforeTheArchiveCanBeGoneBackTo(t *testing.T) {
	b := newBench(t, "a")
	b.change(0, "x")
	first := b.origins()
	b.Archive = contract.Archive{}
	req := deployment(model("y"))
	req.PriorText = "earlier"
	if change := b.ask(req); change.Revision != 2 || b.Archive.Revisions[0].Text != "earlier" {
		t.Errorf("the change is %+v, and the archive %+v", change, b.Archive)
	}
	b.change(1, "x")
	b.wantOrigins(first...)
}
