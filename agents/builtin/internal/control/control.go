// Package control holds the classes that control and simulate a plant.
//
// Products are wrapped in float64() before they are summed, so that every build rounds them alike.
package control

import "github.com/tsdlplatform/tsdl-platform/agents"

// Classes returns the classes of this package.
func Classes() []agents.Class { return []agents.Class{pidClass, stateSpaceClass} }
