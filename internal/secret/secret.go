// Package secret has the one rule for what is a secret, and takes secrets out of text that is shown.
//
// A parameter holds a secret if it is marked, which the check of a model does by its class's tag and by the constants
// in it; if its name says so; or if its value has one in a well-known place, as a URL has a password.
package secret

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

// Hidden is what is shown in place of a secret.
const Hidden = "(hidden)"

// maxParts is how many marked parts are looked for. With more, the whole value is a secret.
const maxParts = 64

// A Span is the part of a text from one offset up to another.
type Span struct{ From, To int }

// Holds reports whether a parameter's value is a secret, or has one in it.
func Holds(p agents.Param) bool { return len(Find(p)) > 0 }

// Mark returns the parameter with some parts of its value marked as secrets. A part that is one anyway changes nothing.
func Mark(p agents.Param, parts ...string) agents.Param {
	for _, part := range parts {
		part = strings.TrimSpace(part)
		if part != "" && !slices.ContainsFunc(Find(p), func(s Span) bool { return strings.Contains(p.Value[s.From:s.To], part) }) {
			p.Secret = strings.TrimSpace(p.Secret + "\n" + part)
		}
	}
	return p
}

// Find returns the secret parts of a parameter's value. They may overlap.
func Find(p agents.Param) []Span {
	switch {
	case p.Value == "":
		return nil
	case p.Secret == p.Value, Named(p.Name), strings.Count(p.Secret, "\n") >= maxParts:
		return []Span{{0, len(p.Value)}}
	}
	spans := inText(p.Value)
	for part := range strings.Lines(p.Secret) {
		part = strings.TrimSpace(part)
		if at := strings.Index(p.Value, part); at < 0 { // the value has been changed since
			return []Span{{0, len(p.Value)}}
		} else if part != "" {
			spans = append(spans, Span{at, at + len(part)})
		}
	}
	switch p.Name {
	case "headers":
		spans = append(spans, values(header, p.Value, secretHeader)...)
	case "payload":
		spans = append(spans, values(field, p.Value, namedConstant)...)
	}
	return spans
}

// FindIf is [Find] for a parameter whose class may have tagged it.
func FindIf(tagged bool, name, value string) []Span {
	if tagged && value != "" {
		return []Span{{0, len(value)}}
	}
	return Find(agents.Param{Name: name, Value: value})
}

// FindInConstant is [Find] for a constant or an argument.
func FindInConstant(name, value string) []Span {
	if value != "" && namedConstant(name, value) {
		return []Span{{0, len(value)}}
	}
	return inText(value)
}

var (
	secretEndings = []string{"password", "passwd", "passphrase", "secret", "token", "apikey", "accesskey", "secretkey", "privatekey"}
	// quantity matches a value that is no secret whatever its name, as that of LOW_PASS.
	quantity = regexp.MustCompile(`^(?:\d{0,3}|\d*\.\d+)(?:[mun]?s|m|h)?$|^true$|^false$`)
)

// Named reports whether a parameter's name alone says that it is a secret.
func Named(name string) bool {
	name = strings.ToLower(name)
	if stem, found := strings.CutSuffix(name, "key"); found {
		name = strings.TrimRight(stem, "-_") + "key"
	}
	return slices.ContainsFunc(secretEndings, func(ending string) bool { return strings.HasSuffix(name, ending) })
}

// namedConstant knows more names than [Named], because no class can speak for a constant.
func namedConstant(name, value string) bool {
	const shortestKey = 12 // a shorter one is more likely to name a field
	at := strings.LastIndexAny(name, "-_")
	last := strings.ToLower(name[at+1:])
	secret := Named(name) || last == "pass" || last == "pw" || last == "pwd" || last == "key" && len(value) >= shortestKey
	return secret && !quantity.MatchString(value)
}

// The last group of each of these is a value, and the one before it its name.
var (
	login      = regexp.MustCompile(`://([^/\s:]*:?)([^/\s]*)@`)
	assignment = regexp.MustCompile(`(?i)\b(password|pwd)=([^\s=$&][^\s&]*)`)
	query      = regexp.MustCompile(`[?&]([\w.-]+)=([^\s&#"'<]+)`)
	header     = regexp.MustCompile(`(?m)^[ \t]*([\w-]+)[ \t]*:[ \t]*([^\r\n]*[^\s])`)
	field      = regexp.MustCompile(`([\w-]+)["']?\s*[:=]\s*["']?([^\s"'$,&}]{6,})`)
)

var (
	// address matches a URL, but not the name of an OPC UA namespace, which follows "nsu=". Its group is the path.
	address = regexp.MustCompile(`(?:^|[\s"'>])\w+://[^/\s?]*(/[^\s?"'<]*)`)
	// longWord is as long as the key in a webhook's URL.
	longWord       = regexp.MustCompile(`[\w-]{30,}|[[:alnum:]]{16,}`)
	queryName      = regexp.MustCompile(`(?i)(?:key|sig|signature|auth)$|^(?:code|appid)$`)
	headerName     = regexp.MustCompile(`(?i)auth|cookie|secret|token|key|password`)
	harmlessHeader = regexp.MustCompile(`(?i)^(?:accept|content-|cache-control$|user-agent$|host$|prefer$|if-)`)
)

func inText(text string) (spans []Span) {
	if strings.Contains(text, "=") && (containsFold(text, "password=") || containsFold(text, "pwd=")) {
		spans = values(assignment, text, func(string, string) bool { return true })
	}
	if !strings.Contains(text, "://") {
		return spans
	}
	for _, at := range login.FindAllStringSubmatchIndex(text, -1) {
		if at[4] < at[5] {
			spans = append(spans, Span{at[4], at[5]})
		} else if random(text[at[2]:at[3]]) { // a token in place of the user
			spans = append(spans, Span{at[2], at[3]})
		}
	}
	for _, at := range address.FindAllStringSubmatchIndex(text, -1) {
		from := at[2]
		for segment := range strings.SplitSeq(text[at[2]:at[3]], "/") {
			if random(segment) {
				spans = append(spans, Span{from, from + len(segment)})
			}
			from += len(segment) + 1
		}
	}
	return append(spans, values(query, text, func(name, value string) bool {
		return !strings.HasPrefix(value, "${") && (namedConstant(name, value) || Named(name) || queryName.MatchString(name) || random(value))
	})...)
}

func containsFold(text, lower string) bool { return strings.Contains(strings.ToLower(text), lower) }

// random reports whether a text has a long word that no person would choose.
func random(text string) bool {
	return !strings.Contains(text, "${") && slices.ContainsFunc(longWord.FindAllString(text, -1), func(word string) bool {
		capitals := 0
		for _, c := range word {
			if 'A' <= c && c <= 'Z' {
				capitals++
			}
		}
		return strings.ContainsAny(word, "0123456789") || capitals > len(word)/4
	})
}

// secretHeader takes a header for a secret unless it is known not to be, because services name theirs as they like.
func secretHeader(name, value string) bool {
	if headerName.MatchString(name) {
		return !strings.HasSuffix(value, "}") || !strings.Contains(value, "${") || strings.ContainsAny(value, ";,")
	}
	return !harmlessHeader.MatchString(name) && !strings.Contains(value, "${")
}

// values returns those that a pattern finds with a name, and that are secrets.
func values(pattern *regexp.Regexp, text string, secret func(name, value string) bool) (spans []Span) {
	for _, at := range pattern.FindAllStringSubmatchIndex(text, -1) {
		if secret(text[at[2]:at[3]], text[at[4]:at[5]]) {
			spans = append(spans, Span{at[4], at[5]})
		}
	}
	return spans
}
