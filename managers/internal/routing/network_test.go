package routing

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/tsdl/condition"
)

// A network holds nodes, and the messages on their way.
type network struct {
	now     time.Time
	names   []string
	root    string
	nodes   map[string]*Node
	flying  []Message
	answers []Answer
}

func (w *network) carry(out Output) {
	w.flying = append(w.flying, out.Messages...)
	for _, o := range out.Outcomes {
		if o.Event == Answered {
			w.answers = append(w.answers, o.Answer)
		}
	}
}

func (w *network) boot(name string, x byte) {
	settings := Defaults()
	settings.Degree = 2
	w.nodes[name] = New(w.now, name, settings, 1)
	w.place(name, x)
	w.carry(w.nodes[name].SetMembers(w.now, NewMembers(w.names...)))
	w.carry(w.nodes[name].SetRoot(w.now, w.root))
}

func (w *network) place(name string, x byte) {
	w.carry(w.nodes[name].SetProperties(w.now, condition.Properties{"x": strconv.Itoa(int(x)), "y": "0"}))
}

func (w *network) wait(d time.Duration) {
	w.now = w.now.Add(d)
	for _, name := range w.names {
		if next := w.nodes[name].Next(); !next.IsZero() && !next.After(w.now) {
			w.carry(w.nodes[name].Tick(w.now))
		}
	}
}

func (w *network) deliver(t *testing.T) {
	for i := 0; i < len(w.flying); i++ {
		if w.carry(w.nodes[w.flying[i].To].Handle(w.now, w.flying[i])); i > 100_000 {
			t.Fatalf("the messages never end: %+v", w.flying[i])
		}
	}
	w.flying = nil
}

// FuzzMessages loses, repeats and reorders messages while nodes move, restart and take the lead.
// Once that is over, the tree must mend itself and answer for every node.
func FuzzMessages(f *testing.F) {
	f.Add([]byte("\x00\x00\x01\x02\x02\x01\x03\x09\x04\x01\x00\x00\x05\x22\x06\x03\x07\x02\x08\x04"))
	f.Fuzz(func(t *testing.T, script []byte) {
		w := &network{now: start, names: []string{"a", "b", "c", "d", "e", "f", "g"}, root: "a", nodes: map[string]*Node{}}
		for i, name := range w.names {
			w.boot(name, byte(i))
		}
		for script = script[:min(len(script), 200)]; len(script) >= 2; script = script[2:] {
			w.now = w.now.Add(time.Millisecond)
			verb, n := script[0]%9, script[1]
			switch name := w.names[int(n)%len(w.names)]; {
			case verb == 0:
				w.deliver(t)
			case verb <= 2 && len(w.flying) > 0:
				i := int(n) % len(w.flying)
				if m := w.flying[i]; verb == 1 {
					w.carry(w.nodes[m.To].Handle(w.now, m))
				} else {
					w.flying = slices.Delete(w.flying, i, i+1)
				}
			case verb <= 4:
				w.wait(time.Duration(n) * 10 * time.Millisecond)
			case verb == 5:
				w.place(name, n)
			case verb == 6:
				w.boot(name, n)
			case verb == 7:
				w.root = name
				for _, other := range w.names {
					w.carry(w.nodes[other].SetRoot(w.now, name))
				}
			default:
				w.carry(w.nodes[name].Lost(w.now, w.names[int(n)/8%len(w.names)]))
			}
		}
		for range 300 {
			w.deliver(t)
			w.wait(100 * time.Millisecond)
		}
		_, out, _ := w.nodes["g"].Ask(w.now, "x >= 0")
		w.carry(out)
		if w.deliver(t); len(w.answers) != 1 || len(w.answers[0].Matches) != len(w.names) || !w.answers[0].Complete() {
			t.Errorf("got %+v", w.answers)
		}
	})
}

func TestAFollowerHearsOfANewMemberThatCannotMatch(t *testing.T) {
	w := &network{now: start, names: []string{"a"}, root: "a", nodes: map[string]*Node{}}
	w.boot("a", 1)
	_, out, _ := w.nodes["a"].Follow(w.now, "x == 1")
	w.carry(out)
	w.names = append(w.names, "b")
	w.carry(w.nodes["a"].SetMembers(w.now, NewMembers(w.names...)))
	w.boot("b", 2)
	for range 100 {
		w.deliver(t)
		w.wait(100 * time.Millisecond)
	}
	if last := w.answers[len(w.answers)-1]; last.Nodes != 2 {
		t.Errorf("the last answer is %+v", last)
	}
}
