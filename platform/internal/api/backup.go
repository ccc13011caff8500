package api

import (
	"context"
	"io"
	"net/http"

	"github.com/tsdlplatform/tsdl-platform/platform/internal/backup"
)

// backup answers with a file. If that fails midway, the file ends with the cause, and the response is broken off.
func (h handlers) backup(w http.ResponseWriter, r *http.Request) {
	begun := false
	err := h.n.Backup(r.Context(), h.key.APIPin(), func() io.Writer {
		w.Header().Set("Content-Type", binaryType)
		w.Header().Set("Cache-Control", "no-store")
		begun = true
		return w
	})
	switch {
	case err != nil && begun:
		_ = http.NewResponseController(w).Flush() // the client may be what failed
		panic(http.ErrAbortHandler)
	case err != nil:
		respondError(w, err)
	}
}

func (h handlers) restore(r *http.Request) (backup.Summary, error) {
	return h.n.Restore(r.Context(), r.Body)
}

// Backup returns a backup of the cluster, which the caller must check.
func (c *Client) Backup(ctx context.Context) (io.ReadCloser, error) {
	return c.send(ctx, http.MethodGet, "/v1/backup", nil)
}

// Restore loads a backup into an empty cluster.
func (c *Client) Restore(ctx context.Context, file *io.SectionReader) (backup.Summary, error) {
	return call[backup.Summary](ctx, c, http.MethodPost, "/v1/restore", file)
}
