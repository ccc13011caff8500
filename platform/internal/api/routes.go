package api

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/node"
)

const (
	maxParams  = 4 << 20
	maxMessage = 1 << 20
	// maxSubmission has room for the largest model in base64.
	maxSubmission = 96 << 20
)

func routes(n *node.Node) http.Handler {
	h, mux := handlers{n}, http.NewServeMux()
	mux.Handle("GET /v1/status", answer(h.status))
	mux.Handle("GET /v1/models/{model}/agents/{agent}", answer(h.get))
	mux.Handle("PATCH /v1/models/{model}/agents/{agent}/parameters", answer(h.set))
	mux.Handle("POST /v1/models", answer(h.apply))
	mux.Handle("GET /v1/models/{model}", answer(h.describe))
	mux.Handle("GET /v1/models/{model}/source", answer(h.source))
	mux.Handle("GET /v1/models/{model}/values", answer(h.values))
	mux.Handle("POST /v1/previews", answer(h.preview))
	mux.Handle("POST /v1/plans", answer(h.plan))
	mux.Handle("DELETE /v1/models/{model}", answer(h.request(managers.Stop)))
	mux.Handle("PUT /v1/models/{model}/agents/{agent}/node/{node}", answer(h.request(managers.Move)))
	mux.Handle("POST /v1/models/{model}/agents/{agent}/messages", answer(h.send))
	mux.Handle("PUT /v1/nodes/{node}/drain", answer(h.request(managers.Drain)))
	mux.Handle("DELETE /v1/nodes/{node}/drain", answer(h.request(managers.Undrain)))
	mux.Handle("DELETE /v1/nodes/{node}", answer(h.request(managers.Remove)))
	mux.Handle("GET /v1/query", answer(h.query))
	mux.HandleFunc("GET /v1/query/watch", h.followQuery)
	mux.HandleFunc("GET /v1/trace", h.trace)
	for _, path := range []string{"/v1/models/{model}", "/v1/models/{model}/agents/{agent}"} {
		mux.Handle("POST "+path+"/hold", answer(h.request(managers.Hold)))
		mux.Handle("POST "+path+"/resume", answer(h.request(managers.Resume)))
		mux.HandleFunc("GET "+path+"/watch", h.watch)
	}
	return mux
}

func answer[T any](handle func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if body, err := handle(r); err != nil {
			respondError(w, err)
		} else {
			respond(w, http.StatusOK, body)
		}
	}
}

func readBody[T any](r *http.Request, limit int64) (body T, err error) {
	decoder := json.NewDecoder(http.MaxBytesReader(nil, r.Body, limit))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&body); err != nil {
		return body, managers.Wrong.Errorf("read the request's JSON: %v", err)
	}
	return body, nil
}

type handlers struct{ n *node.Node }

func (h handlers) status(r *http.Request) (managers.Status, error) {
	return h.n.Status(r.Context()), nil
}

func (h handlers) get(r *http.Request) (Attributes, error) {
	readings, err := h.n.Get(r.Context(), r.PathValue("model"), r.PathValue("agent"), r.URL.Query()["key"]...)
	return attributesOf(readings), err
}

func (h handlers) set(r *http.Request) (*managers.Change, error) {
	values, err := readBody[map[string]string](r, maxParams)
	if err != nil {
		return nil, err
	}
	var params []agents.Param
	for _, name := range slices.Sorted(maps.Keys(values)) {
		params = append(params, agents.Param{Name: name, Value: values[name]})
	}
	return h.n.Set(r.Context(), r.PathValue("model"), r.PathValue("agent"), params)
}

func (h handlers) request(action managers.Action) func(*http.Request) (*managers.Change, error) {
	return func(r *http.Request) (*managers.Change, error) {
		return h.n.Request(r.Context(), managers.Request{
			Action: action, Model: r.PathValue("model"), Agent: r.PathValue("agent"), Node: r.PathValue("node"),
		})
	}
}

func (h handlers) apply(r *http.Request) (*managers.Change, error) {
	submission, err := readBody[node.Submission](r, maxSubmission)
	if err != nil {
		return nil, err
	}
	return h.n.Apply(r.Context(), &submission)
}

func (h handlers) plan(r *http.Request) (*managers.Plan, error) {
	submission, err := readBody[node.Submission](r, maxSubmission)
	if err != nil {
		return nil, err
	}
	return h.n.Plan(r.Context(), &submission)
}

func (h handlers) send(r *http.Request) (agents.Message, error) {
	message, err := readBody[agents.Message](r, maxMessage)
	if err == nil && (message.Performative == "" || message.Ontology == "") {
		err = managers.Wrong.Errorf("a message needs a performative and an ontology")
	}
	if err != nil {
		return message, err
	}
	return h.n.Send(r.Context(), r.PathValue("model"), r.PathValue("agent"), message)
}

func (h handlers) trace(w http.ResponseWriter, r *http.Request) {
	stream(w, appendTraced, func(send func([]managers.Traced) error) error {
		return h.n.Trace(r.Context(), r.URL.Query().Get("follow") == "true", send)
	})
}
