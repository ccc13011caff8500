package storage

import "sync"

// A ring keeps the last historyBytes of an endless sequence of bytes, in pages that overwrite
// each other in turn. So a record costs neither a write nor a tombstone of its own. It has its own
// database, where a compaction rewrites only the few pages next to the new ones.
type ring struct {
	db *database // nil until the first page is full
	// tail is the last page, which is not yet full, and end the position after it.
	tail []byte
	end  uint64
	// recent is the page that was last read, where a watcher's next record most likely is too.
	recent *cachedPage
}

type cachedPage struct {
	sync.Mutex
	number uint64
	data   []byte
}

const ringPages = historyBytes / partSize

func (r *ring) append(data []byte) error {
	for len(data) > 0 {
		if len(r.tail) == partSize {
			if err := r.turnPage(); err != nil {
				return err
			}
		}
		n := min(len(data), partSize-len(r.tail))
		r.tail, data = append(r.tail, data[:n]...), data[n:]
		r.end += uint64(n)
	}
	return nil
}

func (r *ring) turnPage() (err error) {
	if r.db == nil {
		if r.db, err = openDatabase(); err != nil {
			return err
		}
		r.recent = new(cachedPage)
	}
	if err = r.db.update(func(t *txn) { t.put(pageKey(r.end-1), r.tail) }); err == nil {
		r.tail = r.tail[:0]
	}
	return err
}

// read fills data with the bytes from a position on, which must all still be kept.
func (r *ring) read(data []byte, at uint64) error {
	take := func(page []byte) {
		n := copy(data, page[at%partSize:])
		data, at = data[n:], at+uint64(n)
	}
	for len(data) > 0 {
		if at >= r.end-uint64(len(r.tail)) {
			take(r.tail)
			continue
		}
		if err := r.visitPage(at, take); err != nil {
			return err
		}
	}
	return nil
}

func (r *ring) visitPage(at uint64, use func(page []byte)) error {
	c := r.recent
	c.Lock()
	defer c.Unlock()
	if len(c.data) == 0 || c.number != at/partSize {
		c.number, c.data = at/partSize, c.data[:0]
		if err := r.db.view(func(t *txn) { t.visit(pageKey(at), func(page []byte) { c.data = append(c.data, page...) }) }); err != nil {
			return err
		}
	}
	if len(c.data) == 0 {
		return ErrNotFound
	}
	use(c.data)
	return nil
}

func (r *ring) close() error {
	if r.db == nil {
		return nil
	}
	return r.db.close()
}
