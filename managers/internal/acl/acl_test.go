package acl

import (
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
)

// A queue is a connection that gives back what it was sent.
type queue [][]byte

func (q *queue) Send(data []byte) error {
	*q = append(*q, data)
	return nil
}

func (q *queue) Recv() (data []byte, err error) {
	if len(*q) == 0 {
		return nil, io.EOF
	}
	data, *q = (*q)[0], (*q)[1:]
	return data, nil
}

// A call has another post answer a letter as soon as it is sent.
type call struct {
	queue
	serve func(Conn) error
}

func (c *call) Send(data []byte) error { return errors.Join(c.queue.Send(data), c.serve(&c.queue)) }

// bothWays runs a test with a conversation between two nodes, and with one inside a node.
func bothWays(t *testing.T, test func(t *testing.T, from, to *Post)) {
	t.Run("remote", func(t *testing.T) {
		to := &Post{Node: "b"}
		test(t, &Post{Node: "a", Dial: func(ctx context.Context, _ string) (Conn, error) {
			return &call{serve: func(conn Conn) error { return to.Serve(ctx, conn) }}, nil
		}}, to)
	})
	t.Run("local", func(t *testing.T) {
		p := &Post{Node: "a"}
		test(t, p, p)
	})
}

func kept(t *testing.T, trace *Trace) (all []Traced) {
	t.Helper()
	if err := trace.Read(t.Context(), false, func(news []Traced) error { all = news; return nil }); err != nil {
		t.Fatal(err)
	}
	return all
}

func TestARequestFollowsItsProtocol(t *testing.T) {
	problem := contract.Unknown.Errorf("no such model")
	for _, c := range []struct {
		agrees bool
		err    error
		want   []agents.Performative
	}{
		{true, nil, []agents.Performative{agents.Agree, agents.Inform}},
		{true, problem, []agents.Performative{agents.Agree, agents.Failure}},
		{false, problem, []agents.Performative{agents.Refuse}},
	} {
		bothWays(t, func(t *testing.T, from, to *Post) {
			to.Handle(Global, Management, func(_ context.Context, l *Letter, agree func()) (Letter, error) {
				if c.agrees {
					agree()
				}
				return Letter{Change: &contract.Change{Model: l.Request.Model}}, c.err
			})
			last, err := from.Request(t.Context(), to.Node, "a", Global, &contract.Request{Action: contract.Stop, Model: "m"})
			if contract.FaultOf(err) != contract.FaultOf(c.err) || c.err == nil && (err != nil || last.Change.Model != "m") {
				t.Fatalf("got %+v, %v; want the error %v", last, err, c.err)
			}
			first := kept(t, &from.Trace)[0]
			var got []agents.Performative
			for _, m := range kept(t, &to.Trace) {
				if m.Sender == Global && m.ConversationID == first.ConversationID && m.InReplyTo == first.ReplyWith {
					got = append(got, m.Performative)
				}
			}
			if first.Content != "(stop :model m)" || first.ConversationID == "" || !slices.Equal(got, c.want) {
				t.Errorf("%v was answered with %v, want %v", first.Message, got, c.want)
			}
		})
	}
}

func TestOnlyAgentsGetOtherOntologies(t *testing.T) {
	bothWays(t, func(t *testing.T, from, to *Post) {
		to.Agents = func(context.Context, *Letter, func()) (Letter, error) { return Letter{}, nil }
		to.Handle(Global, Management, to.Agents)
		for _, c := range []struct {
			receiver, ontology string
			want               agents.Performative
		}{
			{"m/x", "weather", agents.Inform},
			{Global, "weather", agents.NotUnderstood},
			{Global, Management, agents.NotUnderstood}, // it holds no request
		} {
			m := agents.Message{Performative: agents.Request, Receivers: []string{c.receiver}, Ontology: c.ontology}
			if last, err := from.Converse(t.Context(), to.Node, &Letter{Message: m}); err != nil || last.Performative != c.want {
				t.Errorf("%v: got %q, %v; want %q", m, last.Performative, err, c.want)
			}
		}
	})
}

func TestAConversationThatBreaksOffIsUnavailable(t *testing.T) {
	p := &Post{Node: "a", Dial: func(context.Context, string) (Conn, error) {
		return &call{serve: func(conn Conn) error {
			l, err := receive(conn)
			return errors.Join(err, send(conn, &Letter{Message: l.Reply(agents.Agree, "")}))
		}}, nil
	}}
	if _, err := p.Request(t.Context(), "b", "a", Global, &contract.Request{Action: contract.Stop}); contract.FaultOf(err) != contract.Unavailable {
		t.Errorf("got %v", err)
	}
}

func TestServeRefusesWhatIsNoLetter(t *testing.T) {
	unaddressed := new(queue)
	if err := send(unaddressed, &Letter{}); err != nil {
		t.Fatal(err)
	}
	for _, conn := range []*queue{{}, {[]byte("garbage")}, unaddressed} {
		if err := new(Post).Serve(t.Context(), conn); err == nil || len(*conn) > 0 {
			t.Errorf("got %v and %d replies", err, len(*conn))
		}
	}
}

func note(trace *Trace, ontology, content string) {
	l := &Letter{Message: agents.Message{Ontology: ontology, Content: content}}
	trace.record(l, l)
}

func TestATraceIsBounded(t *testing.T) {
	trace := new(Trace)
	for i := range 2 * traceLength {
		note(trace, Management, strconv.Itoa(i)+strings.Repeat(" ", 2*traceContent))
		note(trace, Monitoring, "routine")
	}
	all := kept(t, trace)
	if first := all[0].Content; len(all) != traceLength || !strings.HasPrefix(first, strconv.Itoa(traceLength)) || len(first) > traceContent+len("…") {
		t.Errorf("it keeps %d messages, from %.8q of %d bytes on", len(all), first, len(first))
	}
}

func TestASlowFollowerIsToldWhatItMissed(t *testing.T) {
	trace, enough := new(Trace), errors.New("enough")
	err := trace.Read(t.Context(), true, func(news []Traced) error {
		if len(news) == 0 {
			for range traceLength + 5 {
				note(trace, Monitoring, "routine")
			}
			return nil
		}
		if len(news) != traceLength || news[0].Missed != 5 || !news[0].Routine {
			t.Errorf("got %d messages, from %+v on", len(news), news[0])
		}
		return enough
	})
	if !errors.Is(err, enough) {
		t.Errorf("got %v", err)
	}
}
