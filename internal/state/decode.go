package state

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"reflect"

	"github.com/tsdlplatform/tsdl-platform/internal/wire"
)

// errMisfit reports a sound value that its field can no longer hold.
var errMisfit = errors.New("the saved value does not fit the field")

func readField(r *wire.Reader) (name string, body wire.Reader) {
	name = r.Text()
	if len(r.Data) < 4 || uint64(binary.LittleEndian.Uint32(r.Data)) > uint64(len(r.Data)-4) {
		r.Fail()
		return "", body
	}
	end := 4 + int(binary.LittleEndian.Uint32(r.Data))
	body.Data, r.Data = r.Data[4:end], r.Data[end:]
	return name, body
}

// decode reads one value into v, which must be settable and zero. Unless d is nil, that keeps what structs no longer have.
// It does not reach into lists, where nothing tells which element is which once they have shifted.
func decode(r *wire.Reader, v reflect.Value, depth int, d *dropped) error {
	return decodeTagged(r, r.Byte(), v, depth, d)
}

func decodeTagged(r *wire.Reader, tag byte, v reflect.Value, depth int, d *dropped) error {
	if depth > maxDepth {
		r.Fail()
		return r.Err
	}
	var err error
	switch kind := v.Kind(); {
	case tag == tagNil:
	case kind == reflect.Pointer:
		if tag == tagPointer {
			tag = r.Byte()
		}
		v.Set(reflect.New(v.Type().Elem()))
		err = decodeTagged(r, tag, v.Elem(), depth+1, d)
	case tag == tagPointer:
		err = decode(r, v, depth+1, d)
	case tag == tagBytes:
		err = setBytes(v, r.Bytes())
	case tag == tagBool && kind == reflect.Bool:
		v.SetBool(r.Bool())
	case tag == tagBool:
		err = setNumber(v, reflect.ValueOf(r.Byte()))
	case tag == tagInt:
		err = setNumber(v, reflect.ValueOf(r.Int()))
	case tag == tagUint:
		err = setNumber(v, reflect.ValueOf(r.Uint()))
	case tag == tagFloat:
		err = setFloat(v, r.Float())
	case tag == tagComplex && v.CanComplex():
		c := complex(r.Float(), r.Float())
		v.SetComplex(c)
		if overflowed(real(c), real(v.Complex())) || overflowed(imag(c), imag(v.Complex())) {
			err = errMisfit
		}
	case tag == tagFloats && reflect.TypeFor[[]float64]().AssignableTo(v.Type()):
		list := make([]float64, r.Count())
		for i := range list {
			list[i] = r.Float()
		}
		v.Set(reflect.ValueOf(list))
	case tag == tagFloats:
		err = setList(v, r.Count(), func(element reflect.Value) error { return decodeTagged(r, tagFloat, element, depth+1, nil) })
	case tag == tagList:
		err = setList(v, r.Count(), func(element reflect.Value) error { return decode(r, element, depth+1, nil) })
	case tag == tagMap && kind == reflect.Map:
		err = decodeMap(r, v, depth+1, d)
	case tag == tagStruct && kind == reflect.Struct:
		err = decodeStruct(r, v, depth+1, d)
	default:
		err = errMisfit
	}
	if r.Err != nil {
		return r.Err
	}
	return err
}

func setBytes(v reflect.Value, data []byte) error {
	switch {
	case marshals(v.Type()):
		if coder, _ := reflect.TypeAssert[selfCoding](v.Addr()); coder.UnmarshalBinary(data) != nil {
			return errMisfit
		}
	case v.Kind() == reflect.String:
		v.SetString(string(data))
	case v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		v.SetBytes(bytes.Clone(data))
	case v.Kind() == reflect.Array && v.Type().Elem().Kind() == reflect.Uint8 && v.Len() == len(data):
		copy(v.Bytes(), data)
	default:
		return errMisfit
	}
	return nil
}

// setNumber stores a whole number in any numeric field that holds it exactly, and 0 or 1 in a bool too.
func setNumber(v, number reflect.Value) error {
	if v.Kind() == reflect.Bool {
		v.SetBool(!number.IsZero())
		if v.Bool() && number.Convert(reflect.TypeFor[float64]()).Float() != 1 {
			return errMisfit
		}
		return nil
	}
	if !v.CanInt() && !v.CanUint() && !v.CanFloat() {
		return errMisfit
	}
	converted := number.Convert(v.Type())
	negative := func(n reflect.Value) bool { return n.Convert(reflect.TypeFor[float64]()).Float() < 0 }
	if !converted.Convert(number.Type()).Equal(number) || negative(converted) != negative(number) {
		return errMisfit
	}
	v.Set(converted)
	return nil
}

// setFloat stores a float in any field that holds it exactly. A float32 takes the nearest value, as it
// does for every result that its class calculates.
func setFloat(v reflect.Value, f float64) error {
	switch whole := f == math.Trunc(f); {
	case v.CanFloat():
		v.SetFloat(f)
		if !overflowed(f, v.Float()) {
			return nil
		}
	case whole && f >= 0 && f < 1<<64:
		return setNumber(v, reflect.ValueOf(uint64(f)))
	case whole && f < 0 && f >= math.MinInt64:
		return setNumber(v, reflect.ValueOf(int64(f)))
	}
	return errMisfit
}

func overflowed(saved, stored float64) bool { return math.IsInf(stored, 0) && !math.IsInf(saved, 0) }

// setList fills a slice, or an array of that length, with n elements.
func setList(v reflect.Value, n int, set func(element reflect.Value) error) error {
	switch {
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), n, n))
	case v.Kind() != reflect.Array || v.Len() != n:
		return errMisfit
	}
	for i := range n {
		if err := set(v.Index(i)); err != nil {
			return err
		}
	}
	return nil
}

func decodeMap(r *wire.Reader, v reflect.Value, depth int, d *dropped) error {
	v.Set(reflect.MakeMap(v.Type()))
	for range r.Count() {
		key, element := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		rest := r.Data
		if err := decode(r, key, depth, nil); err != nil {
			return err
		}
		if (key.CanFloat() || key.CanComplex()) && v.MapIndex(key).IsValid() { // two keys were rounded to one
			return errMisfit
		}
		outer := d.enter(rest[:len(rest)-len(r.Data)])
		if err := decode(r, element, depth, d); err != nil {
			return err
		}
		d.leave(outer)
		v.SetMapIndex(key, element)
	}
	return nil
}

// decodeStruct matches fields by name. A struct that has none of the saved fields is another type altogether.
func decodeStruct(r *wire.Reader, v reflect.Value, depth int, d *dropped) error {
	n, matched := r.Count(), false
	if depth > maxDroppedDepth {
		d = nil
	}
	gone := d.recall(v, depth)
	for range n {
		rest := r.Data
		name, body := readField(r)
		field, has := fieldOf(v, name)
		if !has {
			if d != nil && r.Err == nil {
				gone, d.grown = append(gone, rest[:len(rest)-len(r.Data)]...), true
			}
			continue
		}
		matched = true
		field.SetZero() // it may have been recalled
		outer := d.enter([]byte(name))
		if err := decode(&body, field, depth, d); err != nil {
			return err
		}
		d.leave(outer)
	}
	if n > 0 && !matched {
		return errMisfit
	}
	d.keep(gone)
	return nil
}

// fieldOf returns a struct's own field of that name.
func fieldOf(v reflect.Value, name string) (field reflect.Value, has bool) {
	if f, ok := v.Type().FieldByName(name); ok && len(f.Index) == 1 {
		return Expose(v.Field(f.Index[0])), true
	}
	return field, false
}
