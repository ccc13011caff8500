package secret

import (
	"errors"
	"path"
	"slices"
	"strings"
)

// CheckDestination refuses a rule that is not of the form VARIABLE=ADDRESS. The variable may be a pattern.
func CheckDestination(rule string) error {
	variable, address, _ := strings.Cut(rule, "=")
	address = strings.TrimRight(address, "/")
	if _, err := path.Match(variable, ""); err != nil || variable == "" || address == "" || strings.HasSuffix(address, ":") || strings.ContainsAny(address, "* ") {
		return errors.New("it takes a variable and one address, as in PLATFORM_SECRET_MQTT=tls://broker:8883")
	}
	return nil
}

// Allows reports whether one of some rules lets a variable be sent to an address.
func Allows(rules []string, variable, address string) bool {
	return slices.ContainsFunc(rules, func(rule string) bool {
		pattern, allowed, _ := strings.Cut(rule, "=")
		matches, _ := path.Match(pattern, variable) // a bad pattern allows nothing
		return matches && within(address, strings.TrimSuffix(allowed, "/"))
	})
}

// within reports whether an address is the allowed one, or a path or a query below it. It compares text, since each
// class has a parser of its own, and so refuses all that a parser or a server might take for a way out.
func within(address, allowed string) bool {
	rest, found := strings.CutPrefix(address, allowed)
	if !found || rest == "" {
		return found
	}
	below, _, _ := strings.Cut(strings.ToLower(rest), "?")
	return (rest[0] == '/' || rest[0] == '?') && strings.Contains(allowed, "://") && !strings.ContainsAny(rest, "@\\ \t\r\n") &&
		!slices.ContainsFunc([]string{"..", "%2e", "%2f", "%5c", "%25", ";", ".${", "}.", "}${"}, func(s string) bool { return strings.Contains(below, s) })
}
