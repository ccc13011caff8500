package lane

import (
	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/keyed"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
)

// standInClass returns a class of the given name that does nothing, so that a replay can act in its name.
func standInClass(name string, hasKeys bool) agents.Class {
	if hasKeys {
		return agents.Define[keyedStandIn](name, "")
	}
	return agents.Define[standIn](name, "")
}

type standIn struct {
	Inputs  []agents.Input  `input:"*"`
	Outputs []agents.Output `output:"*"`
}

func (*standIn) Step(agents.Tick) error { return nil }
func (*standIn) Operate(spec.Operation) {}

// A keyedStandIn is a [keyed.Group] and a pacer, because a lane treats those differently.
type keyedStandIn struct{ standIn }

var _ keyed.Group = (*keyedStandIn)(nil)

func (*keyedStandIn) Begin(Instant)                  {}
func (*keyedStandIn) Next() Instant                  { return Never }
func (*keyedStandIn) OnFailure(keyed.Policy)         {}
func (*keyedStandIn) SetParams([]agents.Param) error { return nil }
func (*keyedStandIn) Count() keyed.Count             { return keyed.Count{} }
func (*keyedStandIn) Size() int                      { return 0 }
func (*keyedStandIn) Changes() []byte                { return nil }
func (*keyedStandIn) Force(_, _ []spec.Operation)    {}
