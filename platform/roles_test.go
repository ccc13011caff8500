package main_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/internal/harness/platformtest"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/node"
)

// agentOf takes the names and values of parameters in turn. A value of $NAME comes from the environment.
func agentOf(name, class string, params ...string) string {
	text := fmt.Sprintf("<agent name=%q class=%q>", name, class)
	for ; len(params) > 0; params = params[2:] {
		if variable, env := strings.CutPrefix(params[1], "$"); params[0] == "input" {
			text += fmt.Sprintf(`<input name=%q as="x"/>`, params[1])
		} else if env {
			text += fmt.Sprintf("<parameter name=%q env=%q/>", params[0], variable)
		} else {
			text += fmt.Sprintf("<parameter name=%q>%s</parameter>", params[0], params[1])
		}
	}
	return text + "</agent>\n"
}

func submission(path, text string) string {
	body, _ := json.Marshal(node.Submission{Path: path, Files: map[string][]byte{path: []byte(text)}}) // it holds only text
	return string(body)
}

// apply returns the answer, which like every other in these tests must not have a secret in it.
func (u apiUser) apply(code int, model string, elements ...string) string {
	u.t.Helper()
	return u.ask(code, "POST /v1/models", submission(model+".xml", "<model>"+strings.Join(elements, "")+"</model>"))
}

func (u apiUser) ask(code int, route, body string) string {
	u.t.Helper()
	resp := u.send(route, body, "")
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	noError(u.t, err)
	if resp.StatusCode != code || strings.Contains(string(answer), "hush") {
		u.t.Fatalf("%s: %s, want %d and no secret: %s", route, resp.Status, code, answer)
	}
	return string(answer)
}

// source returns the text of a model's own file.
func (u apiUser) source(model string) string {
	u.t.Helper()
	var s node.Submission
	noError(u.t, json.Unmarshal([]byte(u.expect(200, "GET /v1/models/"+model+"/source", "", "")), &s))
	return string(s.Files[s.Path])
}

// A mockService notes all that it is sent. It refuses every request, and repeats the login as some servers do.
type mockService struct {
	*httptest.Server
	mu   sync.Mutex
	seen string
}

func startMockService(t *testing.T) *mockService {
	s := new(mockService)
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a part of it will do
		s.mu.Lock()
		defer s.mu.Unlock()
		s.seen += fmt.Sprintln(r.URL, r.Header, string(body))
		http.Error(w, fmt.Sprint("no such login: ", r.URL, r.Header["Authorization"]), http.StatusUnauthorized)
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *mockService) saw(text string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Contains(s.seen, text)
}

func (s *mockService) await(t *testing.T, text string) {
	t.Helper()
	platformtest.Eventually(t, "a request with "+text, func() bool { return s.saw(text) })
}

func poller(name, url string, params ...string) string {
	return agentOf(name, "http.poll", append([]string{"url", url, "every", "50ms", "fields", "x"}, params...)...)
}

// A plant is one node with a service that it may log in to, one that its flag allows, and a stranger's.
type plant struct {
	*platformtest.Node
	own, allowed, stranger *mockService
}

func (p plant) user(t *testing.T, role string, flags ...string) apiUser {
	name := fmt.Sprint(path.Base(t.Name()), "-", role, len(flags))
	return apiUser{t, p.HTTP, createToken(p.Client.For(t), name, role, flags...)}
}

func TestNoRoleBelowAdminGetsASecret(t *testing.T) {
	t.Parallel()
	sh, p := platformtest.New(t), plant{own: startMockService(t), allowed: startMockService(t), stranger: startMockService(t)}
	sh.Env = append(sh.Env, "PLATFORM_SECRET_WEB=hush-web", "PLATFORM_SECRET_DB=hush-db")
	p.Node = sh.StartNode("a", "--bootstrap", "--allow-env-to", "PLATFORM_SECRET_WEB="+p.allowed.URL+"/api")
	p.Client.AwaitNodes(1, 1)
	t.Run("written", p.testWrittenSecrets)
	t.Run("guesses", p.testGuesses)
	t.Run("formula", p.testFormula)
	t.Run("variables", p.testVariables)
	t.Run("waiting", p.testWaitingMessages)
	t.Run("rollback", p.testRollback)
	t.Run("operator", p.testOperator)
	t.Run("files", p.testFiles)
	t.Run("scope", p.testScope)
	p.user(t, "view").ask(200, "GET /v1/events", "")
	if p.stranger.saw("hush") || strings.Contains(p.Stderr(), "hush") {
		t.Errorf("a secret is in the stranger's requests, or in the log:\n%s\n%s", p.stranger.seen, p.Stderr())
	}
}

func (p plant) testWrittenSecrets(t *testing.T) {
	admin, engineer, viewer := p.user(t, "admin"), p.user(t, "engineer"), p.user(t, "view")
	admin.apply(200, "w", `<constant name="P">hush-one</constant><constant name="BOT_TOKEN">hush-two</constant>`,
		poller("a", p.own.URL+"/a", "token", "{P}"), poller("b", p.own.URL+"/bot{BOT_TOKEN}"), poller("c", p.own.URL+"/c?key=hush-three"), poller("d", p.own.URL+"/d"))
	const agents = "/v1/models/w/agents/"
	admin.ask(200, "PATCH "+agents+"d/parameters", `{"token":"hush-four"}`)
	platformtest.Eventually(t, "the service's refusals in the status", func() bool {
		return strings.Count(viewer.ask(200, "GET /v1/models/w/status", ""), "401") >= 4
	})
	for _, route := range []string{"/v1/status", "/v1/models/w", "/v1/models/w/values", "/v1/trace", "/v1/events", "/metrics"} {
		viewer.ask(200, "GET "+route, "")
	}
	masked := viewer.source("w")
	if strings.Contains(masked, "hush") {
		t.Fatalf("the text is %s", masked)
	}
	edit := func(code int, old, replacement string) {
		t.Helper()
		if !strings.Contains(masked, old) {
			t.Fatalf("%s is not in %s", old, masked)
		}
		body := submission("w.xml", strings.Replace(masked, old, replacement, 1))
		engineer.ask(code, "POST /v1/previews", body)
		engineer.ask(code, "POST /v1/models", body)
	}
	edit(403, p.own.URL+"/a", p.stranger.URL)
	edit(403, p.own.URL+"/bot", p.stranger.URL+"/bot")
	edit(403, p.own.URL+"/c", p.stranger.URL+"/c")
	edit(403, p.own.URL+"/d", p.stranger.URL) // the token that an admin has set would stay
	edit(403, `name="a"`, `name="renamed"`)
	edit(403, `name="BOT_TOKEN"`, `name="BOT_TOKEN">x</constant><constant name="SHOWN"`)
	edit(403, "</model>", agentOf("copy", "constant", "value", "{P}")+"</model>")
	edit(403, "</model>", agentOf("mistake", "sine", "amplitude", "{P}")+"</model>")
	edit(403, "</model>", poller("e", p.own.URL+"/a", "token", "(hidden:P)")+"</model>")
	edit(400, `name="a"`, `name="a" where="{P}"`)
	engineer.ask(403, "PATCH "+agents+"a/parameters", `{"url":"`+p.stranger.URL+`"}`)
	engineer.ask(403, "PATCH "+agents+"a/parameters", `{"headers":"Host: other.example"}`)
	engineer.ask(400, "PATCH "+agents+"b/parameters", `{"token":"(hidden:P)"}`)

	// With a token of their own they may go anywhere, but the file's does not follow them there.
	engineer.ask(200, "PATCH "+agents+"a/parameters", `{"url":"`+p.stranger.URL+`","token":"my-own"}`)
	p.stranger.await(t, "Bearer my-own")
	engineer.ask(403, "DELETE "+agents+"a/parameters?name=token", "")
	engineer.ask(200, "DELETE "+agents+"a/parameters", "")

	edit(200, `</parameter><parameter name="token">`, `</parameter><parameter name="timeout">9s</parameter><parameter name="token">`)
	wantMatch(t, viewer.source("w"), `\(hidden:P\).*9s`)
	admin.ask(200, "POST /v1/models", submission("w.xml", strings.Replace(masked, "/a<", "/moved<", 1)))
	p.own.await(t, "/moved map[Accept-Encoding:[gzip] Authorization:[Bearer hush-one]")
	engineer.ask(200, "DELETE /v1/models/w", "")
}

func (p plant) testGuesses(t *testing.T) {
	admin, engineer := p.user(t, "admin"), p.user(t, "engineer")
	const right, wrong = "correct-horse", "battery-staple"
	const one = `<agent name="one" class="sine" period="1h"/>`
	constant := func(name, value string) string { return fmt.Sprintf("<constant name=%q>%s</constant>", name, value) }
	for name, model := range map[string]func(guess string) string{
		"token": func(guess string) string { return poller("a", p.own.URL, "token", guess) },
		"header": func(guess string) string {
			return poller("a", p.own.URL, "token", "$PLATFORM_SECRET_DB", "headers", "X-Key: "+guess)
		},
		"payload": func(guess string) string {
			return one + agentOf("a", "http.post", "input", "one", "url", p.own.URL, "payload", `{"token": "`+guess+`"}`)
		},
		"half": func(guess string) string {
			return constant("A_TOKEN", guess) + constant("B_TOKEN", "(hidden:B_TOKEN)") + poller("a", p.own.URL+"/{A_TOKEN}/{B_TOKEN}")
		},
		"mistake": func(guess string) string {
			return poller("a", p.own.URL, "token", "(hidden:a.token)", "timeout", guess)
		},
	} {
		unmasked := strings.NewReplacer("(hidden:B_TOKEN)", "hush-b", "(hidden:a.token)", right, `"timeout">`+right, `"timeout">9s`).Replace(model(right))
		admin.apply(200, "guess", unmasked)
		for _, route := range []string{"POST /v1/previews", "POST /v1/plans"} {
			var answers []string
			for _, guess := range []string{right, wrong} {
				resp := engineer.send(route, submission("guess.xml", "<model>\n"+strings.ReplaceAll(model(guess), "><", ">\n<")+"</model>"), "")
				answer, err := io.ReadAll(resp.Body)
				noError(t, errors.Join(err, resp.Body.Close()))
				if route == "POST /v1/plans" && resp.StatusCode == http.StatusOK { // a plan has timings
					answer = nil
				}
				answers = append(answers, resp.Status+strings.ReplaceAll(string(answer), guess, "GUESS"))
			}
			if answers[0] != answers[1] {
				t.Errorf("%s, %s: a right guess gets\n%s\nand a wrong one\n%s", name, route, answers[0], answers[1])
			}
		}
		admin.ask(200, "DELETE /v1/models/guess", "")
	}

	// A value that becomes a secret is not shown as the old one.
	admin.apply(200, "guess", constant("BOT", "hush-bot"), agentOf("b", "constant", "value", "{BOT}"))
	admin.apply(200, "guess", constant("BOT_TOKEN", "hush-bot"), agentOf("b", "constant", "value", "{BOT_TOKEN}"))

	for _, token := range []string{right, wrong} {
		admin.apply(200, "guess", poller("a", p.own.URL, "token", token))
	}
	wantMatch(t, admin.ask(200, "GET /v1/models/guess/diff", ""), "a secret in guess.xml has changed")
	wantMatch(t, engineer.ask(200, "GET /v1/models/guess/diff", ""), `"diff":"","notes":\["the secrets may differ too`)
	if answer := engineer.ask(200, "POST /v1/previews", submission("guess.xml", engineer.source("guess"))); strings.Contains(answer, "changed") {
		t.Errorf("the masked text counts as changed: %s", answer)
	}
	admin.ask(200, "DELETE /v1/models/guess", "")
}

func TestANodeThatJoinsLaterMustAllowAnEngineersPairingToo(t *testing.T) {
	t.Parallel()
	sh, service := platformtest.New(t), startMockService(t)
	sh.Env = append(sh.Env, "PLATFORM_SECRET_WEB=hush-web")
	p := plant{Node: sh.StartNode("a", "--bootstrap", "--allow-env-to", "PLATFORM_SECRET_WEB="+service.URL)}
	p.Client.AwaitNodes(1, 1)
	admin, engineer := p.user(t, "admin"), p.user(t, "engineer")
	uplink := poller("uplink", service.URL, "token", "$PLATFORM_SECRET_WEB")
	engineer.apply(200, "m", uplink)
	sh.StartNode("b", "--join", p.Bind)
	p.Client.AwaitNodes(2, 1)

	const move = "PUT /v1/models/m/agents/uplink/node/b"
	engineer.apply(200, "m", uplink, agentOf("one", "constant", "value", "1"))
	engineer.ask(200, "PATCH /v1/models/m/agents/uplink/parameters", `{"every":"1s"}`)
	wantMatch(t, p.Client.Expect(2, "move", "m/uplink", "b").Stderr, "has no --allow-env-to")
	engineer.apply(403, "other", strings.Replace(uplink, " class=", ` container="b" class=`, 1))
	admin.apply(200, "m", uplink)
	engineer.ask(200, move, "")
}

// A formula's mistakes quote single words of it.
func (p plant) testFormula(t *testing.T) {
	admin, engineer := p.user(t, "admin"), p.user(t, "engineer")
	admin.apply(200, "e", `<constant name="DOOR_TOKEN">hush + hushed</constant><agent name="one" class="sine" period="1s"/>`,
		`<agent name="e" class="expr"><input name="one" as="hush"/><input name="one" as="hushed"/><parameter name="value">{DOOR_TOKEN}</parameter></agent>`)
	without := strings.Replace(engineer.source("e"), `<input name="one" as="hushed"/>`, "", 1)
	wantMatch(t, engineer.ask(400, "POST /v1/previews", submission("e.xml", without)), "only an admin can change")
	admin.ask(200, "DELETE /v1/models/e", "")
}

func (p plant) testVariables(t *testing.T) {
	admin, engineer := p.user(t, "admin"), p.user(t, "engineer")
	const web, db = "$PLATFORM_SECRET_WEB", "$PLATFORM_SECRET_DB"
	one := agentOf("one", "constant", "value", "1") + agentOf("two", "constant", "value", "2")
	post := func(input string) string {
		return agentOf("post", "http.post", "input", input, "url", p.own.URL+"/${x}", "token", db)
	}
	for _, refused := range []string{
		poller("a", p.own.URL, "token", db), poller("a", p.stranger.URL, "token", web), poller("a", p.allowed.URL+"/api", "token", db),
		poller("a", p.allowed.URL+"/other", "token", web), poller("a", p.allowed.URL+"/api", "token", web, "headers", "Host: other.example"),
		poller("a", p.allowed.URL+"/api", "payload", web), poller("a", db), poller("a", p.HTTP+"/v1/tokens", "token", db),
		agentOf("a", "constant", "value", web), agentOf("a", "sine", "amplitude", web),
		agentOf("a", "mqtt.subscribe", "broker", p.stranger.Listener.Addr().String(), "topic", "t", "user", "u", "password", web),
	} {
		wantMatch(t, engineer.apply(403, "v", `<agent name="tick" class="sine" period="1s"/>`, strings.Replace(refused, `class="sine"`, `class="sine" period="1s"`, 1)), "may not use the variable")
	}
	engineer.apply(200, "v", poller("a", p.allowed.URL+"/api/x", "token", web))
	p.allowed.await(t, "Bearer hush-web")

	admin.apply(200, "v", poller("a", p.own.URL, "token", db), one, post("one"))
	engineer.apply(200, "v", poller("b", p.own.URL, "token", db, "timeout", "9s"), one, post("one"))
	engineer.apply(403, "v", one, post("two"))
	engineer.ask(403, "PATCH /v1/models/v/agents/b/parameters", `{"url":"`+p.stranger.URL+`"}`)
	engineer.ask(200, "PATCH /v1/models/v/agents/b/parameters", `{"every":"1s"}`)
	engineer.ask(200, "DELETE /v1/models/v", "")
	p.user(t, "engineer", "--model", "elsewhere").apply(403, "elsewhere", poller("a", p.own.URL, "token", db))
	engineer.apply(200, "v", poller("a", p.own.URL, "token", db))

	// Being on the node gets a model nothing from the node's own API.
	engineer.apply(200, "v", poller("a", p.HTTP+"/v1/tokens"))
	platformtest.Eventually(t, "the API's refusal", func() bool { return strings.Contains(engineer.ask(200, "GET /v1/models/v/status", ""), "401") })
	engineer.ask(200, "DELETE /v1/models/v", "")
}

func (p plant) testWaitingMessages(t *testing.T) {
	admin, engineer := p.user(t, "admin"), p.user(t, "engineer")
	const one = `<agent name="one" class="sine" period="100ms"/>`
	post := func(name, url, payload string) string {
		return agentOf(name, "http.post", "input", "one", "url", url, "payload", payload)
	}
	engineer.apply(200, "q", one, post("pager", p.stranger.URL, "x=${x}"))
	admin.apply(200, "q", one, post("pager", p.own.URL+"/pager", `{"api_key": "hush-five", "x": ${x}}`),
		agentOf("plain", "http.post", "input", "one", "url", p.own.URL, "token", "hush-six"))
	p.own.await(t, "/pager")
	const refused = `{"performative":"query-ref","ontology":"refused"}`
	engineer.ask(403, "POST /v1/models/q/agents/pager/messages", refused)
	engineer.ask(200, "POST /v1/models/q/agents/plain/messages", refused)
	admin.ask(200, "POST /v1/models/q/agents/pager/messages", `{"performative":"request","ontology":"login","content":"hush-seven"}`)
	wantMatch(t, engineer.ask(200, "GET /v1/trace", ""), `"ontology":"login"`)
	engineer.ask(403, "PATCH /v1/models/q/agents/pager/parameters", `{"payload":"${x}"}`)
	engineer.apply(403, "q", one, post("pager", p.stranger.URL, "x=${x}"))
	engineer.apply(403, "q", one, strings.Replace(post("heir", p.stranger.URL, "x=${x}"), ">", ` was="pager">`, 1))
	engineer.apply(200, "q", one, post("other", p.stranger.URL+"/other", "x=${x}"))
	p.stranger.await(t, "/other")
	wantMatch(t, engineer.ask(403, "POST /v1/models/q/rollback", `{"revision":1}`), "messages that wait")
	engineer.ask(200, "POST /v1/models/q/rollback", `{"revision":2}`)
	engineer.ask(200, "DELETE /v1/models/q", "")
}

func (p plant) testRollback(t *testing.T) {
	admin, engineer := p.user(t, "admin"), p.user(t, "engineer")
	const model = "/v1/models/r"
	for _, token := range []string{"hush-old", "$PLATFORM_SECRET_DB"} {
		admin.apply(200, "r", poller("a", p.own.URL, "token", token))
		engineer.apply(200, "r", poller("a", p.own.URL))
		engineer.ask(200, "PATCH "+model+"/agents/a/parameters", `{"url":"`+p.stranger.URL+`"}`)
		engineer.ask(403, "POST "+model+"/rollback", "{}") // the setting would stay, and the token come back
		engineer.ask(200, "DELETE "+model+"/agents/a/parameters", "")
		engineer.ask(200, "POST "+model+"/rollback", "{}")
	}
	engineer.ask(200, "GET "+model+"/diff?from=1", "")
	var first node.Submission
	noError(t, json.Unmarshal([]byte(engineer.ask(200, "GET "+model+"/revisions/1/source", "")), &first))
	wantMatch(t, string(first.Files[first.Path]), `>\(hidden:a\.token\)<`)

	// Whoever has stopped a model by mistake can bring it back, with what an admin had set.
	engineer.apply(200, "r", poller("a", p.own.URL+"/again"))
	admin.ask(200, "PATCH "+model+"/agents/a/parameters", `{"token":"hush-new"}`)
	engineer.ask(200, "DELETE "+model, "")
	wantMatch(t, engineer.ask(200, "POST "+model+"/rollback", "{}"), `gets back its setting token=\(hidden\)`)
	engineer.ask(200, "DELETE "+model, "")
}

func (p plant) testOperator(t *testing.T) {
	admin, operator := p.user(t, "admin"), p.user(t, "operate")
	admin.apply(200, "o", agentOf("level", "setpoint", "value", "2", "max", "3"), agentOf("gain", "constant", "value", "1"), agentOf("start", "button"))
	const agents = "/v1/models/o/agents/"
	operator.ask(200, "PATCH "+agents+"level/parameters", `{"value":"2.5"}`)
	operator.ask(400, "PATCH "+agents+"level/parameters", `{"value":"9"}`)
	operator.ask(403, "PATCH "+agents+"level/parameters", `{"value":"9","max":"10"}`)
	operator.ask(403, "PATCH "+agents+"gain/parameters", `{"value":"2"}`)
	operator.ask(200, "POST "+agents+"start/press", "")
	operator.ask(200, "DELETE "+agents+"level/parameters", "")
	admin.ask(200, "PATCH "+agents+"level/parameters", `{"max":"2.2"}`)
	operator.ask(403, "DELETE "+agents+"level/parameters", "")
	operator.ask(403, "DELETE "+agents+"level/parameters?name=max", "")
	p.user(t, "view").ask(403, "PATCH "+agents+"level/parameters", `{"value":"2"}`)
}

func (p plant) testFiles(t *testing.T) {
	admin, engineer := p.user(t, "admin"), p.user(t, "engineer")
	one := agentOf("one", "constant", "value", "1")
	for _, name := range []string{".env", "model.xml", "client.key", "notes.txt", ".config/rows.csv"} {
		p.Client.Write(name, "hush\n1\n")
		engineer.apply(403, "f", agentOf("in", "csv.read", "path", name))
		engineer.apply(403, "f", one, agentOf("out", "print", "input", "one", "path", name))
	}
	engineer.apply(403, "f", one, agentOf("out", "print", "input", "one", "path", "run.csv/../start.sh"))
	engineer.apply(403, "f", one, agentOf("out", "csv.write", "input", "one", "path", "a/${time:.}${time:.}/out.csv"))
	p.Client.Write("rows.dat", "x\n1\n")
	engineer.apply(200, "f", one, agentOf("out", "csv.write", "input", "one", "path", "logs/out.csv"))
	reader := func(path string) string {
		return strings.Replace(agentOf("in", "csv.read", "path", path), ">", ` period="1h">`, 1) + `<agent name="tick" class="sine" period="1s"/>`
	}
	admin.apply(200, "g", reader("rows.dat"))
	engineer.apply(200, "g", reader("rows.dat"), one)
	engineer.ask(403, "PATCH /v1/models/g/agents/in/parameters", `{"path":"notes.txt"}`)

	// A node never starts what a <plugin> element names.
	wantMatch(t, engineer.apply(400, "h", `<plugin path="`+platformtest.Build(t, "platform/testdata/meter")+`"/>`, agentOf("a", "meter")), "unknown class")
}

func (p plant) testScope(t *testing.T) {
	admin, own := p.user(t, "admin"), p.user(t, "engineer", "--model", "s")
	one := agentOf("one", "constant", "value", "1")
	admin.apply(200, "north", one, agentOf("closed", "constant", "value", "true"), `<agent name="high" class="alarm"><input name="closed"/></agent>`)
	admin.ask(200, "POST /v1/models/north/agents/one/forces", `{"values":{"value":"2"}}`)
	platformtest.Eventually(t, "the alarm", func() bool { return strings.Contains(admin.ask(200, "GET /v1/alarms", ""), "north") })
	own.apply(200, "s", one)
	for _, route := range []string{"/v1/status", "/v1/models/s/status", "/v1/alarms", "/v1/events"} {
		if answer := own.ask(200, "GET "+route, ""); strings.Contains(answer, "north") {
			t.Errorf("%s tells of another model: %s", route, answer)
		}
	}
	reading := func(name string) string { return agentOf("copy", "expr", "input", name, "value", "x") }
	for _, route := range []string{"POST /v1/models", "POST /v1/previews", "POST /v1/plans"} {
		own.ask(403, route, submission("s.xml", `<model name="north">`+one+`</model>`))
		there := own.ask(403, route, submission("s.xml", "<model>"+reading("north/closed")+"</model>"))
		if missing := own.ask(403, route, submission("s.xml", "<model>"+reading("south/closed")+"</model>")); strings.Replace(there, "north", "south", 1) != missing {
			t.Errorf("%s tells whether a model exists:\n%s%s", route, there, missing)
		}
	}
	admin.apply(200, "s", reading("north/one"))
	own.apply(200, "s", reading("north/one"), one)
	own.apply(403, "s", reading("north/closed"))
	own.ask(404, "GET /v1/models/s/agents/north%2Fone", "")
	own.apply(403, "s", agentOf("in", "csv.read", "path", "logs/out.csv"))
	own.apply(200, "s", one, agentOf("out", "csv.write", "input", "one", "path", "s/out.csv"))
}
