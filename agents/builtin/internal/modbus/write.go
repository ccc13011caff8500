package modbus

import (
	"errors"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/actuator"
)

var writeClass = agents.Define[write]("modbus.write", `Writes its inputs to a Modbus device, and a safe value when it cannot trust them.`+"\n\n```xml"+`
<agent name="drive" class="modbus.write">
  <input name="control" as="speed" max-age="1s"/>
  <parameter name="address">plc1:502</parameter>
  <parameter name="registers">speed = holding 0 uint16 scale=0.1</parameter>
  <parameter name="safe">0</parameter>
</agent>
`+"```"+`

The agent sends only the newest value, and sends it again after a lost connection. It limits a value to the register's range.

A register gets its safe value while its input is stale, has no value, or is NaN or infinite. It also gets it when the agent
is held or stopped, and just before the agent loses its [lease](cluster.md#actuators) in a cluster. A register that has no
safe value is then left as it is. See [Modbus](modbus.md).`, actuator.Traits)

type write struct {
	device
	Registers string `param:"registers" required:"true" doc:"Each input has a line with its label, =, a table (coil, holding), an address from 0, and optionally a type (uint16, int16, uint32, int32, uint64, int64, float32, float64, text), scale=N, offset=N, bit=N, words=N, word-order=low-first, byte-order=low-first and safe=N."`
	Safe      string `param:"safe" doc:"The safe value for each number or bit that has none in registers, in the input's units: a number, true or false."`

	Inputs []agents.Input `input:"*" doc:"The numbers, booleans and texts to write."`

	actuator.Writer
}

func (w *write) Declare(s *agents.Shape) error { return w.check(s) }

func (w *write) Bind(s *agents.Shape) error {
	if s.Secret("registers") {
		return nil
	}
	_, err := w.bind(s.Inputs)
	return err
}

// bind returns the register of each input.
func (w *write) bind(inputs []agents.Binding) (bound []*register, err error) {
	list, err := parseRegisters(w.Registers, w.WordOrder)
	if err != nil {
		return nil, err
	}
	var safe agents.Value
	if w.Safe != "" {
		if safe, err = actuator.ParseSafe(w.Safe); err != nil {
			return nil, agents.BadParam("safe", "%v", err)
		}
	}
	var errs []error
	for i, r := range list {
		if r.safe.Type == agents.Unknown && r.encoding != text {
			r.safe = safe
		}
		errs = append(errs, checkWritable(r, list[:i], inputs))
	}
	for _, in := range inputs {
		switch i := slices.IndexFunc(list, func(r *register) bool { return r.name == in.Label }); {
		case i < 0:
			errs = append(errs, agents.BadInput(in.Label, "no register has this name; choose the input's label with as"))
		case in.Type != agents.Unknown && !list[i].holds(in.Type):
			errs = append(errs, agents.BadInput(in.Label, "its register cannot hold a value of type %s", in.Type))
		default:
			bound = append(bound, list[i])
		}
	}
	return bound, errors.Join(errs...)
}

func (r *register) holds(t agents.Type) bool {
	if r.encoding == text {
		return t == agents.String
	}
	return t.Feeds(agents.Float)
}

func checkWritable(r *register, earlier []*register, inputs []agents.Binding) error {
	switch {
	case r.table != coil && r.table != holding:
		return agents.BadParam("registers", "%s is in the read-only table %s; use coil or holding", r.name, r.table)
	case r.factor != nil:
		return agents.BadParam("registers", "%s has a factor, which only modbus.read can use; give it a scale", r.name)
	case r.bit != noBit && r.words > 1:
		return agents.BadParam("registers", "a bit is written within one register, so give %s the address of that and no type", r.name)
	}
	if i := slices.IndexFunc(earlier, r.overlaps); i >= 0 {
		return agents.BadParam("registers", "%s and %s overlap", earlier[i].name, r.name)
	}
	if !slices.ContainsFunc(inputs, func(in agents.Binding) bool { return in.Label == r.name }) {
		return agents.BadParam("registers", "no input has the label %q", r.name)
	}
	if r.safe.Type != agents.Unknown {
		if _, fits := r.encode(r.safe); !fits {
			return agents.BadParam("registers", "the safe value %v is beyond the range of %s", r.safe, r.name)
		}
	}
	return nil
}

func (r *register) overlaps(other *register) bool {
	if other.table != r.table || other.address >= r.end() || r.address >= other.end() {
		return false
	}
	return r.bit == noBit || other.bit == noBit || r.mask() == other.mask()
}

// mask returns the word in which only the register's bit is set.
func (r *register) mask() uint16 { return r.reorder([]uint16{1 << r.bit})[0] }

func (w *write) Start(env agents.Env) error {
	registers, err := w.bind(env.Shape().Inputs)
	if err = errors.Join(err, w.parseAddress()); err != nil {
		return err
	}
	out := &outputs{device: &w.device, log: env.Log()}
	var safe []agents.Value
	for _, r := range registers {
		out.list, safe = append(out.list, output{register: r}), append(safe, r.safe)
		if r.safe.Type != agents.Unknown {
			w.safeValues++
		}
	}
	w.Drive(env, w.Inputs, safe, out)
	return nil
}
