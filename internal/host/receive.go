package host

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

// RefusedOntology is that in which an agent with a queue lists the packets that it has set aside.
const RefusedOntology = "refused"

// Receive gives a message to the agent between two steps, and returns the reply, which is
// addressed. It leaves the agent's attributes as they were.
func (in *Instance) Receive(m agents.Message) agents.Message {
	answer := in.answer(m)
	reply := m.Reply(cmp.Or(answer.Performative, agents.Inform), answer.Content)
	reply.Sender = cmp.Or(reply.Sender, in.run.Model+"/"+in.Spec.Name)
	reply.ReplyWith, reply.ReplyBy = answer.ReplyWith, answer.ReplyBy
	return reply
}

func (in *Instance) answer(m agents.Message) (answer agents.Message) {
	if m.Ontology == RefusedOntology && in.connectors != nil && !slices.Contains(in.class.Ontologies, m.Ontology) {
		if list, ok := in.connectors.Refused(); ok {
			return m.Reply(agents.Inform, list)
		}
	}
	switch known := in.class.Ontologies; {
	case len(known) == 0:
		return m.Reply(agents.NotUnderstood, fmt.Sprintf("class %s takes no messages", in.class.Name))
	case !slices.Contains(known, m.Ontology):
		return m.Reply(agents.NotUnderstood, fmt.Sprintf("class %s has no ontology %q; it has %s", in.class.Name, m.Ontology, strings.Join(known, ", ")))
	case !in.started:
		return m.Reply(agents.Failure, fmt.Sprintf("agent %q has failed", in.Spec.Name))
	}
	defer copy(in.Cells, slices.Clone(in.Cells))
	err := Guard(func() (err error) {
		answer, err = in.Agent.(agents.Receiver).Receive(m)
		return err
	})
	if err != nil {
		return m.Reply(agents.Failure, in.conceal(err.Error()))
	}
	answer.Content = in.conceal(answer.Content)
	return answer
}
