package api

import (
	"net/http"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/node"
)

func (h handlers) describe(r *http.Request) (*description, error) {
	d, err := h.n.Deployment(r.PathValue("model"))
	if err != nil {
		return nil, err
	}
	described := describe(d.Model, d.Version, h.n.ClassesOf(r.Context(), d))
	described.Settings = managers.ShowSettings(d.Settings)
	return described, nil
}

func (h handlers) source(r *http.Request) (*node.Submission, error) {
	d, err := h.n.Deployment(r.PathValue("model"))
	if err != nil {
		return nil, err
	}
	masked := h.n.Mask(r.Context(), d.Source)
	if masked == nil {
		return nil, managers.Unknown.Errorf("the text of model %q was not kept, because it is large or an earlier release has applied it", d.Model.Name)
	}
	return &node.Submission{Path: masked.Path, Files: masked.Files, Set: masked.Set}, nil
}

func (h handlers) preview(r *http.Request, submission node.Submission) (*preview, error) {
	m, change, err := h.n.Preview(r.Context(), &submission)
	if err != nil {
		return nil, err
	}
	return &preview{describe(m, 0, submission.Classes()), change}, nil
}

func (h handlers) values(r *http.Request) (map[string]Attributes, error) {
	readings, err := h.n.Values(r.Context(), r.PathValue("model"), r.URL.Query()["agent"])
	values := make(map[string]Attributes, len(readings))
	for agent := range readings {
		values[agent] = attributesOf(readings[agent])
	}
	return values, err
}

func (h handlers) watch(w http.ResponseWriter, r *http.Request) {
	names := r.URL.Query()["agent"]
	if agent := r.PathValue("agent"); agent != "" {
		names = []string{agent}
	}
	stream(w, appendUpdate, func(send func([]container.Update) error) error {
		return h.n.Watch(r.Context(), r.PathValue("model"), names, r.URL.Query().Get("history") == "true", send)
	})
}
