package formula

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"

	"github.com/expr-lang/expr/builtin"
	"github.com/expr-lang/expr/conf"

	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/numeric"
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
	"isFinite": numeric.Finite,
}

// rangeTest names the function that x in a..b becomes.
const rangeTest = "in a..b"

// functionCosts charges for those of [functions] whose work depends on their arguments.
var functionCosts = map[string]func(a account, args []any) error{
	"min": scanCost, "max": scanCost, "mean": scanCost,
	"median": func(a account, args []any) error {
		longest := len(args)
		for _, arg := range args {
			longest = max(longest, length(arg))
		}
		return a.spendOn(sorting(longest)/2, args...)
	},
	"mod": func(a account, args []any) error { // math.Mod takes a round for each bit of the quotient
		dividend, _ := args[0].(float64)
		divisor, _ := args[1].(float64)
		_, high := math.Frexp(dividend)
		_, low := math.Frexp(divisor)
		const covered = 32
		return a.spend(float64(max(high-low-covered, 0)))
	},
}

func scanCost(a account, args []any) error { return a.spendOn(scanning, args...) }

// irreproducible names the built-in functions that read the clock, the machine or a map's order.
var irreproducible = map[string]bool{"now": true, "timezone": true, "keys": true, "values": true, "toPairs": true}

// functions holds what this package adds to expr-lang or replaces, and builtins the rest.
var functions, builtins = functionTables()

// newConfig gives each formula a table of functions of its own, to which its guards are added.
func newConfig() *conf.Config {
	return &conf.Config{
		ShortCircuit: true, MaxNodes: conf.DefaultMaxNodes,
		Functions: maps.Clone(functions), Builtins: builtins, Disabled: irreproducible,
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
	added["min"] = onNumbers("min", 0, slices.Min[[]int64], slices.Min[[]float64])
	added["max"] = onNumbers("max", 0, slices.Max[[]int64], slices.Max[[]float64])
	added["abs"] = onNumbers("abs", 1, abs[int64], abs[float64])
	added["mean"] = onFloats("mean", 0, func(x []float64) float64 { return total(x) / float64(len(x)) })
	added["median"] = onFloats("median", 0, median)
	added[rangeTest] = &builtin.Function{Name: rangeTest, Func: inRange, Validate: takesNumbers[bool](rangeTest, 3)}
	added["clamp"] = onNumbers("clamp", 3, clamp[int64], clamp[float64])
	for _, f := range builtin.Builtins {
		if added[f.Name] == nil && !irreproducible[f.Name] {
			rest[f.Name] = f
		}
	}
	return added, rest
}

func abs[T int64 | float64](x []T) T   { return max(x[0], -x[0]) }
func clamp[T int64 | float64](x []T) T { return min(max(x[0], x[1]), x[2]) }

func total(x []float64) (sum float64) {
	for _, item := range x {
		sum += item
	}
	return sum
}

func median(x []float64) float64 {
	if slices.ContainsFunc(x, math.IsNaN) {
		return math.NaN()
	}
	sorted := slices.Clone(x)
	slices.Sort(sorted)
	low, high := sorted[(len(x)-1)/2], sorted[len(x)/2]
	if middle := (low + high) / 2; !math.IsInf(middle, 0) {
		return middle
	}
	return low/2 + high/2
}

// onFloats makes a function that takes its arguments as floats. With an arity of zero, it takes
// any number of them, and lists too. If those hold no number, it is given NaN.
func onFloats[T float64 | bool](name string, arity int, f func([]float64) T) *builtin.Function {
	return &builtin.Function{
		Name: name,
		Func: func(args ...any) (any, error) {
			if list, ok := args[0].([]float64); ok && arity == 0 && len(args) == 1 && len(list) > 0 {
				return f(list), nil
			}
			numbers, err := appendNumbers(make([]float64, 0, len(args)), args, arity == 0)
			if err != nil {
				return nil, fmt.Errorf("%s takes numbers: %w", name, err)
			}
			if len(numbers) == 0 {
				numbers = append(numbers, math.NaN())
			}
			return f(numbers), nil
		},
		Validate: takesNumbers[T](name, arity),
	}
}

// appendNumbers appends values as floats and, if it takes lists, the numbers in those at any depth.
func appendNumbers(numbers []float64, values []any, takesLists bool) (_ []float64, err error) {
	for i := 0; err == nil && i < len(values); i++ {
		switch nested, isNested := values[i].([]any); {
		case takesLists && isNested:
			numbers, err = appendNumbers(numbers, nested, true)
		case takesLists && reflect.ValueOf(values[i]).Kind() == reflect.Slice:
			var list []float64
			list, err = asFloats(values[i])
			numbers = append(numbers, list...)
		default:
			var x float64
			x, err = asFloat(values[i])
			numbers = append(numbers, x)
		}
	}
	return numbers, err
}

// takesNumbers checks the arguments of a function whose result is a T.
func takesNumbers[T float64 | bool](name string, arity int) func([]reflect.Type) (reflect.Type, error) {
	return func(args []reflect.Type) (reflect.Type, error) {
		if len(args) == 0 || arity != 0 && len(args) != arity {
			return nil, fmt.Errorf("%s takes %s, not %d", name, arities[arity], len(args))
		}
		for _, t := range args {
			if t == nil || !isNumber(t) && (arity != 0 || t.Kind() != reflect.Slice) {
				return nil, fmt.Errorf("%s takes numbers, not a value of type %v", name, t)
			}
		}
		return reflect.TypeFor[T](), nil
	}
}

var arities = []string{"at least 1 argument", "1 argument", "2 arguments", "3 arguments"}

// onNumbers makes a function that gives an int if all its arguments are ints, and else a float.
func onNumbers(name string, arity int, ofInts func([]int64) int64, ofFloats func([]float64) float64) *builtin.Function {
	general := onFloats(name, arity, ofFloats)
	return &builtin.Function{
		Name: name,
		Func: func(args ...any) (any, error) {
			ints := make([]int64, len(args))
			for i, arg := range args {
				var ok bool
				if ints[i], ok = whole(arg); !ok {
					return general.Func(args...)
				}
			}
			result := ofInts(ints)
			return boxInt(result, result >= 0 || name != "abs") // the lowest int has no opposite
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
