package node

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/internal/wakeup"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/fleet"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/mesh"
)

// keysTime is how long a shard may take to go through its keys, and keysRetry for how long one that may be moving is asked again.
const keysTime, keysRetry = 12 * time.Second, 2 * time.Second

// A KeyTable answers a question about the instances of a keyed agent.
type KeyTable struct {
	Columns []fleet.Column
	fleet.Part
	// Unknown says which shards could not be asked. Their keys are missing.
	Unknown []string
}

// A keysQuery asks a node about one keyed agent or shard, whose key has the name Key.
type keysQuery struct {
	Run, Agent, Key string
	Question        fleet.Question
}

// A keysAnswer has a Refusal in place of its part if asking again is of no use.
type keysAnswer struct {
	Part    fleet.Part
	Refusal string
}

var keysService = mesh.Service[keysQuery, keysAnswer]("agent.keys")

func (n *Node) keysHere(ctx context.Context, q keysQuery) (keysAnswer, error) {
	collector, err := fleet.NewCollector(q.Question, q.Key)
	if err != nil {
		return keysAnswer{}, err
	}
	if err = n.container.Rows(ctx, q.Run, q.Agent, collector.Add); managers.FaultOf(err) == managers.Wrong {
		return keysAnswer{Refusal: err.Error()}, nil
	}
	return keysAnswer{Part: collector.Part()}, err
}

// Keys makes a table of a keyed agent's instances, from all its shards in reach.
func (n *Node) Keys(ctx context.Context, model, agent string, q fleet.Question) (*KeyTable, error) {
	for began := time.Now(); ; wakeup.Sleep(ctx, 5*searchPause) {
		d, i, err := n.find(model, agent)
		if err != nil {
			return nil, err
		}
		if err := checkKeyed(d.Model, i); err != nil {
			return nil, err
		}
		table := &KeyTable{Columns: fleet.Columns(d.Model, i)}
		if err := q.Check(table.Columns); err != nil {
			return nil, err
		}
		answered, final := n.askShards(ctx, d, i, q, table)
		switch {
		case !final && time.Since(began) < keysRetry && ctx.Err() == nil:
		case !answered:
			return nil, managers.Unavailable.Errorf("%s", strings.Join(table.Unknown, "; "))
		default:
			return table, nil
		}
	}
}

// checkKeyed refuses an agent without instances, and names one that has them for its samples, if any.
func checkKeyed(m *spec.Model, i int) error {
	if err := checkWhole(&m.Agents[i]); err != nil || m.KeyHolder(i) != nil {
		return err
	}
	for j := range m.Agents {
		holder := m.KeyHolder(j)
		if holder != nil && slices.ContainsFunc(holder.Keyed.Keys, func(k int) bool { return holder.Inputs[k].Agent == i }) {
			return managers.Wrong.Errorf("agent %q keeps nothing for each key, but its reader %q does", m.Agents[i].Name, holder.Keyed.Name)
		}
	}
	return managers.Wrong.Errorf("agent %q keeps nothing for each key", m.Agents[i].Name)
}

// askShards fills in a table. It reports whether any shard has answered, and whether asking again would be of no use.
func (n *Node) askShards(ctx context.Context, d *managers.Deployment, i int, q fleet.Question, table *KeyTable) (answered, final bool) {
	shards := map[string]string{}
	for j := range d.Slots {
		if a := &d.Model.Agents[j]; a.Keyed != nil && (j == i || a.Of == d.Model.Agents[i].Name) {
			shards[a.Name] = d.Slots[j].Node
		}
	}
	type outcome struct {
		keysAnswer
		err error
	}
	outcomes := mesh.Gather(maps.Keys(shards), func(shard string) (o outcome, _ error) {
		o.keysAnswer, o.err = n.keysOn(ctx, shards[shard], keysQuery{Run: d.ID, Agent: shard, Key: table.Columns[0].Name, Question: q})
		return o, nil
	})
	var parts []fleet.Part
	final = true
	for _, shard := range slices.Sorted(maps.Keys(outcomes)) {
		switch o := outcomes[shard]; {
		case o.err != nil:
			table.Unknown, final = append(table.Unknown, fmt.Sprintf("agent %q does not answer: %v", shard, o.err)), false
		case o.Refusal != "":
			table.Unknown = append(table.Unknown, fmt.Sprintf("agent %q: %s", shard, o.Refusal))
		default:
			parts = append(parts, o.Part)
		}
	}
	table.Part = q.Join(parts)
	return len(parts) > 0, final
}

func (n *Node) keysOn(ctx context.Context, node string, q keysQuery) (keysAnswer, error) {
	ctx, cancel := context.WithTimeout(ctx, keysTime)
	defer cancel()
	switch node {
	case "":
		return keysAnswer{}, errors.New("no node can run it")
	case n.config.Name:
		return n.keysHere(ctx, q)
	}
	return keysService.Call(ctx, n.cluster.mesh, node, q)
}
