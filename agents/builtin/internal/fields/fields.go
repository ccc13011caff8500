// Package fields moves values between JSON objects and an agent's inputs and attributes.
package fields

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

// A Field is one value of a JSON object.
type Field struct {
	// Name is the value's key. A dot in it may also lead into a nested object or array, as in
	// pos.x or cells.0.
	Name string
	// Type is never Unknown after [Parse]. A field of that type takes a string or a number, as text.
	Type agents.Type
}

// Parse reads a list such as "id:int temp pos.x:float", in which the type defaults to float.
// Along with an error it returns the fields that it could make out.
func Parse(spec string) ([]Field, error) {
	var list []Field
	var errs []error
	for word := range strings.FieldsFuncSeq(spec, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		field, err := parseField(word)
		errs = append(errs, err)
		switch {
		case field.Name == "":
			errs = append(errs, fmt.Errorf("%q has no name before the colon", word))
		case slices.ContainsFunc(list, func(f Field) bool { return f.Name == field.Name }):
			errs = append(errs, fmt.Errorf("the field %q is listed twice", field.Name))
		default:
			list = append(list, field)
		}
	}
	for _, err := range errs {
		if err != nil {
			return list, err
		}
	}
	if len(list) == 0 {
		return nil, errors.New(`it lists no field; write them like "id:int temp:float"`)
	}
	return list, nil
}

func parseField(word string) (Field, error) {
	colon := strings.LastIndexByte(word, ':')
	if colon < 0 {
		return Field{word, agents.Float}, nil
	}
	name, typeName := word[:colon], word[colon+1:]
	for t := agents.Float; t <= agents.Floats; t++ {
		if t.String() == typeName {
			return Field{name, t}, nil
		}
	}
	return Field{name, agents.Float}, fmt.Errorf("the type %q of the field %q is not one of float, int, bool, string, floats", typeName, name)
}
