package keyed

import (
	"math/rand/v2"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/internal/cell"
)

func TestAScanVisitsEachLastingKeyOnceWhileOthersComeAndGo(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		var keys table
		keys.init(cell.Int)
		var added int64
		add := func() *instance {
			e := new(instance)
			added++
			keys.add(&cell.Cell{Kind: cell.Int, Int: added}, e)
			return e
		}
		var lasting, passing []*instance
		for range 1 + random.IntN(3000) {
			lasting, passing = append(lasting, add()), append(passing, add())
		}
		visits := map[*instance]int{}
		for cursor, first := []byte(nil), true; first || cursor != nil; first = false {
			var err error
			if cursor, err = keys.scan(cursor, func(e *instance) { visits[e]++ }); err != nil {
				t.Fatal(err)
			}
			for range random.IntN(1500) {
				passing = append(passing, add())
			}
			for range random.IntN(min(len(passing), 500)) {
				keys.remove(passing[0])
				passing = passing[1:]
			}
		}
		for _, e := range lasting {
			if visits[e] != 1 {
				t.Fatalf("seed %d: key %d was visited %d times", seed, e.bits, visits[e])
			}
		}
	}
}

func TestAScanRefusesTheCursorOfAnotherTable(t *testing.T) {
	var before, after table
	for _, keys := range []*table{&before, &after} {
		keys.init(cell.Int)
		for i := range int64(2 * sliceBuckets) {
			keys.add(&cell.Cell{Kind: cell.Int, Int: i}, new(instance))
		}
	}
	cursor, _ := before.scan(nil, func(*instance) {})
	for _, wrong := range [][]byte{cursor, cursor[:2], []byte("text")} {
		if _, err := after.scan(wrong, func(*instance) {}); err == nil {
			t.Errorf("the cursor %q was taken", wrong)
		}
	}
}
