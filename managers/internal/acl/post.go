// Package acl carries FIPA ACL conversations between managers.
package acl

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
)

// Management is the ontology between the two levels of managers.
const Management = "management"

// Global is the name of the global manager. A local manager has its node's name, which never
// holds a slash.
const Global = "/global"

// A Letter is a message together with its content in typed form.
type Letter struct {
	agents.Message
	Request *contract.Request
	Change  *contract.Change
	// Fault goes with refuse and failure.
	Fault contract.Fault
}

// A Handler answers a letter. It calls agree once it has accepted a request: an error before then
// is a refusal, and one after it a failure.
type Handler func(ctx context.Context, l *Letter, agree func()) (Letter, error)

// A Post is one node's end of all conversations.
type Post struct {
	node     string
	handlers map[route]Handler
	serial   atomic.Uint64
}

type route struct{ receiver, ontology string }

// NewPost returns a post without handlers.
func NewPost(node string) *Post { return &Post{node: node, handlers: map[route]Handler{}} }

// Handle registers a receiver's handler for an ontology, before any letter is sent.
func (p *Post) Handle(receiver, ontology string, h Handler) {
	p.handlers[route{receiver, ontology}] = h
}

// Request holds a fipa-request conversation in the management ontology.
func (p *Post) Request(ctx context.Context, sender, receiver string, req *contract.Request) (Letter, error) {
	id := fmt.Sprintf("c%d.%s", p.serial.Add(1), p.node)
	l := &Letter{Request: req, Message: agents.Message{
		Performative: agents.Request, Sender: sender, Receivers: []string{receiver}, Content: req.String(),
		Ontology: Management, Protocol: "fipa-request", ConversationID: id, ReplyWith: id,
	}}
	l.ReplyBy, _ = ctx.Deadline()
	var last Letter
	p.deliver(ctx, l, func(reply Letter) { last = reply })
	if last.Performative != agents.Inform {
		return last, last.Fault.Errorf("%s", last.Content)
	}
	return last, nil
}

func (p *Post) deliver(ctx context.Context, l *Letter, reply func(Letter)) {
	h := p.handlers[route{l.Receivers[0], l.Ontology}]
	if h == nil {
		reply(Letter{Message: l.Reply(agents.NotUnderstood, fmt.Sprintf("unknown ontology %q", l.Ontology)), Fault: contract.Wrong})
		return
	}
	onError := agents.Refuse
	answer, err := h(ctx, l, func() {
		onError = agents.Failure
		reply(Letter{Message: l.Reply(agents.Agree, l.Content)})
	})
	if err != nil {
		reply(Letter{Message: l.Reply(onError, err.Error()), Fault: contract.FaultOf(err)})
		return
	}
	answer.Message = l.Reply(agents.Inform, "(done "+l.Content+")")
	reply(answer)
}
