package signal

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/agenttest"
)

var withX = agenttest.Input("x", agents.Float)

func TestLookupMapsAnInput(t *testing.T) {
	for _, rows := range []string{"0 10; 2 20; 2 50; 4 0", "4 0; 2 50; 2 20; 0 10"} {
		a := agenttest.Start(t, lookupClass, withX, param("table", rows))
		expect(t, feed(a, "value", math.Inf(-1), 0, 1, 2, 3, 4, 9, math.NaN()), 10, 10, 15, 50, 25, 0, 0, math.NaN())
	}
}

func TestLookupFollowsTheTime(t *testing.T) {
	a := agenttest.Start(t, lookupClass, param("table", "0 0; 10 100"))
	a.Step(2500 * time.Millisecond)
	expect(t, []float64{a.Get("value").Float}, 25)
}

// curve writes a file, and returns the folder that holds it.
func curve(t *testing.T, text string) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "curve.csv"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestLookupReadsAFile(t *testing.T) {
	for _, text := range []string{"0,1.5\n2,2.5\n", "\ufeffOhm;Grad\r\n0;1,5\r\n\r\n2;2,5\r\n"} {
		a := agenttest.Start(t, lookupClass, withX, agenttest.Dir(curve(t, text)), param("path", "curve.csv"))
		expect(t, feed(a, "value", 0, 1), 1.5, 2)
	}
}

func TestLookupChoosesColumns(t *testing.T) {
	with := func(options ...agenttest.Option) []agenttest.Option {
		const profile = "\ufeffZeit (s);Drehzahl;Last;Bemerkung;;\r\n0;0;0;Start;;\r\n0,5;1.500;2,5;;;\r\n2;3.000;3,5;Ende;;\r\n;;;;;\r\n"
		return append(options, withX, agenttest.Dir(curve(t, profile)), param("path", "curve.csv"))
	}
	expect(t, feed(agenttest.Start(t, lookupClass, with(param("column", "drehzahl"))...), "value", 0.25), 750)
	expect(t, feed(agenttest.Start(t, lookupClass, with(param("by", "Last"), param("column", "Drehzahl"))...), "value", 3), 2250)
	refuses(t, lookupClass, `there is no column "Moment"`, with(param("column", "Moment"))...)
	refuses(t, lookupClass, "both x and the values", with(param("column", "Zeit (s)"))...)
	refuses(t, lookupClass, "it needs a number", with(param("column", "Bemerkung"))...)
	refuses(t, lookupClass, `they need "path"`, param("table", "0 0"), param("column", "Last"))
}

func TestLookupTakesTheReadersAdvice(t *testing.T) {
	options := []agenttest.Option{withX, agenttest.Dir(curve(t, "\xe6\xe0\xf0\ty\n0\t1,500\n2\t2,500\n")), param("path", "curve.csv")}
	refuses(t, lookupClass, `"encoding"`, options...)
	options = append(options, param("encoding", "windows-1251"))
	refuses(t, lookupClass, `"decimal"`, options...)
	expect(t, feed(agenttest.Start(t, lookupClass, append(options, param("decimal", ","))...), "value", 1), 2)
}

func TestLookupProblems(t *testing.T) {
	refuses(t, lookupClass, `it needs the parameter "table" or "path"`)
	refuses(t, lookupClass, "not both", param("table", "0 0"), param("path", "curve.csv"))
	refuses(t, lookupClass, "a row needs 2 numbers, not 3", param("table", "0 1,5; 1 2,5"))
	refuses(t, lookupClass, "row 3 is out of order: its x is 1, after 2", param("table", "0 0; 2 0; 1 0"))
	refuses(t, lookupClass, "absent.csv", param("path", "absent.csv"))
	for want, text := range map[string]string{
		"it needs 2 columns, not 1": "a\n1\n",
		`the parameter "column"`:    "a,b,c\n1,2,3\n",
		"it needs a number":         "a,b\n1,2\n2,\n3,4\n",
		"larger than 4 MiB":         strings.Repeat("1.000000000000001,2.000000000000001\n", 120_000),
	} {
		refuses(t, lookupClass, want, agenttest.Dir(curve(t, text)), param("path", "curve.csv"))
	}
}
