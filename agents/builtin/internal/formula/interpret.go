package formula

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/compiler"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

// interpret returns a term that runs a checked node on expr-lang's virtual machine.
func (src *source) interpret(node ast.Node, typ agents.Type) term {
	src.fallible = true
	code, err := compiler.Compile(&parser.Tree{Node: node, Source: src.tree.Source}, src.config)
	if err != nil {
		src.fail(node, "%v", err)
	}
	variables := map[string]term{}
	ast.Walk(&node, visitor(func(node *ast.Node) {
		if id, ok := (*node).(*ast.IdentifierNode); ok && src.variables[id.Value].typ != agents.Unknown {
			variables[id.Value] = src.variables[id.Value]
		}
	}))
	run := func(s *scope) (any, error) {
		env := make(map[string]any, len(variables))
		for name, value := range variables {
			env[name] = value.box(s)
		}
		return vm.Run(code, env)
	}
	switch typ {
	case agents.Float:
		return floatTerm(unbox(run, asFloat))
	case agents.Int:
		return intTerm(unbox(run, asInt))
	case agents.Bool:
		return boolTerm(unbox(run, as[bool]))
	case agents.String:
		return textTerm(unbox(run, as[string]))
	default:
		return floatsTerm(unbox(run, asFloats))
	}
}

// box evaluates a term for the virtual machine, whose ints are as wide as the processor.
func (t *term) box(s *scope) any {
	switch t.typ {
	case agents.Float:
		return t.float(s)
	case agents.Int:
		v := t.int(s)
		if int64(int(v)) != v {
			panic(fault{fmt.Errorf("%d is too large for this operation on a 32-bit processor", v)})
		}
		return int(v)
	case agents.Bool:
		return t.bool(s)
	case agents.String:
		return t.text(s)
	default:
		return t.floats(s)
	}
}

func unbox[T agents.Data](run func(*scope) (any, error), convert func(any) (T, error)) func(*scope) T {
	return func(s *scope) T {
		boxed, err := run(s)
		if located, ok := errors.AsType[*file.Error](err); ok {
			err = errors.New(goTypes.Replace(located.Message))
		}
		if err != nil {
			panic(fault{err})
		}
		v, err := convert(boxed)
		if err != nil {
			panic(fault{err})
		}
		return v
	}
}

func as[T agents.Data](boxed any) (T, error) {
	v, ok := boxed.(T)
	if !ok {
		return v, fmt.Errorf("%#v is not of type %s", boxed, goTypes.Replace(reflect.TypeFor[T]().String()))
	}
	return v, nil
}

func asInt(boxed any) (int64, error) {
	if v := reflect.ValueOf(boxed); v.CanInt() {
		return v.Int(), nil
	}
	return 0, fmt.Errorf("%#v is not of type int", boxed)
}

func asFloat(boxed any) (float64, error) {
	if v := reflect.ValueOf(boxed); v.CanInt() {
		return float64(v.Int()), nil
	}
	return as[float64](boxed)
}

func asFloats(boxed any) ([]float64, error) {
	list := reflect.ValueOf(boxed)
	if _, ready := boxed.([]float64); ready || list.Kind() != reflect.Slice {
		return as[[]float64](boxed)
	}
	values := make([]float64, list.Len())
	for i := range values {
		var err error
		if values[i], err = asFloat(list.Index(i).Interface()); err != nil {
			return nil, err
		}
	}
	return values, nil
}
