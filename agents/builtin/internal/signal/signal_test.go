package signal

import (
	"encoding/csv"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/agenttest"
)

var param = agenttest.Param

func near(got, want float64) bool {
	return got == want || math.IsNaN(got) && math.IsNaN(want) || math.Abs(got-want) <= 1e-9*max(1, math.Abs(got))
}

// feed steps the agent through samples a second apart, and returns what it wrote to an attribute.
func feed(a *agenttest.Agent, attribute string, samples ...float64) []float64 {
	var written []float64
	for _, x := range samples {
		a.Set("x", x)
		if a.Step(time.Second); a.Written(attribute) {
			written = append(written, a.Get(attribute).Float)
		}
	}
	return written
}

func expect(t *testing.T, got []float64, want ...float64) {
	t.Helper()
	if !slices.EqualFunc(got, want, near) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func refuses(t *testing.T, class agents.Class, want string, options ...agenttest.Option) {
	t.Helper()
	if _, err := agenttest.Check(class, options...); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
}

// reference returns the filled cells of one column of results from pandas and SciPy.
func reference(t *testing.T, column string) []float64 {
	t.Helper()
	dir := os.Getenv("TSDL_DATA")
	if dir == "" && os.Getenv("CI") != "true" {
		t.Skip("TSDL_DATA does not name the folder of reference data")
	}
	text, err := os.ReadFile(filepath.Join(dir, "reference", "machine_temperature_filters.csv"))
	if err != nil {
		t.Fatal(err)
	}
	rows, err := csv.NewReader(strings.NewReader(string(text))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	var cells []string
	for _, row := range rows[1:] {
		cells = append(cells, row[slices.Index(rows[0], column)])
	}
	values, err := agents.ParseValue(agents.Floats, strings.Join(cells, " "))
	if err != nil || len(values.Floats) == 0 {
		t.Fatalf("column %s has no numbers: %v", column, err)
	}
	return values.Floats
}
