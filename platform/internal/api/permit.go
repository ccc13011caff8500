package api

import (
	"context"
	"net/http"
	"strings"
	"unicode"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/access"
)

// narrowed marks the endpoint of a route without {model} whose handler keeps to the caller's model by
// itself. Any other such route is closed to a token that is limited to one model.
func narrowed(e endpoint) endpoint {
	e.narrows = true
	return e
}

// permit refuses a request that the caller's role or model does not allow.
func (rt route) permit(r *http.Request) error {
	caller := access.From(r.Context())
	if err := caller.Need(rt.role, rt.deed()); err != nil {
		return err
	}
	switch {
	case strings.Contains(rt.pattern, "{model}"):
		return caller.NeedModel(r.PathValue("model"))
	case caller.Model != "" && !rt.narrows:
		return managers.Forbidden.Errorf("the token %q is only for model %q, and may not %s", caller.Name, caller.Model, rt.deed())
	}
	return nil
}

// deed returns the summary's first clause, to follow "may not".
func (rt route) deed() string {
	clause, _, _ := strings.Cut(strings.TrimSuffix(rt.summary, "."), ",")
	return string(unicode.ToLower(rune(clause[0]))) + clause[1:]
}

func (rt route) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	attemptOf(r).reached(rt, r)
	if err := rt.permit(r); err != nil {
		respondError(w, err)
		return
	}
	rt.handle(w, r)
}

func (handlers) whoami(r *http.Request) (access.Caller, error) { return access.From(r.Context()), nil }

// WhoAmI describes the client's own token.
func (c *Client) WhoAmI(ctx context.Context) (access.Caller, error) {
	return call[access.Caller](ctx, c, http.MethodGet, "/v1/whoami", nil)
}
