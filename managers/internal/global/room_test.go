package global

import (
	"fmt"
	"slices"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
)

func TestRevisionsAreBoundedByTheirBytes(t *testing.T) {
	b := newBench(t, "a")
	apply := func(table string, agents ...string) {
		req := deployment(model(agents...))
		req.Source = &contract.Source{Path: fmt.Sprint(b.Revision)}
		req.Bundle = &contract.Bundle{Tables: map[string]string{"own": table, "shared": "shared"}}
		if b.ask(req); !b.Models["m"].Started {
			b.commit(new(Command).put("m", start(b.Models["m"], b.now)))
		}
	}
	keeps := func(room int64, want ...int) {
		t.Helper()
		size := func(string) int64 { return 10 }
		b.ask(contract.Request{Action: contract.Expire, Node: "a", Revisions: b.ExcessRevisions(room, size)})
		var got []int
		for _, r := range b.Archive.Revisions {
			got = append(got, r.Number)
		}
		if again := b.ExcessRevisions(room, size); !slices.Equal(got, want) || again != nil {
			t.Fatalf("a room of %d keeps the revisions %v, want %v, and lacks room for %v", room, got, want, again)
		}
	}
	apply("1", "x", "y")
	apply("2", "x", "y") // it takes this one to bring y back
	for _, table := range []string{"3", "7", "5", "6", "7", "8"} {
		apply(table, "x")
	}
	keeps(40, 1, 2, 3, 4, 5, 6, 7, 8)
	keeps(20, 2, 4, 5, 6, 7, 8)
	keeps(0, 2, 4, 7, 8)
	if got := b.Content(); !slices.Equal(got, []string{"2", "7", "8", "shared"}) {
		t.Errorf("the nodes are to keep %v", got)
	}
	b.ask(contract.Request{Action: contract.Expire, Revisions: []contract.RevisionID{{Model: "m", Number: 2}, {Model: "m", Number: 7}}})
	keeps(0, 2, 4, 7, 8)
	b.stop()
	keeps(0, 2, 8)
	b.expire()
	keeps(20, 8)
	keeps(0)
}
