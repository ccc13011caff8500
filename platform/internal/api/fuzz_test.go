package api

import (
	"encoding/json"
	"net"
	"net/http"
	"reflect"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/key"
)

// FuzzAddress checks that only loopback would get the token in the clear, and that no name leads
// a request to another route. It sends nothing.
func FuzzAddress(f *testing.F) {
	f.Add("localhost:7480", "m", "a/b")
	f.Add("https://[::1]:1/x", "a?b", "%2F")
	f.Add(":1", "m", "..")
	f.Add(":1", "/", "a")
	f.Add(":1", "", "a")
	k, mux := key.New(), http.NewServeMux()
	const route = "GET /v1/models/{model}/agents/{agent}"
	mux.Handle(route, http.NotFoundHandler())
	f.Fuzz(func(t *testing.T, address, model, agent string) {
		c, err := NewClient(address, KeyCredentials(k))
		if err != nil || agent == "" {
			return
		}
		r, err := newRequest(t.Context(), http.MethodGet, c.base, Target{model, agent}.path(), nil)
		if err != nil {
			return
		}
		if host := r.URL.Hostname(); r.URL.Scheme != "https" && host != "localhost" && !net.ParseIP(host).IsLoopback() {
			t.Errorf("%q leads to %s", address, r.URL)
		}
		if _, pattern := mux.Handler(r); pattern != route {
			t.Errorf("%s has the route %q", r.URL, pattern)
		}
	})
}

// FuzzSampleLine checks the lines of a watch against encoding/json.
func FuzzSampleLine(f *testing.F) {
	f.Add("agent", "a\"b", "<\n\xff\u2028", 1.5, int64(-1))
	f.Fuzz(func(t *testing.T, agent, attribute, text string, number float64, at int64) {
		readings := []lane.Reading{
			{Attribute: attribute, Time: at, Value: agents.Value{Type: agents.String, Text: text}},
			{Attribute: attribute + "2", Stale: true, Value: agents.Value{Type: agents.Floats, Floats: []float64{number}}},
		}
		line := appendUpdate(nil, &container.Update{Agent: agent, Gap: true, Samples: []lane.Sample{{Readings: readings}}})
		reference, err := json.Marshal(Sample{Agent: agent, Attributes: attributesOf(readings), Gap: true})
		var got, want any
		if err != nil || json.Unmarshal(line, &got) != nil || json.Unmarshal(reference, &want) != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %s, want %s, %v", line, reference, err)
		}
	})
}
