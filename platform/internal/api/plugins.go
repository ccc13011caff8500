package api

import (
	"context"
	"io"
	"net/http"
	"os"

	"github.com/tsdlplatform/tsdl-platform/platform/internal/node"
)

// A storedProgram is the answer to the upload of an executable.
type storedProgram struct {
	Hash string `json:"hash"`
}

func (h handlers) pluginNeeds(r *http.Request) (node.PluginNeeds, error) {
	return h.n.PluginNeeds(r.Context())
}

func (h handlers) putProgram(r *http.Request) (storedProgram, error) {
	hash := r.PathValue("hash")
	return storedProgram{hash}, h.n.PutProgram(r.Context(), hash, r.Body)
}

// PluginNeeds tells which programs to send with a model.
func (c *Client) PluginNeeds(ctx context.Context) (node.PluginNeeds, error) {
	return call[node.PluginNeeds](ctx, c, http.MethodGet, "/v1/plugins", nil)
}

// PutProgram sends the executable of a plugin, which has the given hash.
func (c *Client) PutProgram(ctx context.Context, hash string, file *os.File, size int64) error {
	_, err := call[storedProgram](ctx, c, http.MethodPut, "/v1/programs/"+segment(hash), io.NewSectionReader(file, 0, size))
	return err
}
