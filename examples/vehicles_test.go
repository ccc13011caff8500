package examples_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/platform/platformtest"
)

func TestVehicles(t *testing.T) {
	t.Parallel()
	sh := platformtest.New(t)
	run := sh.Start("run", model(t, "vehicles"), "--nodes", "5", "--set", "SPEED=0")
	want := strings.Fields(shown(t, "vehicles"))
	platformtest.Eventually(t, "the answer that the README shows", func() bool {
		if run.Exited() {
			t.Fatal(run.Stderr())
		}
		got := sh.Run("query", `battery >= 30 and street in ["High", "Mill"]`, "--get", "vehicles/state-*")
		return got.Code == 0 && slices.Equal(strings.Fields(got.Stdout), want)
	})
	run.Stop()
}
