// Package console writes logs, messages and a line of progress to standard error, for people.
package console

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"sync"

	"github.com/mattn/go-isatty"
)

// A Console keeps whole lines apart, and the progress below them.
type Console struct {
	mu       sync.Mutex
	file     *os.File
	progress string
}

// New returns a console on the file.
func New(file *os.File) *Console { return &Console{file: file} }

// Terminal reports whether the console is a terminal, and not a file, a pipe or some other device.
func (c *Console) Terminal() bool {
	return isatty.IsTerminal(c.file.Fd()) || isatty.IsCygwinTerminal(c.file.Fd())
}

// Printf writes a line.
func (c *Console) Printf(format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	fmt.Fprint(c.file, c.erase(), fmt.Sprintf(format, args...), "\n", c.progress)
}

// Progress replaces the line of progress. An empty one removes it.
func (c *Console) Progress(line string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	fmt.Fprint(c.file, c.erase(), line)
	c.progress = line
}

func (c *Console) erase() string {
	if c.progress == "" {
		return ""
	}
	return "\r" + strings.Repeat(" ", len(c.progress)) + "\r"
}

// Handler returns a log handler that writes a short line for each record from a level up.
func (c *Console) Handler(level slog.Level) slog.Handler { return handler{console: c, level: level} }

// timeLayout is RFC 3339 in the machine's zone, so that a line can be matched with events, which are in UTC.
const timeLayout = "2006-01-02T15:04:05.000Z07:00"

type handler struct {
	console      *Console
	level        slog.Level
	attrs, group string
}

func (h handler) Enabled(_ context.Context, level slog.Level) bool { return level >= h.level }

func (h handler) Handle(_ context.Context, r slog.Record) error {
	attrs := h.attrs
	r.Attrs(func(a slog.Attr) bool {
		attrs += h.format(a)
		return true
	})
	message := r.Message
	if strings.ContainsFunc(message, func(r rune) bool { return r != '\t' && !strconv.IsGraphic(r) }) {
		message = strconv.Quote(message)
	}
	h.console.Printf("%s %-5s %s%s", r.Time.Format(timeLayout), r.Level, message, attrs)
	return nil
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	for _, a := range attrs {
		h.attrs += h.format(a)
	}
	return h
}

func (h handler) WithGroup(name string) slog.Handler {
	h.group += name + "."
	return h
}

func (h handler) format(a slog.Attr) string {
	value := a.Value.Resolve().String()
	if value == "" || strings.ContainsFunc(value, func(r rune) bool { return r == ' ' || r == '"' || !strconv.IsGraphic(r) }) {
		value = strconv.Quote(value)
	}
	return " " + h.group + a.Key + "=" + value
}
