// Summer is a plugin that adds up its input. A test makes other builds of it by appending a line to its
// executable: the build's edition, and perhaps a flaw.
package main

import (
	"bytes"
	"errors"
	"os"
	"strings"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/plugins"
)

var edition string

type summer struct {
	N       agents.In[float64]  `input:"n"`
	Last    agents.Out[float64] `output:"last"`
	Total   agents.Out[float64] `output:"sum"`
	Edition agents.Out[string]  `output:"edition"`
	Sum     float64             `state:"sum"`
}

func (s *summer) Start(env agents.Env) error {
	if strings.HasSuffix(edition, "fails "+env.Name()) {
		return errors.New("the sensor is unknown")
	}
	return nil
}

func (s *summer) Step(agents.Tick) error {
	s.Sum += s.N.Get()
	s.Last.Set(s.N.Get())
	s.Total.Set(s.Sum)
	s.Edition.Set(edition)
	return nil
}

// retyped is a summer whose state has a type to which the sum cannot be converted.
type retyped struct {
	N       agents.In[float64]  `input:"n"`
	Last    agents.Out[float64] `output:"last"`
	Total   agents.Out[float64] `output:"sum"`
	Edition agents.Out[string]  `output:"edition"`
	Sum     string              `state:"sum"`
}

func (*retyped) Step(agents.Tick) error { return nil }

func main() {
	path, _ := os.Executable()
	program, _ := os.ReadFile(path)
	if _, line, found := bytes.Cut(program[max(len(program)-64, 0):], []byte("\nedition ")); found {
		edition = string(line)
	}
	if edition == "exits" {
		os.Exit(3)
	}
	class := agents.Define[summer]("summer", "Adds up its input.")
	if edition == "retyped" {
		class = agents.Define[retyped]("summer", "Does nothing.")
	}
	plugins.Serve(class)
}
