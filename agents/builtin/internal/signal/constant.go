package signal

import (
	"cmp"
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/fields"
)

var constantClass = agents.Define[constant]("constant", `Writes a fixed value.`+"\n\n```xml"+`
<agent name="target" class="constant"><parameter name="value">21.5</parameter></agent>
`+"```"+`

Without a period, the agent writes at the start and whenever `+"`platform set`"+` changes the value. For a value
that operators set, use a `+"`setpoint`"+`, which also has limits.

Without `+"`type`"+`, a number is a float, `+"`true`"+` and `+"`false`"+` are bools, and other text is a string. A whole number that
a float cannot hold exactly is an int. A value from the environment is a float. Text that looks like a
mistyped number, such as `+"`1,5`"+`, is refused.`, agents.SelfStarting)

type constant struct {
	Text    string          `param:"value" required:"true" doc:"The value to write."`
	Type    string          `param:"type" enum:"float int bool string floats" doc:"The value's type, if it should not be inferred."`
	Outputs []agents.Output `output:"*" doc:"One attribute, called value."`

	value agents.Value
}

var numberLike = regexp.MustCompile(`^[-+−]*[.,]?\d[\d.,'_\s\x{a0}]*([eE][-+]?\d*)?$`)

func (c *constant) Declare(s *agents.Shape) error {
	typ := agents.Float
	if !s.Secret("value") {
		typ = inferType(c.Text)
	}
	typ = cmp.Or(fields.TypeNamed(c.Type), typ)
	s.AddAttribute("value", typ)
	if s.Secret("value") {
		return nil
	}
	return c.parse(typ)
}

func inferType(text string) agents.Type {
	const maxExact = 1 << 53
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil && (whole > maxExact || whole < -maxExact) {
		return agents.Int
	}
	if _, err := strconv.ParseFloat(text, 64); !errors.Is(err, strconv.ErrSyntax) || numberLike.MatchString(text) {
		return agents.Float
	}
	if strings.EqualFold(text, "true") || strings.EqualFold(text, "false") {
		return agents.Bool
	}
	return agents.String
}

func parseLiteral(typ agents.Type, text string) (agents.Value, error) {
	if typ == agents.Bool {
		text = strings.ToLower(text)
	}
	return agents.ParseValue(typ, text)
}

func (c *constant) parse(typ agents.Type) (err error) {
	switch c.value, err = parseLiteral(typ, c.Text); {
	case err == nil:
		return nil
	case c.Type == "":
		return agents.BadParam("value", `%v; write it like 1234.5, or set "type" to string or floats`, err)
	}
	return agents.BadParam("value", "%v", err)
}

func (c *constant) Start(env agents.Env) error {
	if err := c.parse(c.Outputs[0].Type()); err != nil {
		return err
	}
	env.Wake()
	return nil
}

func (c *constant) Step(agents.Tick) error {
	c.Outputs[0].SetValue(c.value)
	return nil
}
