// Troubled serves a class that has whichever trouble its parameter names.
package main

import (
	"errors"
	"os"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/plugins"
)

type troubled struct {
	Trouble string `param:"trouble" default:"none" doc:"One of none, outage, blip, failure and crash."`

	env   agents.Env
	steps int
}

func (a *troubled) Start(env agents.Env) error {
	a.env = env
	return nil
}

func (a *troubled) Step(agents.Tick) error {
	a.steps++
	switch {
	case a.Trouble == "outage":
		a.env.Outage(errors.New("no answer"))
	case a.Trouble == "blip" && a.steps == 20:
		a.env.Outage(errors.New("a moment"))
		a.env.Outage(nil)
	case a.Trouble == "failure":
		return errors.New("it broke")
	case a.Trouble == "crash" && a.steps == 20:
		os.Exit(3)
	}
	return nil
}

func main() { plugins.Serve(agents.Define[troubled]("troubled", "Has trouble.")) }
