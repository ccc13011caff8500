package global

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
)

// record commits a command as the manager does, and returns its events in short.
func (b *bench) record(c *Command) (events []string) {
	b.Helper()
	date := time.Unix(1, 0)
	c.Events = eventsOf(b.State, c, movesOf(b.State, c, date), date)
	b.commit(c)
	for _, e := range c.Events {
		events = append(events, strings.Join(strings.Fields(fmt.Sprintln(e.Kind, e.Node, e.Model, e.Text, len(e.Agents), e.Unlisted)), " "))
	}
	return events
}

func TestAFailoverOfManyAgentsIsOneEvent(t *testing.T) {
	var names []string
	for i := range 500 {
		names = append(names, fmt.Sprint("x", i))
	}
	b := newBench(t, "a", "b")
	b.Revision, b.Models = 1, map[string]*contract.Deployment{
		"m": {ID: "run", Model: model(names...), Started: true, Slots: slices.Repeat([]contract.Slot{{Node: "a", Epoch: 1, Born: 1}}, len(names))},
	}
	got := b.record(reconcile(b.State, View{Complete: true, Members: []Member{{Name: "a", ID: "a"}, {Name: "b", ID: "b", Alive: true}}}))
	if want := []string{"node-lost a 0 0", "failover m node a is dead 20 480"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestARunEndsOnce(t *testing.T) {
	for _, last := range []contract.Action{contract.Finish, contract.Fail} {
		b := newBench(t, "a", "b")
		b.Models = map[string]*contract.Deployment{"m": {ID: "run", Model: model("x", "y"), Started: true, Slots: []contract.Slot{{Node: "a"}, {Node: "b"}}}}
		var got []string
		for _, req := range []contract.Request{{Action: contract.Finish, Node: "a"}, {Action: last, Node: "b"}, {Action: last, Node: "b"}} {
			req.Model, req.Run, req.Failure = "m", "run", "it broke"
			c, _, err := decide(b.State, &req, 0)
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, b.record(c)...)
		}
		if want := map[contract.Action]string{contract.Finish: "end m finished 0 0", contract.Fail: "end m failed: it broke 0 0"}[last]; !slices.Equal(got, []string{want}) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTheStateKeepsFewAndBoundedEvents(t *testing.T) {
	b := newBench(t, "a")
	long := strings.Repeat("é\xff", 5000)
	for range 10 * tailEvents {
		b.record(&Command{Events: []contract.Event{{Kind: contract.EventSet, Changes: []contract.ValueChange{{Name: "value", Old: long, New: long}}}}})
	}
	if size := len(Encode(b.State)); b.EventCount() != 10*tailEvents || len(b.Events) != tailEvents || size > 64<<10 {
		t.Errorf("of %d events it keeps %d, in %d bytes", b.EventCount(), len(b.Events), size)
	}
	if old := b.Events[0].Changes[0].Old; !strings.HasSuffix(old, "…") || strings.ToValidUTF8(old, "") != old {
		t.Errorf("a long value has become %q", old)
	}
	if b.record(&Command{Events: make([]contract.Event, 2*tailEvents)}); len(b.Events) != 2*tailEvents || b.Events[0].Seq != 10*tailEvents+1 {
		t.Errorf("of one command's events, it keeps %d", len(b.Events))
	}
}

func TestAMoveToTheSameNodeTellsOfNoChangeOfNode(t *testing.T) {
	b := newBench(t, "c").run(model("x"))
	c, _, err := decide(b.State, &contract.Request{Action: contract.Move, Model: "m", Agent: "x", Node: "c"}, 0)
	if err != nil {
		t.Fatal(err)
	}
	if len(c.Events) != 1 || len(c.Events[0].Changes) > 0 || !strings.Contains(c.Events[0].Text, "on node c already") {
		t.Errorf("got %+v", c.Events)
	}
}
