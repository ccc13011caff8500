package storage

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/dgraph-io/badger/v4"
)

// held returns the size of all keys and values that Badger has for a store's tables.
func held(t *testing.T, s *Store) (size int) {
	must(t, s.view(func(tx *txn) {
		items := tx.open.NewIterator(badger.IteratorOptions{})
		defer items.Close()
		for items.Rewind(); items.Valid(); items.Next() {
			size += int(items.Item().EstimatedSize())
		}
	}))
	return size
}

func TestPagesKeepEveryValueInTwiceItsRoom(t *testing.T) {
	s, random, want := open(t), rand.New(rand.NewPCG(1, 2)), map[string][]byte{}
	const names = 600
	sizes := []int{0, 1, 40, 150, 150, 150, 150, 150, 150, 900}
	for round := range 60 {
		var entries []Entry
		for range random.IntN(names) { // some names come twice
			e := Entry{Name: fmt.Sprint(random.IntN(1 + random.IntN(names)))}
			switch odds := random.IntN(300); {
			case odds == 0:
				e.Data = noise(pageSize - 2 + random.IntN(5))
			case odds > 30:
				e.Data = bytes.Repeat([]byte{byte(random.Int())}, sizes[random.IntN(len(sizes))])
			}
			entries, want[e.Name] = append(entries, e), e.Data
		}
		must(t, s.PutCheckpoint("r", entries))
		live := 0
		for name, data := range want {
			got, err := s.Checkpoint("r", name)
			if !bytes.Equal(got, data) || errors.Is(err, ErrNotFound) != (data == nil) {
				t.Fatalf("in round %d, entry %s has %d bytes in place of %d, or others: %v", round, name, len(got), len(data), err)
			}
			live += len(data) + 1
		}
		if size := held(t, s); size > 2*live+1000 {
			t.Fatalf("in round %d, %d bytes take %d", round, live, size)
		}
	}
}
