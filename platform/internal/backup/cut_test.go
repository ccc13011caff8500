package backup

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/checkpoint"
	"github.com/tsdlplatform/tsdl-platform/storage"
)

// A fakeAgent has a part to itself. It writes a sample each nanosecond, and reads those of its inputs at once.
type fakeAgent struct {
	name   string
	inputs []string
	// late tells how long after the moment it takes its snapshot.
	late    func() int64
	taken   int64
	takes   int
	settled bool
}

func placeAt(agent string, time int64) checkpoint.Place {
	return checkpoint.Place{Agent: agent, At: lane.Instant{Time: time}, Seq: uint64(time)}
}

func (a *fakeAgent) Take(_ context.Context, at int64, _ []string) ([]checkpoint.Standing, error) {
	a.taken, a.takes = at+a.late(), a.takes+1
	s := checkpoint.Standing{Agent: a.name, Time: a.taken, Written: placeAt("", a.taken)}
	for _, in := range a.inputs {
		s.Read = append(s.Read, placeAt(in, a.taken))
	}
	return []checkpoint.Standing{s}, nil
}

func (a *fakeAgent) Settle() error {
	a.settled = true
	return nil
}

func (*fakeAgent) Records(func(storage.Bundle) error) error { return nil }

func lateBy(nanoseconds int64) func() int64 { return func() int64 { return nanoseconds } }

func cutOf(agents ...*fakeAgent) *Cut {
	cut := NewCut()
	for _, a := range agents {
		cut.Add("m", a)
	}
	return cut
}

func TestNoReaderEndsUpAheadHoweverLateTheLanesAre(t *testing.T) {
	retaken := 0
	for seed := range uint64(200) {
		agents, byName := make([]*fakeAgent, 12), map[string]*fakeAgent{}
		for i := range agents {
			random := rand.New(rand.NewPCG(seed, uint64(i)))
			agents[i] = &fakeAgent{name: fmt.Sprint("a", i), late: func() int64 { return random.Int64N(1000) }}
			for _, producer := range random.Perm(i)[:min(i, 2)] {
				agents[i].inputs = append(agents[i].inputs, agents[producer].name)
			}
			byName[agents[i].name] = agents[i]
		}
		if notes, err := cutOf(agents...).Take(t.Context(), lateBy(0)); err != nil || len(notes) > 0 {
			t.Fatalf("seed %d: %q, %v", seed, notes, err)
		}
		for _, a := range agents {
			retaken += a.takes - 1
			if !a.settled || slices.ContainsFunc(a.inputs, func(in string) bool { return byName[in].taken < a.taken }) {
				t.Fatalf("seed %d: %+v is ahead of a producer, or still keeps its samples", seed, a)
			}
		}
	}
	if retaken == 0 {
		t.Error("no snapshot was ever taken again")
	}
}

func TestALoopIsTriedAgainAsAWhole(t *testing.T) {
	x := &fakeAgent{name: "x", inputs: []string{"y"}, late: lateBy(0)}
	y := &fakeAgent{name: "y", inputs: []string{"x"}}
	y.late = func() int64 { return int64(max(3-y.takes, 0)) }
	if _, err := cutOf(x, y).Take(t.Context(), lateBy(0)); err != nil || x.taken != y.taken {
		t.Errorf("they were taken at %d and %d: %v", x.taken, y.taken, err)
	}
	y.late = lateBy(1)
	if _, err := cutOf(x, y).Take(t.Context(), lateBy(0)); err == nil || !strings.Contains(err.Error(), "m/x") {
		t.Errorf("a loop that never fits: %v", err)
	}
}

func TestWhatCannotBeMendedIsNoted(t *testing.T) {
	cut := cutOf(&fakeAgent{name: "reader", inputs: []string{"dead", "other/hung"}, late: lateBy(0)})
	hung := &fakeAgent{name: "hung"}
	hung.late = func() int64 { return -5 - int64(hung.takes)*int64(firstLead) } // always the same time
	cut.Add("other", hung)
	cut.AddFixed("m", checkpoint.Standing{Agent: "dead", Written: placeAt("", 50), Released: 30})
	cut.AddFixed("m", checkpoint.Standing{Agent: "slow", Read: []checkpoint.Place{placeAt("dead", 20)}})
	notes, err := cut.Take(t.Context(), lateBy(0))
	want := []string{
		"m/reader has read further than the last checkpoint of m/dead, which could not take a new one",
		"m/reader has read further than the last checkpoint of other/hung, which could not take a new one",
		"m/slow is so far behind m/dead that it will miss 10 of its samples",
		"other/hung is down or busy, so its state is that of its last checkpoint",
	}
	if err != nil || !slices.Equal(notes, want) {
		t.Errorf("got %q, %v", notes, err)
	}
}

func TestALaneThatWasBusyIsAskedAgain(t *testing.T) {
	busy := &fakeAgent{name: "busy"}
	busy.late = func() int64 { return int64(min(busy.takes-1, 0)) }
	if notes, err := cutOf(busy, &fakeAgent{name: "reader", inputs: []string{"busy"}, late: lateBy(0)}).Take(t.Context(), lateBy(0)); err != nil || len(notes) > 0 {
		t.Errorf("got %q, %v", notes, err)
	}
}
