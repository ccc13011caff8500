package main_test

import (
	"fmt"
	"html"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/internal/harness/platformtest"
)

// In these forms, # stands for a float, @ for an int and $ for a bool.
var formulaLeaves = map[rune][]string{
	'#': {"a", "b", "c", "a", "b", "c", "flaky", "previous", "0.0", "-0.0", "1.0", "-2.5", "1e308", "pi", "t", "dt"},
	'@': {"i", "j", "i", "j", "(i * 0)", "(j + 1)", "(i - 9007199254740993)"},
	'$': {"p", "q", "p", "q", "true", "false", "stale(flaky)"},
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

// randomInputs returns those that some formulas name, in any order, and at times one more.
// Previous says what the input of that name reads.
func randomInputs(random *rand.Rand, formulas, previous string) string {
	var inputs []string
	for _, name := range strings.Fields("a b c i j p q flaky previous") {
		switch {
		case !regexp.MustCompile(`\b` + name + `\b`).MatchString(formulas):
		case name == "flaky":
			inputs = append(inputs, `<input name="flaky"/>`)
		case name == "previous":
			inputs = append(inputs, `<input `+previous+` as="previous"/>`)
		default:
			inputs = append(inputs, fmt.Sprintf(`<input name="in" attribute=%q as=%[1]q/>`, name))
		}
	}
	if len(inputs) == 0 || random.IntN(5) == 0 {
		inputs = append(inputs, `<input name="in" attribute="n" as="unread"/>`)
	}
	random.Shuffle(len(inputs), func(i, j int) { inputs[i], inputs[j] = inputs[j], inputs[i] })
	return strings.Join(inputs, "")
}

// A lane works out formulas of numbers and bools by itself. With text in its condition, the same agent takes its own steps.
func TestALaneCalculatesWhatTheAgentWould(t *testing.T) {
	t.Parallel()
	const floats, ints = "[0.0, -0.0, 1.0, -1.0, 0.3, -7.25, 2.0, 1e300, inf, nan]", "[0, 1, -3, 7, 94906267, 9007199254740991, -9007199254740993]"
	text := fmt.Sprintf(`<model clock="virtual" duration="1s"><agent name="in" class="expr" period="1">
	  <parameter name="n">int(t * 1000 + 0.5)</parameter>
	  <parameter name="a">float(%[1]s[n %% 10])</parameter>
	  <parameter name="b">float(%[1]s[int(n / 10) %% 10])</parameter>
	  <parameter name="c">float(%[1]s[int(n / 100)])</parameter>
	  <parameter name="i">int(%[2]s[n %% 7])</parameter>
	  <parameter name="j">int(%[2]s[int(n / 7) %% 7])</parameter>
	  <parameter name="p">n %% 3 == 0</parameter>
	  <parameter name="q">n %% 11 > 4</parameter></agent>
	  <agent name="flaky" class="expr" on-failure="resume"><input name="in" attribute="n" as="n"/>
	  <parameter name="value">float(n %% ((n + 1) %% 13))</parameter></agent>`, floats, ints)
	random := rand.New(rand.NewPCG(1, 2))
	var agents []string
	var inLane, onTheirOwn string
	for i := range 300 {
		name, previous := fmt.Sprintf("GROUP%03d", i), fmt.Sprintf(`name="inner_GROUP%03d"`, (i-1)/2*2)
		formulas, when := randomParameters(random, 1+i/2%4)
		var follower string
		if i%2 == 0 { // one float that no other lane reads, as in a chain
			formulas, when = fmt.Sprintf(`<parameter name="r0">float(%s)</parameter>`, html.EscapeString(randomFormula(random, '#', i/2%4, nil))), ""
			follower = fmt.Sprintf(`<agent name=%q class="expr"><input name="inner_%[1]s" as="x"/><parameter name="r0">x</parameter></agent>`, name)
			name = "inner_" + name
		}
		if i < 2 { // a loop refuses what is not finite
			previous, when = fmt.Sprintf(`name=%q attribute="r0" delay="true" initial="0"`, name), ""
			formulas = `<parameter name="r0">previous / 2 + a</parameter>` + strings.Repeat(`<parameter name="r1">r0 > 1</parameter>`, i)
		}
		own, lanes := `"a" != "b"`, ""
		if when != "" {
			own, lanes = own+" and "+when, `<parameter name="when">`+when+`</parameter>`
		}
		agent := fmt.Sprintf(`<agent name=%q class="expr" on-failure="resume">`, name) + randomInputs(random, formulas+when, previous) + formulas
		agents = append(agents, agent+lanes)
		inLane += strings.ReplaceAll(agent+lanes+"</agent>"+follower, "GROUP", "lane")
		onTheirOwn += strings.ReplaceAll(agent+`<parameter name="when">`+own+"</parameter></agent>"+
			strings.Replace(follower, "</agent>", `<parameter name="when">`+own+"</parameter></agent>", 1), "GROUP", "agent")
	}
	text += inLane + onTheirOwn
	for _, group := range []string{"lane", "agent"} {
		text += fmt.Sprintf(`<agent name="write_%s" class="csv.write"><input name="%[1]s*"/><parameter name="path">%[1]s.csv</parameter></agent>`, group)
	}
	sh := platformtest.New(t)
	sh.Write("m.xml", text+"</model>")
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
				number, _ := strconv.Atoi(columns[i][4:7])
				t.Fatalf("in row %d, the lane makes %q of %s, and the agent %q:\n%s", row, value, columns[i], wanted[i], agents[number])
			}
		}
	}
}

func TestAnAgentThatKeepsFailingDoesNotHideTheErrorOfAnother(t *testing.T) {
	t.Parallel()
	text := `<model name="m" clock="virtual" duration="1s"><agent name="n" class="expr" period="1"><parameter name="value">int(t * 1000 + 0.5)</parameter></agent>`
	for name, formula := range map[string]string{"often": "n % (n - n)", "once": "n % (n - 999)"} {
		text += fmt.Sprintf(`<agent name=%q class="expr" on-failure="resume"><input name="n"/><parameter name="value">%s</parameter></agent>`, name, formula)
	}
	sh := platformtest.New(t)
	sh.Write("m.xml", text+"</model>")
	sh.OK("run", "m.xml", "--stats", "stats.json")
	if once := sh.Stats("stats.json").Agent("m/once"); once.Skipped != 1 || !strings.Contains(once.Error, "divide by zero") {
		t.Errorf("it has skipped %d samples, with the error %q", once.Skipped, once.Error)
	}
}
