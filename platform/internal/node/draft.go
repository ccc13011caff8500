package node

import (
	"context"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/tryout"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

// Outline lists the agents of a model that may have mistakes.
func (n *Node) Outline(ctx context.Context, s *Submission) []tsdl.Outlined {
	options := tsdl.Options{Set: s.Set, Foreign: n.attributesOf, ReadFile: (&managers.Source{Files: s.Files}).ReadFile}
	if n.cluster != nil && n.cluster.files != nil {
		options.Files = new(agents.Files)
	}
	return tsdl.Outline(tsdl.Parse(s.Path, options), n.Classes(ctx))
}

// Try runs a model in virtual time with stubs, and with this node's classes and files. It changes nothing.
func (n *Node) Try(ctx context.Context, s *Submission, setup tryout.TrySetup) (*tryout.TryResult, error) {
	plugins, err := n.config.Classes.Programs()
	if err != nil {
		return nil, err
	}
	job := &tryout.Job{Source: managers.Source{Path: s.Path, Files: s.Files, Set: s.Set}, Start: s.Start, Setup: setup, Plugins: plugins}
	if n.cluster != nil {
		job.Files = n.cluster.files
	}
	return n.tries.Run(ctx, job)
}
