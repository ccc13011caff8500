package api

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/harness"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/apitls"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/catalogue"
	store "github.com/tsdlplatform/tsdl-platform/platform/internal/content"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/events"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/key"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/node"
)

const auditedModel = `<model name="m">
  <agent name="limit" class="setpoint"><parameter name="value">3</parameter></agent>
  <agent name="go" class="button"/>
  <agent name="high" class="expr"><input name="limit"/><parameter name="value">limit > 4</parameter></agent>
  <agent name="alarm" class="alarm"><input name="high"/></agent>
  <agent name="free" class="sine" period="1s"/>
</model>`

// An audited cluster has the nodes a, b and c in this process. Its requests go to a.
type audited struct {
	t       *testing.T
	key     *key.Key
	url     string
	client  *Client
	nodes   map[string]*node.Node
	stop    map[string]func()
	covered []string
}

func startAudited(t *testing.T) *audited {
	c, log := &audited{t: t, key: key.New(), nodes: map[string]*node.Node{}, stop: map[string]func(){}}, slog.New(slog.DiscardHandler)
	for _, name := range []string{"a", "b", "c"} {
		classes, err := catalogue.New(log)
		harness.Must(t, err)
		t.Cleanup(classes.Close)
		settings := node.Cluster{Key: c.key, Bind: harness.FreeAddress(t), Bootstrap: name == "a", Patience: time.Second, Files: t.TempDir(), AcceptPlugins: name == "b"}
		if name != "a" {
			settings.Join = []string{c.nodes["a"].Addr()}
		}
		n, err := node.Join(node.Config{Name: name, Classes: classes, DataDir: t.TempDir(), History: node.NoHistory, Observed: true, Log: log}, settings)
		harness.Must(t, err)
		c.nodes[name], c.stop[name] = n, sync.OnceFunc(func() { harness.Must(t, n.Close()) })
		t.Cleanup(c.stop[name])
	}
	harness.Eventually(t, "three voters", func() bool {
		nodes := c.nodes["a"].Status(t.Context()).Nodes
		return len(nodes) == 3 && !slices.ContainsFunc(nodes, func(n managers.NodeStatus) bool { return !n.Voter })
	})
	server, err := Listen("127.0.0.1:0", c.key, apitls.Options{})
	harness.Must(t, err)
	server.Serve(c.nodes["a"], log)
	t.Cleanup(server.Close)
	c.url = server.URL()
	c.client, err = NewClient(c.url, KeyCredentials(c.key))
	harness.Must(t, err)
	return c
}

func (c *audited) request(token, line, body string) (status int, answer string) {
	c.t.Helper()
	method, path, _ := strings.Cut(line, " ")
	r, err := http.NewRequestWithContext(c.t.Context(), method, c.url+path, strings.NewReader(body))
	harness.Must(c.t, err)
	r.Header.Set("Authorization", "Bearer "+token)
	response, err := c.client.http.Do(r)
	harness.Must(c.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	harness.Must(c.t, err)
	return response.StatusCode, string(text)
}

func (c *audited) list(q events.Question) events.List {
	c.t.Helper()
	list, err := c.client.Events(c.t.Context(), q)
	harness.Must(c.t, err)
	return list
}

// summary leaves out the ID and the time.
func summary(e managers.Event) string {
	return strings.Join(strings.Fields(fmt.Sprintln(e.By, e.Kind, e.Node, e.Model, e.Agent, e.Text, strings.Trim(fmt.Sprint(e.Changes), "[]"))), " ")
}

// change makes the request of a route, and wants exactly one more committed event with a caller, which begins as given.
func (c *audited) change(route, line, body, want string) string {
	c.t.Helper()
	commands := func() []managers.Event {
		return slices.DeleteFunc(c.nodes["a"].Events().List(c.t.Context(), events.Query{OnlyCommitted: true}).Events, func(e managers.Event) bool { return e.By == "" })
	}
	before := len(commands())
	status, answer := c.request(c.key.Token(), line, body)
	if status != http.StatusOK {
		c.t.Fatalf("%s: %d %s", line, status, answer)
	}
	if added := commands()[before:]; len(added) != 1 || !strings.HasPrefix(summary(added[0]), "key "+want) {
		c.t.Errorf("%s left the events %+v, want %q", line, added, want)
	}
	c.covered = append(c.covered, route)
	return answer
}

func (c *audited) await(want string) {
	c.t.Helper()
	harness.Await(c.t, "the event "+want, func() error {
		all := c.list(events.Question{}).Events
		if !slices.ContainsFunc(all, func(e managers.Event) bool { return strings.Contains(summary(e), want) }) {
			return fmt.Errorf("there are only %+v", all)
		}
		return nil
	})
}

func submission(text string) string {
	var body bytes.Buffer
	_ = json.NewEncoder(&body).Encode(node.Submission{Path: "m.xml", Files: map[string][]byte{"m.xml": []byte(text)}}) // a buffer takes all
	return body.String()
}

func TestEveryChangingRouteLeavesAnEvent(t *testing.T) {
	t.Parallel()
	c := startAudited(t)
	var mu sync.Mutex
	var followed []string
	var following sync.WaitGroup
	ctx, cancel := context.WithCancel(t.Context())
	defer following.Wait()
	defer cancel()
	following.Go(func() {
		err := c.client.FollowEvents(ctx, events.Question{}, func(list events.List) error {
			mu.Lock()
			defer mu.Unlock()
			for _, e := range list.Events {
				followed = append(followed, e.ID)
			}
			return nil
		})
		if err != nil {
			t.Error(err)
		}
	})

	const m, agents = "/v1/models/m", "/v1/models/m/agents/"
	empty := c.change("backup", "GET /v1/backup", "", "backup a")
	c.change("restore", "POST /v1/restore", empty, "restore restored the backup of ")
	c.change("putProgram", "PUT /v1/programs/"+store.Sum([]byte("code")), "code", "plugin")
	c.change("createToken", "POST /v1/tokens", `{"name":"wall","role":"view"}`, "token created the token wall, with the role view")
	c.change("revokeToken", "DELETE /v1/tokens/wall", "", "token revoked the token wall")
	c.change("drainNode", "PUT /v1/nodes/c/drain", "", "drain c")
	c.change("apply", "POST /v1/models", submission(auditedModel), "apply m started with 5 agents")
	c.change("undrainNode", "DELETE /v1/nodes/c/drain", "", "undrain c")
	c.change("setParameters", "PATCH "+agents+"limit/parameters", `{"value":"5"}`, "set m limit { value 3 5}")
	c.await("m alarm")
	c.change("acknowledge", "POST "+agents+"alarm/ack", "", "ack m alarm")
	c.change("shelve", "POST "+agents+"alarm/shelve?for=2h", "", "shelve m alarm for 2h0m0s")
	c.change("unsetParameters", "DELETE "+agents+"limit/parameters", "", "unset m limit { value 5 3}")
	c.change("press", "POST "+agents+"go/press", "", "press m go")
	c.change("force", "POST "+agents+"free/forces", `{"values":{"value":"1"}}`, "force m free { value (not forced) 1}")
	c.change("force", "POST "+agents+"free/forces?for=1h", `{"values":{"value":"2"}}`, "force m free for 1h0m0s { value 1 2}")
	c.change("releaseAgent", "DELETE "+agents+"free/forces", "", "release m free { value 2 (not forced)}")
	c.change("force", "POST "+agents+"free/forces", `{"stale":true}`, "force m free { value (not forced) (stale)}")
	c.change("releaseModel", "DELETE "+m+"/forces", "", "release m {free value (stale) (not forced)}")
	c.change("holdAgent", "POST "+agents+"free/hold", "", "hold m free")
	c.change("resumeAgent", "POST "+agents+"free/resume", "", "resume m free")
	c.change("holdModel", "POST "+m+"/hold", "", "hold m")
	c.change("resumeModel", "POST "+m+"/resume", "", "resume m")
	c.change("sendMessage", "POST "+agents+"free/messages", `{"performative":"request","ontology":"o","content":"abc"}`, "send m free request in the ontology o, with 3 bytes")
	c.change("apply", "POST /v1/models", submission(strings.Replace(auditedModel, ">3<", ">2<", 1)), "apply m changed limit {limit value 3 2}")
	c.change("rollBack", "POST "+m+"/rollback", "{}", "rollback m to revision 1: changed limit {limit value 2 3}")
	c.change("moveAgent", "PUT "+agents+"free/node/c", "", "move m free { node ")

	c.request("wrong", "GET /v1/status?token=hunter2", "")
	c.await("refused a GET /v1/status from 127.0.0.1: its token is wrong")
	c.request(c.key.Token(), "POST /v1/models", submission(`<model name="m"><hunter2/></model>`))
	c.await("key refused a m POST /v1/models from 127.0.0.1: the model has a mistake at m.xml:1:17")
	c.request(c.key.Token(), "POST /v1/previews", submission("<model/>"))
	c.request(c.key.Token(), "GET /v1/models/absent", "")
	c.request(c.key.Token(), "DELETE /v1/tokens/hunter2", "")
	var panel NewToken
	harness.Must(t, json.Unmarshal([]byte(c.change("createToken", "POST /v1/tokens", `{"name":"panel","role":"view","model":"m"}`, "token")), &panel))
	c.request(panel.Text, "POST "+agents+"go/press", "")
	c.await(`panel refused a m go POST /v1/models/m/agents/go/press from 127.0.0.1: the token "panel" has the role view`)
	var seen events.List
	_, answer := c.request(panel.Text, "GET /v1/events", "")
	harness.Must(t, json.Unmarshal([]byte(answer), &seen))
	if len(seen.Events) < 15 || slices.ContainsFunc(seen.Events, func(e managers.Event) bool { return e.Model != "m" }) {
		t.Errorf("a token for one model sees %s", answer)
	}
	if refused := c.list(events.Question{Kinds: []string{"refused"}}).Events; len(refused) != 4 || strings.Contains(fmt.Sprint(refused), "hunter2") {
		t.Errorf("the refusals are %+v", refused)
	}

	c.stop["c"]()
	c.await("node-lost c")
	c.await("failover m free")
	if list := c.list(events.Question{}); !slices.Equal(list.Unreachable, []string{"c"}) {
		t.Errorf("the nodes out of reach are %q", list.Unreachable)
	}
	c.change("removeNode", "DELETE /v1/nodes/c", "", "remove c")
	c.change("stopModel", "DELETE "+m, "", "stop m")
	c.await("key set m limit")

	all := c.list(events.Question{}).Events
	harness.Eventually(t, "the follower to have every event", func() bool {
		mu.Lock()
		defer mu.Unlock()
		return !slices.ContainsFunc(all, func(e managers.Event) bool { return !slices.Contains(followed, e.ID) })
	})
	cancel()
	following.Wait()
	if slices.Sort(followed); len(slices.Compact(slices.Clone(followed))) != len(followed) {
		t.Errorf("the follower got an event twice: %q", followed)
	}
	for _, r := range (handlers{}).routes() {
		if r.changes() && !slices.Contains(c.covered, r.id) {
			t.Errorf("nothing shows that the route %s leaves an event; add it to this test, or mark it as harmless", r.id)
		}
	}
}
