package api

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/node"
)

func (h handlers) stop(r *http.Request) (*managers.Change, error) {
	return h.n.Stop(r.Context(), r.PathValue("model"))
}

func (h handlers) revisions(r *http.Request) (*node.RevisionList, error) {
	return h.n.Revisions(r.PathValue("model"))
}

func (h handlers) revisionSource(r *http.Request) (*node.Submission, error) {
	number, err := ParseRevision(r.PathValue("revision"))
	if err != nil {
		return nil, err
	}
	source, err := h.n.RevisionSource(r.Context(), r.PathValue("model"), number)
	if err != nil {
		return nil, err
	}
	return &node.Submission{Path: source.Path, Files: source.Files, Set: source.Set}, nil
}

func (h handlers) diff(r *http.Request) (*node.Difference, error) {
	var numbers [2]int
	for i, name := range []string{"from", "to"} {
		if text := r.URL.Query().Get(name); text != "" {
			var err error
			if numbers[i], err = ParseRevision(text); err != nil {
				return nil, err
			}
		}
	}
	return h.n.Diff(r.Context(), r.PathValue("model"), numbers[0], numbers[1])
}

func (h handlers) rollback(r *http.Request, options node.RollbackOptions) (*managers.Change, error) {
	return h.n.Rollback(r.Context(), r.PathValue("model"), options)
}

// ParseRevision reads the number of a revision.
func ParseRevision(text string) (int, error) {
	number, err := strconv.Atoi(text)
	if err != nil || number < 1 {
		return 0, managers.Wrong.Errorf("%q is not the number of a revision; `platform revisions MODEL` lists them", text)
	}
	return number, nil
}

// Revisions lists a model's revisions.
func (c *Client) Revisions(ctx context.Context, model string) (node.RevisionList, error) {
	return call[node.RevisionList](ctx, c, http.MethodGet, Target{Model: model}.path()+"/revisions", nil)
}

// Diff compares two revisions of a model. Either may be zero for its default.
func (c *Client) Diff(ctx context.Context, model string, from, to int) (node.Difference, error) {
	query := url.Values{}
	for name, number := range map[string]int{"from": from, "to": to} {
		if number != 0 {
			query.Set(name, strconv.Itoa(number))
		}
	}
	return call[node.Difference](ctx, c, http.MethodGet, Target{Model: model}.path()+"/diff?"+query.Encode(), nil)
}

// Rollback applies an earlier revision of a model.
func (c *Client) Rollback(ctx context.Context, model string, options node.RollbackOptions) (managers.Change, error) {
	return call[managers.Change](ctx, c, http.MethodPost, Target{Model: model}.path()+"/rollback", options)
}
