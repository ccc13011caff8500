package api

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/trend"
)

var (
	dateParameters = []parameter{
		option[string]("since", "A date, or a time before now such as 24h. The default is an hour before until."),
		option[string]("until", "Likewise. The default is now."),
	}
	trendParameters = slices.Concat(dateParameters, []parameter{
		option[[]string]("attribute", "Only these attributes."),
		option[string]("key", "The history of this key."),
		option[string]("every", "Sum up each interval of this length, such as 1m, in one point."),
		option[string]("points", "Choose such a length, so as to give at most this many points."),
		option[bool]("continued", "Leave out the values that were in force at the start."),
	})
	contentsParameters = slices.Concat(dateParameters, []parameter{
		option[string]("key", "Only this key."),
		option[bool]("continued", "The keys after that one."),
	})
)

// knownQuery refuses a parameter that it does not know, since a misspelt one would give another answer than was meant.
func knownQuery(r *http.Request, known []parameter) (url.Values, error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, managers.Wrong.Errorf("read the query: %v", err)
	}
	for name := range query {
		if !slices.ContainsFunc(known, func(p parameter) bool { return p.Name == name }) {
			return nil, managers.Wrong.Errorf("the query has an unknown parameter %q", name)
		}
	}
	return query, nil
}

func readQuestion(r *http.Request, known []parameter) (q trend.Question, err error) {
	query, err := knownQuery(r, known)
	if err != nil {
		return q, err
	}
	q = trend.Question{
		Model: r.PathValue("model"), Agent: r.PathValue("agent"), Attributes: query["attribute"],
		Since: query.Get("since"), Until: query.Get("until"), Every: query.Get("every"), Continued: query.Get("continued") == "true",
	}
	if query.Has("key") {
		q.Key = new(query.Get("key"))
	}
	if query.Has("points") {
		if q.Points, err = strconv.Atoi(query.Get("points")); err != nil {
			return q, managers.Wrong.Errorf("points: %q is not a whole number", query.Get("points"))
		}
	}
	return q, nil
}

// encodeQuestion is undone by readQuestion.
func encodeQuestion(q trend.Question, known []parameter) string {
	all := url.Values{"attribute": q.Attributes}
	for name, text := range map[string]string{"since": q.Since, "until": q.Until, "every": q.Every} {
		if text != "" {
			all.Set(name, text)
		}
	}
	if q.Key != nil {
		all.Set("key", *q.Key)
	}
	if q.Points != 0 {
		all.Set("points", strconv.Itoa(q.Points))
	}
	if q.Continued {
		all.Set("continued", "true")
	}
	query := url.Values{}
	for _, p := range known {
		query[p.Name] = all[p.Name]
	}
	return query.Encode()
}

func (h handlers) trend(r *http.Request) (*trend.Trend, error) {
	q, err := readQuestion(r, trendParameters)
	if err != nil {
		return nil, err
	}
	return h.n.Trend(r.Context(), q)
}

func (h handlers) contents(r *http.Request) (*trend.Contents, error) {
	q, err := readQuestion(r, contentsParameters)
	if err != nil {
		return nil, err
	}
	return h.n.Contents(r.Context(), q)
}

// Trend returns the history of an agent or a key, or the first part of it.
func (c *Client) Trend(ctx context.Context, q trend.Question) (*trend.Trend, error) {
	return call[*trend.Trend](ctx, c, http.MethodGet, Target{q.Model, q.Agent}.path()+"/history?"+encodeQuestion(q, trendParameters), nil)
}

// Contents tells which of an agent's attributes and keys have a history.
func (c *Client) Contents(ctx context.Context, q trend.Question) (*trend.Contents, error) {
	return call[*trend.Contents](ctx, c, http.MethodGet, Target{q.Model, q.Agent}.path()+"/history/contents?"+encodeQuestion(q, contentsParameters), nil)
}
