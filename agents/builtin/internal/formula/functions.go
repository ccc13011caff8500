package formula

import (
	"fmt"
	"math"
	"reflect"
	"slices"

	"github.com/expr-lang/expr/builtin"
	"github.com/expr-lang/expr/conf"
)

var (
	floatType = reflect.TypeFor[float64]()
	intType   = reflect.TypeFor[int]()
	boolType  = reflect.TypeFor[bool]()
)

var unaryFunctions = map[string]func(float64) float64{
	"sqrt": math.Sqrt, "cbrt": math.Cbrt, "exp": math.Exp, "log": math.Log, "log2": math.Log2, "log10": math.Log10,
	"sin": math.Sin, "cos": math.Cos, "tan": math.Tan, "asin": math.Asin, "acos": math.Acos, "atan": math.Atan,
	"sinh": math.Sinh, "cosh": math.Cosh, "tanh": math.Tanh,
	"floor": math.Floor, "ceil": math.Ceil, "round": math.Round, "trunc": math.Trunc,
	"radians": func(x float64) float64 { return x * (math.Pi / 180) },
	"degrees": func(x float64) float64 { return x * (180 / math.Pi) },
	"sign": func(x float64) float64 {
		if x == 0 || math.IsNaN(x) {
			return x
		}
		return math.Copysign(1, x)
	},
}

var binaryFunctions = map[string]func(a, b float64) float64{
	"atan2": math.Atan2, "pow": math.Pow, "hypot": math.Hypot, "mod": math.Mod,
}

var testFunctions = map[string]func(float64) bool{
	"isNaN":    math.IsNaN,
	"isInf":    func(x float64) bool { return math.IsInf(x, 0) },
	"isFinite": func(x float64) bool { return !math.IsInf(x, 0) && !math.IsNaN(x) },
}

// irreproducible names the built-in functions that read the clock, the machine or a map's order.
var irreproducible = map[string]bool{"now": true, "timezone": true, "keys": true, "values": true, "toPairs": true}

// functions holds what this package adds to expr-lang or replaces, and builtins the rest.
var functions, builtins = functionTables()

func newConfig() *conf.Config {
	return &conf.Config{
		ShortCircuit: true, MaxNodes: conf.DefaultMaxNodes,
		Functions: functions, Builtins: builtins, Disabled: irreproducible,
	}
}

func functionTables() (added, rest conf.FunctionsTable) {
	added, rest = conf.FunctionsTable{}, conf.FunctionsTable{}
	for name, f := range unaryFunctions {
		added[name] = onFloats(name, 1, func(x []float64) float64 { return f(x[0]) })
	}
	for name, f := range binaryFunctions {
		added[name] = onFloats(name, 2, func(x []float64) float64 { return f(x[0], x[1]) })
	}
	for name, f := range testFunctions {
		added[name] = onFloats(name, 1, func(x []float64) bool { return f(x[0]) })
	}
	added["min"] = onNumbers("min", 0, slices.Min[[]int], slices.Min[[]float64])
	added["max"] = onNumbers("max", 0, slices.Max[[]int], slices.Max[[]float64])
	added["abs"] = onNumbers("abs", 1, abs[int], abs[float64])
	added["clamp"] = onNumbers("clamp", 3, clamp[int], clamp[float64])
	for _, f := range builtin.Builtins {
		if added[f.Name] == nil && !irreproducible[f.Name] {
			rest[f.Name] = f
		}
	}
	return added, rest
}

func abs[T int | float64](x []T) T   { return max(x[0], -x[0]) }
func clamp[T int | float64](x []T) T { return min(max(x[0], x[1]), x[2]) }

// onFloats makes a function that takes its arguments as floats. With an arity of zero, it takes
// any number of them, and lists too.
func onFloats[T float64 | bool](name string, arity int, f func([]float64) T) *builtin.Function {
	return &builtin.Function{
		Name: name,
		Func: func(args ...any) (any, error) {
			var numbers []float64
			for _, arg := range args {
				if x, err := asFloat(arg); err == nil {
					numbers = append(numbers, x)
				} else if list, err := asFloats(arg); err == nil && arity == 0 {
					numbers = append(numbers, list...)
				} else {
					return nil, fmt.Errorf("%s takes numbers, not %v", name, arg)
				}
			}
			if len(numbers) == 0 {
				numbers = []float64{math.NaN()}
			}
			return f(numbers), nil
		},
		Validate: func(args []reflect.Type) (reflect.Type, error) {
			if len(args) == 0 || arity != 0 && len(args) != arity {
				return nil, fmt.Errorf("%s takes %s, not %d", name, arities[arity], len(args))
			}
			for _, t := range args {
				if t == nil || !isNumber(t) && (arity != 0 || t.Kind() != reflect.Slice) {
					return nil, fmt.Errorf("%s takes numbers, not a value of type %v", name, t)
				}
			}
			return reflect.TypeFor[T](), nil
		},
	}
}

var arities = []string{"at least 1 argument", "1 argument", "2 arguments", "3 arguments"}

// onNumbers makes a function that gives an int if all its arguments are ints, and else a float.
func onNumbers(name string, arity int, ofInts func([]int) int, ofFloats func([]float64) float64) *builtin.Function {
	general := onFloats(name, arity, ofFloats)
	return &builtin.Function{
		Name: name,
		Func: func(args ...any) (any, error) {
			ints := make([]int, len(args))
			for i, arg := range args {
				var ok bool
				if ints[i], ok = arg.(int); !ok {
					return general.Func(args...)
				}
			}
			return ofInts(ints), nil
		},
		Validate: func(args []reflect.Type) (reflect.Type, error) {
			result, err := general.Validate(args)
			if err == nil && !slices.ContainsFunc(args, func(t reflect.Type) bool { return t != intType }) {
				result = intType
			}
			return result, err
		},
	}
}

// isNumber reports whether a value of type t is a number, or may turn out to be one.
func isNumber(t reflect.Type) bool {
	return t == floatType || t == intType || t.Kind() == reflect.Int64 || t.Kind() == reflect.Interface
}
