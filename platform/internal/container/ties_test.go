package container

import (
	"testing"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

// someClasses has "pump" and "valve" in a plugin, "custom" compiled in, and any other built in.
type someClasses struct{}

func (someClasses) Own() Home                 { return missingClass("own") }
func (someClasses) Builtin(class string) bool { return class != "custom" }

func (c someClasses) Home(class string) Home {
	if class == "pump" || class == "valve" {
		return missingClass("plugin")
	}
	return c.Own()
}

func TestAReaderMayLeaveOnlyAProducerWithOtherTies(t *testing.T) {
	of := func(a tsdl.Agent) ties {
		if a.Shape == nil {
			a.Shape = new(agents.Shape)
		}
		return tiesOf(&a, someClasses{})
	}
	free, pinned := of(tsdl.Agent{Class: "sine", Params: []agents.Param{{Name: "offset", Value: "1"}}}), of(tsdl.Agent{Container: "a"})
	for name, tied := range map[string]ties{
		"pin":    pinned,
		"label":  of(tsdl.Agent{Where: "zone == 'a'"}),
		"file":   of(tsdl.Agent{Shape: &agents.Shape{Reads: "log.csv"}}),
		"secret": of(tsdl.Agent{Params: []agents.Param{{Name: "offset", Env: "OFFSET"}}}),
		"plugin": of(tsdl.Agent{Class: "pump"}),
		"custom": of(tsdl.Agent{Class: "custom"}),
	} {
		got := [...]bool{free.mayLeave(tied), tied.mayLeave(free), tied.mayLeave(tied), pinned.mayLeave(tied)}
		if want := [...]bool{true, false, false, false}; got != want {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
	if free != of(tsdl.Agent{Class: "noise"}) || of(tsdl.Agent{Class: "pump"}) != of(tsdl.Agent{Class: "valve"}) {
		t.Error("classes that come together have different ties")
	}
}
