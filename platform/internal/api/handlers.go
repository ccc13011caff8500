package api

import (
	"maps"
	"net/http"
	"net/url"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/key"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/node"
)

type handlers struct {
	n   *node.Node
	key *key.Key
}

func (h handlers) status(r *http.Request) (managers.Status, error) {
	return h.n.Status(r.Context()), nil
}

func (h handlers) statusOf(r *http.Request) (managers.Status, error) {
	return h.n.StatusOf(r.Context(), r.PathValue("model"), r.PathValue("agent"))
}

func (h handlers) get(r *http.Request) (Attributes, error) {
	readings, err := h.n.Get(r.Context(), r.PathValue("model"), r.PathValue("agent"), r.URL.Query()["key"]...)
	return attributesOf(readings), err
}

func (h handlers) set(r *http.Request, values map[string]*string) (*managers.Change, error) {
	var params []agents.Param
	var omitted []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if value := values[name]; value != nil {
			params = append(params, agents.Param{Name: name, Value: *value})
		} else {
			omitted = append(omitted, name)
		}
	}
	change, err := h.n.Set(r.Context(), r.PathValue("model"), r.PathValue("agent"), params, omitted...)
	if err != nil {
		attemptOf(r).failedToSet(h.n, slices.Sorted(maps.Keys(values)))
	}
	return change, err
}

func (h handlers) unset(r *http.Request) (*managers.Change, error) {
	// No name means all, so a query that is only half understood must not pass for an empty one.
	query, err := url.ParseQuery(r.URL.RawQuery)
	names := query["name"]
	delete(query, "name")
	if err != nil || len(query) > 0 {
		return nil, managers.Wrong.Errorf("the query must be empty, or of the form name=PARAM&name=PARAM")
	}
	return h.n.Unset(r.Context(), r.PathValue("model"), r.PathValue("agent"), names)
}

func (h handlers) request(action managers.Action) func(*http.Request) (*managers.Change, error) {
	return func(r *http.Request) (*managers.Change, error) {
		return h.n.Command(r.Context(), managers.Request{
			Action: action, Model: r.PathValue("model"), Agent: r.PathValue("agent"), Node: r.PathValue("node"),
		})
	}
}

func (h handlers) apply(r *http.Request, submission node.Submission) (*managers.Change, error) {
	attemptOf(r).submitted(&submission)
	return h.n.Apply(r.Context(), &submission)
}

func (h handlers) plan(r *http.Request, submission node.Submission) (*managers.Plan, error) {
	return h.n.Plan(r.Context(), &submission)
}

func (h handlers) send(r *http.Request, message agents.Message) (agents.Message, error) {
	if message.Performative == "" || message.Ontology == "" {
		return message, managers.Wrong.Errorf("a message needs a performative and an ontology")
	}
	return h.n.Send(r.Context(), r.PathValue("model"), r.PathValue("agent"), message)
}

func (h handlers) trace(w http.ResponseWriter, r *http.Request) {
	stream(w, appendTraced, func(send func([]managers.Traced) error) error {
		return h.n.Trace(r.Context(), r.URL.Query().Get("follow") == "true", send)
	})
}
