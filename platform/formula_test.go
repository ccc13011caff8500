package main_test

import (
	"fmt"
	"html"
	"math/rand/v2"
	"strings"
	"testing"
)

// In these forms, # stands for a float, @ for an int and $ for a bool.
var formulaLeaves = map[rune][]string{
	'#': {"a", "b", "c", "a", "b", "c", "0.0", "-0.0", "1.0", "-2.5", "1e308", "pi", "t", "dt"},
	'@': {"i", "j", "i", "j", "(i * 0)", "(j + 1)", "(i - 9007199254740993)"},
	'$': {"p", "q", "p", "q", "true", "false", "stale(a)"},
}

var formulaForms = map[rune][]string{
	'#': {
		"(# + #)", "(# - #)", "(# * #)", "(# / #)", "(# * 3 + 1)", "(# - 2 * #)", "(2 - #)", "(1 / #)", "(# ^ 2)", "pow(#, #)", "-(#)", "+(#)",
		"abs(#)", "sqrt(#)", "sin(#)", "floor(#)", "atan2(#, #)", "min(#, #)", "max(#, #, 0)", "min(max(#, 1), -1)", "clamp(#, 0, 2)", "clamp(#, #, #)",
		"($ ? # : #)", "($ ? # : 0)", "(($ ? # : # * 2) + 1)", "float(@)", "(# + @)", "(@ / @)", "(# * $)",
	},
	'@': {"(@ + @)", "(@ - @)", "(@ * @)", "(@ - @ * 3)", "(@ % @)", "(@ % 7)", "-(@)", "abs(@)", "max(@, @)", "int(#)", "($ + $)", "($ ? @ : @)"},
	'$': {
		"(# < #)", "(# <= #)", "(# > 1)", "(2 >= #)", "(# == #)", "(# != #)", "(@ < @)", "(@ == #)", "(@ >= 0)",
		"(not $)", "($ and $)", "($ or $)", "($ == $)", "($ ? $ : $)",
	},
}

// randomFormula returns one of a type, which may use the names of earlier results.
func randomFormula(random *rand.Rand, typ rune, depth int, earlier map[rune]string) string {
	if depth == 0 || random.IntN(6) == 0 {
		if name := earlier[typ]; name != "" && random.IntN(3) == 0 {
			return name
		}
		return formulaLeaves[typ][random.IntN(len(formulaLeaves[typ]))]
	}
	var text strings.Builder
	for _, r := range formulaForms[typ][random.IntN(len(formulaForms[typ]))] {
		if formulaForms[r] == nil {
			text.WriteRune(r)
		} else {
			text.WriteString(randomFormula(random, r, depth-1, earlier))
		}
	}
	return text.String()
}

// randomParameters returns some formulas, and a condition.
func randomParameters(random *rand.Rand, depth int) (formulas, when string) {
	earlier := map[rune]string{}
	for i := range max(random.IntN(5)-1, 1) {
		typ, name := []rune("##@$")[random.IntN(4)], fmt.Sprint("r", i)
		formulas += fmt.Sprintf("<parameter name=%q>%s</parameter>", name, html.EscapeString(randomFormula(random, typ, depth, earlier)))
		earlier[typ] = name
	}
	if random.IntN(4) == 0 {
		when = html.EscapeString(randomFormula(random, '$', 2, earlier))
	}
	return formulas, when
}

// A lane works out formulas of numbers and bools by itself. With text in its condition, the same agent takes its own steps.
func TestALaneCalculatesWhatTheAgentWould(t *testing.T) {
	const floats, ints = "[0.0, -0.0, 1.0, -1.0, 0.3, -7.25, 2.0, 1e300, inf, nan]", "[0, 1, -3, 7, 94906267, 9007199254740991, -9007199254740993]"
	text := fmt.Sprintf(`<model clock="virtual" duration="1s"><agent name="in" class="expr" period="1">
	  <parameter name="n">int(t * 1000 + 0.5)</parameter>
	  <parameter name="a">float(%[1]s[n %% 10])</parameter>
	  <parameter name="b">float(%[1]s[int(n / 10) %% 10])</parameter>
	  <parameter name="c">float(%[1]s[int(n / 100)])</parameter>
	  <parameter name="i">int(%[2]s[n %% 7])</parameter>
	  <parameter name="j">int(%[2]s[int(n / 7) %% 7])</parameter>
	  <parameter name="p">n %% 3 == 0</parameter>
	  <parameter name="q">n %% 11 > 4</parameter></agent>`, floats, ints)
	random := rand.New(rand.NewPCG(1, 2))
	agents := map[string]string{}
	for i := range 400 {
		formulas, when := randomParameters(random, 1+i%4)
		for _, input := range strings.Fields("a b c i j p q") {
			if strings.Contains(formulas+when, input) { // as part of any word, so some are never read
				formulas += fmt.Sprintf(`<input name="in" attribute=%q as=%[1]q/>`, input)
			}
		}
		own, lanes := `"a" != "b"`, ""
		if when != "" {
			own, lanes = own+" and "+when, `<parameter name="when">`+when+`</parameter>`
		}
		agents[fmt.Sprintf("%03d", i)] = formulas + lanes
		text += fmt.Sprintf(`<agent name="lane%03d" class="expr" on-failure="resume">%s%s</agent>
		  <agent name="agent%03[1]d" class="expr" on-failure="resume">%[2]s<parameter name="when">%[4]s</parameter></agent>`,
			i, formulas, lanes, own)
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
	columns := strings.Split(got[0], ",")
	for row := 1; row < len(got); row++ {
		wanted := strings.Split(want[row], ",")
		for i, value := range strings.Split(got[row], ",") {
			if value != wanted[i] {
				t.Fatalf("in row %d, the lane makes %q of %s, and the agent %q:\n%s", row, value, columns[i], wanted[i], agents[columns[i][4:7]])
			}
		}
	}
}
