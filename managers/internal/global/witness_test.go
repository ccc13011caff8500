package global

import (
	"strings"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
)

func TestOnlyAMachineWithItsCopiesTakesOverState(t *testing.T) {
	const epoch = 31
	heir, fresh := contract.Slot{Node: "b", Epoch: epoch, Born: epoch, Inherited: 1}, contract.Slot{Node: "b", Epoch: epoch, Born: epoch}
	for name, test := range map[string]struct {
		a, b    contract.Node
		slot    contract.Slot
		refusal string
	}{
		"it is ready":                 {a: contract.Node{Behind: 20}, b: contract.Node{Alive: true}, slot: heir},
		"the other has outlasted it":  {a: contract.Node{Behind: 20}, b: contract.Node{Alive: true, Behind: 10}, slot: heir, refusal: "only node a has"},
		"the other still seems alive": {a: contract.Node{Alive: true}, b: contract.Node{Alive: true, Behind: 10}, slot: heir, refusal: "node b is still catching up"},
		"a new agent needs no state":  {a: contract.Node{Behind: 20}, b: contract.Node{Alive: true, Behind: 10}, slot: fresh},
	} {
		test.a.Name, test.b.Name = "a", "b"
		s := &State{Revision: epoch - 1, Nodes: map[string]*contract.Node{"a": &test.a, "b": &test.b, "w": {Alive: true, Witness: true}}}
		d := &contract.Deployment{Model: &spec.Model{Agents: []spec.Agent{{Name: "total"}}}, Slots: []contract.Slot{test.slot}}
		err := newPlacer(s, s.Nodes).refuseOldCopies(d)
		if (err == nil) != (test.refusal == "") || err != nil && !strings.Contains(err.Error(), test.refusal) {
			t.Errorf("%s: got %v, want %q", name, err, test.refusal)
		}
	}
}
