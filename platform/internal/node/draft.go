package node

import (
	"context"
	"errors"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/access"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/tryout"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

// Outline lists the agents of a model that may have mistakes. Its masks stay as they are.
func (n *Node) Outline(ctx context.Context, s *Submission) (list []tsdl.Outlined, err error) {
	src := n.read(ctx, s)
	if err := access.From(ctx).NeedModel(src.Name()); err != nil {
		return nil, err
	}
	if s.delivery, err = n.receive(ctx, s, src); err != nil {
		return nil, err
	}
	err = n.withGuardedFiles(ctx, src.Name(), s.Classes(), s.delivery.classes.hasTable, func(classes tsdl.Catalogue) error {
		list = tsdl.Outline(src, classes)
		return nil
	})
	return list, err
}

// Try runs a model in virtual time with stubs, and with this node's plugins and files. It changes nothing.
// It refuses all that a preview would refuse the caller, but the worker gets the text with its masks.
func (n *Node) Try(ctx context.Context, s *Submission, setup tryout.TrySetup) (*tryout.TryResult, error) {
	job := &tryout.Job{Source: managers.Source{Path: s.Path, Files: s.Files, Set: s.Set}, Start: s.Start, Setup: setup, Foreign: n.foreignFor(ctx, s)}
	s.Start, s.DryRun = "", true // the start is only for virtual time
	if _, err := n.check(ctx, s); err != nil {
		return nil, err
	}
	if n.cluster != nil {
		job.Files = n.cluster.files
	}
	var err error
	if job.Tables, err = n.tablesOf(ctx, s.delivery); err != nil {
		return nil, err
	}
	return n.tryWith(ctx, job, s.delivery.bundle.Plugins)
}

func (n *Node) tablesOf(ctx context.Context, del *delivery) (tables map[string][]byte, err error) {
	tables = map[string][]byte{}
	for path, hash := range del.bundle.Tables {
		if tables[path] = del.tables[hash]; tables[path] == nil && err == nil {
			tables[path], err = n.content.ReadAll(ctx, hash)
		}
	}
	return tables, err
}

// tryWith keeps the programs of the plugins that were sent with a model in place while its try runs.
func (n *Node) tryWith(ctx context.Context, job *tryout.Job, sent []managers.Plugin) (result *tryout.TryResult, err error) {
	if len(sent) == 0 {
		own, err := n.config.Classes.Programs()
		if err != nil {
			return nil, err
		}
		job.Plugins = append(job.Plugins, own...)
		return n.tries.Run(ctx, job)
	}
	missing := n.builds.WithExecutable(ctx, sent[0], func(path string) {
		job.Plugins = append(job.Plugins, path)
		result, err = n.tryWith(ctx, job, sent[1:])
	})
	return result, errors.Join(missing, err)
}
