package metrics

import (
	"fmt"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/node"
)

func TestSeriesAreBoundedAndStillAddUp(t *testing.T) {
	var v node.Vitals
	for m := range 3 * maxModels {
		model := managers.ModelStatus{Name: fmt.Sprint("m", m)}
		for a := range 150 {
			model.Agents = append(model.Agents, managers.AgentStatus{Name: fmt.Sprint("a", a), State: "running", Steps: 2})
		}
		v.Models = append(v.Models, model)
	}
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(collect(v))
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	steps := 0.0
	for _, family := range families {
		if n := len(family.Metric); n > maxAgents+maxModels+1 {
			t.Errorf("%s has %d series", family.GetName(), n)
		}
		for _, m := range family.Metric {
			if family.GetName() == "tsdl_agent_steps_total" {
				steps += m.Counter.GetValue()
			}
		}
	}
	if steps != 3*maxModels*150*2 {
		t.Errorf("the series add up to %v steps", steps)
	}
}
