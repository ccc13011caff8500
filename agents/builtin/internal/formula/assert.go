package formula

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

var assertClass = agents.Define[assert]("assert", `Ends the run with exit code 1 when a condition is false.`+"\n\n```xml"+`
<agent name="settled" class="assert">
  <input name="speed"/>
  <parameter name="that">abs(speed - 3000) &lt; 10</parameter>
  <parameter name="after">5s</parameter>
</agent>
`+"```"+`

Write the condition like a formula of `+"`expr`"+`. The message gives the time and the inputs' values. If the run ends
before the first check, a warning says so. A sample for which the condition cannot be calculated is a
[bad sample](language.md#failed-steps).`, agents.ReadsKey)

type assert struct {
	That  string        `param:"that" required:"true" doc:"The condition that must hold at every step."`
	After time.Duration `param:"after" default:"0" doc:"Time from the start during which nothing is checked."`
	scope
	Checked bool `state:"checked"`

	program *program
	env     agents.Env
}

func (a *assert) load(s *agents.Shape) *program {
	that := agents.Param{Name: "that", Value: a.That}
	if s.Secret(that.Name) {
		that = agents.Param{Name: that.Name, Env: "secret"}
	}
	return load([]agents.Param{that}, that.Name, s)
}

func (a *assert) Bind(s *agents.Shape) error {
	s.Location() // for the time of a failure
	return a.load(s).bind(s)
}

func (a *assert) Start(env agents.Env) error {
	a.env, a.program = env, a.load(env.Shape())
	return a.program.err
}

func (a *assert) Step(t agents.Tick) error {
	if t.Elapsed < a.After {
		return nil
	}
	a.begin(t)
	holds, err := a.program.run(&a.scope, nil)
	if err != nil {
		return fmt.Errorf("%w at %s", err, a.circumstances(t))
	}
	a.Checked = true
	if !holds {
		return agents.Fatal(fmt.Errorf("assertion failed: %s is false at %s", strings.Join(strings.Fields(a.That), " "), a.circumstances(t)))
	}
	return nil
}

func (a *assert) Close() error {
	if !a.Checked && !a.env.Continues() {
		a.env.Log().Warn("the assertion was never checked", "that", a.That, "after", a.After)
	}
	return nil
}

// circumstances gives the time and the inputs' values.
func (a *assert) circumstances(t agents.Tick) string {
	text := "t = " + strconv.FormatFloat(t.Elapsed.Seconds(), 'f', -1, 64) + " s"
	if dated := t.UnixNano != int64(t.Elapsed); dated {
		text += " (" + t.Time().In(a.env.Shape().Location()).Format(time.RFC3339Nano) + ")"
	}
	for i, b := range a.env.Shape().Inputs {
		text += ", " + b.Label + " = " + describe(&a.Inputs[i])
	}
	return text
}

func describe(in *agents.Input) string {
	const longest = 200
	if !in.Has() {
		return "(no value)"
	}
	text := in.Value().String()
	if len(text) > longest {
		text = strings.ToValidUTF8(text[:longest], "") + "…"
	}
	if in.Type() == agents.String {
		text = strconv.Quote(text)
	}
	if in.Stale() {
		text += " (stale)"
	}
	return text
}
