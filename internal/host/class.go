// Package host is the platform's side of the SDK: it reads the declarations of classes, and makes
// and keeps their agents. The platform and plugin processes share it.
package host

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync/atomic"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/internal/state"
)

// A class adds to its declaration where the declared fields are in the struct, in the same order.
type class struct {
	spec.Class
	new                        func() agents.Agent
	params, inputs, attributes [][]int
	state                      []state.Field
	// redeclares says that its Declare may add other attributes than it did when a model was checked.
	// The built-in classes are spared that question, which would slow the start of a large model.
	redeclares bool
	builtin    bool
	// own says that the class is part of the platform, which converts its earlier state and needs none kept.
	own bool
	// declared is its latest answer to that question, which tasks would otherwise ask for each batch.
	declared atomic.Pointer[declaration]
}

func readClass(def agents.Class) (*class, error) {
	if def.Name == "" || def.New == nil {
		return nil, fmt.Errorf("class %q was not made by agents.Define with a name", def.Name)
	}
	sample := def.New()
	t := reflect.TypeOf(sample)
	if t.Kind() != reflect.Pointer || t.Elem().Kind() != reflect.Struct {
		return nil, fmt.Errorf("class %q: %s is not a pointer to a struct", def.Name, t)
	}
	c := &class{Class: spec.Class{Name: def.Name, Doc: def.Doc, Traits: def.Traits}, new: def.New}
	_, c.Binds = sample.(agents.Binder)
	if receiver, ok := sample.(agents.Receiver); ok {
		if err := Guard(func() error { c.Ontologies = receiver.Ontologies(); return nil }); err != nil {
			return nil, fmt.Errorf("class %q: list its ontologies: %w", def.Name, err)
		}
	}
	seen := map[string]bool{}
	for _, f := range reflect.VisibleFields(t.Elem()) {
		if err := c.readField(reflect.ValueOf(sample).Elem(), f, seen); err != nil {
			return nil, fmt.Errorf("class %q: field %s: %w", def.Name, f.Name, err)
		}
	}
	if len(c.Inputs) > 1 && seen["input "+spec.Any] {
		return nil, fmt.Errorf("class %q has both named inputs and input:%q", def.Name, spec.Any)
	}
	_, declares := sample.(agents.Declarer)
	c.builtin = strings.HasPrefix(t.Elem().PkgPath(), reflect.TypeFor[agents.Input]().PkgPath()+"/builtin/")
	engine := strings.TrimSuffix(reflect.TypeFor[class]().PkgPath(), "host")
	c.own = c.builtin || strings.HasPrefix(t.Elem().PkgPath(), engine) && !strings.HasSuffix(t.Elem().PkgPath(), "_test")
	c.redeclares = declares && !c.builtin && seen["output "+spec.Any]
	return c, nil
}

func (c *class) readField(root reflect.Value, f reflect.StructField, seen map[string]bool) error {
	for _, role := range []string{"param", "input", "output", "state"} {
		name, tagged := f.Tag.Lookup(role)
		if !tagged {
			continue
		}
		if name == "" || seen[role+" "+name] {
			return fmt.Errorf("the %s name %q is empty or used twice", role, name)
		}
		seen[role+" "+name] = true
		if _, err := root.FieldByIndexErr(f.Index); err != nil {
			return errors.New("it is behind an embedded pointer; embed the struct itself")
		}
		switch role {
		case "param":
			info, err := readParam(name, f)
			c.Params, c.params = append(c.Params, info), append(c.params, f.Index)
			return err
		case "input":
			info, err := readPort(name, f, reflect.TypeFor[agents.Input](), "In")
			c.Inputs, c.inputs = append(c.Inputs, info), append(c.inputs, f.Index)
			return err
		case "output":
			info, err := readPort(name, f, reflect.TypeFor[agents.Output](), "Out")
			c.Attributes, c.attributes = append(c.Attributes, info), append(c.attributes, f.Index)
			return err
		default:
			c.State, c.state = append(c.State, name), append(c.state, state.Field{Name: name, Index: f.Index})
			return state.Check(f.Type)
		}
	}
	if isGeneric(f.Type, "In") || isGeneric(f.Type, "Out") {
		return fmt.Errorf("it needs an input or output tag, such as `output:%q`", strings.ToLower(f.Name))
	}
	return nil
}

var dataTypes = map[reflect.Type]agents.Type{
	reflect.TypeFor[float64]():   agents.Float,
	reflect.TypeFor[int64]():     agents.Int,
	reflect.TypeFor[bool]():      agents.Bool,
	reflect.TypeFor[string]():    agents.String,
	reflect.TypeFor[[]float64](): agents.Floats,
}

func readPort(name string, f reflect.StructField, untyped reflect.Type, generic string) (spec.Port, error) {
	info := spec.Port{Name: name, Doc: f.Tag.Get("doc"), Optional: f.Tag.Get("optional") == "true"}
	switch {
	case name == spec.Any && f.Type != reflect.SliceOf(untyped):
		return info, fmt.Errorf("its type must be []%s", untyped)
	case name == spec.Any:
	case isGeneric(f.Type, generic):
		info.Type = dataTypes[f.Type.Field(0).Type.Elem()]
	default:
		return info, fmt.Errorf("its type must be agents.%s[T]", generic)
	}
	return info, nil
}

func isGeneric(t reflect.Type, name string) bool {
	return t.PkgPath() == reflect.TypeFor[agents.Input]().PkgPath() && strings.HasPrefix(t.Name(), name+"[")
}
