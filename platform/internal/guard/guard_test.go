package guard

import (
	"testing"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin"
	"github.com/tsdlplatform/tsdl-platform/internal/host"
	"github.com/tsdlplatform/tsdl-platform/internal/secret"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
)

func TestEveryBuiltInClassTagsItsSecretsAndTheirAddress(t *testing.T) {
	classes, err := host.NewCatalogue(builtin.Classes()...)
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range classes.Names() {
		secrets, addresses := 0, 0
		for _, p := range classes.Class(name).Params {
			if p.Secret != secret.Named(p.Name) {
				t.Errorf("%s: the tag and the name of %s disagree", name, p.Name)
			}
			if p.Secret {
				secrets++
			} else if p.Address {
				addresses++
			}
		}
		if secrets > 0 && addresses != 1 {
			t.Errorf("%s has secrets, and %d addresses", name, addresses)
		}
	}
}

type untagged struct {
	Server   string  `param:"server"`
	Password string  `param:"password"`
	Gain     float64 `param:"gain"`
}

func (*untagged) Step(agents.Tick) error { return nil }

type tagged struct {
	Server   string  `param:"server" destination:"address"`
	Password string  `param:"password" secret:"true"`
	Gain     float64 `param:"gain"`
}

func (*tagged) Step(agents.Tick) error { return nil }

func TestWithoutTagsAnyParameterOrInputMayBeTheDestination(t *testing.T) {
	classes, err := host.NewCatalogue(agents.Define[untagged]("untagged", ""), agents.Define[tagged]("tagged", ""))
	if err != nil {
		t.Fatal(err)
	}
	model := func(class, server, gain, producer string) *spec.Model {
		return &spec.Model{Agents: []spec.Agent{
			{Name: producer, Shape: &agents.Shape{Attributes: []agents.Attribute{{Name: "value"}}}},
			{
				Name: "a", Class: class, Inputs: []spec.Input{{}}, Shape: &agents.Shape{Inputs: []agents.Binding{{Label: "in"}}},
				Params: []agents.Param{{Name: "server", Value: server}, {Name: "password", Env: "PW"}, {Name: "gain", Value: gain}},
			},
		}}
	}
	for _, c := range []struct {
		class, server, gain, producer string
		allowed                       bool
	}{
		{"untagged", "plant", "1", "x", true}, {"untagged", "plant", "2", "x", false}, {"untagged", "plant", "1", "y", false},
		{"untagged", "allowed", "1", "x", false}, {"tagged", "allowed", "1", "x", true},
		{"tagged", "plant", "2", "y", true}, {"tagged", "other", "1", "x", false},
	} {
		err := Secrets{
			Classes: classes, Earlier: []*spec.Model{model(c.class, "plant", "1", "x")}, Approved: func(string) bool { return false },
			Allowed: func(_, address string) bool { return address == "allowed" },
		}.Check(model(c.class, c.server, c.gain, c.producer), "")
		if (err == nil) != c.allowed {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
