package global

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
	"github.com/tsdlplatform/tsdl-platform/managers/protocol"
)

// viaRaft commits a request as a cluster does, and returns the size of its command.
func (b *bench) viaRaft(req contract.Request) int {
	b.Helper()
	c, _, err := decide(b.State, &req, b.now)
	if err != nil {
		b.Fatal(err)
	}
	c.Base = b.Revision
	want, err := b.apply(c)
	if err != nil {
		b.Fatal(err)
	}
	data := Encode(b.shorten(c))
	if c, err = Decode[Command](data); err != nil {
		b.Fatal(err)
	}
	b.commit(c)
	if !slices.Equal(Encode(b.State), Encode(want)) {
		b.Fatalf("%v: the short command gives another state than the whole one", &req)
	}
	return len(data)
}

func numbered(count int) (names []string) {
	for i := range count {
		names = append(names, strconv.Itoa(i))
	}
	return names
}

func TestAChangeToOneAgentIsSmall(t *testing.T) {
	const small = 400
	b := newBench(t, "a", "b")
	first := deployment(model(numbered(1000)...))
	first.Source = &contract.Source{Files: map[string][]byte{"m.xml": make([]byte, 1<<16)}}
	for _, name := range numbered(1000) {
		first.Settings = append(first.Settings, spec.Setting{Agent: name})
	}
	b.viaRaft(first)

	old := b.Models["m"]
	m := *old.Model
	m.Agents = slices.Clone(m.Agents)
	m.Agents[7].Params = []agents.Param{{Name: "offset", Value: "3"}}
	set := contract.Request{
		Action: contract.Deploy, Model: "m", Agent: "7", Version: old.Version, Checked: &m, Source: old.Source,
		PriorSettings: old.Settings, Settings: append(slices.Clone(old.Settings), spec.Setting{Agent: "7", Param: m.Agents[7].Params[0]}),
	}
	set.Shorten(old)
	if size := len(protocol.For[contract.Request]("Request").Encode(&set)); size > small {
		t.Errorf("the request to set takes %d bytes", size)
	}
	hold := contract.Request{Action: contract.Hold, Model: "m", Agent: "7"}
	move := contract.Request{Action: contract.Move, Model: "m", Agent: "7", Node: "b"}
	for _, req := range []contract.Request{set, hold, move, {Action: contract.Hold, Model: "m"}, {Action: contract.Resume, Model: "m"}} {
		if size := b.viaRaft(req); size > small {
			t.Errorf("%v takes %d bytes", &req, size)
		}
	}
	if d := b.Models["m"]; d.Model.Agents[7].Param("offset").Value != "3" || d.Model.Agents[8].Shape != old.Model.Agents[8].Shape || d.Source != old.Source {
		t.Error("the new deployment lacks the value, or does not share the rest with the old one")
	}
	if _, _, err := decide(b.State, &set, 0); contract.FaultOf(err) != contract.Outdated {
		t.Errorf("an edit of an earlier version gives %v", err)
	}
}

func TestALeaderReusesTheListsOfItsOwnEditOnly(t *testing.T) {
	old := newBench(t, "a").run(model("1", "2")).Models["m"]
	offset := func(value string) (*contract.Deployment, *contract.Edit) {
		next := *old
		next.Model = new(*old.Model)
		next.Model.Agents = slices.Clone(old.Model.Agents)
		next.Model.Agents[1].Params = []agents.Param{{Name: "offset", Value: value}}
		return &next, contract.NewEdit(old, &next)
	}
	own, proposed := offset("1")
	for _, value := range []string{"1", "2"} {
		_, edit := offset(value)
		c, err := Decode[Command](Encode(&Command{Edits: map[string]*contract.Edit{"m": edit}}))
		if err != nil {
			t.Fatal(err)
		}
		r := NewReplica()
		r.Restore(&State{Models: map[string]*contract.Deployment{"m": old}})
		r.expect(map[string]*contract.Edit{"m": proposed})
		if err := r.Apply(c); err != nil {
			t.Fatal(err)
		}
		s, _ := r.State()
		got := &s.Models["m"].Model.Agents[1]
		if reused := got == &own.Model.Agents[1]; got.Param("offset").Value != value || reused != (value == "1") {
			t.Errorf("the edit to %s gives %v, and reuses the list: %t", value, got.Params, reused)
		}
	}
}

func TestAnyUpdateSurvivesAsAnEdit(t *testing.T) {
	b, random := newBench(t, "a", "b"), rand.New(rand.NewPCG(1, 2))
	for i := range 200 {
		names := slices.DeleteFunc(numbered(8), func(string) bool { return random.IntN(4) == 0 })
		m := model(append(names, "last")...)
		m.Author = strconv.Itoa(i)
		b.viaRaft(deployment(m))
	}
}

func TestACommandThatDoesNotFitChangesNothing(t *testing.T) {
	b := newBench(t, "a").run(model("1", "2"))
	for what, c := range map[string]*Command{
		"no such model": {Edits: map[string]*contract.Edit{"n": {}}},
		"beyond":        {Edits: map[string]*contract.Edit{"m": {Slots: []contract.Splice[contract.Slot]{{At: 3}}}}},
		"a slot short":  {Edits: map[string]*contract.Edit{"m": {Slots: []contract.Splice[contract.Slot]{{Remove: 1}}}}},
		"no model":      {Put: map[string]*contract.Deployment{"n": {}}},
		"no shape":      {Put: map[string]*contract.Deployment{"n": {Model: &spec.Model{Agents: make([]spec.Agent, 1)}, Slots: make([]contract.Slot, 1)}}},
	} {
		c.Base = b.Revision
		if s, err := b.apply(c); err == nil || !reflect.DeepEqual(s, b.State) {
			t.Errorf("%s gives %v", what, err)
		}
	}
}
