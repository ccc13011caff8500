// Package tryout runs a model's draft in virtual time for the dashboard's Try, with the stubs of `platform test`.
//
// Each try has a process of its own, the worker: this program again, on one core and at the lowest priority. So it
// shares no heap, plugin or environment with the running agents, and it can be killed whatever it is doing.
package tryout

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/reserved"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

const (
	// maxTime is how long a worker may run a model. It then answers with what it has, and after graceTime more it is killed.
	maxTime, graceTime = 20 * time.Second, 10 * time.Second
	// maxWait is how long a try waits for the one before it.
	maxWait = 5 * time.Second
	// endTime is how long a worker may take to end its plugins. If it were killed at once, nobody might reap them.
	endTime = 2 * time.Second
	// maxHeap bounds a worker's memory.
	maxHeap = 256 << 20
	// maxSignals bounds the signals of one try, and defaultSignals is how many it plots unless it is told which.
	maxSignals, defaultSignals = 32, 6
	// maxListed bounds the agents and the notes in a result.
	maxListed = 2000
	// maxAnswer bounds what is read from a worker.
	maxAnswer = 32 << 20
)

// A TrySetup says how to try a model.
type TrySetup struct {
	// For is a duration. The default is the model's, or else the end of its files, or else a minute.
	For     string      `json:"for,omitempty"`
	Give    []TryValue  `json:"give,omitempty"`
	Signals []TrySignal `json:"signals,omitempty"`
}

// A TryValue is written by a stub, or forces an agent that has none. To a button, any value is a press.
type TryValue struct {
	Agent     string `json:"agent"`
	Attribute string `json:"attribute,omitempty"`
	// At is a duration since the start, and zero if it is empty.
	At    string `json:"at,omitempty"`
	Value string `json:"value,omitempty"`
	// Stale takes the place of a Value.
	Stale bool `json:"stale,omitempty"`
}

// A TrySignal names an attribute to plot. Without a Key, that of a keyed agent is the first that a stub is given.
type TrySignal struct {
	Agent     string `json:"agent"`
	Attribute string `json:"attribute"`
	Key       string `json:"key,omitempty"`
}

// A TryResult is what came of a try.
type TryResult struct {
	// Seconds is how far the run has come, from the date Start.
	Seconds float64    `json:"elapsed_s"`
	Start   time.Time  `json:"start"`
	Agents  []TryAgent `json:"agents"`
	Curves  []TryCurve `json:"curves"`
	// Stopped tells why the run ended early: an agent has failed, or a limit was reached.
	Stopped string `json:"stopped,omitempty"`
	// Notes tell which values and signals were passed over, and why.
	Notes []string `json:"notes,omitempty"`
}

// A TryAgent is one that has attributes.
type TryAgent struct {
	Name       string         `json:"name"`
	Class      string         `json:"class"`
	Stubbed    bool           `json:"stubbed,omitempty"`
	Attributes []TryAttribute `json:"attributes"`
}

// A TryAttribute is an attribute's name and type.
type TryAttribute struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// A Job is all that a worker is told.
type Job struct {
	Source managers.Source
	Start  string
	Setup  TrySetup
	// Files is nil if the agents' files are not confined to a folder.
	Files *agents.Files
	// Tables has those that were sent with the model, by their paths from its folder.
	Tables map[string][]byte
	// Plugins lists executables. Of two with the same class, the first counts.
	Plugins []string
	// Foreign is as in [tsdl.Options]. The worker calls it through its launcher.
	Foreign func(model, agent string) ([]agents.Attribute, bool) `json:"-"`
}

// A message is a line from a worker. It has a question about an agent of another model, or else it is the last.
type message struct {
	Model, Agent string

	Result   *TryResult
	Mistakes tsdl.Diagnostics
	Refusal  string
}

// foreignAgent answers a worker's question.
type foreignAgent struct {
	Attributes []agents.Attribute
	Known      bool
}

// A Launcher runs one try at a time.
type Launcher struct {
	args []string
	turn chan struct{}
}

// NewLauncher takes the arguments with which this program calls [Work].
func NewLauncher(args []string) *Launcher { return &Launcher{args: args, turn: make(chan struct{}, 1)} }

// Run returns once the worker has ended, which it does soon after ctx ends. A model's mistakes are [tsdl.Diagnostics].
func (l *Launcher) Run(ctx context.Context, job *Job) (*TryResult, error) {
	if len(l.args) == 0 {
		return nil, managers.Wrong.Errorf("this program cannot try models")
	}
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-time.After(maxWait):
		return nil, managers.Unavailable.Errorf("the node is busy with another try")
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	late := managers.Wrong.Errorf("the try was ended, because it had no result after %v", maxTime+graceTime)
	ctx, cancel := context.WithTimeoutCause(ctx, maxTime+graceTime, late)
	defer cancel()
	last, err := l.launch(ctx, job)
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil:
		return nil, fmt.Errorf("try the model: %w", err)
	case last.Mistakes != nil:
		return nil, last.Mistakes
	case last.Result == nil:
		return nil, managers.Wrong.Errorf("%s", last.Refusal)
	}
	return last.Result, nil
}

// launch runs a worker, and returns its last message.
func (l *Launcher) launch(ctx context.Context, job *Job) (*message, error) {
	program, err := ownProgram()
	if err != nil {
		return nil, err
	}
	ctx, end := context.WithCancel(ctx)
	defer end()
	var complaint head
	cmd := exec.CommandContext(ctx, program, l.args...)
	cmd.Env, cmd.Stderr, cmd.SysProcAttr, cmd.WaitDelay = environment(), &complaint, processAttributes(), endTime
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	cmd.Cancel = in.Close
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	lowerPriority(cmd.Process.Pid)
	last, err := converse(json.NewEncoder(in), json.NewDecoder(io.LimitReader(out, maxAnswer)), job)
	end()
	if exit := cmd.Wait(); err != nil {
		line, _, _ := bytes.Cut(complaint, []byte("\n"))
		return nil, fmt.Errorf("its process has ended (%w) %s", exit, line)
	}
	return last, nil
}

func converse(to *json.Encoder, from *json.Decoder, job *Job) (*message, error) {
	err := to.Encode(job)
	for err == nil {
		var m message
		if err := from.Decode(&m); err != nil || m.Model == "" {
			return &m, err
		}
		attributes, known := job.Foreign(m.Model, m.Agent)
		err = to.Encode(foreignAgent{attributes, known})
	}
	return nil, err
}

// environment has only what it takes to launch plugins.
func environment() []string {
	env := []string{"GOMAXPROCS=1", fmt.Sprint("GOMEMLIMIT=", maxHeap*3/4), reserved.Environ()}
	for _, name := range []string{"PATH", "TMPDIR", "SYSTEMROOT", "TEMP", "TMP"} {
		if value, set := os.LookupEnv(name); set {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// A head keeps the beginning of what is written to it.
type head []byte

func (h *head) Write(p []byte) (int, error) {
	*h = append(*h, p[:min(len(p), 500-len(*h))]...)
	return len(p), nil
}
