package storage

import (
	"hash/maphash"
	"slices"
	"sync/atomic"
)

// pageSize is small, because Badger copies a whole page for each read of one value.
const pageSize = 4 << 10

// A table holds named values, which it packs into pages. Badger spends some microseconds on each of its keys, whatever
// the value's size, and a node may write 100,000 small values a second.
//
// A page is never changed. A new value goes into a new page, and a page that is mostly outdated is packed again.
type table struct {
	kind kind
	seed maphash.Seed
	// slots are by run and by name.
	slots map[string]map[string]*slot
	// numbered counts the page numbers that have been given out, and free lists those that are not in use.
	numbered uint32
	free     []uint32
	// recent is the page that get has read last. Neighbours are mostly read in a row.
	recent atomic.Pointer[pageData]
}

type pageData struct {
	page *page
	data []byte
}

// A slot says where a value is.
type slot struct {
	// page is nil once the value has been deleted.
	page     *page
	at, size int
	digest   uint64
	// pieces and unsaved are for the store, which keeps them with a checkpoint's entry.
	pieces  []Piece
	unsaved bool
}

// A page is one value in the database. If it is larger than pageSize, it has only one slot.
type page struct {
	number uint32
	// slots were written to it, and live is the size of those that still are in it, counting each as one byte more.
	slots      []*slot
	size, live int
	thinned    bool
}

func newTable(kind kind) *table {
	return &table{kind: kind, seed: maphash.MakeSeed(), slots: map[string]map[string]*slot{}}
}

// A pageReader reads slots, and is quickest for those of one page in a row.
type pageReader struct {
	*table
	t    *txn
	page *page
	data []byte
}

// read returns a copy of a value.
func (r *pageReader) read(c *slot) []byte {
	if c.page.size > pageSize {
		return r.t.get(keyOf(r.kind, c.page.number))
	}
	if c.page != r.page {
		r.page, r.data = c.page, r.t.get(keyOf(r.kind, c.page.number))
	}
	if r.t.err != nil {
		return nil
	}
	return append([]byte{}, r.data[c.at:][:c.size]...)
}

// get returns a copy of one value, or nil if there is none.
func (tb *table) get(t *txn, id entryID) []byte {
	c := tb.slots[id.run][id.name]
	if c == nil {
		return nil
	}
	if c.page.size > pageSize {
		return t.get(keyOf(tb.kind, c.page.number))
	}
	recent := tb.recent.Load()
	if recent == nil || recent.page != c.page {
		if recent = (&pageData{c.page, t.get(keyOf(tb.kind, c.page.number))}); recent.data == nil {
			return nil
		}
		tb.recent.Store(recent)
	}
	return append([]byte{}, recent.data[c.at:][:c.size]...)
}

// A pageWriter changes a table within one transaction.
type pageWriter struct {
	*table
	t *txn
	// open is nil, or the page that data is gathered for.
	open *page
	data []byte
	// thinned are the pages that have lost a value.
	thinned []*page
}

// write lends a writer to change.
func (tb *table) write(t *txn, change func(*pageWriter)) {
	w := &pageWriter{table: tb, t: t}
	change(w)
	w.flush()
	w.repack()
}

// put stores a value, unless the table has it already. It uses data until the transaction ends.
func (w *pageWriter) put(id entryID, data []byte) (c *slot, changed bool) {
	digest, slots := maphash.Bytes(w.seed, data), w.slots[id.run]
	if slots == nil {
		slots = map[string]*slot{}
		w.slots[id.run] = slots
	}
	switch c = slots[id.name]; {
	case c == nil:
		c = new(slot)
		slots[id.name] = c
	case c.digest == digest:
		return c, false
	default:
		w.release(c)
	}
	c.digest = digest
	w.place(c, data)
	return c, true
}

// delete reports whether there was such a value.
func (w *pageWriter) delete(id entryID) bool {
	slots := w.slots[id.run]
	c := slots[id.name]
	if c == nil {
		return false
	}
	w.release(c)
	if delete(slots, id.name); len(slots) == 0 {
		delete(w.slots, id.run)
	}
	return true
}

func (w *pageWriter) release(c *slot) {
	p := c.page
	c.page, p.live = nil, p.live-c.size-1
	if !p.thinned {
		p.thinned, w.thinned = true, append(w.thinned, p)
	}
}

func (w *pageWriter) place(c *slot, data []byte) {
	if w.open != nil && len(w.data)+len(w.open.slots)+len(data) > pageSize {
		w.flush()
	}
	if w.open == nil {
		// The first value is not copied, which matters if it is large.
		w.open, w.data = &page{number: w.number()}, data[:len(data):len(data)]
	} else {
		w.data = append(slices.Grow(w.data, pageSize-len(w.data)), data...)
	}
	p := w.open
	c.page, c.at, c.size = p, p.size, len(data)
	p.slots, p.size, p.live = append(p.slots, c), p.size+len(data), p.live+len(data)+1
}

// number prefers one that was in use before, so that Badger finds the old page and the new one in the same table.
func (w *pageWriter) number() (number uint32) {
	if len(w.free) == 0 {
		w.numbered++
		return w.numbered
	}
	number, w.free = w.free[0], w.free[1:]
	return number
}

func (w *pageWriter) flush() {
	if w.open != nil {
		w.t.put(keyOf(w.kind, w.open.number), w.data)
		w.open, w.data = nil, nil
	}
}

// repack removes the pages that are more than half outdated, and moves what is left in them to new ones.
func (w *pageWriter) repack() {
	r := pageReader{table: w.table, t: w.t}
	for _, p := range w.thinned {
		if p.thinned = false; 2*p.live >= p.size+len(p.slots) {
			continue
		}
		for i := 0; p.live > 0 && i < len(p.slots); i++ {
			if c := p.slots[i]; c.page == p {
				w.place(c, r.read(c))
			}
		}
		w.t.delete(keyOf(w.kind, p.number))
		w.free = append(w.free, p.number)
	}
	w.flush()
}
