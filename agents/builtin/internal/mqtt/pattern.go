package mqtt

import (
	"fmt"
	"strings"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/fields"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/mqtt/session"
)

// A pattern is a filter in which ${name} or ${name:type} stands for + and captures that level.
type pattern struct {
	filter   string
	captures []capture
}

type capture struct {
	fields.Field
	level int
	value agents.Value
}

// parsePattern also returns the captures that it has found if it fails.
func parsePattern(text string) (p pattern, err error) {
	levels := strings.Split(text, "/")
	for i, level := range levels {
		if !strings.Contains(level, "${") {
			continue
		}
		inner := strings.TrimSuffix(strings.TrimPrefix(level, "${"), "}")
		if level != "${"+inner+"}" || strings.ContainsAny(inner, "${}, ") {
			err = fmt.Errorf("the capture in %q must be a whole level, as in fridges/${id}/temp", level)
			continue
		}
		if !strings.Contains(inner, ":") {
			inner += ":string"
		}
		list, bad := fields.Parse(inner)
		if bad != nil {
			err = bad
		}
		for _, field := range list {
			p.captures = append(p.captures, capture{Field: field, level: i})
		}
		levels[i] = "+"
	}
	if p.filter = strings.Join(levels, "/"); err == nil {
		err = session.CheckFilter(p.filter)
	}
	return p, err
}

// match gives the captures their values from a topic that the filter matches.
func (p *pattern) match(topic string) (err error) {
	level := 0
	for i := range p.captures {
		c := &p.captures[i]
		for ; level < c.level; level++ {
			_, topic, _ = strings.Cut(topic, "/")
		}
		text, _, _ := strings.Cut(topic, "/")
		if c.value, err = agents.ParseValue(c.Type, text); err != nil {
			return fmt.Errorf("the capture %q: %w", c.Name, err)
		}
	}
	return nil
}
