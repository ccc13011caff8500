// Package home knows the processes in which a node runs agents, its own and its plugins', and what agents
// need from the node to start there.
package home

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/layout"
)

// A Home is this process, or a plugin.
type Home interface {
	// Host returns the host that is alive now, starting one if need be. A plugin's is a [Process].
	Host(ctx context.Context) (lane.Host, error)
}

// A Process is a host other than this one.
type Process interface {
	Kill()
	Pid() int
	// Forces reports whether its lanes can force an attribute.
	Forces() bool
	// Journals reports whether its lanes can be recorded and replayed.
	Journals() bool
}

// Classes tells where the agents of each class run.
type Classes interface {
	// Home returns nil for a class that this node does not have.
	Home(class string) Home
	// Own returns the home that is this process.
	Own() Home
	// Builtin reports whether a class is one of the platform's own, which need no timeout.
	Builtin(class string) bool
}

// Builds are the plugins that were sent with models.
type Builds interface {
	// Keep says which of them a run needs from now on.
	Keep(run string, plugins []managers.Plugin)
	// Home returns nil for a build that nothing needs.
	Home(build string) Home
}

// A Plugin is a home other than this process.
type Plugin interface {
	// Build returns the plugin's name, and the hash that tells its builds apart.
	Build() (name, hash string)
}

// Homes are those of one node. All methods are safe for concurrent use.
type Homes struct {
	Classes Classes
	// Builds may be nil. Every agent then has the class of its name in Classes.
	Builds Builds
	// Secret returns the value of an environment variable that a model names.
	Secret func(name string) (string, error)
	// Conceal, unless nil, learns of the secrets that are written in a model, before an agent does.
	Conceal func(agents.Param)
	// Files, unless nil, replaces the Files of every agent.
	Files *agents.Files

	mu      sync.Mutex
	plugins map[Home]*plugin
}

// A plugin is what the node remembers of a home.
type plugin struct {
	number int
	// culprit is the agent for whose sake its process was last killed.
	culprit Culprit
	// tasks is shared by all tasks in the home. One that is under suspicion holds it alone.
	tasks sync.RWMutex
}

func (h *Homes) plugin(home Home) *plugin {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.plugins == nil {
		h.plugins = map[Home]*plugin{}
	}
	if h.plugins[home] == nil {
		h.plugins[home] = &plugin{number: len(h.plugins) + 1}
	}
	return h.plugins[home]
}

// ClassesOf returns what describes a model's classes for a layout.
func (h *Homes) ClassesOf(m *spec.Model) func(name string) layout.Class {
	custom := map[string]*spec.Agent{}
	for i := range m.Agents {
		if a := &m.Agents[i]; a.Custom {
			custom[a.Class] = a
		}
	}
	return func(name string) layout.Class {
		home := h.Classes.Home(name)
		if a := custom[name]; a != nil {
			home = h.find(a)
		}
		switch home {
		case nil:
			return layout.Class{Process: layout.NoProcess}
		case h.Classes.Own():
			return layout.Class{Process: layout.OwnProcess, Builtin: h.Classes.Builtin(name)}
		default:
			return layout.Class{Process: h.plugin(home).number}
		}
	}
}

// Of returns an agent's home. If the node lacks its class, that home says so when it is used.
func (h *Homes) Of(a *spec.Agent) Home {
	if a.Role != spec.Whole {
		return h.Classes.Own()
	}
	if home := h.find(a); home != nil {
		return home
	}
	return missingClass(a.Class)
}

// find returns nil if the node lacks a class. A built-in class never stands in for a user's.
func (h *Homes) find(a *spec.Agent) Home {
	switch {
	case a.Build != "" && h.Builds != nil:
		return h.Builds.Home(a.Build)
	case a.Custom && h.Classes.Builtin(a.Class):
		return nil
	}
	return h.Classes.Home(a.Class)
}

// Builtin reports whether an agent's class is one of the platform's own.
func (h *Homes) Builtin(a *spec.Agent) bool { return a.Build == "" && h.Classes.Builtin(a.Class) }

// Build describes the plugin that has an agent's class, if one does.
func (h *Homes) Build(a *spec.Agent) (name, hash string) {
	if !a.Custom {
		return "", ""
	}
	if plugin, ok := h.find(a).(Plugin); ok {
		return plugin.Build()
	}
	return "", ""
}

type missingClass string

func (class missingClass) Host(context.Context) (lane.Host, error) {
	return nil, fmt.Errorf("this node has no class %q", string(class))
}

// Params returns an agent's parameters with the values of its secrets.
func (h *Homes) Params(a *spec.Agent) ([]agents.Param, error) {
	for i := 0; h.Conceal != nil && i < len(a.Params); i++ {
		h.Conceal(a.Params[i])
	}
	if len(a.Shape.Secrets) == 0 {
		return a.Params, nil
	}
	params := slices.Clone(a.Params)
	for i, p := range params {
		if p.Env == "" {
			continue
		}
		var err error
		if params[i].Value, err = h.Secret(p.Env); err != nil {
			return nil, managers.Wrong.Errorf("%s: agent %q, parameter %q: %v", a.Place, a.Name, p.Name, err)
		}
	}
	return params, nil
}

// Confine returns a shape whose files are this node's.
func (h *Homes) Confine(shape *agents.Shape) *agents.Shape {
	if h.Files == nil {
		return shape
	}
	confined := *shape
	confined.Files = *h.Files
	return &confined
}

// A Culprit is an agent whose step outlasted its timeout.
type Culprit struct {
	Run, Agent string
	Cause      error
	// Host is where it was running.
	Host lane.Host
}

func (c Culprit) Error() string { return fmt.Sprintf("agent %q failed: %v", c.Agent, c.Cause) }

// Blame notes why a plugin's process is about to be killed, so that its other agents are spared their on-failure.
func (h *Homes) Blame(home Home, c Culprit) {
	p := h.plugin(home)
	h.mu.Lock()
	defer h.mu.Unlock()
	p.culprit = c
}

// Culprit returns the agent for whose sake a home's host was killed, or zero.
func (h *Homes) Culprit(home Home, host lane.Host) Culprit {
	h.mu.Lock()
	defer h.mu.Unlock()
	if p := h.plugins[home]; p != nil && p.culprit.Host == host {
		return p.culprit
	}
	return Culprit{}
}

// Await returns when call does or ctx ends. In the latter case it kills a plugin's process, and
// leaves a call in this process to itself.
func Await(ctx context.Context, host lane.Host, call func(context.Context) error) error {
	result := make(chan error, 1)
	go func() { result <- call(ctx) }()
	select {
	case err := <-result:
		if ctx.Err() == nil {
			return err
		}
	case <-ctx.Done():
	}
	if plugin, ok := host.(Process); ok {
		plugin.Kill()
	}
	return context.Cause(ctx)
}
