package signal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/fields"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/numeric"
)

var setpointClass = agents.Define[setpoint]("setpoint", `Holds a value that an operator may set, within limits.`+"\n\n```xml"+`
<agent name="level" class="setpoint">
  <parameter name="value">2</parameter>
  <parameter name="min">0.5</parameter>
  <parameter name="max">3.5</parameter>
  <parameter name="unit">m</parameter>
</agent>
`+"```"+`

An operator changes the value with `+"`platform set MODEL/AGENT value=2.5`"+`. The new value is a
[setting](commands.md#settings), so it lasts through restarts and updates. A value is refused if it is beyond the limits,
not among the choices, NaN or infinite.

The `+"`value`"+` in the model's file decides the type: a number is a float, `+"`true`"+` and `+"`false`"+` are bools, and other text
is a string. Without a period, the agent writes at the start and at each change.`, agents.SelfStarting, agents.KeepsMemo)

type setpoint struct {
	Text    string          `param:"value" required:"true" doc:"The value to write."`
	Min     *float64        `param:"min" min:"-Inf" doc:"The least that a number may be."`
	Max     *float64        `param:"max" min:"-Inf" doc:"The most that a number may be."`
	Choices string          `param:"choices" doc:"The values that are allowed, with spaces or commas between them."`
	Unit    string          `param:"unit" doc:"The unit that is shown beside the value."`
	Outputs []agents.Output `output:"*" doc:"One attribute, called value."`

	value agents.Value
}

// Declare keeps the type of the model's value in the memo.
func (p *setpoint) Declare(s *agents.Shape) error {
	typ := cmp.Or(fields.TypeNamed(s.Memo), inferType(p.Text))
	s.Memo = typ.String()
	s.AddAttribute("value", typ)
	if len(s.Secrets) > 0 {
		return agents.BadParam(s.Secrets[0], "a setpoint takes nothing from the environment; use a constant")
	}
	return p.load(typ)
}

func (p *setpoint) load(typ agents.Type) (err error) {
	if p.value, err = parseLiteral(typ, p.Text); err != nil {
		return agents.BadParam("value", "%v", err)
	}
	if err := p.checkLimits(); err != nil {
		return err
	}
	return p.checkChoices()
}

func (p *setpoint) checkLimits() error {
	x := p.value.Float
	if p.value.Type == agents.Int {
		x = float64(p.value.Int)
	}
	switch isNumber := p.value.Type == agents.Float || p.value.Type == agents.Int; {
	case !isNumber && (p.Min != nil || p.Max != nil):
		return agents.BadParam("value", `%q is not a number, so it takes neither "min" nor "max"`, p.Text)
	case p.Min != nil && p.Max != nil && *p.Min > *p.Max:
		return agents.BadParam("max", "it must not be below min, which is %s", p.withUnit(*p.Min))
	case !numeric.Finite(x):
		return agents.BadParam("value", "it must be a finite number, not %s", p.Text)
	case p.Min != nil && x < *p.Min:
		return agents.BadParam("value", "it must be at least %s, not %s", p.withUnit(*p.Min), p.Text)
	case p.Max != nil && x > *p.Max:
		return agents.BadParam("value", "it must be at most %s, not %s", p.withUnit(*p.Max), p.Text)
	}
	return nil
}

func (p *setpoint) withUnit(x float64) string {
	return strings.TrimSpace(fmt.Sprint(agents.Value{Type: agents.Float, Float: x}, " ", p.Unit))
}

func (p *setpoint) checkChoices() error {
	choices := strings.Fields(p.Choices)
	if strings.Contains(p.Choices, ",") {
		choices = strings.Split(strings.Join(choices, " "), ",")
	}
	var allowed []string
	for _, text := range choices {
		choice, err := parseLiteral(p.value.Type, strings.TrimSpace(text))
		if err != nil {
			return agents.BadParam("choices", "%v; each must be a %v, like the value", err, p.value.Type)
		}
		allowed = append(allowed, choice.String())
	}
	if len(allowed) > 0 && !slices.Contains(allowed, p.value.String()) {
		return agents.BadParam("value", "%q is not one of %s", p.Text, strings.Join(allowed, ", "))
	}
	return nil
}

func (p *setpoint) Start(env agents.Env) error {
	env.Wake()
	return p.load(p.Outputs[0].Type())
}

func (p *setpoint) Step(agents.Tick) error {
	p.Outputs[0].SetValue(p.value)
	return nil
}
