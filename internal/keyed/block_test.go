package keyed

import (
	"log/slog"
	"reflect"
	"slices"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin"
	"github.com/tsdlplatform/tsdl-platform/internal/cell"
	"github.com/tsdlplatform/tsdl-platform/internal/host"
)

type counter struct {
	X agents.In[float64] `input:"x"`
}

func (*counter) Step(agents.Tick) error { return nil }

func TestARestartedAgentTakesTheRoomOfTheLastUnlessThatMayLinger(t *testing.T) {
	builtins := builtin.Classes()
	ewma := builtins[slices.IndexFunc(builtins, func(c agents.Class) bool { return c.Name == "ewma" })]
	for _, class := range []agents.Class{ewma, agents.Define[counter]("counter", "")} {
		classes, err := host.NewCatalogue(class)
		if err != nil {
			t.Fatal(err)
		}
		shape := &agents.Shape{Inputs: []agents.Binding{{Label: "x", Type: agents.Float}}}
		prototype, err := classes.Prototype(new(host.Run), host.Spec{Class: class.Name, Shape: shape}, slog.Default())
		if err != nil {
			t.Fatal(err)
		}
		g := &group{origin: &origin{prototype: prototype, agentType: reflect.TypeOf(class.New()).Elem()}}
		g.block = g.newBlock()
		e := g.block.allocate()
		first, _, err := g.newAgent(e)
		if err != nil {
			t.Fatal(err)
		}
		input := cell.NewPort(new(cell.Cell), new(cell.Frame))
		*prototype.Inputs[0] = input
		second, _, err := g.newAgent(e)
		if err != nil || (first == second) != (class.Name == "ewma") {
			t.Errorf("the agents of %s are at %p and %p: %v", class.Name, first, second, err)
		}
		if *prototype.Inputs[0] != input {
			t.Errorf("the second agent of %s has lost its input", class.Name)
		}
		if g.block.agentAt%8 != 0 {
			t.Errorf("an agent of %s is %d bytes into its block", class.Name, g.block.agentAt)
		}
	}
}
