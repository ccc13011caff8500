package storage

import (
	"errors"
	"sync"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
)

// partSize is the most that one Badger value holds. It must stay below the value threshold: in
// memory, Badger refuses a larger value, and crashes on one of exactly that size.
const partSize = 32 << 10

// Badger's memtable has one of these sizes. The small one keeps a small model's memory low. But Badger clears 3 MiB for
// each table that it builds, so a database that takes much of one in a single update changes to the large one.
const (
	smallMemtable = 512 << 10
	largeMemtable = 4 << 20
	largeUpdate   = smallMemtable / 4
)

// A database is Badger, with values of any size.
type database struct {
	// badger is nil while the database rests, and waking guards its opening.
	badger *badger.DB
	waking sync.Mutex
	// extra counts the parts after the first, for the values that have any.
	extra map[string]int
}

func openDatabase() (*database, error) {
	db := &database{extra: map[string]int{}}
	_, err := db.wake()
	return db, err
}

func (db *database) wake() (*badger.DB, error) {
	db.waking.Lock()
	defer db.waking.Unlock()
	var err error
	if db.badger == nil {
		db.badger, err = openBadger(smallMemtable)
	}
	return db.badger, err
}

// rest closes Badger until it is next used, if it is empty. It may not be called during any other call.
func (db *database) rest() error {
	if db.badger == nil {
		return nil
	}
	empty := false
	err := db.view(func(t *txn) {
		keys := t.open.NewIterator(badger.IteratorOptions{})
		defer keys.Close()
		keys.Rewind()
		empty = !keys.Valid()
	})
	if err != nil || !empty {
		return err
	}
	return db.close()
}

func openBadger(memtable int64) (*badger.DB, error) {
	// Only compaction frees old versions and tombstones, so tables are small and compacted at
	// once. The base level is large enough for a full history, so that an ordinary store has a
	// single level, in which each compaction drops all that is dead.
	return badger.Open(badger.DefaultOptions("").
		WithInMemory(true).
		WithLogger(nil).
		WithMetricsEnabled(false).
		WithDetectConflicts(false).
		WithCompression(options.None).
		WithBlockCacheSize(0).
		WithValueThreshold(2 * partSize).
		WithMemTableSize(memtable).
		WithNumMemtables(1).
		WithNumLevelZeroTables(2).
		WithNumLevelZeroTablesStall(8).
		WithNumCompactors(2).
		WithBaseTableSize(memtable / 2).
		WithBaseLevelSize(memtable / smallMemtable * 2 * historyBytes))
}

func (db *database) close() error {
	open := db.badger
	if db.badger = nil; open == nil {
		return nil
	}
	return open.Close()
}

func (db *database) view(read func(*txn)) error { return db.transact(false, read) }

// update may not be called during any other call.
func (db *database) update(write func(*txn)) error {
	written := 0
	err := db.transact(true, func(t *txn) { write(t); written = t.written })
	if err == nil && written >= largeUpdate && db.badger.Opts().MemTableSize == smallMemtable {
		return db.enlarge()
	}
	return err
}

// enlarge moves all values to a Badger with large tables.
func (db *database) enlarge() error {
	large, err := openBadger(largeMemtable)
	if err != nil {
		return err
	}
	batch := large.NewWriteBatch()
	err = db.view(func(t *txn) {
		items := t.open.NewIterator(badger.IteratorOptions{})
		defer items.Close()
		for items.Rewind(); items.Valid() && t.err == nil; items.Next() {
			var value []byte
			if value, t.err = items.Item().ValueCopy(nil); t.err == nil {
				t.err = batch.Set(items.Item().KeyCopy(nil), value)
			}
		}
	})
	if err = errors.Join(err, batch.Flush()); err != nil {
		return errors.Join(err, large.Close())
	}
	small := db.badger
	db.badger = large
	return small.Close()
}

// transact is the only way to a transaction, because one left open stops Badger freeing memory.
func (db *database) transact(writes bool, use func(*txn)) error {
	open, err := db.wake()
	if err != nil {
		return err
	}
	t := txn{db: db, open: open.NewTransaction(writes)}
	defer func() { t.open.Discard() }()
	if use(&t); t.err != nil {
		return t.err
	}
	return t.open.Commit()
}

// A txn is as many Badger transactions, one after another, as its writes need. After an error,
// which it keeps, its methods do nothing.
type txn struct {
	db   *database
	open *badger.Txn
	err  error
	// written counts the bytes of the values that have been put.
	written int
}

func (t *txn) parts(k key) int { return 1 + t.db.extra[string(k)] }

// put uses k and data until the transaction ends.
func (t *txn) put(k key, data []byte) {
	t.written += len(data)
	parts := max(1, (len(data)+partSize-1)/partSize)
	for i := range parts {
		t.write(func() error { return t.open.Set(k.part(i), data[i*partSize:min((i+1)*partSize, len(data))]) })
	}
	t.truncate(k, parts)
}

func (t *txn) delete(k key) { t.truncate(k, 0) }

// truncate leaves a value with the given number of parts.
func (t *txn) truncate(k key, parts int) {
	for i := parts; i < t.parts(k); i++ {
		t.write(func() error { return t.open.Delete(k.part(i)) })
	}
	if parts > 1 {
		t.db.extra[string(k)] = parts - 1
	} else {
		delete(t.db.extra, string(k))
	}
}

func (t *txn) write(change func() error) {
	if t.err != nil {
		return
	}
	if t.err = change(); !errors.Is(t.err, badger.ErrTxnTooBig) {
		return
	}
	if t.err = t.open.Commit(); t.err == nil {
		t.open = t.db.badger.NewTransaction(true)
		t.err = change()
	}
}

// visit lends each part of a value to use, and reports whether there is such a value.
func (t *txn) visit(k key, use func(part []byte)) bool {
	for i := 0; i < t.parts(k) && t.err == nil; i++ {
		item, err := t.open.Get(k.part(i))
		if errors.Is(err, badger.ErrKeyNotFound) {
			return false
		}
		if t.err = err; err == nil {
			t.err = item.Value(func(part []byte) error { use(part); return nil })
		}
	}
	return t.err == nil
}

// get returns a copy of a value, which is nil only if there is none.
func (t *txn) get(k key) []byte {
	data := make([]byte, 0, (t.parts(k)-1)*partSize)
	if !t.visit(k, func(part []byte) { data = append(data, part...) }) {
		return nil
	}
	return data
}
