package state

import (
	"encoding/binary"
	"reflect"

	"github.com/tsdlplatform/tsdl-platform/internal/wire"
)

// droppedMark comes before a state field's name, to name what the structs in it no longer have. That is saved
// like one more state field, which an older program passes over. It holds pairs of a path and the fields of the struct there.
const droppedMark = "\x00"

// maxDroppedDepth keeps the paths short in a long chain of pointers.
const maxDroppedDepth = 100

// A dropped follows the decoding of one state field. It takes out the values that its structs have no field for,
// and puts back those for which they have one again. A nil one does neither.
type dropped struct {
	// path leads to the present value, by the names of fields and the keys of maps.
	path []byte
	// earlier holds what was taken out before, by path. Met says that a struct was at one of those paths.
	earlier map[string][]byte
	met     bool
	// now holds the pairs that are to be saved. Grown says that some value in them was in use until now.
	now   []byte
	grown bool
}

func readDropped(r wire.Reader) (map[string][]byte, error) {
	byPath := map[string][]byte{}
	for len(r.Data) > 0 && r.Err == nil {
		path := r.Text()
		byPath[path] = r.Bytes()
	}
	return byPath, r.Err
}

// enter adds a step to the path, and returns the argument for leave.
func (d *dropped) enter(step []byte) (outer int) {
	if d != nil {
		outer, d.path = len(d.path), wire.AppendBytes(d.path, step)
	}
	return outer
}

func (d *dropped) leave(outer int) {
	if d != nil {
		d.path = d.path[:outer]
	}
}

// recall gives the struct at the path the values that were taken out of it, and returns those that it still has no field for.
// One whose name has come back with another type is forgotten.
func (d *dropped) recall(v reflect.Value, depth int) (gone []byte) {
	if d == nil {
		return nil
	}
	for r := (wire.Reader{Data: d.earlier[string(d.path)]}); len(r.Data) > 0 && r.Err == nil; {
		rest := r.Data
		name, body := readField(&r)
		d.met = true
		if field, has := fieldOf(v, name); !has && r.Err == nil {
			gone = append(gone, rest[:len(rest)-len(r.Data)]...)
		} else if has && decode(&body, field, depth, nil) != nil {
			field.SetZero()
		}
	}
	return gone
}

// keep notes the fields that the struct at the path lacks.
func (d *dropped) keep(gone []byte) {
	if d != nil && len(gone) > 0 {
		d.now = wire.AppendBytes(wire.AppendBytes(d.now, d.path), gone)
	}
}

// savedAs returns some bytes as they are saved under a name that is no field's.
func savedAs(name string, body []byte) savedValue {
	data := binary.LittleEndian.AppendUint32(wire.AppendBytes(nil, name), uint32(len(body)))
	return savedValue{field: name, data: append(data, body...)}
}
