package formula

import (
	"errors"
	"math"
	"math/big"
	"math/bits"
	"slices"
	"strings"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/agenttest"
)

// isBadSample checks that an error blames the sample, for the given cause.
func isBadSample(t *testing.T, err error, cause string) {
	t.Helper()
	_, fatal := errors.AsType[agents.FatalError](err)
	if _, bad := errors.AsType[agents.SampleError](err); !bad || fatal || !strings.Contains(err.Error(), cause) {
		t.Errorf("got %v, want a bad sample with %q", err, cause)
	}
}

// onBothPaths tests each formula as it is, and inside a let, which only the virtual machine can run.
func onBothPaths(t *testing.T, cases map[string]string, check func(t *testing.T, a *agenttest.Agent, want string)) {
	t.Helper()
	if bits.UintSize < 64 {
		t.Skip("the virtual machine refuses these ints on a 32-bit processor")
	}
	for formula, want := range cases {
		for _, text := range []string{formula, "let unused = 0; " + formula} {
			t.Run(text, func(t *testing.T) { check(t, startWithSamples(t, param("value", text)), want) })
		}
	}
}

func gives(t *testing.T, a *agenttest.Agent, want string) {
	t.Helper()
	a.Step(0)
	if got := a.Get("value").String(); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func refuses(t *testing.T, a *agenttest.Agent, cause string) {
	t.Helper()
	isBadSample(t, a.TryStep(0), cause)
	if a.Written("value") {
		t.Errorf("it wrote %v", a.Get("value"))
	}
}

func TestEdgesOfNumbersAndLists(t *testing.T) {
	onBothPaths(t, map[string]string{
		"median([1, nan, 3])":                         "NaN",
		"median(v[:0])":                               "NaN",
		"median(v) + median(v, 10) + median(n, 8)":    "12.5",
		"median([1e308, 1e308])":                      "1e+308",
		"mean(v[:0])":                                 "NaN",
		"::mean([])":                                  "NaN",
		"mean(n, 8) + mean([[1, 2], 3..4])":           "10",
		"max([1, nan])":                               "NaN",
		"min(v[:0])":                                  "NaN",
		"sum(v[:0]) + sum([n, x]) + sum(1..3, # * n)": "51.5",
		"sum([big, n])":                               "9007199254741000",
		"sort(v, 'desc')":                             "4 2 1",
		"uniq([1, 2.5, 1.0, x, n, 7])":                "1 2.5 7",
		"len(uniq([[1], [1], 'a', 'a', nil, nil]))":   "3",

		"2.5 in 1..5":                       "true",
		"x not in 1..5":                     "false",
		"n in 0.5..x * 3":                   "true",
		"nan in 1..5":                       "false",
		"x in 1..2":                         "false",
		"big in 0..big":                     "true",
		"big in 0..float(big)":              "false",
		"find(v, # > 9) in 1..5":            "false",
		"first(v[:0]) == 0":                 "false",
		"big == float(big)":                 "false",
		"float(big) < big":                  "true",
		"big in [float(big)]":               "false",
		"big * 1023 < 1e19":                 "true",
		"n != nan":                          "true",
		"x < 1000000 * 1000000 * 100000000": "true",

		"int(-x)":                     "-2",
		"int(-9223372036854775808.0)": "-9223372036854775808",
		"bitshl(-n, 60)":              "-8070450532247928832",
		"bitushr(-1, 60)":             "15",
		`int(fromJSON('{"id": 9007199254740993}').id)`: "9007199254740993",
		`fromJSON('{"a": null}').a?.b ?? n`:            "7",
	}, gives)
}

func TestAWrongNumberIsABadSample(t *testing.T) {
	const lowest, overflow = "(-9223372036854775807 - n + 6)", "too large for an int"
	onBothPaths(t, map[string]string{
		"int(100 / (n - 7))":         "+Inf cannot be made an int",
		"int(nan)":                   "NaN cannot be made an int",
		"int(9223372036854775808.0)": "cannot be made an int",
		"v[nan]":                     "NaN cannot be made an int",
		"v[:inf]":                    "+Inf cannot be made an int",
		"v[fromJSON('1e300')]":       "cannot be made an int",
		"get(v, fromJSON('1e300'))":  "cannot be made an int",

		"big * big":                      overflow,
		"big * 1024":                     overflow,
		"9223372036854775807 + n":        overflow,
		lowest + " - 1":                  overflow,
		"-" + lowest:                     overflow,
		"abs" + lowest:                   overflow,
		"sum(1..2000, big)":              overflow,
		"reduce(1..n * 3, #acc * #)":     overflow,
		"bitshl(n, 61)":                  overflow,
		"bitshl(n, 64)":                  overflow,
		"(duration('1h') * big).Hours()": overflow,
		"bitshl(1, -n)":                  "cannot be shifted by -7",

		"sort([2, nan, 1])":        "NaN cannot be sorted",
		"sortBy(v, sqrt(# - 2))":   "NaN cannot be sorted",
		"len(groupBy(v, nan))":     "NaN cannot be sorted or grouped",
		"sort(fromJSON('5'))":      "5 is not a list",
		"first(v[:0])":             "nil is not of type float",
		"fromJSON('1 2')":          "goes on after",
		"mean(fromJSON('[true]'))": "mean takes numbers",
	}, refuses)
}

func TestExactArithmetic(t *testing.T) {
	edges := []int64{0, 1, -1, 2, -2, 3037000499, 3037000500, -3037000500, 1 << 32, 1 << 62, -1 << 62, math.MaxInt64, -math.MaxInt64, math.MinInt64}
	exact := map[string]func(z, a, b *big.Int) *big.Int{"+": (*big.Int).Add, "-": (*big.Int).Sub, "*": (*big.Int).Mul}
	for _, a := range edges {
		for _, b := range edges {
			for op, calculate := range exact {
				want := calculate(new(big.Int), big.NewInt(a), big.NewInt(b))
				if got, fits := calculations[op].onInts(a, b); fits != want.IsInt64() || fits && got != want.Int64() {
					t.Errorf("%d %s %d gives %d, and fits: %t", a, op, b, got, fits)
				}
			}
			want := new(big.Float).SetInt64(a).Cmp(big.NewFloat(float64(b)))
			if got := difference(a, float64(b)); (got < 0) != (want < 0) || (got > 0) != (want > 0) {
				t.Errorf("%d and %v differ by %v", a, float64(b), got)
			}
		}
	}
}

func TestAFailedStepWritesNoAttribute(t *testing.T) {
	for _, failing := range []string{"a", "b", "c", "when"} {
		for _, formula := range []string{"int(x) > 0", "int(sum([x])) > 0"} {
			a := startWithSamples(t, param("a", "n"), param("b", "n"), param("c", "n"), param(failing, formula))
			a.Step(0)
			a.Set("x", math.NaN())
			a.Set("n", 8)
			isBadSample(t, a.TryStep(0), `formula "`+failing+`": NaN`)
			for _, name := range []string{"a", "b", "c"} {
				if a.Written(name) || a.Get(name).Int == 8 {
					t.Errorf("%s failed, and %s is %v", failing, name, a.Get(name))
				}
			}
			a.Set("x", 1.0)
			if a.Step(0); !a.Written("a") || !a.Written("c") {
				t.Errorf("after %s had failed, a good sample was not written", failing)
			}
		}
	}
}

func TestOneNaNDoesNotStayInALoop(t *testing.T) {
	for formula, bad := range map[string]bool{"total + x": true, "isNaN(x) ? total : total + x": false, "2 * x": false} {
		s, a := liveScope(t)
		shape := &agents.Shape{Loop: true, Inputs: slices.Clone(a.Shape().Inputs)}
		shape.Inputs[len(shape.Inputs)-1] = agents.Binding{Label: "total", Type: agents.Float, Delayed: true}
		f, _, err := newFormula(agents.Param{Name: "total", Value: formula}, false, shape, nil)
		if err != nil {
			t.Fatal(err)
		}
		a.Set("x", math.NaN())
		if got := outcome(f.term, s); (got == "a fault") != bad {
			t.Errorf("%s gives %s", formula, got)
		}
	}
}
