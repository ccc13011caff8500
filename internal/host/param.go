package host

import (
	"encoding"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/internal/state"
)

func readParam(name string, f reflect.StructField) (spec.Param, error) {
	info := spec.Param{
		Name: name, Doc: f.Tag.Get("doc"), Type: paramType(f.Type),
		Default: f.Tag.Get("default"), Required: f.Tag.Get("required") == "true",
		Enum: strings.Fields(f.Tag.Get("enum")), Min: f.Tag.Get("min"), Max: f.Tag.Get("max"),
	}
	// A misspelt one must not pass for none.
	secret, destination := f.Tag.Get("secret"), f.Tag.Get("destination")
	if !slices.Contains([]string{"", "true"}, secret) || !slices.Contains([]string{"", "true", "address"}, destination) {
		return info, errors.New(`its tag may have secret:"true", and destination:"address" or destination:"true"`)
	}
	info.Secret, info.Destination, info.Address = secret != "", destination != "", destination == "address"
	if name == spec.Any {
		if f.Type != reflect.TypeFor[[]agents.Param]() {
			return info, errors.New("its type must be []agents.Param")
		}
		info.Type = "string"
		return info, nil
	}
	if info.Type == "" {
		return info, fmt.Errorf("a parameter cannot be of type %s", f.Type)
	}
	for _, text := range []string{info.Default, info.Min, info.Max} {
		if text == "" {
			continue
		}
		if err := setParam(&info, reflect.New(f.Type).Elem(), text); err != nil {
			return info, fmt.Errorf("in its tag: %w", err)
		}
	}
	return info, nil
}

func paramType(t reflect.Type) string {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch zero := reflect.Zero(t); {
	case reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()), t.Kind() == reflect.String:
		return "string"
	case t == reflect.TypeFor[time.Duration]():
		return "duration"
	case t == reflect.TypeFor[[]float64]():
		return "floats"
	case t == reflect.TypeFor[[]string]():
		return "strings"
	case t.Kind() == reflect.Bool:
		return "bool"
	case zero.CanFloat():
		return "float"
	case zero.CanInt(), zero.CanUint():
		return "int"
	}
	return ""
}

// setParams fills in the agent's parameter fields. Unless secrets is true, it passes over those
// that come from the environment.
func (c *class) setParams(agent agents.Agent, params []agents.Param, secrets bool) []agents.Problem {
	var problems []agents.Problem
	root := reflect.ValueOf(agent).Elem()
	rest := slices.DeleteFunc(slices.Clone(params), func(p agents.Param) bool {
		return slices.ContainsFunc(c.Params, func(info spec.Param) bool { return info.Name == p.Name && p.Name != spec.Any })
	})
	for i := range c.Params {
		info, field := &c.Params[i], state.Expose(root.FieldByIndex(c.params[i]))
		var err error
		switch at := slices.IndexFunc(params, func(p agents.Param) bool { return p.Name == info.Name }); {
		case info.Name == spec.Any:
			field.Set(reflect.ValueOf(rest))
			rest = nil
		case at >= 0 && (secrets || params[at].Env == ""):
			err = setParam(info, field, params[at].Value)
		case info.Default != "":
			err = setParam(info, field, info.Default)
		case info.Required && at < 0:
			err = errors.New("it is required")
		}
		if err != nil {
			problems = append(problems, agents.Problem{Param: info.Name, Message: err.Error()})
		}
	}
	for _, p := range rest {
		problems = append(problems, agents.Problem{Param: p.Name, Message: "class " + c.Name + " has no such parameter"})
	}
	return problems
}

func setParam(p *spec.Param, field reflect.Value, text string) error {
	if len(p.Enum) > 0 && !slices.Contains(p.Enum, text) {
		return fmt.Errorf("%q is not one of %s", text, strings.Join(p.Enum, ", "))
	}
	if field.Kind() == reflect.Pointer {
		field.Set(reflect.New(field.Type().Elem()))
		field = field.Elem()
	}
	if err := parseInto(field, p.Type, text); err != nil {
		return err
	}
	// The comparisons are negated so that NaN is out of range.
	if p.Min != "" && !(sizeOf(p, text) >= sizeOf(p, p.Min)) {
		return fmt.Errorf("it must be at least %s, not %s", p.Min, text)
	}
	if p.Max != "" && !(sizeOf(p, text) <= sizeOf(p, p.Max)) {
		return fmt.Errorf("it must be at most %s, not %s", p.Max, text)
	}
	return nil
}

// sizeOf orders the values of a numeric parameter.
func sizeOf(p *spec.Param, text string) float64 {
	if p.Type == "duration" {
		if d, err := agents.ParseDuration(text); err == nil {
			return float64(d)
		}
	} else if f, err := strconv.ParseFloat(text, 64); err == nil {
		return f
	}
	return math.NaN()
}

func parseInto(field reflect.Value, typ, text string) error {
	if custom, ok := reflect.TypeAssert[encoding.TextUnmarshaler](field.Addr()); ok {
		return Guard(func() error { return custom.UnmarshalText([]byte(text)) })
	}
	var v agents.Value
	var err error
	switch typ {
	case "duration":
		var d time.Duration
		d, err = agents.ParseDuration(text)
		field.SetInt(int64(d))
	case "floats":
		v, err = agents.ParseValue(agents.Floats, text)
		field.Set(reflect.ValueOf(v.Floats))
	case "strings":
		field.Set(reflect.ValueOf(strings.Fields(text)))
	case "bool":
		v, err = agents.ParseValue(agents.Bool, text)
		field.SetBool(v.Bool)
	case "float":
		v, err = agents.ParseValue(agents.Float, text)
		field.SetFloat(v.Float)
		if field.OverflowFloat(v.Float) {
			err = fmt.Errorf("%s is out of range", text)
		}
	case "int":
		switch v, err = agents.ParseValue(agents.Int, text); {
		case field.CanInt() && !field.OverflowInt(v.Int):
			field.SetInt(v.Int)
		case field.CanUint() && v.Int >= 0 && !field.OverflowUint(uint64(v.Int)):
			field.SetUint(uint64(v.Int))
		case err == nil:
			err = fmt.Errorf("%s is out of range", text)
		}
	default:
		field.SetString(text)
	}
	return err
}
