package formula

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/agenttest"
)

// grammar lists the forms of each type, leaves first. F, I, B and S stand for a part of that type.
var grammar = map[rune]struct{ leaves, forms []string }{
	'F': {
		[]string{"x", "y", "x", "y", "0.0", "0.1", "3.0", "1e308", "t", "pi"},
		[]string{
			"F + F", "F - F", "F * F", "F / F", "F % F", "F ^ F", "F * I", "I - F", "F + I", "I / I", "F * B", "F * F + F", "-F", "+F",
			"B ? F : F", "B ? I : F", "abs(F)", "float(I)", "sin(F)", "sqrt(I)", "round(F)", "atan2(F, I)", "min(F, I)",
			"max(F, F, F)", "clamp(F, F, F)", "v[I]", "sum(v)",
		},
	},
	'I': {
		[]string{"n", "0", "2", "1000", "len(v)", "big"},
		[]string{"I + I", "I - I", "I * n", "I % I", "I % 7", "(I * 1234567890123) % 1000003", "-I", "B ? I : I", "abs(I)", "max(I, I)", "clamp(I, I, I)", "int(B)", "int(F)"},
	},
	'B': {
		[]string{"on", "true", "false", "stale(x)"},
		[]string{"F < F", "F <= I", "I > I", "F >= F", "F == F", "I != F", "I < F", "F in I..F", "F in 0..2", "I in I..I", "B && B", "B or B", "!B", "B == B", "B != B", "isNaN(F)", "S < S", "S == S", "S contains S", "S endsWith S", "B ? B : B"},
	},
	'S': {[]string{"s", `"p"`, `""`}, []string{"S + S", "B ? S : S", "upper(S)"}},
}

func randomFormula(random *rand.Rand, typ rune, depth int) string {
	rule := grammar[typ]
	if depth == 0 || random.IntN(5) == 0 {
		return rule.leaves[random.IntN(len(rule.leaves))]
	}
	var text strings.Builder
	form := rule.forms[random.IntN(len(rule.forms))]
	for _, r := range form {
		if _, part := grammar[r]; part {
			text.WriteString("(" + randomFormula(random, r, depth-1) + ")")
		} else {
			text.WriteRune(r)
		}
	}
	return text.String()
}

// A probe hands its scope to a test.
type probe struct {
	scope
	share func(*scope)
}

func (p *probe) Step(agents.Tick) error {
	p.share(&p.scope)
	return nil
}

// liveScope returns a scope, and the agent through which to set its inputs.
func liveScope(t testing.TB) (s *scope, a *agenttest.Agent) {
	class := agents.Class{Name: "probe", New: func() agents.Agent { return &probe{share: func(own *scope) { s = own }} }}
	a = agenttest.Start(t, class, sampleInputs(input("y", agents.Float))...)
	for _, sample := range samples {
		a.Set(sample.label, sample.value)
	}
	a.Step(0)
	s.elapsed = 1500 * time.Millisecond
	return s, a
}

// outcome evaluates a term to text, in which -0 differs from 0 and all NaNs agree.
func outcome(value term, s *scope) string {
	s.renewBudget()
	boxed, err := value.box(s)
	if s.takeFault() != nil || err != nil {
		return "a fault"
	}
	return fmt.Sprint(boxed)
}

func TestClosuresAgreeWithTheVirtualMachine(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	s, a := liveScope(t)
	floats := []float64{0, math.Copysign(0, -1), 1, -2.5, 0.1, 1e-300, 12345.678, math.Inf(1), math.NaN(), 0x1p53, 0x1p63}
	ints := []int64{math.MinInt, math.MaxInt, math.MaxInt>>10 + 2, -math.MaxInt}
	for range 4000 {
		text := randomFormula(random, rune("FFFIBS"[random.IntN(6)]), 1+random.IntN(4))
		src, err := parse("value", text, a.Shape(), nil)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		typ, err := src.check(false, false)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		compiled := src.compile(src.tree.Node, typ)
		interpreted := src.interpret(src.tree.Node, typ)
		for range 5 {
			a.Set("x", floats[random.IntN(len(floats))])
			a.Set("y", random.NormFloat64())
			a.Set("n", random.IntN(9)-4)
			a.Set("big", ints[random.IntN(len(ints))])
			a.Set("on", random.IntN(2) == 0)
			got, want := outcome(compiled, s), outcome(interpreted, s)
			if got != want {
				t.Fatalf("%s: got %s, want %s", text, got, want)
			}
		}
	}
}

func FuzzFormula(f *testing.F) {
	for _, seed := range []string{"x * 2 + 1", `stale(x) ? log["Temp, °C"] : v[n % 3]`, "let k = 2; map(v, # % k)", "max(nil, on) ?? -s", "(sin)(1)", "fromJSON(s)[get():]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, a := liveScope(t)
		formula, _, err := newFormula(agents.Param{Value: text}, false, a.Shape(), nil)
		if formula.typ == agents.Unknown {
			t.Error("the formula has no type")
		}
		if err != nil {
			return
		}
		if first, second := outcome(formula.term, s), outcome(formula.term, s); first != second {
			t.Errorf("the formula gives %s, and then %s", first, second)
		}
	})
}
