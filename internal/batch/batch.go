// Package batch carries steps and their writes inside a string attribute, between the parts of an
// agent that is split into shards or tasks.
//
// A batch is a list of items, each after its length. An item is its kind, the type and value of its
// key, and then either an error's text or values. Each value follows its attribute's number, from
// 1, doubled, plus one if it is stale, and that follows a 1 if the value is forced.
// A task's losses are an item with two counts in place of values. Dated values begin with a varint of their own time.
// Links and checkpoints hold batches, so only new kinds may be added.
package batch

import (
	"cmp"
	"encoding/binary"
	"errors"
	"strings"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/cell"
	"github.com/tsdlplatform/tsdl-platform/internal/wire"
)

// The kinds of item.
const (
	values = iota
	failure
	fatalFailure
	losses
	badSample
	datedValues
	// clearing takes the values of all attributes away.
	clearing
)

// forcedMark comes before the number of an attribute whose value is forced.
const forcedMark = 1

// AppendItem adds an item of the cells that were written with a stamp. A key of kind zero is none,
// and so is a date of zero.
func AppendItem(b []byte, key *cell.Cell, date int64, cells []cell.Cell, stamp uint64) []byte {
	if date == 0 {
		b = cell.AppendValue(append(b, values, key.Kind), key)
	} else {
		b = binary.AppendVarint(cell.AppendValue(append(b, datedValues, key.Kind), key), date)
	}
	for i := range cells {
		if c := &cells[i]; c.Stamp == stamp {
			if c.Flags&cell.Forced != 0 {
				b = append(b, forcedMark)
			}
			b = cell.AppendValue(binary.AppendUvarint(b, uint64(i+1)<<1|uint64(min(c.Flags&cell.Stale, 1))), c)
		}
	}
	return b
}

// Failure returns a batch that holds one error.
func Failure(err error) []byte {
	kind := byte(failure)
	if _, fatal := errors.AsType[agents.FatalError](err); fatal {
		kind = fatalFailure
	} else if _, skipped := errors.AsType[agents.SampleError](err); skipped {
		kind = badSample
	}
	return wire.AppendBytes(nil, append([]byte{kind, 0}, err.Error()...))
}

// appendLosses adds to a batch what a task has dropped and skipped, if anything.
func appendLosses(batch []byte, dropped, skipped uint64) []byte {
	if dropped == 0 && skipped == 0 {
		return batch
	}
	return wire.AppendBytes(batch, binary.AppendUvarint(binary.AppendUvarint([]byte{losses, 0}, dropped), skipped))
}

func readHead(r *wire.Reader) (kind byte, key cell.Cell) {
	kind, key.Kind = r.Byte(), r.Byte()
	cell.ReadValue(r, &key)
	return kind, key
}

// Compare orders two keys of one kind: numbers by size, and text by its bytes.
func Compare(a, b *cell.Cell) int {
	switch a.Kind {
	case cell.String:
		return strings.Compare(a.Text, b.Text)
	case cell.Int:
		return cmp.Compare(a.Int, b.Int)
	}
	return cmp.Compare(a.Number(), b.Number())
}

// Set writes a value to an attribute, with that value's quality.
func Set(attribute, value *cell.Cell) {
	attribute.Float = value.Float
	if value.Kind != cell.Float {
		attribute.Int, attribute.Bool, attribute.Text, attribute.Floats = value.Int, value.Bool, value.Text, value.Floats
	}
	attribute.Flags = cell.Written | cell.Rated | value.Flags&(cell.Stale|cell.Forced)
}

// write sets attributes from an item, and the last of them to its key, or returns its error.
func write(item []byte, attributes []*cell.Cell, env agents.Env) error {
	r := wire.Reader{Data: item}
	kind, key := readHead(&r)
	switch kind {
	case failure:
		return errors.New(string(r.Data))
	case badSample:
		return agents.BadSample(errors.New(string(r.Data)))
	case fatalFailure:
		return agents.Fatal(errors.New(string(r.Data)))
	case datedValues:
		env.SetTime(time.Unix(0, r.Int()))
	case clearing:
		for _, c := range attributes {
			c.Flags |= cell.Clearing
		}
	}
	if last := len(attributes) - 1; key.Kind != 0 && last >= 0 && attributes[last].Kind == key.Kind {
		Set(attributes[last], &key)
	}
	for len(r.Data) > 0 {
		tag, quality := r.Uint(), cell.Flags(0)
		if tag == forcedMark {
			tag, quality = r.Uint(), cell.Forced
		}
		if tag>>1-1 >= uint64(len(attributes)) {
			return wire.ErrDamaged
		}
		c := attributes[tag>>1-1]
		if c.Kind == cell.Floats {
			c.Floats = nil // its readers may hold the last
		}
		cell.ReadValue(&r, c)
		c.Flags = cell.Written | cell.Rated | quality | cell.Flags(tag&1)*cell.Stale
	}
	return r.Err
}
