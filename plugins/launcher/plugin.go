// Package launcher is the platform's end of a plugin: it builds it, launches its process and
// stands in for the classes and agents there. Authors of plugins have no use for it, and it may
// change between releases.
package launcher

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/plugins/internal/pb"
	"github.com/tsdlplatform/tsdl-platform/plugins/internal/protocol"
)

// questionTimeout bounds Declare and Bind, which may read files.
const questionTimeout = 30 * time.Second

var errClosed = errors.New("it has been closed")

// A Plugin is a loaded plugin, which has at most one live process. Its methods may be called
// concurrently.
type Plugin struct {
	name, path string
	log        *slog.Logger
	classes    map[string]*spec.Class
	patience   time.Duration // for a question
	hash       func() string

	life context.Context
	end  context.CancelCauseFunc

	// turn is a lock, on the fields below, that can be waited for with a context.
	turn    chan struct{}
	program *program
	process *Process
}

// Load launches the plugin at path, and learns its classes. The path is that of an executable, or
// of a folder of Go source, which is built first. The context bounds only the loading.
func Load(ctx context.Context, path string, log *slog.Logger) (*Plugin, error) {
	abs, err := filepath.Abs(path)
	if err != nil {
		return nil, fmt.Errorf("plugin %s: %w", path, err)
	}
	p := &Plugin{
		name: strings.TrimSuffix(filepath.Base(abs), ".exe"), path: abs,
		classes: map[string]*spec.Class{}, patience: questionTimeout, turn: make(chan struct{}, 1),
	}
	p.log = log.With("plugin", p.name)
	if p.program, err = openProgram(ctx, abs, p.log); err != nil {
		return nil, named(p.name, err)
	}
	p.hash = sync.OnceValue(p.program.hash)
	p.life, p.end = context.WithCancelCause(context.Background())
	process, err := p.Process(ctx)
	if err != nil {
		return nil, errors.Join(err, p.Close())
	}
	for _, class := range process.classes {
		p.classes[class.Name] = class
	}
	return p, nil
}

// Name returns the name of the plugin's file or folder.
func (p *Plugin) Name() string { return p.name }

// Build returns the plugin's name, and the SHA-256 of the executable that was loaded.
func (p *Plugin) Build() (name, hash string) { return p.name, p.hash() }

// Path returns the absolute path from which the plugin was loaded.
func (p *Plugin) Path() string { return p.path }

// Process returns the live process. If the last one has ended or was killed, it launches another
// from the code that was loaded. The context bounds only the launch.
func (p *Plugin) Process(ctx context.Context) (*Process, error) {
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return nil, named(p.name, context.Cause(ctx))
	}
	if p.life.Err() != nil {
		return nil, named(p.name, errClosed)
	}
	if old := p.process; old != nil {
		if old.child.alive() {
			return old, nil
		}
		old.awaitEnd() // it may hold a port or a file that its successor needs
		old.outboxes.Close()
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(p.life, func() { cancel(errClosed) })()
	process, err := launch(ctx, p.name, p.program, p.log)
	if err != nil {
		return nil, named(p.name, err)
	}
	p.process = process
	return process, nil
}

// Close ends the process. It has a few seconds to close any agents that are left, and is then
// killed. Closing again does nothing.
func (p *Plugin) Close() error {
	p.end(errClosed)
	p.turn <- struct{}{}
	defer func() { <-p.turn }()
	if p.process != nil {
		p.process.close()
	}
	return p.program.close()
}

// Names lists the classes in alphabetical order.
func (p *Plugin) Names() []string { return slices.Sorted(maps.Keys(p.classes)) }

// Class returns the declaration of a class, or nil.
func (p *Plugin) Class(name string) *spec.Class { return p.classes[name] }

// Declare is [host.Catalogue.Declare] in the plugin. A crash or a hang there is a problem too.
func (p *Plugin) Declare(class string, params []agents.Param, shape *agents.Shape) []agents.Problem {
	return p.ask(pb.PluginClient.Declare, class, params, shape)
}

// Bind is [host.Catalogue.Bind] in the plugin, on the terms of Declare.
func (p *Plugin) Bind(class string, params []agents.Param, shape *agents.Shape) []agents.Problem {
	return p.ask(pb.PluginClient.Bind, class, params, shape)
}

type question func(pb.PluginClient, context.Context, *pb.Question, ...grpc.CallOption) (*pb.Answer, error)

func (p *Plugin) ask(ask question, class string, params []agents.Param, shape *agents.Shape) []agents.Problem {
	process, err := p.Process(context.Background())
	if err != nil {
		return []agents.Problem{{Message: err.Error()}}
	}
	late := fmt.Errorf("class %q did not answer within %v", class, p.patience)
	ctx, cancel := context.WithTimeoutCause(context.Background(), p.patience, late)
	defer cancel()
	answer, err := ask(process.service, ctx, protocol.EncodeQuestion(class, params, shape))
	if err != nil {
		return []agents.Problem{{Message: process.explain(ctx, err).Error()}}
	}
	changed, problems := protocol.DecodeAnswer(answer)
	*shape = *changed
	return problems
}

func named(plugin string, err error) error { return fmt.Errorf("plugin %s: %w", plugin, err) }
