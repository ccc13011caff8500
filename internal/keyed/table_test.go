package keyed

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/internal/cell"
)

func TestTheTableAgreesWithAList(t *testing.T) {
	for _, kind := range []uint8{cell.Float, cell.Int, cell.String} {
		random := rand.New(rand.NewPCG(1, uint64(kind)))
		var keys table
		keys.init(kind)
		var byUse []*instance
		known := map[int]*instance{}
		for i := range 20_000 {
			if i == 1000 {
				keys.order()
			}
			n := random.IntN(300)
			key := cell.Cell{Kind: kind, Float: float64(n), Int: int64(n)}
			if kind == cell.String {
				key.Text = strconv.Itoa(n)
			}
			e := keys.find(&key)
			if e != known[n] || keys.size != len(known) || keys.ordered && len(byUse) > 0 && keys.oldest != byUse[0] {
				t.Fatalf("with keys of kind %d, the table has lost track of key %d, its size or its oldest", kind, n)
			}
			byUse = slices.DeleteFunc(byUse, func(other *instance) bool { return other == e })
			switch {
			case e == nil:
				e = new(instance)
				keys.add(&key, e)
			case random.IntN(2) == 0:
				keys.remove(e)
				delete(known, n)
				continue
			}
			e.used = uint64(i)
			keys.use(e)
			known[n], byUse = e, append(byUse, e)
		}
	}
}

func FuzzMerge(f *testing.F) {
	f.Add(appendChange(beginChanges(nil, true), []byte("a"), []byte("1")), appendChange(beginChanges(nil, false), []byte("a"), nil))
	f.Fuzz(func(t *testing.T, older, newer []byte) {
		merged, err := Merge(older, newer)
		if err != nil {
			return
		}
		if again, err := Merge(merged, newer); err != nil || len(again) != len(merged) {
			t.Errorf("merging %q into %q again gives %q, %v", newer, merged, again, err)
		}
	})
}
