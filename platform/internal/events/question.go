package events

import (
	"slices"
	"strings"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/trend"
)

// A Question is a [Query] as a user gives it.
type Question struct {
	Model, Agent string
	Kinds        []string
	// Since and Until are dates, or durations before the present.
	Since, Until string
	Limit        int
}

// Query checks the question, and returns what it means at the given date.
func (q Question) Query(now time.Time) (query Query, err error) {
	query = Query{Model: q.Model, Agent: q.Agent, Limit: q.Limit}
	switch {
	case q.Limit < 0:
		return query, managers.Wrong.Errorf("the limit must not be negative")
	case q.Agent != "" && q.Model == "":
		return query, managers.Wrong.Errorf("an agent needs its model")
	}
	for _, name := range q.Kinds {
		kind := managers.EventKind(strings.ToLower(strings.TrimSpace(name)))
		if !slices.Contains(managers.EventKinds, kind) {
			return query, managers.Wrong.Errorf("there is no kind of event %q; the kinds are %s", name, kindNames())
		}
		query.Kinds = append(query.Kinds, kind)
	}
	if query.Since, err = parseDate("since", q.Since, now); err != nil {
		return query, err
	}
	if query.Until, err = parseDate("until", q.Until, now); err != nil {
		return query, err
	}
	if q.Until != "" && !query.Since.Before(query.Until) {
		return query, managers.Wrong.Errorf("since (%s) must be before until (%s)", query.Since.Format(time.RFC3339), query.Until.Format(time.RFC3339))
	}
	return query, nil
}

func parseDate(name, text string, now time.Time) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	date, err := trend.ParseTime(name, text, now)
	return time.Unix(0, date).UTC(), err
}

func kindNames() string {
	var names []string
	for _, kind := range managers.EventKinds {
		names = append(names, string(kind))
	}
	return strings.Join(names, ", ")
}
