package tryout

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime/metrics"
	"sync"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/reserved"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/catalogue"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/stub"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

// A worker is the process of one try. It talks to its [Launcher] in lines of JSON.
type worker struct {
	mu      sync.Mutex
	out     *json.Encoder
	answers chan foreignAgent
}

// Work is the whole life of a worker, with the given classes beside the built-in ones. It takes over the process.
func Work(extra ...agents.Class) error {
	in, w := json.NewDecoder(os.Stdin), &worker{out: json.NewEncoder(os.Stdout), answers: make(chan foreignAgent)}
	var job Job
	if err := in.Decode(&job); err != nil {
		return fmt.Errorf("read the job: %w", err)
	}
	nothing, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	os.Stdin, os.Stdout = nothing, nothing
	// Reading a pipe would take its data from a running agent.
	reserved.Add(reserved.Place{What: "a pipe or a device, and this is only a try", Special: true})

	classes, err := catalogue.New(slog.New(slog.DiscardHandler), extra...)
	if err != nil {
		return err
	}
	defer classes.Close()
	ctx, cancel := context.WithTimeoutCause(context.Background(), maxTime, fmt.Errorf("a try may take only %v", maxTime))
	defer cancel()

	// Whichever of these three comes first ends the process, and so the others.
	done := make(chan message, 3)
	go func() {
		for answer := (foreignAgent{}); in.Decode(&answer) == nil; answer = (foreignAgent{}) {
			w.answers <- answer
		}
		done <- message{Refusal: "the node has gone"}
	}()
	go func() {
		awaitFullHeap()
		done <- message{Refusal: fmt.Sprintf("the try was ended, because it needs more than %d MiB of memory", maxHeap>>20)}
	}()
	go func() {
		result, err := w.try(ctx, &job, classes)
		last := message{Result: result}
		if err != nil {
			last.Mistakes, _ = errors.AsType[tsdl.Diagnostics](err)
			last.Refusal = err.Error()
		}
		done <- last
	}()
	return w.send(<-done)
}

func (w *worker) send(m message) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.out.Encode(m)
}

// try leaves its runner open, since the process ends with it.
func (w *worker) try(ctx context.Context, job *Job, classes *catalogue.Catalogue) (*TryResult, error) {
	var unloaded error // it matters only if a class is missing
	for _, path := range job.Plugins {
		unloaded = errors.Join(unloaded, classes.Load(ctx, path))
	}
	os.Clearenv() // so that every agent with an env parameter gets a stub
	runner, err := stub.NewRunner(classes, stub.World)
	if err != nil {
		return nil, err
	}
	options := tsdl.Options{
		Set: job.Source.Set, Start: job.Start, ReadFile: job.Source.ReadFile,
		Foreign: w.askAbout, StandIn: func(string, string) agents.Type { return agents.Unknown },
	}
	if job.Files != nil {
		options.Files = new(agents.Files)
	}
	src := runner.Parse(job.Source.Path, options)
	src.UseSent(func(table string) bool { return job.Tables[table] != nil })
	src.NotSent("a try has only the plugins that the node of this dashboard can run")
	trial, err := runner.CheckSource(src, withFiles{classes, job})
	if err != nil {
		return nil, cmp.Or(unloaded, err)
	}
	return run(ctx, trial, &job.Setup)
}

func (w *worker) askAbout(model, agent string) ([]agents.Attribute, bool) {
	if w.send(message{Model: model, Agent: agent}) != nil {
		return nil, false
	}
	answer := <-w.answers
	return answer.Attributes, answer.Known
}

func awaitFullHeap() {
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	for range time.Tick(10 * time.Millisecond) {
		if metrics.Read(heap); heap[0].Value.Uint64() > maxHeap {
			return
		}
	}
}
