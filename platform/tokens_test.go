package main_test

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/internal/harness/platformtest"
)

func createToken(sh *platformtest.Shell, name, role string, flags ...string) string {
	return strings.TrimSpace(sh.OK(append([]string{"token", "create", name, "--role", role}, flags...)...).Stdout)
}

// holding returns a shell that has a token. Any use of a key fails there.
func holding(t *testing.T, sh *platformtest.Shell, token string) *platformtest.Shell {
	other := sh.For(t)
	other.Env = slices.Concat(sh.Env, []string{"PLATFORM_TOKEN=" + token, "PLATFORM_KEY_FILE=none"})
	return other
}

func TestATokenWorksOnEveryNodeUntilItEnds(t *testing.T) {
	t.Parallel()
	sh := platformtest.New(t)
	nodes := sh.StartCluster(3)
	admin := nodes[0].Client
	admin.OK("apply", writeModel(sh, "m", setpoint("20")))
	wall, leaver := createToken(admin, "wall", "view"), createToken(nodes[1].Client, "leaver", "operate", "--model", "m")
	wantMatch(t, admin.Expect(2, "token", "create", "wall", "--role", "admin").Stderr, `already a token "wall"`)

	var watches []*platformtest.Process
	for _, n := range nodes {
		watch := holding(t, n.Client, leaver).Start("watch", "m/sp")
		watch.AwaitCount("20", 1, watch.Stdout)
		watches = append(watches, watch)
	}
	wantMatch(t, nodes[2].Client.OK("token", "list").Stdout, `^leaver +operate +m +\S+ +key +never\nwall +view +\(all\)`)
	admin.OK("token", "revoke", "leaver")
	for i, n := range nodes {
		apiUser{t, n.HTTP, leaver}.expect(401, "GET /v1/status", "", "")
		wantMatch(t, watches[i].Expect(1).Stderr, "has been revoked")
	}

	// On a slow machine it may expire before the stream is open, and is then refused in the same words.
	brief := apiUser{t, nodes[1].HTTP, createToken(admin, "brief", "view", "--expires", "500ms")}.send("GET /v1/models/m/watch", "", "")
	defer brief.Body.Close()
	lines, err := io.ReadAll(brief.Body)
	noError(t, err)
	wantMatch(t, string(lines), `\{"error":"the token \\"brief\\" expired at [^"]+"\}\n\z`)

	for _, n := range nodes {
		n.Kill()
	}
	alone := sh.StartNode("b")
	wantMatch(t, apiUser{t, alone.HTTP, wall}.expect(200, "GET /v1/whoami", "", ""), `^\{"name":"wall","role":"view"\}$`)
	apiUser{t, alone.HTTP, leaver}.expect(503, "GET /v1/whoami", "", "")
	alone.Kill()
	noError(t, filepath.WalkDir(sh.Path(sh.Data), func(path string, _ fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(strings.Split(wall, ".")[1])) {
			t.Errorf("%s holds a token", path)
		}
		return err
	}))
}

func TestARunKeepsItsTokensAndTheyVerifyItWithoutTheKey(t *testing.T) {
	sh := shellWith(t, countingModel)
	flags := []string{"--data-dir", "data", "--http", "0.0.0.0:0"}
	run, _ := serveAPI(t, sh, flags...)
	token := createToken(sh, "design", "engineer")
	for _, wrong := range [][]string{
		{"key", "--role", "view"}, {"a b", "--role", "view"}, {"x", "--role", "root"}, {"x"}, {"x", "--role", "admin", "--model", "m"},
		{"x", "--role", "view", "--expires", "30"}, {"x", "--role", "view", "--model", ""}, {"x", "--role", "view", "--model", "a/b"},
	} {
		sh.Expect(2, append([]string{"token", "create"}, wrong...)...)
	}
	run.Kill()
	_, key := serveAPI(t, sh, flags...)
	wantMatch(t, key.url, "^https:")

	colleague := holding(t, sh, "")
	sh.Write("design.token", "\ufeff"+token+"\r\n")
	colleague.OK("hold", "m", "--token-file", "design.token", "--addr", key.url)
	colleague = holding(t, sh, token)
	wantMatch(t, colleague.OK("dashboard").Stdout, `#token=`+token+`$`)
	wantMatch(t, colleague.Expect(1, "token", "list").Stderr, "has the role engineer, and may not list the tokens; that needs the role admin")
	wantMatch(t, holding(t, sh, token[:len(token)-3]).Expect(2, "status").Stderr, `\$PLATFORM_TOKEN does not hold a whole token`)
	wantMatch(t, holding(t, sh, token[:len(token)-22]+strings.Repeat("A", 22)).Expect(1, "status").Stderr, "certificate|different key")

	// A run confines no agent to a folder, so the guard has to.
	outside := filepath.Join(t.TempDir(), "payroll.csv")
	noError(t, os.WriteFile(outside, []byte("hush\n1\n"), 0o600))
	reading := func(path string) string {
		return strings.Replace(countingModel, "</model>", agentOf("in", "csv.read", "path", path)+"</model>", 1)
	}
	engineer := apiUser{t, key.url, token}
	engineer.expect(403, "POST /v1/previews", submission("m.xml", reading(outside)), "")
	engineer.expect(200, "POST /v1/models", submission(filepath.Join(filepath.Dir(outside), "m.xml"), countingModel), "")
	engineer.expect(403, "POST /v1/previews", submission(filepath.Join(filepath.Dir(outside), "m.xml"), reading("payroll.csv")), "")
	sh.Write("rows.csv", "x\n1\n")
	engineer.expect(200, "POST /v1/previews", submission("m.xml", reading("rows.csv")), "")
}
