package api

import (
	"context"
	"fmt"
	"net/http"

	"github.com/tsdlplatform/tsdl-platform/platform/internal/node"
)

// readyPath is for probes, which have no token. So it gives no reason.
const readyPath = "/readyz"

func (s *Server) probeReadiness(w http.ResponseWriter) {
	if s.ready == nil || !s.ready() {
		http.Error(w, "not ready; `platform ready` tells why", http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}

func (h handlers) readiness(r *http.Request) (node.Readiness, error) {
	if r.URL.Query().Get("all") == "true" {
		return h.n.ClusterReadiness(r.Context()), nil
	}
	return h.n.Readiness(), nil
}

// Readiness tells whether the node is ready, or all nodes are.
func (c *Client) Readiness(ctx context.Context, all bool) (node.Readiness, error) {
	return call[node.Readiness](ctx, c, http.MethodGet, fmt.Sprint("/v1/readiness?all=", all), nil)
}
