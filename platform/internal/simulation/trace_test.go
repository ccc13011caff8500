package simulation

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

// A trace is all that is known of one run: its schedule, what was done, the nodes' logs and what went wrong.
// It is safe for concurrent use.
type trace struct {
	schedule schedule
	// path is where report has saved it.
	path string

	mu               sync.Mutex
	log, attachments bytes.Buffer
	failures         []string
}

func newTrace(s schedule) *trace { return &trace{schedule: s} }

func (tr *trace) Write(line []byte) (int, error) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.log.Write(time.Now().UTC().AppendFormat(nil, "04:05.000000 "))
	return tr.log.Write(line)
}

// notef records something that the simulation does.
func (tr *trace) notef(format string, args ...any) { fmt.Fprintf(tr, "SIM "+format+"\n", args...) }

// failf records that an invariant does not hold.
func (tr *trace) failf(invariant, format string, args ...any) {
	failure := invariant + ": " + fmt.Sprintf(format, args...)
	tr.notef("FAIL %s", failure)
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.failures = append(tr.failures, failure)
}

func (tr *trace) failed() bool {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return len(tr.failures) > 0
}

// size grows for as long as the run goes on.
func (tr *trace) size() int {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return tr.log.Len()
}

// logged reports whether the log has some text.
func (tr *trace) logged(text string) bool {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return bytes.Contains(tr.log.Bytes(), []byte(text))
}

func (tr *trace) attach(title, text string) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	fmt.Fprintf(&tr.attachments, "\n== %s\n%s\n", title, text)
}

// logger returns the log of a process, which falls silent when that is killed.
func (tr *trace) logger(p *process) *slog.Logger {
	options := &slog.HandlerOptions{Level: p, ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.TimeKey {
			return slog.Attr{}
		}
		return a
	}}
	return slog.New(slog.NewTextHandler(tr, options)).With("on", p.host.name)
}

// Level implements [slog.Leveler].
func (p *process) Level() slog.Level {
	switch {
	case p.dead():
		return slog.LevelError + 1
	case *debugLogs:
		return slog.LevelDebug
	}
	return slog.LevelInfo
}

var temporaryDir = sync.OnceValues(func() (string, error) { return os.MkdirTemp("", "simulation-") })

// report fails the test and saves the trace, if any invariant did not hold.
func (tr *trace) report(t *testing.T) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if len(tr.failures) == 0 {
		return
	}
	for _, failure := range tr.failures {
		t.Error(failure)
	}
	if err := tr.save(); err != nil {
		t.Errorf("save the trace: %v", err)
	} else {
		t.Logf("the trace is in %s", tr.path)
	}
}

func (tr *trace) save() (err error) {
	dir := *traceDir
	if dir == "" {
		dir, err = temporaryDir()
	} else {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return err
	}
	tr.path = filepath.Join(dir, fmt.Sprintf("seed-%d.txt", tr.schedule.seed))
	return os.WriteFile(tr.path, fmt.Appendf(nil, "== schedule\n%v\n== log\n%s%s", tr.schedule, &tr.log, &tr.attachments), 0o600)
}
