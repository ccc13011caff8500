package opcua

import (
	"errors"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/actuator"
	"github.com/tsdlplatform/tsdl-platform/internal/uaclient"
)

var writeClass = agents.Define[write]("opcua.write", `Writes its inputs to variables of an OPC UA server, and a safe value when it cannot trust them.`+"\n\n```xml"+`
<agent name="drive" class="opcua.write">
  <input name="control" as="speed" max-age="1s"/>
  <parameter name="endpoint">opc.tcp://plc1:4840</parameter>
  <parameter name="ca">plc1.der</parameter>
  <parameter name="nodes">speed = ns=2;s=Pump.Speed safe=0</parameter>
</agent>
`+"```"+`

The agent sends only the newest value, and sends it again after a lost connection. It converts a value to the variable's
type, and limits it to that type's range.

A variable gets its safe value while its input is stale, has no value, or is NaN or infinite. It also gets it when the agent
is held or stopped, and just before the agent loses its [lease](cluster.md#actuators) in a cluster. See [OPC UA](opcua.md).`, actuator.Traits)

type write struct {
	uaclient.Params
	Nodes   string        `param:"nodes" required:"true" doc:"Each input has a line with LABEL = NODE-ID, and optionally safe=VALUE."`
	Safe    string        `param:"safe" doc:"The safe value for each number or bool that has none in nodes: a number, true or false."`
	Timeout time.Duration `param:"timeout" default:"2s" min:"1ms" max:"10s" doc:"How long to wait for a connection, or for the answer to a write."`

	Inputs []agents.Input `input:"*" doc:"The values to write."`

	actuator.Writer
}

func (w *write) Declare(s *agents.Shape) error { return check(&w.Params, s) }

func (w *write) Bind(s *agents.Shape) error {
	if s.Secret("nodes") {
		return nil
	}
	_, _, err := w.bind(s.Inputs)
	return err
}

// bind returns the target and the safe value of each input.
func (w *write) bind(inputs []agents.Binding) (targets []target, safe []agents.Value, err error) {
	list, err := parseNodes(w.Nodes)
	if err != nil {
		return nil, nil, err
	}
	var usual agents.Value
	if w.Safe != "" {
		if usual, err = actuator.ParseSafe(w.Safe); err != nil {
			return nil, nil, agents.BadParam("safe", "%v", err)
		}
	}
	var errs []error
	unbound, writers := map[string]variable{}, map[string]string{}
	for _, v := range list {
		if other, taken := writers[v.node.String()]; taken {
			errs = append(errs, agents.BadParam("nodes", "%s and %s are the same node", other, v.name))
		}
		unbound[v.name], writers[v.node.String()] = v, v.name
	}
	for _, in := range inputs {
		v, listed := unbound[in.Label]
		delete(unbound, in.Label)
		if !listed {
			errs = append(errs, agents.BadInput(in.Label, "no node has this name; choose the input's label with as"))
			continue
		}
		value, err := v.safeValue(in.Type, usual)
		targets, safe, errs = append(targets, target{variable: v, input: in.Type}), append(safe, value), append(errs, err)
	}
	for _, v := range list {
		if _, left := unbound[v.name]; left {
			errs = append(errs, agents.BadParam("nodes", "no input has the label %q", v.name))
		}
	}
	return targets, safe, errors.Join(errs...)
}

// safeValue checks that a variable suits an input's type, and returns its safe value for that.
func (v *variable) safeValue(input agents.Type, usual agents.Value) (safe agents.Value, err error) {
	number := input.Feeds(agents.Float)
	suits := v.declared == agents.Unknown || v.declared == input || number && v.declared.Feeds(agents.Float)
	switch {
	case input == agents.Unknown:
	case !suits:
		return safe, agents.BadInput(v.name, "its node is of type %s, and cannot hold a value of type %s", v.declared, input)
	case v.safe == nil && number:
		safe = usual
	case v.safe == nil:
	case number:
		safe, err = actuator.ParseSafe(*v.safe)
	default:
		safe, err = agents.ParseValue(input, *v.safe)
	}
	if err == nil && !actuator.Finite(safe) {
		err = errors.New("it is not finite")
	}
	if err != nil {
		return safe, agents.BadParam("nodes", "the safe value of %s: %v", v.name, err)
	}
	return safe, nil
}

func (w *write) Start(env agents.Env) error {
	targets, safe, badNodes := w.bind(env.Shape().Inputs)
	config, err := w.Load(env.Shape().Files, nil)
	if err = errors.Join(err, badNodes); err != nil {
		return err
	}
	w.Drive(env, w.Inputs, safe, &server{client: uaclient.New(config, w.Timeout), log: env.Log(), targets: targets})
	return nil
}
