package tsdl

import "github.com/tsdlplatform/tsdl-platform/tsdl/condition"

// Matches reports whether a node's labels meet an [Agent.Where]. All meet the empty condition, and
// none a faulty one. The answer depends on nothing but the arguments.
func Matches(where string, labels map[string]string) bool {
	if where == "" {
		return true
	}
	compiled, err := condition.Compile(where)
	return err == nil && compiled.Holds(labels)
}
