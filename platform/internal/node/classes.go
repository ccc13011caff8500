package node

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/senttable"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/mesh"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

// surveyTime is how long a node may take to list what it has.
const surveyTime = 3 * time.Second

var (
	// listService takes the classes that the asker knows, and returns the node's own with the
	// declarations of the rest, and of all users' classes.
	listService     = mesh.Service[[]string, classList]("classes.list")
	questionService = mesh.Service[question, verdict]("classes.ask")
	// filesService returns those of some files that the node can read.
	filesService = mesh.Service[[]string, []string]("files")
)

type classList struct {
	Names   []string
	Unknown []spec.Class
}

// A question is a call of Declare, or of Bind.
type question struct {
	Bind   bool
	Class  string
	Params []agents.Param
	Shape  agents.Shape
	// Plugin is nil unless the class is in one that was sent with the model.
	Plugin *managers.Plugin
}

type verdict struct {
	Shape    agents.Shape
	Problems []agents.Problem
}

func (n *Node) serveClasses() {
	classes := n.config.Classes
	listService.Handle(n.cluster.mesh, func(_ context.Context, known []string) (classList, error) {
		list := classList{Names: classes.Names()}
		for _, name := range list.Names {
			if !slices.Contains(known, name) || !classes.Builtin(name) {
				list.Unknown = append(list.Unknown, *classes.Class(name))
			}
		}
		return list, nil
	})
	questionService.Handle(n.cluster.mesh, func(ctx context.Context, q question) (verdict, error) { return n.answer(ctx, q), nil })
	filesService.Handle(n.cluster.mesh, func(_ context.Context, paths []string) ([]string, error) { return n.readable(paths), nil })
}

// answer puts a question to this node's class, with this node's files.
func (n *Node) answer(ctx context.Context, q question) (v verdict) {
	if q.Plugin == nil {
		return n.answerFrom(n.config.Classes, q)
	}
	if err := n.builds.Ask(ctx, *q.Plugin, func(classes tsdl.Catalogue) { v = n.answerFrom(classes, q) }); err != nil {
		return verdict{Shape: q.Shape, Problems: []agents.Problem{{Message: fmt.Sprintf("on node %s: %v", n.config.Name, err)}}}
	}
	return v
}

func (n *Node) answerFrom(classes tsdl.Catalogue, q question) verdict {
	given := q.Shape.Files
	if classes.Class(q.Class) == nil {
		return verdict{Shape: q.Shape, Problems: []agents.Problem{{Message: fmt.Sprintf("node %s has no class %s", n.config.Name, q.Class)}}}
	}
	if n.cluster.files != nil {
		q.Shape.Files = *n.cluster.files
	}
	ask := classes.Declare
	if q.Bind {
		ask = classes.Bind
	}
	problems := ask(q.Class, q.Params, &q.Shape)
	if q.Bind && len(problems) == 0 {
		problems = reservedFiles(q.Params, &q.Shape)
	}
	for i, p := range problems {
		if q.Shape.Files.Confined && strings.HasSuffix(p.Message, syscall.ENOENT.Error()) {
			problems[i].Message += fmt.Sprintf("; a node looks in its --files folder, which on %s is %s", n.config.Name, q.Shape.Files.Dir)
			if senttable.ReadBy(q.Class) {
				problems[i].Message += ", unless `platform apply` finds the table beside the model"
			} else {
				problems[i].Message += "; copy it there, because `platform apply` sends only the files of table and lookup"
			}
		}
	}
	q.Shape.Files = given
	return verdict{Shape: q.Shape, Problems: problems}
}

// askAll puts a question to some nodes at once, and returns the answers of those that give one.
func askAll[Q, A any](ctx context.Context, n *Node, nodes []string, service mesh.Service[Q, A], q Q) map[string]A {
	ctx, cancel := context.WithTimeout(ctx, surveyTime)
	defer cancel()
	return service.CallAll(ctx, n.cluster.mesh, nodes, q)
}

// clusterClasses is the [tsdl.Catalogue] of all live nodes together, for one check of a model.
type clusterClasses struct {
	ctx   context.Context
	n     *Node
	infos map[string]*spec.Class
	// nodes lists those that have each class, this one first.
	nodes map[string][]string
}

// Classes returns those of all the nodes in reach. A user's class on any of them hides a built-in one of its name.
func (n *Node) Classes(ctx context.Context) tsdl.Catalogue {
	if n.cluster == nil {
		return n.config.Classes
	}
	c := &clusterClasses{ctx: ctx, n: n, infos: map[string]*spec.Class{}, nodes: map[string][]string{}}
	own := n.config.Classes.Names()
	peers := n.managers.Peers().Alive
	lists := askAll(ctx, n, peers, listService, own)
	for _, name := range own {
		c.infos[name] = n.config.Classes.Class(name)
		// A witness has none of the agents' files, so its word counts only if no other node gives one.
		if !n.Witness() || !slices.ContainsFunc(peers, func(node string) bool { return slices.Contains(lists[node].Names, name) }) {
			c.nodes[name] = []string{n.config.Name}
		}
	}
	for _, node := range peers {
		for _, info := range lists[node].Unknown {
			if known := c.infos[info.Name]; known == nil || info.Custom && !known.Custom {
				c.infos[info.Name], c.nodes[info.Name] = &info, nil
			}
		}
		for _, name := range lists[node].Names {
			custom := slices.ContainsFunc(lists[node].Unknown, func(info spec.Class) bool { return info.Name == name && info.Custom })
			if c.infos[name].Custom == custom {
				c.nodes[name] = append(c.nodes[name], node)
			}
		}
	}
	return c
}

func (c *clusterClasses) Names() []string               { return slices.Sorted(maps.Keys(c.infos)) }
func (c *clusterClasses) Class(name string) *spec.Class { return c.infos[name] }

func (c *clusterClasses) Declare(class string, params []agents.Param, shape *agents.Shape) []agents.Problem {
	return c.n.askAmong(c.ctx, c.nodes[class], question{Class: class, Params: params}, shape)
}

func (c *clusterClasses) Bind(class string, params []agents.Param, shape *agents.Shape) []agents.Problem {
	return c.n.askAmong(c.ctx, c.nodes[class], question{Bind: true, Class: class, Params: params}, shape)
}

// askAmong takes the word of a pinned agent's own node. Otherwise it takes that of the first node that
// finds nothing wrong, because a file may be on only one of them.
func (n *Node) askAmong(ctx context.Context, nodes []string, q question, shape *agents.Shape) []agents.Problem {
	if slices.Contains(nodes, shape.Node) {
		nodes = []string{shape.Node}
	}
	var best *verdict
	unanswered := false
	for _, node := range nodes {
		q.Shape = *shape
		q.Shape.Inputs, q.Shape.Attributes = slices.Clone(shape.Inputs), slices.Clone(shape.Attributes)
		v, err := verdict{}, error(nil)
		if node == n.config.Name {
			v = n.answer(ctx, q)
		} else if v, err = questionService.Call(ctx, n.cluster.mesh, node, q); err != nil {
			v = verdict{Shape: q.Shape, Problems: []agents.Problem{{Message: fmt.Sprintf("ask node %s: %v", node, err)}}}
			unanswered = true
		}
		if best == nil || len(v.Problems) == 0 {
			best = &v
		}
		if len(v.Problems) == 0 || q.Bind {
			break
		}
	}
	if unanswered && len(best.Problems) > 0 {
		noteUnanswered(ctx)
	}
	*shape = best.Shape
	return best.Problems
}
