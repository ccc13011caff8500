package launcher

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/host"
	"github.com/tsdlplatform/tsdl-platform/internal/secret"
	"github.com/tsdlplatform/tsdl-platform/plugins/internal/protocol"
)

const (
	// Text without a newline is logged after this pause, or once there is this much of it.
	linePause = 200 * time.Millisecond
	maxLine   = 1 << 20
	// maxWords bounds what an error quotes.
	maxWords = 300
)

// handshakeLine matches go-plugin's announcement, whatever was printed before it on the line.
var handshakeLine = regexp.MustCompile(`1\|(\d+)\|(?:unix|tcp)\|[^|]+\|(?:grpc|netrpc)\|[^|]*$`)

// An output turns all that a process prints into log records, but for the handshake.
type output struct {
	log *slog.Logger
	// handshake yields that one line, and ends when the process has.
	handshake *io.PipeReader
	announce  *io.PipeWriter
	// secrets are those that the process has been given.
	secrets secret.Set

	mu        sync.Mutex
	streams   []*stream
	announced int // the protocol's version
	// crash is the first line of a Go program's crash, and last the last line printed.
	crash, last string
}

// A stream gathers lines. It shares its output's lock.
type stream struct {
	*output
	level slog.Level
	// shakes says that the handshake is still to come on this stream.
	shakes  bool
	pending []byte
	written time.Time
	timer   *time.Timer
	// trace is nil unless the process may be crashing.
	trace *trace
}

func newOutput(log *slog.Logger) *output {
	o := &output{log: log}
	o.handshake, o.announce = io.Pipe()
	return o
}

func (o *output) stdout() *stream {
	s := o.stream(slog.LevelInfo)
	s.shakes = true
	return s
}

func (o *output) stream(level slog.Level) *stream {
	o.mu.Lock()
	defer o.mu.Unlock()
	s := &stream{output: o, level: level}
	o.streams = append(o.streams, s)
	return s
}

func (o *output) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, s := range o.streams {
		s.flush()
		s.endTrace(true)
	}
	_ = o.announce.Close()
}

// noteSecrets must come before the process is given these agents.
func (o *output) noteSecrets(specs ...host.Spec) {
	for i := range specs {
		for _, p := range specs[i].Params {
			o.secrets.Add(p)
		}
	}
}

func (o *output) lowestLevel() slog.Level {
	level := slog.LevelDebug
	for level < slog.LevelError && !o.log.Enabled(context.Background(), level) {
		level++
	}
	return level
}

// version returns the protocol's version in the handshake, or zero if there was none.
func (o *output) version() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.announced
}

func (o *output) lastWords() (crash, last string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.crash, o.last
}

func (s *stream) Write(text []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for line := range bytes.Lines(text) {
		s.pending = append(s.pending, line...)
		if line[len(line)-1] == '\n' || len(s.pending) >= maxLine {
			s.flush()
		}
	}
	s.written = time.Now()
	if len(s.pending) > 0 && s.timer == nil {
		s.timer = time.AfterFunc(linePause, s.flushIfIdle)
	}
	return len(text), nil
}

func (s *stream) flushIfIdle() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if wait := linePause - time.Since(s.written); wait > 0 && s.timer != nil {
		s.timer.Reset(wait)
	} else {
		s.flush()
	}
}

func (s *stream) flush() {
	line := strings.TrimRight(string(s.pending), "\r\n")
	if s.pending = s.pending[:0]; s.timer != nil {
		s.timer.Stop()
		s.timer = nil
	}
	if s.shakes {
		if match := handshakeLine.FindStringSubmatch(line); match != nil {
			s.shakes, line = false, strings.TrimSuffix(line, match[0])
			s.announced, _ = strconv.Atoi(match[1])
			_, _ = io.WriteString(s.announce, match[0]+"\n")
		}
	}
	if at := strings.LastIndex(line, protocol.RecordMark); at >= 0 {
		if record, ok := protocol.DecodeRecord(line[at+len(protocol.RecordMark):]); ok {
			s.print(line[:at])
			s.last = s.quote(record.Message)
			s.emit(record)
			return
		}
	}
	s.print(line)
}

func (s *stream) print(line string) {
	if strings.TrimSpace(line) == "" {
		return
	}
	level := s.level
	if crash := crashLine.FindString(line); crash != "" && level > slog.LevelInfo && line[0] != '\t' {
		s.crash, level = s.quote(crash), slog.LevelError
		s.beginTrace()
	}
	s.last = s.quote(line)
	if record := slog.NewRecord(time.Now(), level, line, 0); s.trace != nil {
		s.trace.add(record)
	} else {
		s.emit(record)
	}
}

func (s *stream) emit(record slog.Record) {
	if ctx := context.Background(); s.log.Enabled(ctx, record.Level) {
		_ = s.log.Handler().Handle(ctx, record)
	}
}

// quote makes printed words fit for an error: short, and without secrets.
func (o *output) quote(words string) string {
	words = o.secrets.Conceal(words)
	if len(words) > maxWords {
		return strings.ToValidUTF8(words[:maxWords], "") + "..."
	}
	return words
}
