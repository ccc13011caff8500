package node

import (
	"cmp"
	"context"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/access"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

// A Submission is the text of a model, with all the files that it includes.
type Submission struct {
	// Path names the model's own file among the Files.
	Path    string            `json:"path"`
	Files   map[string][]byte `json:"files"`
	Set     map[string]string `json:"set,omitempty"`
	Virtual bool              `json:"virtual,omitempty"`
	// Start overrides the date at which a virtual run begins.
	Start string `json:"start,omitempty"`
	// Limit overrides the model's duration.
	Limit  time.Duration `json:"limit_ns,omitempty"`
	DryRun bool          `json:"dry_run,omitempty"`
	// Name, unless empty, is the name that the model must have.
	Name string `json:"name,omitempty"`
	// Fresh refuses to update a model that is running.
	Fresh bool `json:"fresh,omitempty"`
	// Base, unless zero, is the version that the running model must have.
	Base uint64 `json:"base_version,omitempty"`
	// Tables has those that the model reads, by their paths from its folder. Without it, the model keeps those that it has.
	Tables map[string][]byte `json:"tables,omitzero"`
	// Plugins has an element for each plugin that the model names. One that it leaves out keeps the build that it has.
	Plugins []PluginOffer `json:"plugins,omitempty"`
	// Bundle, unless nil, is that of an earlier revision, and replaces the running model's.
	Bundle *managers.Bundle `json:"-"`
	// Kept says that the text is one that the cluster has kept, so that the caller need not know its secrets.
	Kept bool `json:"-"`
	PlanOptions

	// rollback, unless zero, is the revision that the text is of, and checked stands for a text that was not kept.
	rollback int
	checked  *spec.Model
	// The check fills these in. tagged is as in [tsdl.Text], masked has each agent and parameter whose secret was masked,
	// and maskedNames has those parameters alone. estranged is the result of [guard.Estrange].
	tagged      []string
	masked      map[[2]string]bool
	maskedNames map[string]bool
	estranged   bool
	delivery    *delivery
	// explain is that of [watchAnswers], for all that asks the submission's classes.
	explain func(error) error
}

// Classes returns those that the model has been checked against.
func (s *Submission) Classes() tsdl.Catalogue { return s.delivery.classes }

// maxSource bounds the text that is kept with a running model.
const maxSource = 4 << 20

// source returns nil for no submission, or one that is too large to keep.
func (s *Submission) source() *managers.Source {
	if s == nil || len(s.Files) == 0 {
		return nil
	}
	size := 0
	for _, text := range s.Files {
		size += len(text)
	}
	if size > maxSource {
		return nil
	}
	return s.wholeSource()
}

func (s *Submission) wholeSource() *managers.Source {
	return &managers.Source{Path: s.Path, Files: s.Files, Set: s.Set, Tagged: s.tagged}
}

// check returns the model of a submission, and completes the submission with the tables and plugins that the model is to use.
func (n *Node) check(ctx context.Context, s *Submission) (*spec.Model, error) {
	ctx, s.explain = watchAnswers(ctx)
	src, err := n.parse(ctx, s)
	if err != nil {
		return nil, err
	}
	if s.delivery, err = n.receive(ctx, s, src); err != nil {
		return nil, err
	}
	s.addTags(tsdl.Tagged(s.Classes()))
	m, err := n.checkAs(ctx, s, src, s.Classes())
	if err != nil || n.cluster != nil {
		return m, s.explain(err)
	}
	for _, a := range m.Agents {
		for _, p := range a.Params {
			if _, err := n.secret(p.Env); p.Env != "" && err != nil {
				return nil, managers.Wrong.Errorf("%s: agent %q, parameter %q: %v", a.Place, a.Name, p.Name, err)
			}
		}
	}
	return m, nil
}

// parse reads a submission for its caller, and replaces its masks.
func (n *Node) parse(ctx context.Context, s *Submission) (*tsdl.Source, error) {
	src := n.read(ctx, s)
	if err := access.From(ctx).NeedModel(src.Name()); err != nil {
		return nil, cmp.Or(src.Err(), err) // a mistake may have hidden its name
	}
	unmasked, err := n.unmask(ctx, s, src.Name())
	if unmasked {
		src = n.read(ctx, s)
	}
	return src, err
}

// read parses a submission as it is.
func (n *Node) read(ctx context.Context, s *Submission) *tsdl.Source {
	sent := &managers.Source{Files: s.Files}
	options := tsdl.Options{Set: s.Set, Virtual: s.Virtual, Start: s.Start, Foreign: n.foreignFor(ctx, s), ReadFile: sent.ReadFile}
	if n.cluster != nil && n.cluster.files != nil {
		options.Files = new(agents.Files)
	}
	return tsdl.Parse(s.Path, options)
}
