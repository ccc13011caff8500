package api

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/node"
)

// A Result answers a query.
type Result struct {
	Matches []Match `json:"matches"`
	managers.Coverage
	Complete bool `json:"complete"`
}

// A Match is a node that meets a query's condition.
type Match struct {
	Node string `json:"node"`
	// Properties are those that the condition names.
	Properties map[string]string `json:"properties"`
	// Agents holds the values that were asked for.
	Agents map[string]Attributes `json:"agents,omitempty"`
}

// An Event is one line of a followed query.
type Event struct {
	Event      string            `json:"event"`
	Node       string            `json:"node,omitempty"`
	Properties map[string]string `json:"properties,omitempty"`
	*Sample
	*managers.Coverage
}

func queryOf(r *http.Request) node.Query {
	return node.Query{Where: r.URL.Query().Get("where"), Get: r.URL.Query().Get("get")}
}

func (h handlers) query(r *http.Request) (Result, error) {
	found, err := h.n.Query(r.Context(), queryOf(r))
	result := Result{Matches: []Match{}, Coverage: found.Coverage, Complete: len(found.Missing) == 0}
	for _, name := range slices.Sorted(maps.Keys(found.Matches)) {
		match := Match{Node: name, Properties: map[string]string{}, Agents: map[string]Attributes{}}
		maps.Copy(match.Properties, found.Matches[name])
		for agent, readings := range found.Values[name] {
			match.Agents[agent] = attributesOf(readings)
		}
		result.Matches = append(result.Matches, match)
	}
	return result, err
}

func (h handlers) followQuery(w http.ResponseWriter, r *http.Request) {
	stream(w, appendEvent, func(send func([]node.Event) error) error {
		return h.n.FollowQuery(r.Context(), queryOf(r), send)
	})
}

func appendEvent(b []byte, e *node.Event) []byte {
	event := Event{Event: e.Kind, Node: e.Node, Properties: e.Properties}
	add := func() {
		line, _ := json.Marshal(event) // it holds only text, JSON and times of this era
		b = append(append(b, line...), '\n')
	}
	if e.Kind == node.Covered {
		event.Coverage = &e.Coverage
	}
	if e.Kind != node.Values {
		add()
	}
	for i, s := range e.Update.Samples {
		event.Sample = &Sample{Agent: e.Update.Agent, Attributes: attributesOf(s.Readings), Gap: e.Update.Gap && i == 0}
		add()
	}
	return b
}

func queryString(q node.Query) string {
	return "?" + url.Values{"where": {q.Where}, "get": {q.Get}}.Encode()
}

// Query returns the nodes that match now.
func (c *Client) Query(ctx context.Context, q node.Query) (Result, error) {
	return call[Result](ctx, c, http.MethodGet, "/v1/query"+queryString(q), nil)
}

// FollowQuery passes on a query's events until ctx ends.
func (c *Client) FollowQuery(ctx context.Context, q node.Query, each func(Event) error) error {
	return c.follow(ctx, "/v1/query/watch"+queryString(q), func(line []byte, _ bool) error {
		var e Event
		if err := json.Unmarshal(line, &e); err != nil {
			return fmt.Errorf("read the answer of %s: %w", c.base.Host, err)
		}
		return each(e)
	})
}
