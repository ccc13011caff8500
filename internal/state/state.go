// Package state saves and restores the state fields of agents.
//
// The format describes itself and matches struct fields by name, so state outlives changes to a
// class. Unlike encoding/gob and JSON, it keeps unexported fields, NaN and nil, and has no set-up
// cost for each agent.
package state

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/tsdlplatform/tsdl-platform/internal/wire"
)

const (
	version = 1
	// maxDepth stops a cycle of pointers before the stack overflows.
	maxDepth = 10_000
)

// Every value starts with one of these tags.
const (
	tagNil = iota
	tagBool
	tagInt
	tagUint
	tagFloat
	tagComplex
	tagBytes // a string, a []byte, or the output of MarshalBinary
	tagFloats
	tagList
	tagMap
	tagStruct
	tagPointer
)

// A Field is a state field of an agent's struct.
type Field struct {
	Name  string
	Index []int
}

// Append adds the fields of root, which must be addressable, to b. Without fields it adds nothing.
func Append(b []byte, root reflect.Value, fields []Field) ([]byte, error) {
	if len(fields) == 0 {
		return b, nil
	}
	e := encoder{out: append(slices.Grow(b, 48), version)}
	for _, f := range fields {
		e.field(f.Name, root.FieldByIndex(f.Index), 0)
		if e.err != nil {
			return nil, fmt.Errorf("save state %q: %w", f.Name, e.err)
		}
	}
	return e.out, nil
}

// Extend adds further fields to b, which is all that Append has made of others.
func Extend(b []byte, root reflect.Value, fields []Field) ([]byte, error) {
	extended, err := Append(b, root, fields)
	if err != nil || len(b) == 0 || len(extended) == len(b) {
		return extended, err
	}
	return slices.Delete(extended, len(b), len(b)+1), nil // the second version
}

// Restore sets the fields of root from what Append added. It converts a value to its field's type if
// nothing is lost by that. Otherwise the field is zeroed, and the value is returned in kept, which is
// nil if all values fit. A value that was kept earlier and fits again goes back into its field.
// Values without a field are forgotten.
func Restore(root reflect.Value, fields []Field, data []byte) (kept *Kept, err error) {
	return restoreFields(root, fields, data, nil)
}

// RestoreAll is like [Restore], but also keeps the values without a field, so that an earlier version of the class
// finds them within a week. It leaves out the foreign one, which is saved by someone else.
func RestoreAll(root reflect.Value, fields []Field, data []byte, foreign string) (kept *Kept, err error) {
	if len(data) == 0 {
		return nil, nil
	}
	data, since := withoutExpired(data)
	var orphans []savedValue
	within := map[string]*dropped{}
	for _, f := range fields {
		within[f.Name] = new(dropped)
	}
	for r := (wire.Reader{Data: data[1:]}); data[0] == version && len(r.Data) > 0 && r.Err == nil; {
		rest := r.Data
		name, body := readField(&r)
		if name != foreign && within[name] == nil {
			orphans = append(orphans, savedValue{field: name, data: slices.Clone(rest[:len(rest)-len(r.Data)])})
		}
		if field, marked := strings.CutPrefix(name, droppedMark); marked && within[field] != nil {
			if within[field].earlier, err = readDropped(body); err != nil {
				return nil, fmt.Errorf("field %q: %w", field, err)
			}
		}
	}
	if kept, err = restoreFields(root, fields, data, within); err != nil {
		return nil, err
	}
	for _, f := range fields {
		d := within[f.Name]
		if d.met || len(d.now) > 0 {
			orphans = slices.DeleteFunc(orphans, func(v savedValue) bool { return v.field == droppedMark+f.Name })
		}
		if len(d.now) > 0 {
			orphans = append(orphans, savedAs(droppedMark+f.Name, d.now))
		}
		if d.grown {
			delete(since, droppedMark+f.Name)
		}
	}
	if len(orphans) > 0 {
		kept = cmp.Or(kept, new(Kept))
		kept.orphans, kept.alone = withDates(orphans, since), len(fields) == 0
	}
	return kept, nil
}

// restoreFields has each field followed by its entry of within, if it has one.
func restoreFields(root reflect.Value, fields []Field, data []byte, within map[string]*dropped) (kept *Kept, err error) {
	if len(data) == 0 {
		return nil, nil
	}
	if data[0] != version {
		return nil, fmt.Errorf("its format is version %d, and this program reads version %d", data[0], version)
	}
	var misfits, earlier []savedValue
	seen := make([]bool, len(fields))
	r := wire.Reader{Data: data[1:]}
	for len(r.Data) > 0 {
		rest := r.Data
		name, body := readField(&r)
		i := slices.IndexFunc(fields, func(f Field) bool { return f.Name == name })
		if i < 0 || r.Err != nil {
			continue
		}
		field := Expose(root.FieldByIndex(fields[i].Index))
		into, list := field, &misfits
		if seen[i] {
			into, list = reflect.New(field.Type()).Elem(), &earlier
		}
		d := within[name]
		if d != nil { // only the value that ends up in the field counts
			d = &dropped{earlier: d.earlier}
		}
		err := decode(&body, into, 0, d)
		if err == nil && d != nil {
			within[name] = d
		}
		switch {
		case errors.Is(err, errMisfit):
			into.SetZero()
			*list = append(*list, savedValue{field: name, data: slices.Clone(rest[:len(rest)-len(r.Data)])})
		case err != nil:
			return nil, fmt.Errorf("field %q: %w", name, err)
		case seen[i]:
			field.Set(into)
		}
		seen[i] = true
	}
	return keep(earlier, misfits), r.Err
}

// Check reports whether values of type t can be saved.
func Check(t reflect.Type) error { return check(t, map[reflect.Type]bool{}) }

func check(t reflect.Type, seen map[reflect.Type]bool) error {
	if seen[t] || marshals(t) {
		return nil
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Chan, reflect.Func, reflect.Interface, reflect.UnsafePointer, reflect.Uintptr:
		return fmt.Errorf("state cannot hold a value of type %s", t)
	case reflect.Pointer, reflect.Slice, reflect.Array:
		return check(t.Elem(), seen)
	case reflect.Map:
		return errors.Join(check(t.Key(), seen), check(t.Elem(), seen))
	case reflect.Struct:
		for f := range t.Fields() {
			if err := check(f.Type, seen); err != nil {
				return err
			}
		}
	}
	return nil
}

// selfCoding is a type, such as time.Time, that has a binary form of its own.
type selfCoding interface {
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

func marshals(t reflect.Type) bool {
	if t.PkgPath() == "" || !reflect.PointerTo(t).Implements(reflect.TypeFor[selfCoding]()) {
		return false
	}
	// Methods promoted from an embedded field would save that field alone.
	if t.Kind() == reflect.Struct {
		for f := range t.Fields() {
			if f.Anonymous && (marshals(f.Type) || f.Type.Implements(reflect.TypeFor[selfCoding]())) {
				return false
			}
		}
	}
	return true
}

// Expose makes an addressable field usable even if it is unexported.
func Expose(field reflect.Value) reflect.Value {
	if field.CanSet() {
		return field
	}
	return reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem()
}
