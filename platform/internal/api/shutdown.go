package api

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers"
)

// lastStatusTime is how long a server that is closing waits for the status.
const lastStatusTime = 300 * time.Millisecond

// A shutdown is a line of the stream that tells an orderly end from a lost connection.
type shutdown struct {
	// Closing is false in the first line, which comes at once. The second comes as soon as the server closes.
	Closing bool `json:"closing"`
	// Status is in a third line, if every model has ended.
	Status *managers.Status `json:"status,omitempty"`
}

type closingKey struct{}

// withClosing returns a context that lets a server's handlers learn when it closes.
func withClosing(ctx context.Context, server *http.Server) context.Context {
	closing, announce := context.WithCancel(context.Background())
	server.RegisterOnShutdown(announce)
	return context.WithValue(ctx, closingKey{}, closing.Done())
}

func (h handlers) shutdown(w http.ResponseWriter, r *http.Request) {
	closing, _ := r.Context().Value(closingKey{}).(<-chan struct{})
	stream(w, appendShutdown, func(send func([]shutdown) error) error {
		if err := send([]shutdown{{}}); err != nil {
			return err
		}
		select {
		case <-closing:
		case <-r.Context().Done():
			return nil
		}
		if err := send([]shutdown{{Closing: true}}); err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(r.Context(), lastStatusTime)
		defer cancel()
		status, err := h.status(r.WithContext(ctx))
		if err != nil || len(status.Models) == 0 || slices.ContainsFunc(status.Models, func(m managers.ModelStatus) bool { return !m.Ended }) {
			return err
		}
		return send([]shutdown{{Closing: true, Status: &status}})
	})
}

func appendShutdown(b []byte, s *shutdown) []byte {
	line, _ := json.Marshal(s) // a status is always answered as JSON too
	return append(append(b, line...), '\n')
}
