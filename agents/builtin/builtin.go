// Package builtin holds the classes that every platform binary has.
package builtin

import (
	"slices"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

// Classes returns the built-in classes.
func Classes() []agents.Class {
	return slices.Concat[[]agents.Class]()
}
