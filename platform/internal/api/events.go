package api

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/access"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/events"
)

// defaultEvents is how many events a request gets that gives no limit.
const defaultEvents = 1000

var (
	followEventsParameters = []parameter{
		option[string]("model", "Only this model's."),
		option[string]("agent", "Only those that concern this agent or use of the model."),
		option[[]string]("kind", "Only these kinds."),
		option[string]("since", "A date, or a time before now such as 12h."),
		option[string]("limit", "Only so many of the newest, and any more of the same time. The default is 1000, and 0 gives all."),
	}
	eventsParameters = slices.Concat(followEventsParameters, []parameter{option[string]("until", "Only those before this date or time.")})
)

func (h handlers) eventQuery(r *http.Request, known []parameter) (q events.Query, err error) {
	query, err := knownQuery(r, known)
	if err != nil {
		return q, err
	}
	question := events.Question{
		Model: query.Get("model"), Agent: query.Get("agent"), Kinds: query["kind"], Since: query.Get("since"), Until: query.Get("until"), Limit: defaultEvents,
	}
	if query.Has("limit") {
		if question.Limit, err = strconv.Atoi(query.Get("limit")); err != nil {
			return q, managers.Wrong.Errorf("limit: %q is not a whole number", query.Get("limit"))
		}
	}
	caller := access.From(r.Context())
	if question.Model == "" {
		question.Model = caller.Model
	}
	if err := caller.NeedModel(question.Model); err != nil {
		return q, err
	}
	return question.Query(h.n.Date())
}

func (h handlers) events(r *http.Request) (events.List, error) {
	q, err := h.eventQuery(r, eventsParameters)
	if err != nil {
		return events.List{}, err
	}
	return h.n.Events().List(r.Context(), q), nil
}

func (h handlers) followEvents(w http.ResponseWriter, r *http.Request) {
	stream(w, appendEventList, func(send func([]events.List) error) error {
		q, err := h.eventQuery(r, followEventsParameters)
		if err != nil {
			return err
		}
		return h.n.Events().Follow(r.Context(), q, func(list events.List) error { return send([]events.List{list}) })
	})
}

func appendEventList(b []byte, list *events.List) []byte {
	line, _ := json.Marshal(list) // it holds only text, numbers and times of this era
	return append(append(b, line...), '\n')
}

func encodeEventQuestion(q events.Question) string {
	query := url.Values{"kind": q.Kinds, "limit": {strconv.Itoa(q.Limit)}}
	for name, text := range map[string]string{"model": q.Model, "agent": q.Agent, "since": q.Since, "until": q.Until} {
		if text != "" {
			query.Set(name, text)
		}
	}
	return query.Encode()
}

// Events tells what has happened.
func (c *Client) Events(ctx context.Context, q events.Question) (events.List, error) {
	return call[events.List](ctx, c, http.MethodGet, "/v1/events?"+encodeEventQuestion(q), nil)
}

// FollowEvents passes on what has happened, and then what happens, until ctx ends or the node stops.
func (c *Client) FollowEvents(ctx context.Context, q events.Question, each func(events.List) error) error {
	return c.follow(ctx, "/v1/events/watch?"+encodeEventQuestion(q), func(line []byte, _ bool) error {
		var list events.List
		if err := json.Unmarshal(line, &list); err != nil {
			return fmt.Errorf("read the answer of %s: %w", c.base.Host, err)
		}
		return each(list)
	})
}
