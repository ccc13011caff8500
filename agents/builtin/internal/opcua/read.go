package opcua

import (
	"cmp"
	"errors"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/uaclient"
)

var readClass = agents.Define[read]("opcua.read", `Subscribes to variables of an OPC UA server, and writes each change with the source's time.`+"\n\n```xml"+`
<agent name="tank" class="opcua.read">
  <parameter name="endpoint">opc.tcp://plc1:4840</parameter>
  <parameter name="ca">plc1.der</parameter>
  <parameter name="nodes">
    level        = ns=2;s=Tank.Level
    running:bool = ns=2;i=1007
  </parameter>
</agent>
`+"```"+`

An attribute is stale while the server calls its value bad or uncertain, and while the server cannot be
reached. The connection is signed and encrypted, so name the server's certificate with `+"`fingerprint`"+` or `+"`ca`"+`.
`+"`platform browse`"+` lists a server's variables in the form that `+"`nodes`"+` takes. See [OPC UA](opcua.md).`, agents.SelfTimed|agents.Live)

type read struct {
	uaclient.Params
	Nodes    string        `param:"nodes" required:"true" doc:"Each line is NAME = NODE-ID, or NAME:TYPE = NODE-ID. The type is float unless it is int, bool, string or floats."`
	Interval time.Duration `param:"interval" default:"100ms" min:"1ms" max:"10s" doc:"How often the server samples the variables, and reports their changes."`
	Queue    int           `param:"queue" default:"100" min:"1" max:"100000" doc:"How many changes of each variable the server keeps until they are fetched."`
	Coalesce time.Duration `param:"coalesce" default:"10ms" min:"0" doc:"Changes of different variables within this time form one sample, which has the time of the last."`
	Timeout  time.Duration `param:"timeout" default:"5s" min:"1ms" doc:"How long to wait for a connection, or for a report that is due."`

	Values []agents.Output `output:"*" doc:"One for each node."`

	env    agents.Env
	inbox  agents.Inbox
	byName map[string]*agents.Output
}

func (r *read) Declare(s *agents.Shape) error {
	if s.Secret("nodes") {
		return check(&r.Params, s)
	}
	list, err := parseNodes(r.Nodes)
	errs := []error{check(&r.Params, s), err}
	for _, v := range list {
		s.AddAttribute(v.name, v.attributeType())
		if v.safe != nil {
			errs = append(errs, agents.BadParam("nodes", "%s has a safe value, which only opcua.write can use", v.name))
		}
	}
	return errors.Join(errs...)
}

func (v *variable) attributeType() agents.Type { return cmp.Or(v.declared, agents.Float) }

func (r *read) Bind(s *agents.Shape) error {
	if s.Period > 0 {
		return errors.New("it steps whenever a variable changes, so it takes no period; set interval instead")
	}
	return nil
}

func (r *read) Start(env agents.Env) error {
	list, badNodes := parseNodes(r.Nodes)
	config, err := r.Load(env.Shape().Files, nil)
	if err = errors.Join(err, badNodes); err != nil {
		return err
	}
	r.env, r.byName = env, make(map[string]*agents.Output, len(list))
	s := &source{client: uaclient.New(config, r.Timeout), interval: r.Interval, queue: r.Queue, coalesce: r.Coalesce, items: make([]item, len(list))}
	for i, v := range list {
		r.byName[v.name], s.items[i].variable = &r.Values[i], v
	}
	r.inbox, err = agents.OpenInbox(env, s, agents.InboxOptions{})
	return err
}

func (r *read) Step(agents.Tick) error {
	packet, found := r.inbox.Take()
	if !found {
		return nil
	}
	if packet.Address == outageAddress {
		for i := range r.Values {
			r.Values[i].Invalidate()
		}
		return nil
	}
	at, err := readSample(packet.Data, r.apply)
	if at != 0 {
		r.env.SetTime(time.Unix(0, at))
	}
	if err != nil {
		return agents.BadSample(err)
	}
	return nil
}

// apply writes a change, unless an update has since removed its attribute or given that another type.
func (r *read) apply(name []byte, c *change) {
	if c.misdated {
		r.env.Late(1)
	}
	if c.quality == misfit {
		r.env.Skip(1)
	}
	switch out := r.byName[string(name)]; {
	case out == nil:
	case c.quality >= bad:
		out.Invalidate()
	case c.value.Type == out.Type():
		out.SetValue(c.value)
		out.SetStale(c.quality == uncertain)
	}
}
