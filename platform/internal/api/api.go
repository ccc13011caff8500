// Package api holds both ends of the HTTP API.
package api

import (
	"encoding/json"
	"net/http"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/managers"
)

// Attributes holds values by the names of their attributes.
type Attributes map[string]Value

// A Value is one attribute's value.
type Value struct {
	// Value stays text, so that no digit of an int is lost.
	Value json.RawMessage `json:"value"`
	// Time is the sample's own, if it has one. Arrived is then when the agent wrote it.
	Time    time.Time `json:"time"`
	Arrived time.Time `json:"arrived,omitzero"`
	Quality string    `json:"quality"`
	Forced  bool      `json:"forced,omitempty"`
}

func attributesOf(readings []lane.Reading) Attributes {
	attributes := make(Attributes, len(readings))
	for _, r := range readings {
		v := Value{Value: r.Value.AppendJSON(nil), Time: time.Unix(0, r.Time).UTC(), Quality: qualityOf(&r), Forced: r.Forced}
		if r.Date != 0 {
			v.Time, v.Arrived = time.Unix(0, r.Date).UTC(), v.Time
		}
		attributes[r.Attribute] = v
	}
	return attributes
}

func qualityOf(r *lane.Reading) string {
	if r.Stale || r.Lost {
		return "stale"
	}
	return "good"
}

// A Sample is one line of a watch: what one agent wrote in one instant.
type Sample struct {
	Agent      string     `json:"agent"`
	Attributes Attributes `json:"attributes"`
	// Gap says that the watcher has missed samples before this one, or may have.
	Gap bool `json:"gap,omitempty"`
}

// A problem is the body of every error response, and the last line of a stream that fails.
type problem struct {
	Error string `json:"error,omitempty"`
	// Diagnostics are the mistakes in a model.
	Diagnostics []diagnostic `json:"diagnostics,omitempty"`
}

type diagnostic struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Column  int    `json:"column"`
	Message string `json:"message"`
}

var statusCodes = map[managers.Fault]int{
	managers.Failed:      http.StatusInternalServerError,
	managers.Wrong:       http.StatusBadRequest,
	managers.Unknown:     http.StatusNotFound,
	managers.Unavailable: http.StatusServiceUnavailable,
	managers.Forbidden:   http.StatusForbidden,
	managers.Outdated:    http.StatusConflict,
}
