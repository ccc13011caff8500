package tsdl

import conditions "github.com/tsdlplatform/tsdl-platform/tsdl/internal/where"

// Matches reports whether a node's labels meet an [Agent.Where]. All meet the empty condition, and
// none a faulty one. The answer depends on nothing but the arguments.
func Matches(where string, labels map[string]string) bool {
	if where == "" {
		return true
	}
	holds, err := conditions.Compile(where)
	return err == nil && holds(labels)
}
