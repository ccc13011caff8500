package tsdl_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

// repeat joins n copies of format, in which %[1]d counts from 0 and %[2]d from 1.
func repeat(n int, format string) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, format, i, i+1)
	}
	return b.String()
}

func chain(n int) string {
	return `<model><agent name="a0" class="sine" period="10"/>` + repeat(n,
		"\n"+`<agent name="a%[2]d" class="expr"><input name="a%[1]d" as="x"/><parameter name="value">x * 1.0001 + 1</parameter></agent>`) + "</model>"
}

func TestLimits(t *testing.T) {
	doubling := func(n int) string {
		return `<constant name="C0">x</constant>` + repeat(n, `<constant name="C%[2]d">{C%[1]d}{C%[1]d}</constant>`)
	}
	for want, body := range map[string]string{
		"more than 1000000 agents": `<agent name="a{i}" class="sine" count="99999999999999999999"/>`,
		"1:67: the model has more": `<agent name="a{i}" class="sine" count="999999" period="1"/><agent name="b{i}" class="sine" count="2"/>`,
		"longer than 1 MiB":        doubling(100),
		"larger than 256 MiB":      doubling(19) + `<agent name="a{i}" class="sine" count="1000000"><parameter name="token">{C19}{i}</parameter></agent>`,
		"more than 5000000 inputs": `<agent name="a{i}" class="expr" period="1" count="3000"><input name="*"/><parameter name="v">1</parameter></agent>`,
		"nested more than 32 deep": strings.Repeat("<a>", 1000),
		"larger than 64 MiB":       strings.Repeat(" ", 64<<20),
	} {
		_, err := tsdl.Check(parse("<model>"+body+"</model>"), catalogue(t))
		if wantError(t, err, want); err != nil && strings.Contains(err.Error(), "\n") {
			t.Errorf("want one diagnostic, got:\n%v", err)
		}
	}
}

func TestManyCopiesReadTheFileOnce(t *testing.T) {
	reads := 0
	m, err := tsdl.Check(tsdl.Parse("m.xml", tsdl.Options{ReadFile: func(string) ([]byte, error) {
		reads++
		return []byte(`<model><agent name="a{i}" class="constant" count="2000"/><agent name="out" class="write"><input name="a*"/></agent></model>`), nil
	}}), catalogue(t))
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "reads", reads, 1)
	equal(t, "inputs", len(m.Agents[2000].Inputs), 2000)
}

func TestIncludeDepth(t *testing.T) {
	files := map[string]string{"33.xml": "<model/>"}
	for i := range 33 {
		files[fmt.Sprint(i, ".xml")] = fmt.Sprintf("<model><include>%d.xml</include></model>", i+1)
	}
	if _, err := tsdl.Check(tsdl.Parse("1.xml", inMemory(files)), catalogue(t)); err != nil {
		t.Error(err)
	}
	_, err := tsdl.Check(tsdl.Parse("0.xml", inMemory(files)), catalogue(t))
	wantError(t, err, "32.xml:1:8: includes are nested more than 32 deep")
}

func TestDiagnosticsAreCapped(t *testing.T) {
	_, err := tsdl.Check(parse(strings.ReplaceAll(chain(500), `"expr"`, `"exp"`)), catalogue(t))
	wantError(t, err, "model.xml:101:1: unknown class \"exp\"; did you mean \"expr\"?\nmodel.xml: too many errors")
}

type countingCatalogue struct {
	tsdl.Catalogue
	calls int
}

func (c *countingCatalogue) Declare(class string, params []agents.Param, shape *agents.Shape) []agents.Problem {
	c.calls++
	return c.Catalogue.Declare(class, params, shape)
}

func (c *countingCatalogue) Bind(class string, params []agents.Param, shape *agents.Shape) []agents.Problem {
	c.calls++
	return c.Catalogue.Bind(class, params, shape)
}

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestLongChainIsSmall(t *testing.T) {
	const n = 10_000
	text, classes := chain(n), &countingCatalogue{Catalogue: catalogue(t)}
	before := liveHeap()
	m, err := tsdl.Check(parse(text), classes)
	if err != nil {
		t.Fatal(err)
	}
	size := (liveHeap() - before) / n
	if t.Logf("%d bytes an agent", size); size > 450 {
		t.Error("the model is too large")
	}
	equal(t, "calls of Declare and Bind", classes.calls, 3)
	equal(t, "last place", m.Agents[n].Place.Line, strings.Count(text, "\n")+1)
	checkInvariants(t, m)
}

func BenchmarkLoad(b *testing.B) {
	for name, text := range map[string]string{
		"chain/10000":  chain(10_000),
		"chain/100000": chain(100_000),
		"patterns/100000": `<model><agent name="in{i}_a" class="constant" count="50000"/>
			<agent name="f{i}" class="ewma" count="50000"><input name="in{i}_*"/></agent></model>`,
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				mustLoad(b, text)
			}
		})
	}
}
