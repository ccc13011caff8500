package main_test

import (
	"net/http"
	"os"
	"syscall"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/internal/harness/platformtest"
)

func TestTwoMachinesAndAWitnessRestartInTurn(t *testing.T) {
	t.Parallel()
	sh := platformtest.New(t)
	a := sh.StartNode("a", "--bootstrap", "--patience", "3s")
	join := []string{"--join", a.Bind, "--patience", "3s"}
	b, w := sh.StartNode("b", join...), sh.StartNode("w", append(join, "--witness")...)
	platformtest.AwaitWhole(a, b, w)
	sh = w.Client
	sh.OK("ready", "--all", "--wait", "1m")
	sh.OK("apply", writeModel(sh, "m", `<agent name="total" class="expr" period="10ms"><input name="total" as="n"/><parameter name="value">n + 1</parameter></agent>`))
	sh.OK("move", "m/total", "a")
	sh.AwaitValue("m/total", "value", atLeast(5))
	wantMatch(t, sh.OK("status").Stdout, `(?m)^w +alive +witness .*\nfeature level \d+$`)

	a.Signal(syscall.SIGTERM)
	a.Expect(0)
	wantOn(t, sh, "m/total", "b")
	for _, command := range [][]string{{"hold", "m"}, {"resume", "m"}, {"events"}, {"token", "list"}} {
		sh.OK(command...)
	}
	wantMatch(t, sh.Expect(2, "backup", "plant.backup").Stderr, "is a witness.* b")
	b.Client.OK("backup", "plant.backup")
	wantMatch(t, sh.Expect(1, "ready", "--all").Stderr, "node a is not ready")
	wantMatch(t, sh.Expect(2, platformtest.NodeArgs("a", "--witness")...).Stderr, "which a witness would not keep")
	a = sh.StartNode("a", "--join", b.Bind, "--patience", "3s")
	sh.OK("ready", "--data-dir", "data/a", "--wait", "1m")
	platformtest.Eventually(t, "the probe to succeed", func() bool { return probe(t, a) == http.StatusOK })
	sh.AwaitStatus("the agent to be back", func(s platformtest.Status) bool { return s.Agent("m/total").Node == "a" })
	for _, command := range [][]string{{"history", "m/total"}, {"stop", "m"}, {"revisions", "m"}, {"rollback", "m"}, {"get", "m/total"}} {
		sh.OK(command...)
	}
	for _, name := range []string{"checkpoint", "history", "outbox"} {
		if _, err := os.Stat(sh.Path("data/w/" + name)); !os.IsNotExist(err) {
			t.Errorf("the witness has %s: %v", name, err)
		}
	}

	// Without a majority, a node waits for a while to hand over.
	b.Kill()
	w.Kill()
	a.Signal(syscall.SIGTERM)
	a.Await("shutting down")
	platformtest.Eventually(t, "the probe to fail", func() bool { return probe(t, a) == http.StatusServiceUnavailable })
	a.Signal(syscall.SIGTERM)
	wantMatch(t, a.Expect(1).Stderr, "ending at once")
}

func probe(t *testing.T, n *platformtest.Node) int {
	t.Helper()
	resp, err := http.Get(n.HTTP + "/readyz")
	noError(t, err)
	defer resp.Body.Close()
	return resp.StatusCode
}
