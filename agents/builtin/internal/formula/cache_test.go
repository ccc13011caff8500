package formula

import (
	"strings"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

func TestCacheSharesProgramsWithinItsBudget(t *testing.T) {
	get := func(formula string, typ agents.Type) *program {
		return load([]agents.Param{{Name: "value", Value: formula}}, when, &agents.Shape{Inputs: []agents.Binding{{Label: "x", Type: typ}}})
	}
	first := get("x + 1", agents.Float)
	if get("x + 1", agents.Float) != first || get("x + 1", agents.Int) == first {
		t.Error("a program must be shared when, and only when, the inputs agree")
	}
	for i := range 5 {
		get("x + 1"+strings.Repeat(" ", cacheBudget/4+i), agents.Float)
	}
	if get("x + 1", agents.Float) == first {
		t.Error("the cache kept more than its budget")
	}
}
