package session

import (
	"bytes"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// CheckTopic tells why a broker might hang up on a message with this topic.
func CheckTopic(topic []byte) error {
	if bytes.ContainsAny(topic, "+#") {
		return errors.New("a topic to publish on cannot hold the wildcards + and #")
	}
	return checkText(topic)
}

// CheckFilter tells why a filter cannot be subscribed to.
func CheckFilter(filter string) error {
	levels := strings.Split(filter, "/")
	if levels[0] == "$share" {
		return errors.New("shared subscriptions are not supported")
	}
	for i, level := range levels {
		switch {
		case len(level) > 1 && isWild(level):
			return errors.New("the wildcards + and # must each be a whole level, as in plant/+/temp")
		case level == "#" && i < len(levels)-1:
			return errors.New("the wildcard # must be the last level")
		}
	}
	return checkText([]byte(filter))
}

func checkText(text []byte) error {
	switch {
	case len(text) == 0 || len(text) > math.MaxUint16:
		return errors.New("a topic must have 1 to 65,535 bytes")
	case !utf8.Valid(text) || bytes.ContainsFunc(text, unicode.IsControl):
		return errors.New("a topic must be UTF-8 text without control characters")
	}
	return nil
}

func isWild(filter string) bool { return strings.ContainsAny(filter, "+#") }

// merge returns the narrowest filter that covers a and b, if some topic matches both.
func merge(a, b string) (both string, overlap bool) {
	if a == "" || b == "" || (a[0] == '$') != (b[0] == '$') {
		return "", false // no wildcard matches a leading $
	}
	var scratch [128]byte
	merged := scratch[:0]
	for {
		x, restA, moreA := strings.Cut(a, "/")
		y, restB, moreB := strings.Cut(b, "/")
		switch {
		case x == "#" || y == "#":
			return string(merged) + "#", true
		case x == y:
			merged = append(merged, x...)
		case x == "+" || y == "+":
			merged = append(merged, '+')
		default:
			return "", false
		}
		switch {
		case !moreA && !moreB:
			return string(merged), true
		case !moreA || !moreB:
			return string(merged) + "/#", restA+restB == "#" // a/# also matches a
		}
		merged, a, b = append(merged, '/'), restA, restB
	}
}

// covers reports whether filter matches all that other, a topic or a filter, does.
func covers(filter, other string) bool {
	both, overlap := merge(filter, other)
	return overlap && both == filter
}

// disjoint returns filters, with their QoS, that cover the wanted ones and do not overlap. Brokers
// differ in whether a message that matches two subscriptions comes once or twice, and the copies
// cannot be told from two messages. It leaves out refused filters, even at the price of an overlap.
func disjoint(wanted map[string]byte, refused map[string]bool) map[string]byte {
	plan := map[string]byte{}
	var wild, exact []string
	for _, filter := range slices.Sorted(maps.Keys(wanted)) {
		if refused[filter] {
			continue
		}
		if !isWild(filter) {
			exact = append(exact, filter)
			continue
		}
		qos := wanted[filter]
		for i := 0; i < len(wild); i++ {
			if both, overlap := merge(filter, wild[i]); overlap && !refused[both] {
				filter, qos = both, max(qos, plan[wild[i]])
				delete(plan, wild[i])
				wild, i = slices.Delete(wild, i, i+1), -1
			}
		}
		wild, plan[filter] = append(wild, filter), qos
	}
	for _, topic := range exact {
		filter := topic
		if i := slices.IndexFunc(wild, func(w string) bool { return covers(w, topic) }); i >= 0 {
			filter = wild[i]
		}
		plan[filter] = max(plan[filter], wanted[topic])
	}
	return plan
}
