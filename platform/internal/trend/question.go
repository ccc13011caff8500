package trend

import (
	"cmp"
	"regexp"
	"strings"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/storage/history"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

const (
	defaultSince = "1h"
	// leastPoints allows for the intervals at both ends, which the dates may cut.
	leastPoints = 2
)

// A Question is as a user gives it.
type Question struct {
	Model, Agent string
	// Key is nil for what the agent has without a key.
	Key        *string
	Attributes []string
	// Since and Until are dates, or durations before the present.
	Since, Until string
	// Every is a duration. Points, unless zero, chooses one that gives at most so many.
	Every  string
	Points int
	// Continued asks for what follows an earlier answer: no held value at the start, or the keys after Key.
	Continued bool
}

// Check returns what is wrong with the question's step.
func (q Question) Check() error {
	_, err := q.step(1)
	return err
}

func (q Question) query(now time.Time) (query history.Query, err error) {
	query = history.Query{Subject: history.Subject{Model: q.Model, Agent: q.Agent}, Attributes: q.Attributes, Continued: q.Continued}
	if q.Key != nil {
		query.Subject.Keyed, query.Subject.Key = true, *q.Key
	}
	span := &query.Interval
	if span.To = now.UnixNano(); q.Until != "" {
		if span.To, err = ParseTime("until", q.Until, now); err != nil {
			return query, err
		}
	}
	if q.Since == "" {
		q.Since, now = defaultSince, dateOf(span.To)
	}
	if span.From, err = ParseTime("since", q.Since, now); err != nil {
		return query, err
	}
	if span.From >= span.To {
		return query, managers.Wrong.Errorf("since (%s) must be before until (%s)", dateOf(span.From).Format(time.RFC3339), dateOf(span.To).Format(time.RFC3339))
	}
	query.Step, err = q.step(uint64(span.To - span.From))
	return query, err
}

func (q Question) step(length uint64) (int64, error) {
	switch {
	case q.Every != "" && q.Points != 0:
		return 0, managers.Wrong.Errorf("give every or points, not both")
	case q.Every != "":
		every, ok := parseDuration(q.Every)
		if !ok || every == 0 || every > longest {
			return 0, managers.Wrong.Errorf("every: %q is not a duration with a unit, such as 1m or 1d", q.Every)
		}
		return int64(every), nil
	case q.Points == 0:
		return 0, nil
	case q.Points < leastPoints || q.Points > history.AnswerWeight:
		return 0, managers.Wrong.Errorf("points must be from %d to %d", leastPoints, history.AnswerWeight)
	}
	step := int64(min(length/uint64(q.Points-1), uint64(longest))) + 1
	for _, unit := range []int64{history.SummaryStep, int64(time.Second), int64(time.Millisecond)} {
		if step >= unit {
			return history.Floor(step+unit-1, unit), nil
		}
	}
	return step, nil
}

// longest bounds a duration, so that no sum of times overflows.
const longest = 100 * 365 * 24 * time.Hour

// parseDuration wants a unit, because a bare number would be milliseconds, which nobody means here.
func parseDuration(text string) (time.Duration, bool) {
	d, err := agents.ParseDuration(text)
	_, notBare := agents.ParseValue(agents.Float, text)
	return d, err == nil && notBare != nil
}

var (
	// agoWords are what other programs put around a time before now: -24h, now-24h and 24h ago.
	agoWords = regexp.MustCompile(`^(now)?-| ago$`)
	// offsetDate splits a date with a time of day from its offset, which may be like +01, +0100, +01:00 or UTC.
	offsetDate = regexp.MustCompile(`^(.*\d:\d\d(?:[.,]\d+)?) ?(?:UTC|([+-]\d\d):?(\d\d)?)$`)
)

// withPlainOffset writes a date's offset as in RFC 3339.
func withPlainOffset(text string) string {
	parts := offsetDate.FindStringSubmatch(text)
	if parts == nil {
		return text
	}
	return parts[1] + cmp.Or(parts[2], "+00") + ":" + cmp.Or(parts[3], "00")
}

// ParseTime reads a date in UTC, or a time before now. It returns Unix nanoseconds, and its error begins with the name.
func ParseTime(name, text string, now time.Time) (int64, error) {
	const day = 24 * time.Hour
	text = strings.TrimSpace(text)
	switch strings.ToLower(text) {
	case "now":
		return now.UnixNano(), nil
	case "today":
		return now.Truncate(day).UnixNano(), nil
	case "yesterday":
		return now.Truncate(day).Add(-day).UnixNano(), nil
	}
	if ago, ok := parseDuration(agoWords.ReplaceAllString(text, "")); ok {
		return now.Add(-min(ago, longest)).UnixNano(), nil
	}
	t, err := tsdl.ParseStart(withPlainOffset(text), time.UTC)
	if err != nil {
		return 0, managers.Wrong.Errorf("%s: %v, or as a time before now, like 24h", name, err)
	}
	return t.UnixNano(), nil
}
