package lane

import (
	"log/slog"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/cell"
	"github.com/tsdlplatform/tsdl-platform/internal/host"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
)

var routedAttributes = []agents.Attribute{{Name: "id", Type: agents.Int}, {Name: "x", Type: agents.Float}}

// openShard returns a lane with the first of two shards of a board.
func openShard(t *testing.T) *Lane {
	classes, err := host.NewCatalogue(agents.Class{Name: "board", New: func() agents.Agent { return new(board) }})
	same(t, err, nil)
	inputs := []agents.Binding{{Label: "id", Type: agents.Int, Optional: true}, {Label: "x", Type: agents.Float, Optional: true}}
	keys := &spec.Keyed{
		Name: "a", Label: "id", Shape: &agents.Shape{Inputs: inputs[1:], Attributes: boardAttributes},
		Keys: []int{0}, Inputs: []spec.KeyedInput{{Source: spec.Held, Index: 1}}, Max: 10, Shards: 2,
	}
	pool := NewPool(classes, slog.New(slog.DiscardHandler))
	shard := host.Spec{Name: "a#0", Class: "board", Keyed: keys, Shape: &agents.Shape{Inputs: inputs, Attributes: boardAttributes}}
	failures, err := pool.Start(t.Context(), host.Run{Virtual: true}, []host.Spec{shard})
	if err != nil || len(failures) > 0 {
		t.Fatal(err, failures)
	}
	runner, err := pool.Open(t.Context(), &Plan{
		Members: []Member{{Name: shard.Name, Inputs: []Input{{Imported: true}, {Imported: true, Attribute: 1}}}},
		Imports: []Import{{Agent: "b", Attributes: routedAttributes, After: Position{At: MinInstant}}},
	}, func() {})
	if err != nil {
		t.Fatal(err)
	}
	return runner.(*Lane)
}

func TestALaneDoesNotDecodeTheSamplesOfOtherShards(t *testing.T) {
	var keyOf [2]int64 // a key of each shard
	for key := range int64(20) {
		keyOf[spec.ShardOf(agents.Value{Type: agents.Int, Int: key}, 2)] = key
	}
	const samples, lastOwn = 100, 60
	chunk := Chunk{Last: Instant{Time: samples - 1}, Seq: 1, Count: samples, Layout: Layout(routedAttributes)}
	for i := range int64(samples) {
		key := keyOf[1]
		if i%10 == 0 && i <= lastOwn {
			key = keyOf[0]
		}
		chunk.Data = appendSample(chunk.Data, Instant{Time: i}, 0, 0, []cell.Cell{{Kind: cell.Int, Int: key}, {Kind: cell.Float, Float: float64(i)}}, 0)
	}
	l, resp := openShard(t), new(Response)
	for flows := []Flow{{Chunks: []Chunk{chunk}, Mark: Never}}; resp.Due == 0; flows = nil {
		same(t, l.Exchange(&Request{End: Instant{Time: samples}, Flows: flows}, resp), nil)
	}
	same(t, l.feeds[0].cells[1].Float, float64(lastOwn))
	same(t, l.feeds[0].position, Position{At: chunk.Last, Seq: samples})
	same(t, l.Exchange(&Request{End: Instant{Time: samples}, Report: true}, resp), nil)
	same(t, resp.Reports[0].Counters, Counters{Steps: lastOwn/10 + 1})
}
