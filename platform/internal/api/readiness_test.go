package api

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/managers"
)

// The Debian package goes by the exit code, and would otherwise never restart a node of the last release.
func TestAnOlderNodeIsNotTakenForUnready(t *testing.T) {
	older := httptest.NewServer(http.NewServeMux())
	defer older.Close()
	client, err := NewClient(older.URL, Credentials{})
	if err == nil {
		_, err = client.Readiness(t.Context(), true)
	}
	if managers.FaultOf(err) != managers.Unknown {
		t.Errorf("got %v", err)
	}
}
