package acl

import (
	"context"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
)

// FuzzServe checks that whatever a post takes for a letter gets one reply, and that a handler gets
// what it relies on.
func FuzzServe(f *testing.F) {
	var seeds queue
	for _, receiver := range []string{Global, "model/agent"} {
		l := &Letter{Request: &contract.Request{Model: "m"}, Message: agents.Message{Receivers: []string{receiver}, Ontology: Management}}
		if err := send(&seeds, l); err != nil {
			f.Fatal(err)
		}
		f.Add(seeds[len(seeds)-1])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		p := &Post{Agents: func(context.Context, *Letter, func()) (Letter, error) { return Letter{}, nil }}
		p.Handle(Global, Management, func(_ context.Context, l *Letter, _ func()) (Letter, error) {
			return Letter{}, contract.Unknown.Errorf("%s", l.Request.String())
		})
		conn := queue{data}
		if p.Serve(t.Context(), &conn) != nil {
			return
		}
		if reply, err := receive(&conn); err != nil || reply.Performative == "" || len(conn) > 0 {
			t.Errorf("got %+v, %v and %d more", reply, err, len(conn))
		}
	})
}
