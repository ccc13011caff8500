package node

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tsdlplatform/tsdl-platform/internal/senttable"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/builds"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/content"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

// This file works out which tables and plugins a submission is to run with.

// A PluginOffer tells what a client has of a plugin that its model names.
type PluginOffer struct {
	// Path is the one in the model's text, from the model's folder. Name is that of the plugin's folder or file.
	Path string `json:"path"`
	Name string `json:"name"`
	// Build is the hash of its source or, for an executable, of that. Problem says why there is none.
	Build   string `json:"build,omitempty"`
	Problem string `json:"problem,omitempty"`
	// Programs has, by platform, the hashes of the executables that have just been sent. Only an admin may name any.
	Programs map[string]string `json:"programs,omitempty"`
}

// A delivery is what goes with one submission's text.
type delivery struct {
	bundle *managers.Bundle
	// running is the running model's bundle, and keeps says that the submission leaves some of the new one to that.
	running *managers.Bundle
	keeps   bool
	// tables holds those that are not in the content store yet, by hash.
	tables map[string][]byte
	// classes are those that the model is checked against.
	classes *sentClasses
	notes   []string
}

// receive chooses a submission's tables and plugins, and launches the plugins.
func (n *Node) receive(ctx context.Context, s *Submission, src *tsdl.Source) (*delivery, error) {
	if len(src.Plugins())+len(src.Tables()) > 0 {
		if err := n.awaitState(ctx); err != nil {
			return nil, err
		}
	}
	del := &delivery{running: n.runningBundle(src.Name()), bundle: new(managers.Bundle), tables: map[string][]byte{}}
	if err := del.chooseTables(s, src); err != nil {
		return nil, err
	}
	chooser := pluginChooser{
		delivery: del, s: s, src: src, known: n.knownBuilds(ctx), accepting: n.managers.Accepting(), nodes: n.managers.NodeNames(),
		refusal: maySendPrograms(ctx), quiet: n.cluster == nil || n.cluster.files == nil,
	}
	for _, named := range src.Plugins() {
		if err := chooser.choose(named); err != nil {
			return nil, err
		}
	}
	var err error
	del.classes, err = n.classesWith(ctx, s.Path, del.bundle, func(p managers.Plugin) bool {
		before := del.running.Plugin(p.Build)
		return before == nil || !maps.Equal(before.Programs, p.Programs)
	})
	del.classes.tables = del.tables
	return del, err
}

func (del *delivery) chooseTables(s *Submission, src *tsdl.Source) error {
	hashes := map[string]string{}
	for _, table := range src.Tables() {
		data, sent := s.Tables[table]
		switch {
		case s.Bundle != nil:
			hashes[table] = s.Bundle.Tables[table]
		case s.Tables == nil:
			hashes[table], del.keeps = del.running.Tables[table], true
		case len(data) > senttable.MaxSize:
			return managers.Wrong.Errorf("the table %s is larger than %d MiB", table, senttable.MaxSize>>20)
		case sent:
			hashes[table] = content.Sum(data)
			del.tables[hashes[table]] = data
		case del.running.Tables[table] != "":
			del.notes = append(del.notes, fmt.Sprintf("the table %s is no longer beside the model, so a node's own file of that name is read", table))
		}
	}
	maps.DeleteFunc(hashes, func(_, hash string) bool { return hash == "" })
	if len(hashes) > 0 {
		del.bundle.Tables = hashes
	}
	src.UseSent(func(table string) bool { return hashes[table] != "" })
	return nil
}

// A pluginChooser decides which build of each plugin a model gets. Whoever may not send programs gets only
// builds that are known, and with the programs that they are known by.
type pluginChooser struct {
	*delivery
	s     *Submission
	src   *tsdl.Source
	known map[string]managers.Plugin
	// accepting has the platforms of those of the nodes that accept plugins.
	accepting map[string]string
	nodes     []string
	// refusal is nil if the caller may send programs.
	refusal error
	// quiet says that the nodes work for one user's run, which has loaded the model's plugins itself.
	quiet bool
}

func (c *pluginChooser) choose(named tsdl.Plugin) error {
	p, why, err := c.buildOf(named.Named)
	if err != nil {
		return managers.FaultOf(err).Errorf("%s: %v", named.Place, err)
	}
	var unable []string
	for _, node := range c.nodes {
		if p == nil || p.Programs[c.accepting[node]] == "" {
			unable = append(unable, node)
		}
	}
	switch {
	case c.quiet:
		c.src.NotSent("a run has only the plugins that its model named when it started")
		if len(c.s.Plugins) > 0 && !c.s.Fresh {
			c.notes = append(c.notes, fmt.Sprintf("the plugin %s was not sent, because a run keeps the builds that it started with", describePath(named.Named)))
		}
		return nil
	case len(c.accepting) == 0:
		p, why = nil, "no node was started with --accept-plugins"
	case p != nil && len(unable) == len(c.nodes):
		p, why = nil, fmt.Sprintf("it is built for %s, unlike any node that accepts plugins", strings.Join(slices.Sorted(maps.Keys(p.Programs)), " and "))
	}
	if p == nil {
		why = fmt.Sprintf("the plugin %s was not sent, because %s", describePath(named.Named), why)
		c.src.NotSent(why)
		c.keeps = c.keeps || c.s.Bundle == nil // it must not drop one that is being sent
		c.notes = append(c.notes, why+"; the nodes' own plugins are used")
		return nil
	}
	if c.bundle.Plugin(p.Build) == nil { // two paths may lead to one plugin
		c.bundle.Plugins = append(c.bundle.Plugins, *p)
	}
	if why != "" {
		c.notes = append(c.notes, fmt.Sprintf("the plugin %s keeps its build %s, because %s", p.Name, spec.ShortHash(p.Build), why))
	}
	for _, node := range unable {
		c.notes = append(c.notes, fmt.Sprintf("node %s cannot run the agents of %s: it %s", node, p.Name, p.Obstacle(c.accepting[node])))
	}
	return nil
}

// buildOf returns the build for a path, if there is one, and why it is not what the client has.
func (c *pluginChooser) buildOf(path string) (p *managers.Plugin, why string, err error) {
	if c.s.Bundle != nil {
		if p = pluginAt(c.s.Bundle, path); p == nil {
			why = "that revision had none"
		}
		return p, why, nil
	}
	running := pluginAt(c.running, path)
	i := slices.IndexFunc(c.s.Plugins, func(o PluginOffer) bool { return o.Path == path })
	if i < 0 || c.s.Plugins[i].Build == "" {
		c.keeps = true
		if i >= 0 {
			why = c.s.Plugins[i].Problem
		}
		if running == nil {
			why = cmp.Or(why, "only the model's text was")
		}
		return running, why, nil
	}
	offer := c.s.Plugins[i]
	if err := offer.check(); err != nil {
		return nil, "", err
	}
	known, isKnown := c.known[offer.Build]
	if same := c.running.Plugin(offer.Build); same != nil {
		known = withPrograms(*same, known.Programs)
	}
	switch {
	case len(offer.Programs) > 0 && c.refusal != nil:
		return nil, "", c.refusal
	case len(offer.Programs) > 0 || isKnown:
		return new(withPrograms(managers.Plugin{Path: path, Name: cmp.Or(known.Name, offer.Name), Build: offer.Build, Programs: offer.Programs}, known.Programs)), "", nil
	case running != nil && c.refusal != nil:
		return nil, "", managers.Forbidden.Errorf("the plugin %s differs from the build that runs, %s, so nothing has changed: %v", running.Name, spec.ShortHash(running.Build), c.refusal)
	case running != nil:
		return nil, "", managers.Wrong.Errorf("the plugin %s differs from the build that runs, but %s", running.Name, cmp.Or(offer.Problem, "no program of it was sent"))
	case c.refusal != nil:
		return nil, "that needs an admin's token", nil
	}
	return nil, cmp.Or(offer.Problem, "no program of it came with the model"), nil
}

// describePath follows "the plugin".
func describePath(path string) string {
	if path == "." {
		return "in the model's folder"
	}
	return path
}

func pluginAt(b *managers.Bundle, path string) *managers.Plugin {
	if i := slices.IndexFunc(b.Plugins, func(p managers.Plugin) bool { return p.Path == path }); i >= 0 {
		return &b.Plugins[i]
	}
	return nil
}

// maxPrograms bounds the platforms of one build.
const maxPrograms = 16

func (o *PluginOffer) check() error {
	if !builds.ValidName(o.Name) {
		return managers.Wrong.Errorf("%.200q cannot be the name of a plugin", o.Name)
	}
	if len(o.Programs) > maxPrograms || o.Programs[""] != "" {
		return managers.Wrong.Errorf("the plugin %s must have programs for at most %d platforms, each with a name", o.Name, maxPrograms)
	}
	for _, hash := range append(slices.Collect(maps.Values(o.Programs)), o.Build) {
		if !content.ValidHash(hash) {
			return managers.Wrong.Errorf("the plugin %s: %.80q is not a SHA-256 hash in lowercase hex digits", o.Name, hash)
		}
	}
	return nil
}

// secure puts all that a delivery names on enough nodes. It comes before the request that names it.
func (n *Node) secure(ctx context.Context, del *delivery) error {
	var others []string
	named := del.running.Content()
	for _, hash := range del.bundle.Content() {
		if slices.Contains(named, hash) && (n.content.Has(hash) || del.tables[hash] == nil) {
			continue
		}
		if data, sent := del.tables[hash]; !sent {
			others = append(others, hash)
		} else if _, err := n.content.PutBytes(ctx, data); err != nil {
			return managers.Unavailable.Errorf("cannot store the model's tables, so nothing has changed: %v", err)
		}
	}
	if err := n.content.Secure(ctx, others...); err != nil {
		return managers.Unavailable.Errorf("cannot store the model's tables and plugins, so nothing has changed: %v", err)
	}
	return nil
}

// addBundle gives a request a delivery's bundle, unless that would take back what someone else has sent meanwhile.
func (n *Node) addBundle(req *managers.Request, del *delivery) error {
	req.Bundle = del.bundle
	if !del.keeps {
		return nil
	}
	req.PriorBundle = del.running
	if !del.running.Equal(n.runningBundle(req.Model)) {
		return managers.Failed.Errorf("the tables or plugins of model %q have changed meanwhile, so nothing was done; apply it again", req.Model)
	}
	return nil
}

func (n *Node) runningBundle(model string) *managers.Bundle {
	if d, err := n.managers.Deployment(model); err == nil {
		return d.Bundle.OrEmpty()
	}
	return new(managers.Bundle)
}

// ownDelivery returns the tables of a run's own model, which has been checked with the very files.
func ownDelivery(text *Submission) *delivery {
	del := &delivery{bundle: &managers.Bundle{Tables: map[string]string{}}, tables: map[string][]byte{}}
	if text != nil {
		for table, data := range text.Tables {
			hash := content.Sum(data)
			del.bundle.Tables[table], del.tables[hash] = hash, data
		}
	}
	return del
}
