package api

import (
	"context"
	"encoding/json"
	"net/http"
	"reflect"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/access"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/events"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/key"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/metrics"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/node"
)

const (
	maxParams  = 4 << 20
	maxMessage = 1 << 20
	// maxSubmission has room for the largest model in base64.
	maxSubmission = 96 << 20
)

// A route is one operation of the API. The list of them serves requests, and describes itself.
type route struct {
	// pattern is a method and a path.
	pattern, id string
	// role is the least that may use the route. Its handler may ask for more.
	role    access.Role
	summary string
	endpoint
}

type endpoint struct {
	handle http.HandlerFunc
	query  []parameter
	// body is nil if the request has none. If the route streams, answer is one line.
	body, answer    reflect.Type
	streams, binary bool
	// takesFile says that the body is not JSON.
	takesFile bool
	// narrows is set by [narrowed].
	narrows bool
	// harmless is set by [harmless].
	harmless bool
}

func (h handlers) routes() []route {
	const model, agent = "/v1/models/{model}", "/v1/models/{model}/agents/{agent}"
	agentList := option[[]string]("agent", "Only these agents and uses.")
	key := option[string]("key", "Only the instance with this key.")
	history := option[bool]("history", "Begin with what the store still has.")
	keyList := option[[]string]("key", "Leave out the samples of any other key.")
	asking := []parameter{option[string]("where", "A condition on the nodes' properties."), option[string]("get", "MODEL/AGENT, whose values to add.")}
	return []route{
		{"GET /v1/status", "getStatus", access.View, "Tell what runs where.", narrowed(answer(h.status))},
		{"POST /v1/models", "apply", access.Engineer, "Deploy or update a model.", narrowed(accept(maxSubmission, h.apply))},
		{"POST /v1/previews", "preview", access.Engineer, "Check a model, and tell what applying it would change.", harmless(narrowed(accept(maxSubmission, h.preview)))},
		{"POST /v1/plans", "plan", access.Engineer, "Tell where a model's agents would run.", harmless(narrowed(accept(maxSubmission, h.plan)))},
		{"GET /v1/plugins", "getPluginNeeds", access.Engineer, "Tell which programs of plugins the cluster takes, and which it has.", narrowed(answer(h.pluginNeeds))},
		{"PUT /v1/programs/{hash}", "putProgram", access.Admin, "Send a plugin, as an executable with this SHA-256.", acceptFile(h.putProgram)},
		{"GET " + model, "describeModel", access.View, "Describe a model's agents and their classes.", answer(h.describe)},
		{"DELETE " + model, "stopModel", access.Engineer, "Stop a model, and set aside its state and settings.", answer(h.stop)},
		{"GET " + model + "/revisions", "getRevisions", access.View, "List a model's revisions.", answer(h.revisions)},
		{"GET " + model + "/revisions/{revision}/source", "getRevisionSource", access.View, "Give the text of a revision.", answer(h.revisionSource)},
		{"GET " + model + "/diff", "diffRevisions", access.View, "Compare two revisions.", answer(h.diff, option[string]("from", "The earlier one. The default is the one before the later."), option[string]("to", "The later one. The default is the latest."))},
		{"POST " + model + "/rollback", "rollBack", access.Engineer, "Roll a model back, with its agents' state.", accept(maxMessage, h.rollback)},
		{"GET " + model + "/status", "getModelStatus", access.View, "Give the status with only one model.", answer(h.statusOf)},
		{"GET " + model + "/source", "getSource", access.View, "Give the text that a model was applied as, with masks for its secrets.", answer(h.source)},
		{"GET " + model + "/values", "getValues", access.View, "Give the attributes of a model's agents.", answer(h.values, agentList)},
		{"GET " + model + "/watch", "watchModel", access.View, "Stream the samples of a model's agents.", lines[Sample](h.watch, history, agentList, keyList)},
		{"GET " + model + "/recording", "getRecording", access.View, "Give a model's recording, for a replay.", download(h.recording, option[string]("since", "From the last snapshot before this long ago, such as 10m."))},
		{"POST " + model + "/hold", "holdModel", access.Engineer, "Hold all of a model's agents.", answer(h.request(managers.Hold))},
		{"POST " + model + "/resume", "resumeModel", access.Engineer, "Resume all of a model's agents.", answer(h.request(managers.Resume))},
		{"GET " + agent, "getAttributes", access.View, "Give an agent's attributes.", answer(h.get, option[string]("key", "Those of this key's instance."))},
		{"GET " + agent + "/status", "getAgentStatus", access.View, "Give the status with only one agent, or those of a use.", answer(h.statusOf)},
		{"GET " + agent + "/watch", "watchAgent", access.View, "Stream the samples of an agent, or of a use's agents.", lines[Sample](h.watch, history, keyList)},
		{"GET " + agent + "/keys", "getKeys", access.View, "List the keys of a keyed agent, with their values.", answer(h.keys, keysParameters...)},
		{"GET " + agent + "/history", "getHistory", access.View, "Give the past values of an agent or a key.", answer(h.trend, trendParameters...)},
		{"GET " + agent + "/history/contents", "getHistoryContents", access.View, "List the attributes and keys that have a history.", answer(h.contents, contentsParameters...)},
		{"PATCH " + agent + "/parameters", "setParameters", access.Operate, "Change parameters, and keep the agent's state. A value of null leaves an optional one out.", accept(maxParams, h.set)},
		{"DELETE " + agent + "/parameters", "unsetParameters", access.Operate, "End settings, so that the file's values hold again.", answer(h.unset, option[[]string]("name", "Only these parameters."))},
		{"POST " + agent + "/hold", "holdAgent", access.Engineer, "Hold an agent, or those of a use.", answer(h.request(managers.Hold))},
		{"POST " + agent + "/resume", "resumeAgent", access.Engineer, "Resume an agent, or those of a use.", answer(h.request(managers.Resume))},
		{"POST " + agent + "/press", "press", access.Operate, "Press a button.", answer(h.press)},
		{"GET /v1/alarms", "getAlarms", access.View, "List the alarms that are not normal.", narrowed(answer(h.alarms))},
		{"GET " + model + "/alarms", "getModelAlarms", access.View, "List a model's alarms that are not normal.", answer(h.alarms)},
		{"POST " + agent + "/ack", "acknowledge", access.Operate, "Acknowledge an alarm.", answer(h.acknowledge, key, option[string]("since", "Only the occurrence that was listed with this time."))},
		{"POST " + agent + "/shelve", "shelve", access.Operate, "Shelve an alarm.", answer(h.shelve, key, option[string]("for", "For how long, such as 2h. It is required, and 0 ends the shelving."))},
		{"POST " + agent + "/forces", "force", access.Engineer, "Force attributes.", accept(maxMessage, h.force, key, option[string]("for", "For how long, such as 30s, if not until they are released."))},
		{"DELETE " + agent + "/forces", "releaseAgent", access.Engineer, "End an agent's forces.", answer(h.request(managers.Release))},
		{"DELETE " + model + "/forces", "releaseModel", access.Engineer, "End all of a model's forces.", answer(h.request(managers.Release))},
		{"PUT " + agent + "/node/{node}", "moveAgent", access.Engineer, "Move an agent, with its state.", answer(h.request(managers.Move))},
		{"POST " + agent + "/messages", "sendMessage", access.Engineer, "Send an agent a message, and give its reply.", accept(maxMessage, h.send)},
		{"GET /v1/readiness", "getReadiness", access.View, "Tell whether the node has caught up and holds its copies.", answer(h.readiness, option[bool]("all", "Whether all nodes have."))},
		{"PUT /v1/nodes/{node}/drain", "drainNode", access.Admin, "Move a node's agents away.", answer(h.request(managers.Drain))},
		{"DELETE /v1/nodes/{node}/drain", "undrainNode", access.Admin, "Let a node take agents again.", answer(h.request(managers.Undrain))},
		{"DELETE /v1/nodes/{node}", "removeNode", access.Admin, "Take a dead node out of the cluster.", answer(h.request(managers.Remove))},
		{"GET /v1/events", "getEvents", access.View, "Tell what has happened.", narrowed(answer(h.events, eventsParameters...))},
		{"GET /v1/events/watch", "followEvents", access.View, "Follow what happens.", narrowed(lines[events.List](h.followEvents, followEventsParameters...))},
		{"GET /v1/query", "query", access.View, "List the nodes that meet a condition.", answer(h.query, asking...)},
		{"GET /v1/query/watch", "followQuery", access.View, "Follow the nodes that meet a condition.", lines[Event](h.followQuery, asking...)},
		{"GET /v1/shutdown", "awaitShutdown", access.View, "Wait until the node or the run shuts down in good order.", narrowed(lines[shutdown](h.shutdown))},
		{"GET /v1/trace", "trace", access.View, "Stream the managers' latest messages.", lines[managers.Traced](h.trace, option[bool]("follow", "Go on with later ones."))},
		{"POST /v1/tokens", "createToken", access.Admin, "Make a token, and give its text this once.", accept(maxMessage, h.createToken)},
		{"GET /v1/tokens", "listTokens", access.Admin, "List the tokens.", answer(h.tokens)},
		{"DELETE /v1/tokens/{name}", "revokeToken", access.Admin, "Revoke a token, and end its streams.", answer(h.revokeToken)},
		{"GET /v1/whoami", "whoami", access.View, "Describe the token that asks.", narrowed(answer(h.whoami))},
		{"GET /v1/backup", "backup", access.Admin, "Take a backup of the cluster.", download(h.backup)},
		{"POST /v1/restore", "restore", access.Admin, "Restore a backup into an empty cluster.", acceptFile(h.restore)},
		{"GET /v1/ca", "getAuthority", access.View, "Give the authority of the nodes' certificates.", narrowed(answer(h.authority))},
		{"POST /v1/outlines", "outline", access.Engineer, "Outline a model, whatever its mistakes.", harmless(narrowed(accept(maxDraft, h.outline)))},
		{"POST /v1/tries", "try", access.Engineer, "Try a model, in virtual time and with stubs.", harmless(narrowed(accept(maxDraft, h.try)))},
		{"GET /v1/language", "getLanguage", access.View, "List the classes, and the elements of a model.", narrowed(answer(h.language, option[string]("model", "Add the classes of the plugins that were sent with this model.")))},
		{"GET /v1/dashboards", "getDashboards", access.View, "Tell where the other nodes serve their API.", narrowed(answer(h.dashboards))},
		{"GET /v1/openapi.json", "describeAPI", access.View, "Give this description.", narrowed(answer(h.openAPI))},
	}
}

// served adds the route that is not part of the described API.
func (h handlers) served() []route {
	return append(h.routes(), route{"GET /metrics", "getMetrics", access.View, "Give the metrics.", download(metrics.Handler(h.n))})
}

func router(n *node.Node, k *key.Key) http.Handler {
	mux := http.NewServeMux()
	for _, r := range (handlers{n: n, key: k}).served() {
		mux.Handle(r.pattern, r)
	}
	return mux
}

func answer[T any](handle func(*http.Request) (T, error), query ...parameter) endpoint {
	return endpoint{query: query, answer: reflect.TypeFor[T](), handle: func(w http.ResponseWriter, r *http.Request) {
		if body, err := handle(r); err != nil {
			respondError(w, err)
		} else {
			respond(w, http.StatusOK, body)
		}
	}}
}

// accept is answer for a request with a JSON body of at most so many bytes.
func accept[B, T any](limit int64, handle func(*http.Request, B) (T, error), query ...parameter) endpoint {
	e := answer(func(r *http.Request) (none T, err error) {
		var body B
		decoder := json.NewDecoder(http.MaxBytesReader(nil, r.Body, limit))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&body); err != nil {
			return none, managers.Wrong.Errorf("read the request's JSON: %v", err)
		}
		if err := context.Cause(r.Context()); err != nil { // a slow body must not outlast its token
			return none, managers.Forbidden.Errorf("%v", err)
		}
		return handle(r, body)
	}, query...)
	e.body = reflect.TypeFor[B]()
	return e
}

// acceptFile is answer for a request whose body is a file, which the handler reads and bounds.
func acceptFile[T any](handle func(*http.Request) (T, error), query ...parameter) endpoint {
	e := answer(handle, query...)
	e.takesFile = true
	return e
}

// download is the endpoint of a handler that answers with a file.
func download(handle http.HandlerFunc, query ...parameter) endpoint {
	return endpoint{handle: handle, query: query, answer: reflect.TypeFor[string](), binary: true}
}

// lines is the endpoint of a handler that streams values of type T.
func lines[T any](handle http.HandlerFunc, query ...parameter) endpoint {
	return endpoint{handle: handle, query: query, answer: reflect.TypeFor[T](), streams: true}
}
