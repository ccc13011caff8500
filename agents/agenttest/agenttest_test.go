package agenttest_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/agenttest"
)

// A meter adds up its fresh inputs, and writes the total to each attribute that it is given.
type meter struct {
	Names   []string           `param:"names" default:"total"`
	Every   time.Duration      `param:"every"`
	X       agents.In[float64] `input:"x"`
	Pause   agents.In[bool]    `input:"pause" optional:"true"`
	Outputs []agents.Output    `output:"*"`
	Total   float64            `state:"total"`
	env     agents.Env
}

var class = agents.Define[meter]("meter", "Adds.")

func (m *meter) Declare(s *agents.Shape) error {
	for _, name := range m.Names {
		s.AddAttribute(name, agents.Float)
	}
	if len(m.Names) == 0 {
		return agents.BadParam("names", "it is empty")
	}
	return nil
}

func (m *meter) Start(env agents.Env) error { m.env = env; return nil }

func (m *meter) Step(t agents.Tick) error {
	if m.Every > 0 {
		m.env.WakeAt(t.Elapsed + m.Every)
	}
	switch {
	case m.X.Get() < 0:
		return errors.New("negative")
	case m.Pause.Get():
		m.env.Drop(1)
		return nil
	case m.X.Fresh():
		m.Total += m.X.Get()
	}
	for i := range m.Outputs {
		m.Outputs[i].SetFloat(m.Total)
	}
	return nil
}

func (*meter) Ontologies() []string { return []string{"reset"} }

func (m *meter) Receive(agents.Message) (agents.Message, error) {
	reply := agents.Message{Content: fmt.Sprint(m.Total)}
	m.Total = 0
	m.env.Wake()
	return reply, nil
}

func expect(t *testing.T, want string, got ...any) {
	t.Helper()
	if text := fmt.Sprintln(got...); text != want+"\n" {
		t.Errorf("got %swant %s", text, want)
	}
}

func feed(a *agenttest.Agent, x int) {
	a.Set("x", x)
	a.Step(time.Second)
}

func TestStepsAndQuality(t *testing.T) {
	a := agenttest.Start(t, class, agenttest.Input("pause", agents.Bool))
	expect(t, "unknown", a.Get("total").Type)
	feed(a, 2)
	a.SetStale("x")
	a.Step(time.Second)
	expect(t, "2 true true", a.Get("total"), a.Written("total"), a.Stale("total"))
	a.Set("pause", true)
	feed(a, 5)
	expect(t, "2 false 1 3s", a.Get("total"), a.Written("total"), a.Notes().Dropped, a.Elapsed())
	a.Set("x", -1.0)
	expect(t, "negative", a.TryStep(0))
}

func TestTimers(t *testing.T) {
	a := agenttest.Start(t, class, agenttest.Param("every", "2s"), agenttest.Input("pause", agents.Bool))
	expect(t, "false false", a.Next(), a.Await(0))
	a.Set("pause", true)
	a.Step(0)
	a.Advance(5 * time.Second)
	expect(t, "3 5s", a.Notes().Dropped, a.Elapsed())
	a.Update()
	expect(t, "true 6s", a.Next(), a.Elapsed())
}

func TestUpdateMatchesByName(t *testing.T) {
	a := agenttest.Start(t, class)
	feed(a, 2)
	a.Update(agenttest.Param("names", "added total"), agenttest.Input("pause", agents.Bool))
	expect(t, "unknown 2", a.Get("added").Type, a.Get("total"))
	feed(a, 3)
	expect(t, "5", a.Get("added"))
}

func TestResumeGoesBack(t *testing.T) {
	a := agenttest.Start(t, class)
	feed(a, 2)
	checkpoint := a.Save()
	feed(a, 10)
	a.Resume(checkpoint)
	feed(a, 1)
	expect(t, "3", a.Get("total"))
}

func TestSend(t *testing.T) {
	a := agenttest.Start(t, class)
	feed(a, 2)
	reply := a.Send(agents.Message{Performative: agents.Request, Ontology: "reset"})
	expect(t, "inform 2 2", reply.Performative, reply.Content, a.Get("total"))
	expect(t, "true 0", a.Next(), a.Get("total"))
}

func TestCheck(t *testing.T) {
	shape, err := agenttest.Check(class, agenttest.Period(time.Second), agenttest.RealTime())
	expect(t, "<nil> 1s false x", err, shape.Period, shape.Virtual, shape.Inputs[0].Label)
	_, err = agenttest.Check(class, agenttest.Param("names", ""))
	expect(t, `parameter "names": it is empty`, err)
}
