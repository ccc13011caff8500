package container

import (
	"context"
	"fmt"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/boxes"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/outboxes"
)

// State that is set aside has no owner to send copies of it, so the nodes fetch them.

// outboxHolders is how many nodes have an outbox.
const outboxHolders = 2

// CopyAside puts on this node's disk its share of the newest records and the outboxes that the live nodes have of an aside.
func (c *Container) CopyAside(ctx context.Context, aside *managers.Aside, share managers.Share) error {
	n := c.node
	peers := n.Cluster.Peers()
	nodes := append(slices.Clone(peers.Alive), n.Node)
	slices.Sort(nodes)
	first := int(aside.Version % uint64(len(nodes)))
	nodes = slices.Concat(nodes[first:], nodes[:first])
	upTo := func(enough int) func([]string) bool {
		return func(holders []string) bool { return takes(share, n.Node, nodes, holders, enough) }
	}
	if err := n.checkpoints.CopyAside(ctx, aside, upTo(peers.Copies+1)); err != nil {
		return fmt.Errorf("copy the state that was set aside of model %q: %w", aside.Model, err)
	}
	keys := boxes.KeptKeys(aside, true)
	if share != managers.Everything { // those that an agent has taken over get their copies from it
		owned := map[outboxes.Key]bool{}
		running := slices.DeleteFunc(n.inventory().Deployments, func(d *managers.Deployment) bool { return d.Model.Name != aside.Model })
		for _, key := range boxes.Keys(managers.Inventory{Deployments: running}, true) {
			owned[key] = true
		}
		keys = slices.DeleteFunc(keys, func(key outboxes.Key) bool { return owned[key] })
	}
	if err := n.outboxes.Copy(ctx, keys, upTo(outboxHolders)); err != nil {
		return fmt.Errorf("copy the outboxes that were set aside of model %q: %w", aside.Model, err)
	}
	return nil
}

// takes reports whether a node is to copy what the holders have, and it has not. All nodes have the live ones in the same order.
func takes(share managers.Share, self string, nodes, holders []string, enough int) bool {
	others := slices.DeleteFunc(slices.Clone(nodes), func(node string) bool { return slices.Contains(holders, node) })
	switch lacking := enough - len(holders); share {
	case managers.Everything:
		return true
	case managers.Scarce:
		return lacking > 0
	default:
		return slices.Index(others, self) < lacking
	}
}
