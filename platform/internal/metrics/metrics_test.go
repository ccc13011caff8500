package metrics

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/node"
)

// scrapeOnce returns a registry with one scrape, before which each agent has taken two steps.
func scrapeOnce(l *ledger, v node.Vitals) *prometheus.Registry {
	s, registry := collect(v), prometheus.NewPedanticRegistry()
	l.report(s, v.Models, func(each func(model, agent string, counts container.Counts)) {
		var counts container.Counts
		counts.Steps = 2
		for _, m := range v.Models {
			for _, a := range m.Agents {
				each(m.Name, a.Name, counts)
			}
		}
	})
	registry.MustRegister(s)
	return registry
}

func TestCountersNeverFallAndStillAddUpWhileAgentsComeAndGo(t *testing.T) {
	random, l := rand.New(rand.NewPCG(1, 2)), newLedger()
	latest, taken := map[string]float64{}, 0.0
	for round := range 30 {
		var v node.Vitals
		for _, m := range random.Perm(2 * maxModels)[:random.IntN(2*maxModels)] {
			model := managers.ModelStatus{Name: fmt.Sprint("m", m)}
			for _, a := range random.Perm(40)[:random.IntN(40)] {
				model.Agents = append(model.Agents, managers.AgentStatus{Name: fmt.Sprint("a", a), State: "running"})
				taken += 2
			}
			v.Models = append(v.Models, model)
		}
		families, err := scrapeOnce(l, v).Gather()
		if err != nil {
			t.Fatal(err)
		}
		for _, family := range families {
			if n := len(family.Metric); n > maxAgents+maxModels+1 {
				t.Fatalf("%s has %d series", family.GetName(), n)
			}
			if family.GetName() != "tsdl_agent_steps_total" {
				continue
			}
			for _, m := range family.Metric {
				name, value := m.Label[1].GetValue()+"/"+m.Label[0].GetValue(), m.Counter.GetValue()
				if value < latest[name] {
					t.Fatalf("in round %d, %s fell from %v to %v", round, name, latest[name], value)
				}
				latest[name] = value
			}
		}
		sum := 0.0
		for _, value := range latest {
			sum += value
		}
		if sum != taken {
			t.Fatalf("in round %d, the series add up to %v of %v steps", round, sum, taken)
		}
	}
	if latest[others+"/"+others] == 0 {
		t.Error("no model was ever summed")
	}
}

func TestNamesFollowTheConventions(t *testing.T) {
	v := node.Vitals{Raft: new(managers.Raft)}
	if err := json.Unmarshal([]byte(`{"load": {}, "negotiation": {}, "tree": {}}`), &v.Node); err != nil {
		t.Fatal(err)
	}
	v.Models = []managers.ModelStatus{{Name: "m"}}
	v.Models[0].Agents = []managers.AgentStatus{{Name: "a", State: "running", Keys: 1}}
	families, err := scrapeOnce(newLedger(), v).Gather()
	if err != nil {
		t.Fatal(err)
	}
	if problems, err := promlint.NewWithMetricFamilies(families).Lint(); err != nil || len(problems) > 0 {
		t.Error(problems, err)
	}
}
