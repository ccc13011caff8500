package state

import "slices"

// maxKept bounds the values that are kept for one field. The oldest and the newest are never dropped.
const maxKept = 4

// Kept holds the saved values that do not fit the present types of their fields, oldest first. They are
// saved again after the fields, under the same names, so a class with the earlier type finds them.
// So are the values that the class has no field for.
type Kept struct {
	values, orphans []savedValue
	// alone says that the class has no state fields, so nothing is saved before these.
	alone bool
}

// A savedValue is one field as it was saved. Its data begins with its name.
type savedValue struct {
	field string
	data  []byte
}

// keep adds values to those that were kept earlier. It returns nil if there are none at all.
func keep(earlier, values []savedValue) *Kept {
	for _, v := range values {
		n := 0
		earlier = slices.DeleteFunc(earlier, func(e savedValue) bool {
			if e.field != v.field {
				return false
			}
			n++
			return n >= maxKept
		})
		earlier = append(earlier, v)
	}
	if len(earlier) == 0 {
		return nil
	}
	return &Kept{values: earlier}
}

// Append adds the values to what [Append] has returned. The receiver may be nil.
func (k *Kept) Append(b []byte) []byte {
	if k == nil {
		return b
	}
	if k.alone {
		b = append(b, version)
	}
	for _, list := range [][]savedValue{k.values, k.orphans} {
		for _, v := range list {
			b = append(b, v.data...)
		}
	}
	return b
}

// Fields yields the name of each field whose value does not fit it. The receiver may be nil.
func (k *Kept) Fields(yield func(string) bool) {
	for i := 0; k != nil && i < len(k.values); i++ {
		if !yield(k.values[i].field) {
			return
		}
	}
}
