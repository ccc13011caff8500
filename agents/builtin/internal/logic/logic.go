// Package logic holds the function blocks of a PLC.
//
// They measure time by adding up [agents.Tick.Dt]. So what they have timed outlasts a stop, a hold or a
// failover, the gap itself does not count, and the date plays no part.
package logic

import (
	"slices"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

// Classes returns the classes of this package.
func Classes() []agents.Class {
	return []agents.Class{timerClass, latchClass, rampClass, totalClass, statesClass}
}

func isTrue(in *agents.In[bool]) bool { return in.Valid() && in.Get() }

func connected(s *agents.Shape, port string) bool {
	return slices.ContainsFunc(s.Inputs, func(b agents.Binding) bool { return b.Label == port })
}
