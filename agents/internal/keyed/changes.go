package keyed

import (
	"fmt"
	"iter"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/agents/internal/wire"
)

// Changes are stored as changesVersion, a byte that says whether they are whole, and then pairs of
// a key and its instance, each after its length. An empty instance has been evicted. Of two pairs
// for one key, the later counts.
const (
	changesVersion = 1
	changesHeader  = 2
)

func beginChanges(b []byte, whole bool) []byte {
	return wire.AppendBool(append(b, changesVersion), whole)
}

func appendChange(b, key, data []byte) []byte {
	return wire.AppendBytes(wire.AppendBytes(b, key), data)
}

// Whole reports whether changes hold every instance, so that earlier ones no longer count.
func Whole(changes []byte) bool { return len(changes) >= changesHeader && changes[1] != 0 }

// eachChange needs changes that have passed check.
func eachChange(changes []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, data []byte) bool) {
		for r := (wire.Reader{Data: changes[changesHeader:]}); len(r.Data) > 0; {
			if !yield(r.Bytes(), r.Bytes()) {
				return
			}
		}
	}
}

func check(changes []byte) error {
	r := wire.Reader{Data: changes}
	if version := r.Byte(); version != changesVersion && r.Err == nil {
		return fmt.Errorf("the keys' format is version %d, and this program reads version %d", version, changesVersion)
	}
	for r.Byte(); len(r.Data) > 0; r.Bytes() {
		r.Bytes()
	}
	return r.Err
}

// Merge returns changes that have the effect of the given ones, oldest first, with each key once.
func Merge(list ...[]byte) ([]byte, error) {
	type change struct{ key, data []byte }
	var changes []change
	whole, size := false, changesHeader
	for _, part := range list {
		if err := check(part); err != nil {
			return nil, err
		}
		if Whole(part) {
			changes, whole, size = changes[:0], true, changesHeader
		}
		size = max(size, len(part))
		for key, data := range eachChange(part) {
			changes = append(changes, change{key, data})
		}
	}
	merged, seen := beginChanges(make([]byte, 0, size), whole), make(map[string]struct{}, len(changes))
	for _, c := range slices.Backward(changes) {
		if _, later := seen[string(c.key)]; later {
			continue
		}
		if seen[string(c.key)] = struct{}{}; len(c.data) > 0 || !whole {
			merged = appendChange(merged, c.key, c.data)
		}
	}
	return merged, nil
}
