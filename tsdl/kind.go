package tsdl

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/tsdl/condition"
)

// A kind is a type of XML attribute.
type kind[V any] struct {
	form
	parse func(text string) (V, error)
}

// A form tells the schema what an XML attribute's text may look like. The zero form is any text.
type form struct {
	pattern string
	choices []string
	// class marks the name of a class.
	class bool
}

// A literal is text that can only be parsed once its type is known.
type literal struct {
	text  string
	given bool
}

const durationPattern = `\+?([0-9.]+([eE][+\-]?[0-9]+)?|([0-9.]+(ns|us|µs|μs|ms|s|m|h|d))+)`

var (
	anyText       = kind[string]{parse: func(text string) (string, error) { return text, nil }}
	someText      = kind[string]{parse: parseNonEmpty}
	className     = kind[string]{form{class: true}, parseNonEmpty}
	plainName     = kind[string]{form{pattern: `[\p{L}\p{M}\p{Nd}_.\-]+`}, parseName}
	constantName  = kind[string]{form{pattern: `[\p{L}_][\p{L}\p{M}\p{Nd}_.\-]*`}, parseConstantName}
	conditionKind = kind[string]{parse: parseCondition}
	exposures     = kind[[]spec.Exposure]{parse: parseExposures}
	anyValue      = kind[literal]{parse: func(text string) (literal, error) { return literal{text, true}, nil }}
	words         = kind[[]string]{parse: func(text string) ([]string, error) { return strings.Fields(text), nil }}
	integer       = kind[int64]{form{pattern: `[+\-]?[0-9]+`}, parseInteger}
	natural       = kind[int64]{form{pattern: `\+?[0-9]+`}, parseNatural}
	amount        = kind[float64]{form{pattern: `\+?[0-9.]+([eE][+\-]?[0-9]+)?`}, parseAmount}
	someAmount    = kind[float64]{amount.form, parsePositiveAmount}
	anyDuration   = kind[time.Duration]{form{pattern: durationPattern}, agents.ParseDuration}
	someDuration  = kind[time.Duration]{form{pattern: durationPattern}, parsePositiveDuration}
	period        = kind[time.Duration]{form{pattern: durationPattern, choices: []string{"event"}}, parsePeriod}
	boolean       = oneOf([]string{"true", "false"}, true, false)
	clockKind     = oneOf([]string{"real", "virtual"}, false, true)
	modeKind      = oneOf([]string{"step", "task"}, false, true)
	historyKind   = oneOf([]string{"seconds", "full", "none"}, spec.SecondsHistory, spec.FullHistory, spec.NoHistory)
	policy        = oneOf([]string{"restart", "resume", "stop", "escalate"}, spec.Restart, spec.Resume, spec.Stop, spec.Escalate)
)

func oneOf[V any](choices []string, values ...V) kind[V] {
	return kind[V]{form{choices: choices}, func(text string) (value V, err error) {
		if i := slices.Index(choices, text); i >= 0 {
			return values[i], nil
		}
		return value, fmt.Errorf("unknown value %q%v", text, hint{text, slices.Values(choices), "the choices are"})
	}}
}

func between(least, most int) kind[int] {
	return kind[int]{natural.form, func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		if err != nil || n < least || n > most {
			return 0, fmt.Errorf("%q is not a whole number from %d to %d", text, least, most)
		}
		return n, nil
	}}
}

func parseNonEmpty(text string) (string, error) {
	if text == "" {
		return "", errors.New("it is empty")
	}
	return text, nil
}

func isNameRune(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' || r == '-' || r == '.' || unicode.IsMark(r)
}

// CheckName tells why a text cannot be the name of a model or an agent.
func CheckName(text string) error {
	_, err := parseName(text)
	return err
}

func parseName(text string) (string, error) {
	switch {
	case strings.ContainsFunc(text, func(r rune) bool { return !isNameRune(r) }):
		return "", fmt.Errorf(`%q may hold only letters, digits, "_", "-" and "."`, text)
	case utf8.RuneCountInString(text) > maxNameLength:
		return "", fmt.Errorf("it is longer than %d characters", maxNameLength)
	case text == ".", text == "..":
		return "", fmt.Errorf("%q cannot be a name", text)
	}
	return parseNonEmpty(text)
}

// toName makes a valid name of any text.
func toName(text string) string {
	runes := []rune(strings.Trim(text, "."))
	for i, r := range runes {
		if !isNameRune(r) {
			runes[i] = '_'
		}
	}
	if len(runes) == 0 {
		return "model"
	}
	return string(runes[:min(len(runes), maxNameLength)])
}

func parseConstantName(text string) (string, error) {
	if text != "" && leadingName(text) == "" {
		return "", fmt.Errorf(`%q must start with a letter or "_"`, text)
	}
	return parseName(text)
}

func parseCondition(text string) (string, error) {
	if text == "" {
		return parseNonEmpty(text)
	}
	_, err := condition.Compile(text)
	return text, err
}

func parseInteger(text string) (int64, error) {
	v, err := agents.ParseValue(agents.Int, text)
	return v.Int, err
}

func parseNatural(text string) (int64, error) {
	// A number out of range comes back as the largest, which is over any limit.
	n, err := strconv.ParseInt(text, 10, 64)
	if n < 0 || errors.Is(err, strconv.ErrSyntax) {
		return 0, fmt.Errorf("%q is not a whole number of 0 or more", text)
	}
	return n, nil
}

func parseAmount(text string) (float64, error) {
	v, err := strconv.ParseFloat(text, 64)
	if err != nil || !(v >= 0 && v <= maxAmount) {
		return 0, fmt.Errorf("%q is not a number from 0 to %g; write it without a unit, as 4000000 or 4e6", text, maxAmount)
	}
	return v, nil
}

func parsePositiveAmount(text string) (float64, error) {
	v, err := parseAmount(text)
	if err == nil && v < 1/maxAmount {
		err = errors.New("it must be above zero")
	}
	return v, err
}

func parsePositiveDuration(text string) (time.Duration, error) {
	d, err := agents.ParseDuration(text)
	if err == nil && d == 0 {
		err = errors.New("it must be above zero")
	}
	return d, err
}

func parsePeriod(text string) (time.Duration, error) {
	if text == "event" {
		return 0, nil
	}
	return parsePositiveDuration(text)
}
