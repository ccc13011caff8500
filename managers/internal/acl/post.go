// Package acl carries FIPA ACL conversations between managers, and to agents.
package acl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
	"github.com/tsdlplatform/tsdl-platform/managers/protocol"
)

// The managers' own ontologies.
const (
	// Management runs between the global manager and local ones, and follows fipa-request.
	Management = "management"
	// Monitoring lets a local manager ask another for its status, and follows fipa-query.
	// It also carries each node's measurements to the leader.
	Monitoring = "monitoring"
	// Leasing lets a local manager ask the voters how far their logs have come, to renew its leases.
	Leasing = "leasing"
	// Following lets a node whose disk is full or slow ask the leader for the cluster's state.
	Following = "following"
	// Allocation runs between local managers, and follows the contract net protocol.
	Allocation = "allocation"
)

// Global is the name of the global manager. A local manager has its node's name, which never
// holds a slash, and an agent is MODEL/AGENT.
const Global = "/global"

// A Letter is a message together with its content in typed form.
type Letter struct {
	agents.Message
	Request *contract.Request
	Change  *contract.Change
	// Runs answers a query for status, by the deployments' IDs.
	Runs map[string]contract.RunStatus
	// Usage and Negotiation go with that answer. Usage alone is a report.
	Usage       *contract.Usage
	Negotiation *contract.Negotiation
	// Queue goes with that answer too, and counts the tasks that wait.
	Queue int
	// Tree does so too.
	Tree *contract.Branch
	// Disk says what is wrong with the node's disk, if anything.
	Disk string
	// Halted says why the node has stopped following its cluster, if it has.
	Halted string
	// Unready says why the node is not ready, if it is not.
	Unready string
	// State answers a query in the following ontology, in its stored form.
	State []byte
	// Outvoted is how far the node's date is ahead of the cluster's, if they differ.
	Outvoted time.Duration
	// Line says that the notes of a [Courier] follow on the connection.
	Line bool
	// Fault goes with refuse and failure.
	Fault contract.Fault
}

// A Handler answers a letter, with inform unless it chooses another performative. It calls agree
// once it has accepted a request: an error before then is a refusal, and one after it a failure.
type Handler func(ctx context.Context, l *Letter, agree func()) (Letter, error)

// A Conn carries whole messages to and from another node.
type Conn interface {
	Send([]byte) error
	Recv() ([]byte, error)
}

// A Post is one node's end of all conversations.
type Post struct {
	Node string
	// Dial reaches the post of another node, until ctx ends.
	Dial func(ctx context.Context, node string) (Conn, error)
	// Agents handles the letters to this node's agents.
	Agents Handler
	Trace  Trace

	handlers map[route]Handler
	lines    map[string]func(Conn) error
	serial   atomic.Uint64
}

type route struct{ receiver, ontology string }

// Handle registers a receiver's handler for an ontology, before any letter is sent.
func (p *Post) Handle(receiver, ontology string, h Handler) {
	if p.handlers == nil {
		p.handlers = map[route]Handler{}
	}
	p.handlers[route{receiver, ontology}] = h
}

// Request holds a conversation in the management ontology with a receiver on the given node.
func (p *Post) Request(ctx context.Context, node, sender, receiver string, req *contract.Request) (Letter, error) {
	last, err := p.Converse(ctx, node, &Letter{Request: req, Message: agents.Message{
		Performative: agents.Request, Sender: sender, Receivers: []string{receiver}, Content: req.String(),
		Ontology: Management, Protocol: "fipa-request",
	}})
	if err == nil && last.Performative != agents.Inform {
		err = last.Fault.Errorf("%s", last.Content)
	}
	return last, err
}

// Converse starts a conversation with a letter, and returns the reply that ends it.
func (p *Post) Converse(ctx context.Context, node string, l *Letter) (last Letter, err error) {
	id := fmt.Sprintf("c%d.%s", p.serial.Add(1), p.Node)
	l.ConversationID, l.ReplyWith = cmp.Or(l.ConversationID, id), cmp.Or(l.ReplyWith, id)
	l.ReplyBy, _ = ctx.Deadline()
	p.Trace.record(l, l)
	if node == p.Node {
		p.deliver(ctx, l, func(reply *Letter) { last = *reply })
		return last, nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	conn, err := p.Dial(ctx, node)
	if err == nil {
		err = send(conn, l)
	}
	for err == nil && (last.Performative == "" || last.Performative == agents.Agree && l.Ontology == Management) {
		last, err = receive(conn)
	}
	if err != nil {
		return last, contract.Unavailable.Errorf("no answer from node %s: %v", node, err)
	}
	return last, nil
}

// Serve answers the conversation that another node starts on conn.
func (p *Post) Serve(ctx context.Context, conn Conn) error {
	l, err := receive(conn)
	if err != nil {
		return err
	}
	if serve := p.lines[l.Ontology]; l.Line && serve != nil {
		return serve(conn)
	}
	if len(l.Receivers) != 1 {
		return errors.New("a letter needs one receiver")
	}
	p.deliver(ctx, &l, func(reply *Letter) { err = cmp.Or(err, send(conn, reply)) })
	return err
}

func (p *Post) deliver(ctx context.Context, l *Letter, out func(*Letter)) {
	reply := func(answer Letter) {
		p.Trace.record(&answer, l)
		out(&answer)
	}
	receiver := l.Receivers[0]
	h := p.handlers[route{receiver, l.Ontology}]
	if strings.Index(receiver, "/") > 0 {
		h = p.Agents
	} else if h == nil || l.Ontology == Management && l.Request == nil {
		reply(Letter{Message: l.Reply(agents.NotUnderstood, fmt.Sprintf("(unknown :ontology %q)", l.Ontology)), Fault: contract.Wrong})
		return
	}
	onError := agents.Refuse
	answer, err := h(ctx, l, func() {
		onError = agents.Failure
		reply(Letter{Message: l.Reply(agents.Agree, l.Content)})
	})
	switch {
	case err != nil:
		answer = Letter{Message: l.Reply(onError, err.Error()), Fault: contract.FaultOf(err)}
	case answer.Performative == "":
		answer.Message = l.Reply(agents.Inform, "(done "+l.Content+")")
	}
	reply(answer)
}

var letterCodec = protocol.For[Letter]("Letter")

func send(conn Conn, l *Letter) error { return conn.Send(letterCodec.Encode(l)) }

func receive(conn Conn) (Letter, error) {
	data, err := conn.Recv()
	if err != nil {
		return Letter{}, err
	}
	return letterCodec.Decode(data)
}
