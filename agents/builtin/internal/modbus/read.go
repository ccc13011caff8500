package modbus

import (
	"cmp"
	"errors"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/actuator"
)

var readClass = agents.Define[read]("modbus.read", `Polls a Modbus device once each period.`+"\n\n```xml"+`
<agent name="tank" class="modbus.read" period="200ms">
  <parameter name="address">plc1:502</parameter>
  <parameter name="registers">
    level   = input 0 float32
    temp    = input 2 int16 scale=0.1
    running = coil 0
  </parameter>
</agent>
`+"```"+`

Neighbouring registers are read in one request. While the device cannot be reached, the attributes keep their last
values but are stale, and `+"`platform status`"+` shows an outage. The agent keeps trying. See [Modbus](modbus.md).`, agents.Blocking|agents.Live)

type read struct {
	device
	Registers string `param:"registers" required:"true" doc:"Each line has a name, =, a table (coil, discrete, holding, input), an address from 0, and optionally a type (uint16, int16, uint32, int32, uint64, int64, float32, float64, text), scale=N, offset=N, factor=NAME, bit=N, words=N, word-order=low-first and byte-order=low-first."`

	Values []agents.Output `output:"*" doc:"One for each register: a bool for a bit, a string for text, an int for an unscaled integer, else a float."`
	// These hold the last good values. Ints has those that a float would round.
	Last  map[string]float64 `state:"last"`
	Ints  map[string]int64   `state:"ints"`
	Texts map[string]string  `state:"texts"`

	env    agents.Env
	poller *poller
}

func (r *read) Declare(s *agents.Shape) error {
	if s.Secret("registers") {
		return r.check(s)
	}
	list, err := parseRegisters(r.Registers, r.WordOrder)
	errs := []error{r.check(s), err}
	for _, reg := range list {
		s.AddAttribute(reg.name, reg.attributeType())
		if reg.safe.Type != agents.Unknown {
			errs = append(errs, agents.BadParam("registers", "%s has a safe value, which only modbus.write can use", reg.name))
		}
	}
	return errors.Join(errs...)
}

func (r *read) Start(env agents.Env) error {
	list, err := parseRegisters(r.Registers, r.WordOrder)
	if err = errors.Join(err, r.parseAddress()); err != nil {
		return err
	}
	readings := make([]*reading, len(list))
	for i, reg := range list {
		readings[i] = &reading{register: reg, value: r.saved(reg)}
	}
	r.env, r.poller = env, newPoller(&r.device, readings)
	return nil
}

// saved returns a register's value from the state, if that has one for its type.
func (r *read) saved(reg *register) agents.Value {
	t := reg.attributeType()
	number, known := r.Last[reg.name]
	if text, saved := r.Texts[reg.name]; saved && t == agents.String {
		return agents.Value{Type: t, Text: text}
	}
	switch {
	case !known || t == agents.String:
		return agents.Value{}
	case t == agents.Bool:
		return agents.Value{Type: t, Bool: number != 0}
	case t == agents.Int:
		return agents.Value{Type: t, Int: cmp.Or(r.Ints[reg.name], int64(number))}
	}
	return agents.Value{Type: t, Float: number}
}

func (r *read) Save() error {
	r.Last, r.Ints, r.Texts = map[string]float64{}, map[string]int64{}, map[string]string{}
	for _, m := range r.poller.readings {
		switch v := m.value; v.Type {
		case agents.Unknown:
		case agents.String:
			r.Texts[m.name] = v.Text
		default:
			r.Last[m.name] = actuator.Number(v)
			if max(v.Int, -v.Int) > 1<<53 {
				r.Ints[m.name] = v.Int
			}
		}
	}
	return nil
}

func (r *read) Step(agents.Tick) error {
	r.poller.poll()
	var outage error
	for i, m := range r.poller.readings {
		outage = cmp.Or(outage, m.fault)
		if m.value.Type != agents.Unknown {
			r.Values[i].SetValue(m.value)
			r.Values[i].SetStale(m.fault != nil)
		}
	}
	r.env.Outage(outage)
	return nil
}

func (r *read) Close() error {
	r.disconnect()
	return nil
}
