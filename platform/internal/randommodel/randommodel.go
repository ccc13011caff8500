// Package randommodel writes seeded random models, for tests that compare ways of running them.
package randommodel

import (
	"fmt"
	"html"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
)

// Outputs are the files that every model writes, in its folder.
var Outputs = []string{"triggered.csv", "clocked.csv"}

// Options vary a model without changing what it calculates.
type Options struct {
	// Class, unless nil, replaces the class of the agent with the given number.
	Class func(agent int, class string) string
	// Failing, unless empty, is a class with an input and a parameter "every", at which it fails.
	Failing string
}

// Write puts a model with several rates, loops, delays, conditions and timers in dir, together
// with its data, and returns its path.
func Write(dir string, seed uint64, opts Options) (string, error) {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 1)), opts: opts}
	g.size = 4 + g.IntN(12)
	files, duration := g.IntN(3), ""
	if files == 0 || g.chance(0.3) {
		duration = fmt.Sprintf(` duration="%d"`, 300+g.IntN(1500))
	}
	fmt.Fprintf(&g.text, "<model name=\"random\" clock=\"virtual\" checkpoint=\"130\" seed=\"%d\"%s>\n", seed, duration)
	for i := range g.size {
		if i >= files {
			g.calculator(i)
			continue
		}
		name := fmt.Sprintf("log%d.csv", i)
		if err := os.WriteFile(filepath.Join(dir, name), g.log(), 0o666); err != nil {
			return "", err
		}
		g.agent(i, "csv.read", "", param("path", name)+param("time", "time"))
	}
	all := `<input name="a*"/>`
	g.agent(g.size, "csv.write", "", all+param("path", Outputs[0]))
	g.agent(g.size+1, "csv.write", ` period="25"`, all+param("path", Outputs[1]))
	path := filepath.Join(dir, "model.xml")
	return path, os.WriteFile(path, []byte(g.text.String()+"</model>\n"), 0o666)
}

type generator struct {
	*rand.Rand
	opts Options
	size int
	text strings.Builder
	// attributes names, for each agent so far, an attribute that feeds a float.
	attributes []string
}

func (g *generator) chance(p float64) bool { return g.Float64() < p }

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// log returns rows whose times repeat, have gaps and fall on ticks.
func (g *generator) log() []byte {
	text, ms := []byte("time,value\n"), 10*g.IntN(3)
	for range 20 + g.IntN(60) {
		text = fmt.Appendf(text, "2026-01-01T00:00:%02d.%03dZ,%.2f\n", ms/1000, ms%1000, g.NormFloat64())
		ms += pick(g, 0, 0, 5, 10, 10, 30, 95)
	}
	return text
}

func (g *generator) agent(i int, class, attributes, body string) {
	name, attribute := fmt.Sprint("a", i), "value"
	switch class {
	case "csv.write":
		name = fmt.Sprint("sink", i)
	case "window":
		attribute = "mean"
	case "threshold":
		attribute = "event"
	case "watchdog":
		attribute = "silent"
	}
	if g.attributes = append(g.attributes, attribute); g.opts.Class != nil {
		class = g.opts.Class(i, class)
	}
	fmt.Fprintf(&g.text, "  <agent name=%q class=%q%s>%s</agent>\n", name, class, attributes, body)
}

func param(name, value string) string {
	return fmt.Sprintf("<parameter name=%q>%s</parameter>", name, html.EscapeString(value))
}

// calculator adds an agent. Its first input is an earlier agent, so that it can always step.
func (g *generator) calculator(i int) {
	period := ""
	if i == 0 || g.chance(0.35) {
		period = fmt.Sprintf(` period="%d"`, pick(g, 10, 10, 20, 30, 70))
	}
	if i == 0 {
		g.agent(i, "noise", period, "")
		return
	}
	from := g.IntN(i)
	x := fmt.Sprintf(`<input name="a%d" attribute=%q as="x"%s/>`, from, g.attributes[from], g.options(g.attributes[from]))
	switch kind := g.IntN(12); {
	case i >= g.size-3 || kind > 5: // the last ones are formulas, which any agent may read
		g.formula(i, period, x)
	case kind == 0:
		g.agent(i, "ewma", period, x+param("alpha", "0.3"))
	case kind == 1:
		g.agent(i, "window", period, x+param("size", "4"))
	case kind == 2:
		g.agent(i, "threshold", period, x+param("above", "0.1")+param("for", pick(g, "0", "10", "35")))
	case kind == 3:
		g.agent(i, "watchdog", period, x+param("after", pick(g, "10", "25")))
	default:
		policy, every := pick(g, "restart", "resume", "stop"), fmt.Sprint(3+g.IntN(20))
		if g.opts.Failing == "" {
			g.formula(i, period, x)
		} else {
			g.agent(i, g.opts.Failing, period+` on-failure="`+policy+`"`, x+param("every", every))
		}
	}
}

func (g *generator) formula(i int, period, inputs string) {
	formula := "0.5 * x + sin(7 * t) + dt"
	for n := range g.IntN(3) {
		from, attribute := g.size-1-g.IntN(3), "value"
		if g.chance(0.5) {
			from = g.IntN(i)
			attribute = g.attributes[from]
		}
		delay := pick(g, "", "", ` delay="true"`)
		inputs += fmt.Sprintf(`<input name="a%d" attribute=%q as="y%d"%s%s/>`, from, attribute, n, delay, g.options(attribute))
		formula += fmt.Sprintf(" - 0.2 * y%d", n)
	}
	if g.chance(0.3) { // a lane has a way of its own for these
		formula = pick(g, "x * 0.5 + 1", "x * 1.0", "2 * x - 0.25")
	}
	if g.chance(0.25) {
		inputs += param("when", pick(g, "x + 0 > 0", "sin(40 * t) < 0.5", "!stale(x)"))
	}
	g.agent(i, "expr", period, inputs+param("value", formula))
}

// options returns some XML attributes for an input.
func (g *generator) options(attribute string) string {
	if attribute == "event" || attribute == "silent" {
		return ""
	}
	return pick(g, "", "", ` initial="1"`, ` initial="-2"`, ` max-age="15"`, ` max-age="15" fallback="3"`)
}
