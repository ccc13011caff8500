package formula

import (
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/port"
)

// A Condition is a formula that is true or false, for a class that has such formulas within its
// parameters. It belongs to one agent.
type Condition struct {
	program *program
	scope   scope
}

// conditionName stands for the parameter's name in the error of a step.
const conditionName = "condition"

// NewCondition compiles a condition over the inputs of a shape. Call it from Bind, and again from
// Start. Its error is an [*Error].
func NewCondition(text string, s *agents.Shape) (*Condition, error) {
	p := load([]agents.Param{{Name: conditionName, Value: text}}, conditionName, s)
	if p.condition.err != nil {
		return nil, p.condition.err
	}
	return &Condition{program: p}, nil
}

// Valid reports whether every input that the condition reads has a value to act on. An input that
// it tests with stale does not count.
func (c *Condition) Valid(inputs []agents.Input) bool {
	if port.AllGood(inputs) {
		return true
	}
	for _, i := range c.program.condition.follows {
		if !inputs[i].Valid() {
			return false
		}
	}
	return true
}

// Interval tells how often to work the condition out while its inputs stay the same. It is zero
// unless the condition reads the time.
func (c *Condition) Interval() time.Duration {
	switch f := c.program.condition; {
	case f.bySecond:
		return time.Second
	case f.byMinute:
		return time.Minute
	}
	return 0
}

// Holds works the condition out for a step. Its error is a bad sample.
func (c *Condition) Holds(_ agents.Env, t agents.Tick, inputs []agents.Input) (bool, error) {
	c.scope.Inputs = inputs
	c.scope.begin(t)
	if c.program.counted {
		c.scope.renewBudget()
	}
	holds := c.program.condition.bool(&c.scope)
	err := c.scope.takeFault()
	return holds && err == nil, err
}
