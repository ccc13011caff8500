package node

import (
	"context"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/senttable"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

// sentClasses is the [tsdl.Catalogue] of one model, for one request. The classes of the plugins that were sent
// with it hide those of the nodes, and its tables stand in for the nodes' files.
type sentClasses struct {
	tsdl.Catalogue
	ctx context.Context
	n   *Node
	// path is that of the model's own file.
	path   string
	bundle *managers.Bundle
	sent   map[string]sentClass
	// tables holds those at hand, by hash.
	tables map[string][]byte
}

type sentClass struct {
	info   *spec.Class
	plugin *managers.Plugin
	nodes  []string
}

// classesWith returns the classes of a model that has a bundle. With an error, it lacks those of some plugins.
// IsNew, which may be nil, tells the builds that must start on every node.
func (n *Node) classesWith(ctx context.Context, path string, b *managers.Bundle, isNew func(managers.Plugin) bool) (*sentClasses, error) {
	c := &sentClasses{Catalogue: n.Classes(ctx), ctx: ctx, n: n, path: path, bundle: b, sent: map[string]sentClass{}, tables: map[string][]byte{}}
	var failure error
	for i, p := range b.Plugins {
		classes, nodes, err := n.launch(ctx, p, isNew != nil && isNew(p))
		for _, class := range classes {
			if other, taken := c.sent[class.Name]; taken {
				err = managers.Wrong.Errorf("class %q is in both the plugin %s and the plugin %s", class.Name, other.plugin.Path, p.Path)
			}
			c.sent[class.Name] = sentClass{&class, &b.Plugins[i], nodes}
		}
		if failure == nil {
			failure = err
		}
	}
	return c, failure
}

// ClassesOf returns the classes of a running model, which may be nil. It lacks those of a plugin that no node in reach can run.
func (n *Node) ClassesOf(ctx context.Context, d *managers.Deployment) tsdl.Catalogue {
	if d == nil || d.Bundle == nil {
		return n.Classes(ctx)
	}
	classes, _ := n.classesWith(ctx, pathOf(d), d.Bundle, nil) // whoever needs a missing class says so
	return classes
}

// classesToAmend returns the classes for a change to one agent, which waits for no plugin but its own.
func (n *Node) classesToAmend(ctx context.Context, d *managers.Deployment, a *spec.Agent) (*sentClasses, error) {
	needed := &managers.Bundle{Tables: d.Bundle.OrEmpty().Tables}
	if p := d.Bundle.Plugin(a.Build); p != nil {
		needed.Plugins = []managers.Plugin{*p}
	}
	return n.classesWith(ctx, pathOf(d), needed, nil)
}

func pathOf(d *managers.Deployment) string {
	if d.Source == nil {
		return ""
	}
	return d.Source.Path
}

func (c *sentClasses) Names() []string {
	names := slices.Clone(c.Catalogue.Names())
	for name := range c.sent {
		names = append(names, name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (c *sentClasses) Class(name string) *spec.Class {
	if class, sent := c.sent[name]; sent {
		return class.info
	}
	return c.Catalogue.Class(name)
}

func (c *sentClasses) Declare(class string, params []agents.Param, shape *agents.Shape) []agents.Problem {
	if sent, found := c.sent[class]; found {
		return c.n.askAmong(c.ctx, sent.nodes, question{Class: class, Params: params, Plugin: sent.plugin}, shape)
	}
	hash := c.tableOf(class, params, shape)
	if hash == "" {
		return c.Catalogue.Declare(class, params, shape)
	}
	if _, atHand := c.tables[hash]; !atHand {
		data, err := c.n.content.ReadAll(c.ctx, hash)
		if err != nil {
			return []agents.Problem{{Param: "path", Message: "cannot read the table that was sent with the model: " + err.Error()}}
		}
		c.tables[hash] = data
	}
	senttable.Give(shape, c.tables[hash])
	defer senttable.Take(shape) // a class with faulty parameters never gets to it
	return c.n.config.Classes.Declare(class, params, shape)
}

func (c *sentClasses) Bind(class string, params []agents.Param, shape *agents.Shape) []agents.Problem {
	if sent, found := c.sent[class]; found {
		return c.n.askAmong(c.ctx, sent.nodes, question{Bind: true, Class: class, Params: params, Plugin: sent.plugin}, shape)
	}
	if c.hasTable(class, params, shape) {
		return c.n.config.Classes.Bind(class, params, shape)
	}
	return c.Catalogue.Bind(class, params, shape)
}

// tableOf returns the hash of the table that was sent for an agent, or nothing.
func (c *sentClasses) tableOf(class string, params []agents.Param, shape *agents.Shape) string {
	if len(c.bundle.Tables) == 0 || !senttable.ReadBy(class) || c.Class(class).Custom {
		return ""
	}
	return c.bundle.Tables[senttable.Of(class, params, shape, c.path)]
}

func (c *sentClasses) hasTable(class string, params []agents.Param, shape *agents.Shape) bool {
	return c.tableOf(class, params, shape) != ""
}
