package node

import (
	"context"
	"slices"
	"sync"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/secret"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/access"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/guard"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

// guardSecrets refuses a model that would use a secret in a way that neither the running model, nor one of the
// accepted ones, nor an admin allows. Unless only is empty, it looks at that one agent. The model must be the caller's
// own copy, since this notes in it what the nodes must allow.
func (n *Node) guardSecrets(ctx context.Context, classes tsdl.Catalogue, m *spec.Model, only string, given func(string, agents.Param) bool, accepted ...*spec.Model) error {
	if isAdmin(ctx) {
		guard.ClearSends(m, only)
		return nil
	}
	approved := sync.OnceValue(func() map[string]bool { return n.approved(access.From(ctx), classes) })
	rules := guard.Secrets{
		Classes: classes, Earlier: accepted, Given: given, Approved: func(digest string) bool { return approved()[digest] }, Allowed: n.allowsSending,
	}
	if d := n.runningModel(m.Name); d != nil {
		rules.Earlier = append(guard.Versions(d), accepted...)
	}
	return rules.Check(m, only)
}

// approved returns the digests of the pairings that have been applied to the models that a caller sees.
func (n *Node) approved(caller access.Caller, classes tsdl.Catalogue) map[string]bool {
	digests := map[string]bool{}
	known, _ := n.managers.Access()
	for _, p := range known.Pairings {
		digests[p.Digest] = digests[p.Digest] || caller.Sees(p.Model)
	}
	running, _ := n.managers.Deployments() // a node that knows of fewer allows less
	for _, d := range running {
		if caller.Sees(d.Model.Name) {
			for _, digest := range guard.Pairings(d.Model, "", classes) {
				digests[digest] = true
			}
		}
	}
	return digests
}

// allowsSending reports whether every node that has a variable lets anyone send it to an address, since an agent may move to any of them.
func (n *Node) allowsSending(variable, address string) bool {
	if n.cluster == nil {
		return secret.Allows(n.config.Destinations, variable, address)
	}
	offered := false
	for _, node := range n.managers.Nodes() {
		if has := slices.Contains(node.Secrets, variable); has && !secret.Allows(node.Destinations, variable, address) {
			return false
		} else if has {
			offered = true
		}
	}
	return offered
}

// approve remembers the pairings of a model that an admin has applied, so that others can bring them back once they are gone.
func (n *Node) approve(ctx context.Context, classes tsdl.Catalogue, m *spec.Model, only string) {
	if isAdmin(ctx) {
		n.remember(ctx, classes, m, only)
	}
}

// rememberRunning comes before a change to a deployment, since an earlier release has remembered none of its pairings.
func (n *Node) rememberRunning(ctx context.Context, d *managers.Deployment) {
	if usesVariables(d.Model) {
		n.remember(ctx, n.ClassesOf(ctx, d), d.Model, "")
	}
}

func usesVariables(m *spec.Model) bool {
	return slices.ContainsFunc(m.Agents, func(a spec.Agent) bool { return len(a.Shape.Secrets) > 0 })
}

func (n *Node) remember(ctx context.Context, classes tsdl.Catalogue, m *spec.Model, only string) {
	if !usesVariables(m) {
		return
	}
	known, _ := n.managers.Access()
	old := map[managers.Pairing]bool{}
	for _, p := range known.Pairings {
		old[p] = true
	}
	req := managers.Request{Action: managers.Approve}
	for _, digest := range guard.Pairings(m, only, classes) {
		if p := (managers.Pairing{Model: m.Name, Digest: digest}); !old[p] {
			req.Pairings = append(req.Pairings, p)
		}
	}
	if len(req.Pairings) == 0 {
		return
	}
	if err := n.changeAccess(ctx, req); err != nil {
		n.config.Log.Warn("cannot remember where the model sends its variables; once it is stopped, only an admin can apply it", "model", m.Name, "error", err)
	}
}
