package state

import (
	"encoding/binary"
	"fmt"
	"reflect"
	"sync"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/wire"
)

type encoder struct {
	out []byte
	err error
}

// A form is what encoding needs to know of a type, which reflection takes long to find out.
type form struct {
	marshals bool
	// names are those of a struct's fields.
	names []string
}

// forms holds a *form for each reflect.Type.
var forms sync.Map

func formOf(t reflect.Type) *form {
	if known, ok := forms.Load(t); ok {
		return known.(*form)
	}
	f := &form{marshals: marshals(t)}
	if t.Kind() == reflect.Struct {
		for field := range t.Fields() {
			f.names = append(f.names, field.Name)
		}
	}
	forms.Store(t, f)
	return f
}

// field writes a name and the size of the value before the value, so that a reader can skip it.
func (e *encoder) field(name string, v reflect.Value, depth int) {
	e.out = append(wire.AppendBytes(e.out, name), 0, 0, 0, 0)
	start := len(e.out)
	e.value(Expose(v), depth)
	binary.LittleEndian.PutUint32(e.out[start-4:], uint32(len(e.out)-start))
}

func (e *encoder) count(tag byte, n int) { e.out = binary.AppendUvarint(append(e.out, tag), uint64(n)) }

// value writes v, which must be addressable.
func (e *encoder) value(v reflect.Value, depth int) {
	if depth > maxDepth {
		e.err = fmt.Errorf("it holds a cycle of pointers, or is nested more than %d deep", maxDepth)
	}
	kind := v.Kind()
	switch form := formOf(v.Type()); {
	case e.err != nil:
	case form.marshals:
		coder, _ := reflect.TypeAssert[selfCoding](v.Addr())
		var data []byte
		data, e.err = coder.MarshalBinary()
		e.out = wire.AppendBytes(append(e.out, tagBytes), data)
	case kind == reflect.Bool:
		e.out = wire.AppendBool(append(e.out, tagBool), v.Bool())
	case v.CanInt():
		e.out = binary.AppendVarint(append(e.out, tagInt), v.Int())
	case v.CanUint():
		e.out = binary.AppendUvarint(append(e.out, tagUint), v.Uint())
	case v.CanFloat():
		e.out = wire.AppendFloat(append(e.out, tagFloat), v.Float())
	case v.CanComplex():
		e.out = wire.AppendFloat(wire.AppendFloat(append(e.out, tagComplex), real(v.Complex())), imag(v.Complex()))
	case kind == reflect.String:
		e.out = wire.AppendBytes(append(e.out, tagBytes), v.String())
	case kind == reflect.Struct:
		e.count(tagStruct, v.NumField())
		for i, name := range form.names {
			e.field(name, v.Field(i), depth+1)
		}
	case kind != reflect.Array && v.IsNil():
		e.out = append(e.out, tagNil)
	case kind == reflect.Pointer:
		e.out = append(e.out, tagPointer)
		e.value(v.Elem(), depth+1)
	case kind == reflect.Map:
		e.count(tagMap, v.Len())
		key, element := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		for entry := v.MapRange(); entry.Next(); {
			key.SetIterKey(entry)
			element.SetIterValue(entry)
			e.value(key, depth+1)
			e.value(element, depth+1)
		}
	default:
		e.list(v, depth)
	}
}

func (e *encoder) list(v reflect.Value, depth int) {
	switch list := v.Addr().Interface().(type) {
	case *[]byte:
		e.out = wire.AppendBytes(append(e.out, tagBytes), *list)
	case *[]float64:
		e.count(tagFloats, len(*list))
		for _, f := range *list {
			e.out = wire.AppendFloat(e.out, f)
		}
	case *[]time.Duration:
		e.count(tagList, len(*list))
		for _, d := range *list {
			e.out = binary.AppendVarint(append(e.out, tagInt), int64(d))
		}
	default:
		e.count(tagList, v.Len())
		for i := range v.Len() {
			e.value(v.Index(i), depth+1)
		}
	}
}
