// The tests here run each example through the real command.
package examples_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/platform/platformtest"
)

// model returns the absolute path of an example's model.
func model(t *testing.T, example string) string {
	return filepath.Join(platformtest.Root(t), "examples", example, "model.xml")
}

// shown returns the output that an example's README shows.
func shown(t *testing.T, example string) string {
	t.Helper()
	readme, err := os.ReadFile(filepath.Join(example, "README.md"))
	_, block, _ := strings.Cut(strings.ReplaceAll(string(readme), "\r\n", "\n"), "```text\n")
	block, _, found := strings.Cut(block, "```")
	if err != nil || !found {
		t.Fatalf("the README of %s shows no output (%v)", example, err)
	}
	return block
}

func TestMachine(t *testing.T) {
	t.Parallel()
	sh := platformtest.New(t)
	if got, want := sh.OK("run", model(t, "machine")).Stdout, shown(t, "machine"); got != want {
		t.Errorf("it printed\n%sbut its README shows\n%s", got, want)
	}
	got := sh.OK("run", model(t, "machine"), "--set", "LIMIT=70").Stdout
	if !strings.Contains(got, "08:16:00Z alarm=true") {
		t.Errorf("the wild reading does not pass a limit of 70:\n%s", got)
	}
}

func TestTank(t *testing.T) {
	t.Parallel()
	got := platformtest.New(t).OK("run", model(t, "tank"), "--virtual").Stdout
	// At rest, the inflow is the outflow of 0.05 × √1.5.
	if !strings.HasPrefix(got, shown(t, "tank")) || !strings.HasSuffix(got, "55 level=1.5 inflow=0.061\n") {
		t.Errorf("it printed\n%s", got)
	}
}
