// Package logs stands between a process's loggers and its output. It bounds how fast any one
// source can fill the log, and keeps models' secrets out of it.
package logs

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/secret"
)

// maxText bounds a record's message, and each of its values.
const maxText = 8 << 10

// A Filter holds what all of a process's loggers share. Its zero value is ready for use, and it is
// safe for concurrent use.
type Filter struct {
	limiter limiter
	secrets secret.Set
}

// Handler returns a handler that filters records on their way to next. It leaves nothing out if
// next takes records for debugging.
func (f *Filter) Handler(next slog.Handler) slog.Handler {
	return handler{filter: f, root: next, next: next, bounded: !next.Enabled(context.Background(), slog.LevelDebug)}
}

// Conceal keeps a parameter's secrets out of what models and plugins log.
func (f *Filter) Conceal(p agents.Param) { f.secrets.Add(p) }

// Flush logs at once how much has been left out. Call it before the process ends.
func (f *Filter) Flush() { f.limiter.report() }

type handler struct {
	filter *Filter
	// next is root with the attributes that the logger has been given.
	root, next slog.Handler
	source     source
	bounded    bool
}

func (h handler) Enabled(ctx context.Context, level slog.Level) bool {
	return h.next.Enabled(ctx, level)
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	for _, a := range attrs {
		h.source.note(a)
	}
	h.next = h.next.WithAttrs(attrs)
	return h
}

func (h handler) WithGroup(name string) slog.Handler {
	h.next = h.next.WithGroup(name)
	return h
}

func (h handler) Handle(ctx context.Context, r slog.Record) error {
	from := h.source
	for a := range r.Attrs {
		from.note(a)
	}
	var c cleaner
	if from.plugin != "" || from.model != "" {
		c.secrets = &h.filter.secrets
	}
	clean := slog.NewRecord(r.Time, r.Level, c.text(r.Message), r.PC)
	for a := range r.Attrs {
		clean.AddAttrs(c.attr(a))
	}
	if h.bounded && !h.filter.limiter.admit(from, &clean, c.size, h.root) {
		return nil
	}
	return h.next.Handle(ctx, clean)
}

// A source is who wrote a record, as its attributes tell.
type source struct {
	node, plugin, model, agent string
	// crash marks the trace that a plugin's process printed as it died.
	crash bool
}

// note keeps the first value of each name, so that a plugin cannot pass for another.
func (s *source) note(a slog.Attr) {
	var field *string
	switch a.Key {
	case "node":
		field = &s.node
	case "plugin":
		field = &s.plugin
	case "model":
		field = &s.model
	case "agent":
		field = &s.agent
	case "crash":
		s.crash = true
	}
	if field != nil && *field == "" {
		*field = clip(a.Value.String(), maxName)
	}
}

// A cleaner takes secrets and excess out of one record, and adds up the size of the rest.
type cleaner struct {
	secrets *secret.Set
	size    int
}

func (c *cleaner) text(text string) string {
	if c.secrets != nil {
		text = c.secrets.Conceal(text)
	}
	text = clip(text, maxText)
	c.size += len(text)
	return text
}

func (c *cleaner) attr(a slog.Attr) slog.Attr {
	a.Key, a.Value = c.text(a.Key), a.Value.Resolve()
	if a.Value.Kind() == slog.KindGroup {
		members := slices.Clone(a.Value.Group())
		for i := range members {
			members[i] = c.attr(members[i])
		}
		return slog.GroupAttrs(a.Key, members...)
	}
	whole := a.Value.String()
	if text := c.text(whole); text != whole {
		return slog.String(a.Key, text)
	}
	return a
}

func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return fmt.Sprintf("%s... (%d more bytes)", strings.ToValidUTF8(text[:limit], ""), len(text)-limit)
}
