package main_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func randomArithmetic(random *rand.Rand, depth int) string {
	leaves := []string{"a", "b", "c", "a", "b", "c", "0.0", "-0.0", "1.0", "-2.5", "1e308", "pi"}
	if depth == 0 || random.IntN(6) == 0 {
		return leaves[random.IntN(len(leaves))]
	}
	forms := []string{
		"(# + #)", "(# - #)", "(# * #)", "(# / #)", "(# * 3 + 1)", "(2 - #)", "(1 / #)", "(# ^ 2)", "pow(#, #)", "-(#)", "+(#)",
		"abs(#)", "sqrt(#)", "sin(#)", "floor(#)", "min(#, #)", "max(#, #, 0)", "min(max(#, 1), -1)", "clamp(#, 0, 2)", "clamp(#, #, #)",
	}
	formula := forms[random.IntN(len(forms))]
	for range strings.Count(formula, "#") {
		formula = strings.Replace(formula, "#", randomArithmetic(random, depth-1), 1)
	}
	return formula
}

// A lane works out plain arithmetic by itself. With a condition, the same formula goes through its agent.
func TestALaneCalculatesWhatTheAgentWould(t *testing.T) {
	random, values := rand.New(rand.NewPCG(1, 2)), "[0.0, -0.0, 1.0, -1.0, 0.3, -7.25, 2.0, 1e300, inf, nan]"
	text := fmt.Sprintf(`<model clock="virtual" duration="1s"><agent name="in" class="expr" period="1">
	  <parameter name="n">int(t * 1000 + 0.5)</parameter>
	  <parameter name="a">float(%[1]s[n %% 10])</parameter>
	  <parameter name="b">float(%[1]s[int(n / 10) %% 10])</parameter>
	  <parameter name="c">float(%[1]s[int(n / 100)])</parameter></agent>`, values)
	var formulas []string
	for i := range 300 {
		formulas = append(formulas, randomArithmetic(random, 1+i%4))
		for group, when := range map[string]string{"lane": "", "agent": `<parameter name="when">true</parameter>`} {
			text += fmt.Sprintf(`<agent name="%s%03d" class="expr"><input name="in" attribute="a" as="a"/><input name="in" attribute="b" as="b"/>
			  <input name="in" attribute="c" as="c"/><parameter name="value">%s</parameter>%s</agent>`, group, i, formulas[i], when)
		}
	}
	for _, group := range []string{"lane", "agent"} {
		text += fmt.Sprintf(`<agent name="write_%s" class="csv.write"><input name="%[1]s*"/><parameter name="path">%[1]s.csv</parameter></agent>`, group)
	}
	sh := shellWith(t, text+"</model>")
	sh.OK("run", "m.xml")
	got, want := strings.Fields(sh.Read("lane.csv")), strings.Fields(sh.Read("agent.csv"))
	if len(got) != 1001 || len(want) != 1001 {
		t.Fatalf("the files have %d and %d lines", len(got), len(want))
	}
	for row := 1; row < len(got); row++ {
		wanted := strings.Split(want[row], ",")[1:]
		for i, value := range strings.Split(got[row], ",")[1:] {
			if value != wanted[i] {
				t.Fatalf("in row %d, the lane makes %s of %s, and the agent %s", row, value, formulas[i], wanted[i])
			}
		}
	}
}
