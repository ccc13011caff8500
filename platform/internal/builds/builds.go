// Package builds runs the plugins that were sent to a node with models. Each build has a process of its
// own for as long as a run needs it, so several builds of one plugin can run side by side.
package builds

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/internal/longlock"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/home"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

// lingerTime is how long a build stays loaded when nothing needs it. That bridges the steps of a change.
const lingerTime = 5 * time.Second

var (
	errNotAccepted = errors.New("this node was not started with --accept-plugins")
	errClosed      = errors.New("it is no longer in use")
)

// A Program is a plugin that has been launched.
type Program interface {
	tsdl.Catalogue
	home.Home
	Close() error
}

// Config describes a node's builds.
type Config struct {
	// Platform is the node's, such as "linux/arm64". If it is empty, nothing is ever launched.
	Platform string
	// Launch starts the executable of a hash, under a plugin's name.
	Launch func(ctx context.Context, name, hash string) (Program, error)
	// Trouble hears of a failure for which no caller waits.
	Trouble func(managers.Plugin, error)
}

// A Set holds one node's builds. It implements [home.Builds], and is safe for concurrent use.
type Set struct {
	config Config
	// tasks counts the goroutines that load and close builds. They end with ctx.
	ctx    context.Context
	cancel context.CancelFunc
	tasks  sync.WaitGroup

	mu     sync.Mutex
	builds map[string]*build
	runs   map[string][]*build
}

// A build is the home of its agents. It is launched when it is first needed.
type build struct {
	set *Set
	// The set's lock guards these. Idle is nil while the build has users.
	plugin managers.Plugin
	users  int
	idle   *time.Timer

	// loading guards the rest.
	loading longlock.Mutex
	program Program
	closed  bool
}

// New returns a set without builds.
func New(config Config) *Set {
	s := &Set{config: config, builds: map[string]*build{}, runs: map[string][]*build{}}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s
}

// Close ends all processes.
func (s *Set) Close() {
	s.mu.Lock()
	s.cancel()
	for _, b := range s.builds {
		if b.idle != nil {
			b.idle.Stop()
		}
		s.tasks.Go(b.close)
	}
	clear(s.builds)
	s.mu.Unlock()
	s.tasks.Wait()
}

// acquire needs the lock, as release does.
func (s *Set) acquire(p managers.Plugin) *build {
	b := s.builds[p.Build]
	if b == nil {
		b = &build{set: s, plugin: p, closed: s.ctx.Err() != nil}
		s.builds[p.Build] = b
	}
	if p.Programs[s.config.Platform] != "" {
		b.plugin = p
	}
	if b.idle != nil {
		b.idle.Stop()
	}
	b.users, b.idle = b.users+1, nil
	return b
}

func (s *Set) release(b *build) {
	b.users--
	if b.users > 0 || s.ctx.Err() != nil {
		return
	}
	var idle *time.Timer
	idle = time.AfterFunc(lingerTime, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if b.idle == idle && s.ctx.Err() == nil {
			delete(s.builds, b.plugin.Build)
			s.tasks.Go(b.close)
		}
	})
	b.idle = idle
}

// Keep implements [home.Builds]. It launches new builds at once, so that a failover does not have to wait for them.
func (s *Set) Keep(run string, plugins []managers.Plugin) {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.runs[run]
	delete(s.runs, run)
	for _, p := range plugins {
		b := s.acquire(p)
		s.runs[run] = append(s.runs[run], b)
		if b.users > 1 || p.Programs[s.config.Platform] == "" || s.ctx.Err() != nil {
			continue
		}
		s.tasks.Go(func() {
			if _, err := b.load(s.ctx); err != nil && s.ctx.Err() == nil && !errors.Is(err, errClosed) {
				s.config.Trouble(p, err)
			}
		})
	}
	for _, b := range before {
		s.release(b)
	}
}

// Home implements [home.Builds].
func (s *Set) Home(build string) home.Home {
	s.mu.Lock()
	defer s.mu.Unlock()
	if b := s.builds[build]; b != nil {
		return b
	}
	return nil
}

// Ask gives a function the classes of a build, which is launched if need be.
func (s *Set) Ask(ctx context.Context, p managers.Plugin, ask func(tsdl.Catalogue)) error {
	s.mu.Lock()
	b := s.acquire(p)
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.release(b)
	}()
	program, err := b.load(ctx)
	if err == nil {
		ask(classes{program, p.Build})
	}
	return err
}

// classes marks those of a program with its build.
type classes struct {
	tsdl.Catalogue
	build string
}

func (c classes) Class(name string) *spec.Class {
	class := c.Catalogue.Class(name)
	if class != nil {
		class = new(*class)
		class.Custom, class.Build = true, c.build
	}
	return class
}

func (b *build) described() managers.Plugin {
	b.set.mu.Lock()
	defer b.set.mu.Unlock()
	return b.plugin
}

// load launches the program, unless that has been done. A failure is not remembered.
func (b *build) load(ctx context.Context) (Program, error) {
	b.loading.Lock()
	defer b.loading.Unlock()
	if b.program != nil {
		return b.program, nil
	}
	p, config := b.described(), b.set.config
	switch {
	case b.closed:
		return nil, fmt.Errorf("plugin %s: %w", p.Name, errClosed)
	case config.Platform == "":
		return nil, fmt.Errorf("plugin %s: %w", p.Name, errNotAccepted)
	case p.Programs[config.Platform] == "":
		return nil, fmt.Errorf("plugin %s has no build for %s", p.Name, config.Platform)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(b.set.ctx, cancel)()
	program, err := config.Launch(ctx, p.Name, p.Programs[config.Platform])
	if err != nil {
		return nil, err
	}
	b.program = program
	return program, nil
}

func (b *build) close() {
	b.loading.Lock()
	defer b.loading.Unlock()
	if b.program != nil {
		if err := b.program.Close(); err != nil {
			b.set.config.Trouble(b.described(), err)
		}
	}
	b.program, b.closed = nil, true
}

// Host implements [home.Home].
func (b *build) Host(ctx context.Context) (lane.Host, error) {
	program, err := b.load(ctx)
	if err != nil {
		return nil, err
	}
	return program.Host(ctx)
}

// Build implements [home.Plugin].
func (b *build) Build() (name, hash string) {
	p := b.described()
	return p.Name, p.Build
}
