package fields

import (
	"bytes"
	"encoding/json"
	"strconv"
	"unicode/utf8"
)

// A finder locates fields in JSON text. Like the rest of this file, it relies on the text being valid.
type finder struct {
	// found holds the text of each field's value, or nil.
	found [][]byte

	places map[string]place
	path   []byte
}

// A place is a dotted path that names fields, leads to some, or both.
type place struct {
	fields []int
	leads  bool
}

func newFinder(fields []Field) finder {
	f := finder{found: make([][]byte, len(fields)), places: map[string]place{}}
	for i, field := range fields {
		p := f.places[field.Name]
		p.fields = append(p.fields, i)
		f.places[field.Name] = p
		for end, c := range field.Name {
			if c == '.' {
				f.places[field.Name[:end]] = place{fields: f.places[field.Name[:end]].fields, leads: true}
			}
		}
	}
	return f
}

// search goes through an object or array that lies at f.path. Of two equal keys the last counts.
func (f *finder) search(container []byte) {
	base := len(f.path)
	value, rest := next(container[1:])
	for index := int64(0); value != nil; index++ {
		if container[0] == '{' {
			f.path = append(f.path, unquote(value)...)
			value, rest = next(rest)
		} else {
			f.path = strconv.AppendInt(f.path, index, 10)
		}
		p := f.places[string(f.path)]
		for _, i := range p.fields {
			f.found[i] = value
		}
		if p.leads && (value[0] == '{' || value[0] == '[') {
			f.path = append(f.path, '.')
			f.search(value)
		}
		f.path = f.path[:base]
		value, rest = next(rest)
	}
}

// next cuts the next key or value from the inside of an object or array. It is nil at the end.
func next(data []byte) (value, rest []byte) {
	if data = skipSpace(data); data[0] == ',' || data[0] == ':' {
		data = skipSpace(data[1:])
	}
	end := 0
	switch data[0] {
	case '}', ']':
		return nil, nil
	case '"':
		end = stringLength(data)
	case '{', '[':
		end = containerLength(data)
	default:
		for data[end] > ' ' && data[end] != ',' && data[end] != '}' && data[end] != ']' {
			end++
		}
	}
	return data[:end], data[end:]
}

func skipSpace(data []byte) []byte {
	for data[0] <= ' ' {
		data = data[1:]
	}
	return data
}

func stringLength(data []byte) int {
	i := 1
	for ; data[i] != '"'; i++ {
		if data[i] == '\\' {
			i++
		}
	}
	return i + 1
}

func containerLength(data []byte) int {
	i := 1
	for depth := 1; depth > 0; i++ {
		switch data[i] {
		case '"':
			i += stringLength(data[i:]) - 1
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
	}
	return i
}

func unquote(quoted []byte) []byte {
	if inner := quoted[1 : len(quoted)-1]; bytes.IndexByte(inner, '\\') < 0 && utf8.Valid(inner) {
		return inner
	}
	var text string
	_ = json.Unmarshal(quoted, &text) // a valid string always decodes
	return []byte(text)
}
