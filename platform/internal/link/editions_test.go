package link

import (
	"testing"
	"testing/synctest"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/instant"
	"github.com/tsdlplatform/tsdl-platform/internal/lane"
)

func TestAReceiverGetsOnlySamplesWhoseAttributesItKnows(t *testing.T) {
	named := func(name string) []agents.Attribute { return []agents.Attribute{{Name: name, Type: agents.Float}} }
	a, b, c := named("a"), named("b"), named("c")
	for name, test := range map[string]struct {
		// The sender has version 2, and a chunk of each of its editions.
		sender, receiver Editions
		version          uint64
		want             Editions
	}{
		"it is behind":                        {Editions{b, a}, Editions{a}, 1, nil},
		"it is behind a rollback":             {Editions{a, b}, Editions{b, a}, 1, nil},
		"it is level":                         {Editions{b, a}, Editions{b, a}, 2, Editions{a, b}},
		"it has passed over a version":        {Editions{c, b, a}, Editions{c, a}, 2, Editions{a, c, c}},
		"it is ahead":                         {Editions{a}, Editions{b, a}, 3, Editions{a}},
		"it is ahead of one that it left out": {Editions{b, a}, Editions{c, a}, 3, nil},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := newSpan(t, false, unbroken)
			offers := map[string]Offer{"x": {Stream: s.from, Epoch: 2, Editions: test.sender, Version: 2}}
			s.sender.Add(offers)
			s.sender.Settle(2, offers, nil)
			for i := range test.sender {
				layout := lane.Layout(test.sender[len(test.sender)-1-i])
				empty := append(instant.Append(nil, at(i)), 0, 0) // no flags and no values
				s.from.Publish([]lane.Chunk{{First: at(i), Last: at(i), Seq: uint64(i + 1), Count: 1, Layout: layout, Data: empty}}, at(i+1))
			}
			s.receiver.Start(test.version, []Subscription{{Agent: "x", Epoch: 2, Stream: s.to, Editions: test.receiver}})
			synctest.Wait()
			var flow lane.Flow
			if s.reader.Take(&flow); len(flow.Chunks) != len(test.want) {
				t.Fatalf("%s: got %d chunks, want %d", name, len(flow.Chunks), len(test.want))
			}
			for i, chunk := range flow.Chunks {
				if chunk.Layout != lane.Layout(test.want[i]) {
					t.Errorf("%s: chunk %d does not have the attributes %v", name, i, test.want[i])
				}
			}
		})
	}
}
