package promises

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/internal/harness/platformtest"
)

// The sample is the folder of one node, with two models whose agent "out" takes its broker from the environment. Each
// secret begins with "hush". In "kept" they are constants of the topic, one of them overridden. In "dropped" a password
// was written and then set, so the release has kept no text.
func TestTheSecretsInAFolderStayHiddenAndUsable(t *testing.T) {
	forEachSample(t, "secrets", func(t *testing.T, sh *platformtest.Shell, _ string) {
		n := sh.StartNode("a")
		n.Client.AwaitNodes(1, 1)
		token := strings.TrimSpace(n.Client.OK("token", "create", "editor", "--role", "engineer").Stdout)
		ask := func(code int, method, path, body string) string {
			t.Helper()
			req, err := http.NewRequestWithContext(t.Context(), method, n.HTTP+"/v1/"+path, strings.NewReader(body))
			must(t, err)
			req.Header.Set("Authorization", "Bearer "+token)
			req.Header.Set("Content-Type", "application/json")
			resp, err := http.DefaultClient.Do(req)
			must(t, err)
			defer resp.Body.Close()
			answer, err := io.ReadAll(resp.Body)
			must(t, err)
			if resp.StatusCode != code || strings.Contains(string(answer), "hush") {
				t.Fatalf("%s %s: %s, want %d and no secret: %s", method, path, resp.Status, code, answer)
			}
			return string(answer)
		}

		masked := ask(200, "GET", "models/kept/source", "")
		var text struct{ Files map[string][]byte }
		must(t, json.Unmarshal([]byte(masked), &text))
		if file := string(text.Files["kept.xml"]); strings.Contains(file, "hush") || !strings.Contains(file, "(hidden:DOOR_TOKEN)") {
			t.Errorf("the text is %s", file)
		}
		for _, model := range []string{"models/kept", "models/dropped"} {
			ask(200, "GET", model, "")
			ask(200, "DELETE", model, "")
			ask(200, "POST", model+"/rollback", "{}")
			ask(200, "GET", model, "")
		}
		ask(403, "PATCH", "models/kept/agents/out/parameters", `{"user":"other"}`)
		ask(200, "POST", "models", masked)
		ask(200, "GET", "events", "")
		if strings.Contains(n.Stderr(), "hush") {
			t.Errorf("a secret is in the log:\n%s", n.Stderr())
		}
	})
}
