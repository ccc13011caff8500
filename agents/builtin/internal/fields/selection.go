package fields

import (
	"cmp"
	"errors"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

// A Selection holds the parameters that say what to take from a message or a line. A class embeds it.
type Selection struct {
	Fields string `param:"fields" doc:"The JSON fields to read, as in id:int temp pos.x, or as lines of NAME[:TYPE] = PATH. The default type is float."`
	Type   string `param:"type" enum:"float int bool string floats" doc:"The type of a payload that is a single plain value. Its attribute is called value."`
	Each   string `param:"each" doc:"The path of an array whose elements are each read as a message. Write @this if the whole payload is the array."`
	Device string `param:"device" doc:"The fields that identify the device, or none. An absent field keeps its value only while the device stays the same. By default they are guessed."`

	// Acquitted is for [NewWriter].
	Acquitted []string `state:"measurements"`
}

// List returns the fields, or the one field of a plain payload. Along with problems it returns those
// that it could make out.
func (s *Selection) List() ([]Field, error) {
	var problems []error
	note := func(param string, err error) {
		if err != nil {
			problems = append(problems, InParam(param, err))
		}
	}
	list := []Field{{Name: "value", Type: cmp.Or(TypeNamed(s.Type), agents.Float), Path: Whole}}
	if s.Fields != "" {
		var err error
		list, err = Parse(s.Fields)
		note("fields", err)
		if s.Type != "" {
			note("type", errors.New("it is for a plain payload; give each field its own type, as in on:bool"))
		}
	}
	note("each", CheckPath(s.Each))
	return list, errors.Join(problems...)
}
