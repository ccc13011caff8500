// Package catalogue holds the classes of one node: those compiled in, and those of its plugins.
package catalogue

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin"
	"github.com/tsdlplatform/tsdl-platform/internal/host"
	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/home"
	"github.com/tsdlplatform/tsdl-platform/plugins/launcher"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

// A Catalogue implements [tsdl.Catalogue] and [home.Classes]. It is safe for concurrent use.
type Catalogue struct {
	log   *slog.Logger
	extra []agents.Class
	own   compiled

	mu      sync.Mutex
	builtin map[string]bool
	sources map[string]source // by class
	plugins map[string]*launcher.Plugin
}

// A source offers classes, and is the home of their agents.
type source interface {
	tsdl.Catalogue
	home.Home
	fmt.Stringer
}

type compiled struct {
	*host.Catalogue
	pool *lane.Pool
}

func (c compiled) Host(context.Context) (lane.Host, error) { return c.pool, nil }
func (compiled) String() string                            { return "this program" }

type plugin struct{ *launcher.Plugin }

func (p plugin) String() string { return "the plugin " + p.Path() }

func (p plugin) Host(ctx context.Context) (lane.Host, error) {
	process, err := p.Process(ctx)
	if err != nil {
		return nil, err
	}
	return process, nil
}

// New returns a catalogue of the built-in classes and the given ones. A user's class, here or in a plugin, hides
// a built-in one of its name, so that a release can add classes without breaking any model.
func New(log *slog.Logger, extra ...agents.Class) (*Catalogue, error) {
	c := &Catalogue{log: log, extra: extra, builtin: map[string]bool{}, sources: map[string]source{}, plugins: map[string]*launcher.Plugin{}}
	own := slices.DeleteFunc(builtin.Classes(), func(b agents.Class) bool {
		return slices.ContainsFunc(extra, func(e agents.Class) bool { return e.Name == b.Name })
	})
	for _, class := range own {
		c.builtin[class.Name] = true
	}
	classes, err := host.NewCatalogue(append(own, extra...)...)
	if err != nil {
		return nil, err
	}
	c.own = compiled{classes, lane.NewPool(classes, log)}
	return c, c.add(c.own)
}

// With returns the classes for a run that has a log, and some built-in classes, of its own. It shares the
// plugins that have been loaded so far.
func (c *Catalogue) With(log *slog.Logger, own ...agents.Class) (home.Classes, error) {
	run, err := New(log, slices.Concat(c.extra, own)...)
	if err != nil {
		return nil, err
	}
	for _, class := range own {
		run.builtin[class.Name] = true
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for class, s := range c.sources {
		if s != c.own {
			run.sources[class], run.builtin[class] = s, false
		}
	}
	return run, nil
}

// Own implements [home.Classes].
func (c *Catalogue) Own() home.Home { return c.own }

func (c *Catalogue) add(s source) error {
	for _, class := range s.Names() {
		if other := c.sources[class]; other != nil && !c.builtin[class] {
			return fmt.Errorf("class %q is in both %s and %s", class, other, s)
		}
	}
	for _, class := range s.Names() {
		if c.sources[class] != nil {
			c.log.Info("a plugin's class hides the built-in one", "class", class)
			delete(c.builtin, class)
		}
		c.sources[class] = s
	}
	return nil
}

// Load adds a plugin's classes, unless it has been loaded before.
func (c *Catalogue) Load(ctx context.Context, path string) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	if slices.Contains(c.Plugins(), path) {
		return nil
	}
	p, err := launcher.Load(ctx, path, c.log)
	if err != nil {
		return err
	}
	c.mu.Lock()
	if err = c.add(plugin{p}); err == nil {
		c.plugins[path] = p
	}
	c.mu.Unlock()
	if err != nil {
		return errors.Join(err, p.Close())
	}
	return nil
}

// LoadFolders loads every plugin in the folders.
func (c *Catalogue) LoadFolders(ctx context.Context, dirs []string) error {
	for _, dir := range dirs {
		paths, err := launcher.Find(dir)
		if err != nil {
			return err
		}
		for _, path := range paths {
			if err := c.Load(ctx, path); err != nil {
				return err
			}
		}
	}
	return nil
}

// Plugins lists the paths of the loaded plugins.
func (c *Catalogue) Plugins() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Sorted(maps.Keys(c.plugins))
}

// Programs lists the executables of the loaded plugins.
func (c *Catalogue) Programs() ([]string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var paths []string
	for _, p := range c.plugins {
		path, err := p.Program()
		if err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// Check loads the plugins that a model names, and checks it.
func (c *Catalogue) Check(ctx context.Context, src *tsdl.Source) (*spec.Model, error) {
	c.LoadNamed(ctx, src)
	return tsdl.Check(src, c)
}

// LoadNamed loads the plugins that a model names. Any failure becomes one of the model's mistakes.
func (c *Catalogue) LoadNamed(ctx context.Context, src *tsdl.Source) {
	for _, p := range src.Plugins() {
		if err := c.Load(ctx, p.Path); err != nil {
			src.Fail(p.Place, err)
		}
	}
}

// Close ends the plugins' processes.
func (c *Catalogue) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.plugins {
		if err := p.Close(); err != nil {
			c.log.Warn("close a plugin", "plugin", p.Name(), "error", err)
		}
	}
}

func (c *Catalogue) source(class string) source {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.sources[class]
}

// Names implements [tsdl.Catalogue].
func (c *Catalogue) Names() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Sorted(maps.Keys(c.sources))
}

// Class implements [tsdl.Catalogue].
func (c *Catalogue) Class(name string) *spec.Class {
	s := c.source(name)
	if s == nil {
		return nil
	}
	class := *s.Class(name)
	class.Custom = !c.Builtin(name)
	return &class
}

// Declare implements [tsdl.Catalogue], for a class that exists.
func (c *Catalogue) Declare(class string, params []agents.Param, shape *agents.Shape) []agents.Problem {
	return c.source(class).Declare(class, params, shape)
}

// Bind implements [tsdl.Catalogue], for a class that exists.
func (c *Catalogue) Bind(class string, params []agents.Param, shape *agents.Shape) []agents.Problem {
	return c.source(class).Bind(class, params, shape)
}

// Home implements [home.Classes].
func (c *Catalogue) Home(class string) home.Home { return c.source(class) }

// Builtin implements [home.Classes].
func (c *Catalogue) Builtin(class string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.builtin[class]
}
