package main_test

import "testing"

func planChangesNothing(t *testing.T, s *site) {
	sh := use(t, s.b)
	path := writeModel(sh, "planned", sumAgent("x", `where='zone == "c"' cpu="1e4"`, 1))
	wantMatch(t, sh.OK("plan", path).Stdout, `x +c +no other node can run it`)
	wantMatch(t, sh.OK("plan", path, "--json", "--solver", "bat").Stdout, `"x": "c"`)
	path = writeModel(sh, "planned", sumAgent("x", `memory="1e18"`, 1))
	for _, command := range []string{"plan", "apply"} {
		wantMatch(t, sh.Expect(1, command, path).Stderr, `not enough memory for agent "x"`)
	}
	if models := sh.Status().Models; len(models) > 0 {
		t.Errorf("these are deployed: %+v", models)
	}
}
