package secret

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

// MinLength is the length below which a value, such as a gain of 1, would be found all over a text.
const MinLength = 6

// Values returns the texts that would give a parameter's secret away. That of a variable must have been filled in.
func Values(p agents.Param) (values []string) {
	if p.Env != "" && p.Value != "" {
		values = append(values, p.Value)
	}
	for _, s := range Find(p) {
		values = append(values, p.Value[s.From:s.To])
	}
	return values
}

// standIn returns what is shown for a parameter's secret.
func standIn(p agents.Param) string {
	if p.Env != "" {
		return "$" + p.Env
	}
	return Hidden
}

// forms returns a value as it is, and as it looks in quotes.
func forms(value string) []string {
	quoted := strconv.Quote(value)
	return []string{quoted[1 : len(quoted)-1], value}
}

// replacer puts the longest text first, because one secret may be the start of another.
func replacer(standIns map[string]string) *strings.Replacer {
	var pairs []string
	for _, text := range slices.SortedFunc(maps.Keys(standIns), func(a, b string) int { return len(b) - len(a) }) {
		pairs = append(pairs, text, standIns[text])
	}
	return strings.NewReplacer(pairs...)
}

// Conceal takes the secrets of an agent's parameters out of what that agent or its class has said.
func Conceal(text string, params []agents.Param) string { return conceal(text, params, "") }

// ConcealProblem is [Conceal] for a problem's message. It leaves what the faulty parameter shows to all anyway, or
// whoever writes guesses there would see which is right.
func ConcealProblem(problem agents.Problem, params []agents.Param) agents.Problem {
	public := ""
	for _, p := range params {
		if p.Name == problem.Param && len(Values(p)) == 0 {
			public = p.Value
		}
	}
	problem.Message = conceal(problem.Message, params, public)
	return problem
}

func conceal(text string, params []agents.Param, public string) string {
	const shortest = 4 // a shorter one is taken out only where it is quoted
	standIns := map[string]string{}
	for _, p := range params {
		for _, value := range Values(p) {
			if strings.Contains(public, value) {
				continue
			}
			if len(value) < shortest && p.Env == "" {
				standIns[strconv.Quote(value)] = Hidden
				continue
			}
			for _, form := range forms(value) {
				standIns[form] = standIn(p)
			}
		}
	}
	if len(standIns) == 0 {
		return text
	}
	var spans []Span
	for value := range standIns {
		for from := 0; strings.Contains(text[from:], value); {
			from += strings.Index(text[from:], value)
			spans, from = append(spans, Span{from, from + len(value)}), from+len(value)
		}
	}
	// Secrets that overlap go as one, or someone could choose theirs so as to leave the rest of another in view.
	slices.SortFunc(spans, func(a, b Span) int { return cmp.Or(a.From-b.From, b.To-a.To) })
	var out strings.Builder
	done := 0
	for _, s := range spans {
		if s.From >= done {
			out.WriteString(text[done:s.From] + standIns[text[s.From:s.To]])
		}
		done = max(done, s.To)
	}
	return out.String() + text[done:]
}

// A Set holds the secrets of many agents, for a log. Its zero value is ready for use, and it is safe for concurrent use.
type Set struct {
	mu sync.Mutex
	// standIns has each form that a secret can take in a text.
	standIns map[string]string
	// replacer is nil after a change.
	replacer *strings.Replacer
}

// Add learns of a parameter's secrets, if it has any: also line by line, which is how a process's output is logged.
func (s *Set) Add(p agents.Param) {
	for _, value := range Values(p) {
		texts := forms(value)
		for line := range strings.Lines(value) {
			texts = append(texts, strings.TrimSpace(line))
		}
		s.add(texts, standIn(p))
	}
}

func (s *Set) add(texts []string, standIn string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.standIns == nil {
		s.standIns = map[string]string{}
	}
	for _, text := range texts {
		if len(text) >= MinLength && s.standIns[text] == "" {
			s.standIns[text], s.replacer = standIn, nil
		}
	}
}

// Conceal returns the text with each secret replaced by its variable's name, or else by [Hidden].
func (s *Set) Conceal(text string) string {
	s.mu.Lock()
	if s.replacer == nil && len(s.standIns) > 0 {
		s.replacer = replacer(s.standIns)
	}
	current := s.replacer
	s.mu.Unlock()
	if current == nil {
		return text
	}
	return current.Replace(text)
}
