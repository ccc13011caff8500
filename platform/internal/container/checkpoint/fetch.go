package checkpoint

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/lease"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/lapses"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/mesh"
	"github.com/tsdlplatform/tsdl-platform/storage"
)

const (
	// handoverTime bounds the wait for an agent's last owner, whose step may take its timeout.
	handoverTime = 15 * time.Second
	refetchPause = 100 * time.Millisecond
)

var fetchService = mesh.Service[fetchRequest, fetchAnswer]("checkpoint.fetch")

type fetchRequest struct {
	Run string
	// Epochs names the agents, with the epochs at which the asking node is to run them.
	Epochs map[string]uint64
	// Readers depend on those agents. Their last owner sends their records along.
	Readers []string
	// FailedOver names those of the agents whose last owner is dead.
	FailedOver []string
}

type fetchAnswer struct {
	Records []storage.Bundle
	// Released holds the leased agents that the node has run and stopped.
	Released map[string]lease.Release
	Trails   []lapses.Trail
}

// A Handover is what the other nodes have said about arriving agents.
type Handover struct {
	// Everyone says that all nodes of the cluster have answered.
	Everyone bool
	// Released holds, by agent, the leases that they have given up.
	Released map[string][]lease.Release
	// Trails hold the lapses that their last owners have told of.
	Trails []lapses.Trail
}

// Fetch brings the newest records of agents that arrive at the given epochs into the store, from whichever live
// nodes have them. A node that still runs one answers once it has stopped it. If the agents inherit from
// another node, it waits a while for that one, or for enough others to be in reach.
func (r *Run) Fetch(ctx context.Context, d *managers.Deployment, epochs map[string]uint64, inherit bool) (Handover, error) {
	k, req := r.keeper, fetchRequest{Run: r.info.ID, Epochs: epochs, Readers: readersOf(d, epochs, moved)}
	for i := range d.Slots {
		if name := d.Model.Agents[i].Name; d.Slots[i].FailedOver && epochs[name] != 0 {
			req.FailedOver = append(req.FailedOver, name)
		}
	}
	k.claims.note(req)
	ctx, cancel := context.WithTimeout(ctx, handoverTime)
	defer cancel()
	answers, silent, copies, cutOff := k.askPeers(ctx, req)
	for (inherit && cutOff || k.awaitsOwner(d, epochs, answers)) && ctx.Err() == nil {
		time.Sleep(refetchPause)
		answers, silent, copies, cutOff = k.askPeers(ctx, req)
	}
	if inherit && cutOff {
		r.log.Warn("too few nodes are in reach; arriving agents may not have their latest state")
	}
	r.stored.Store(true)
	var rewinds []rewind
	if silent < copies {
		rewinds = r.rewinds(d, epochs, answers)
	}
	h := Handover{Everyone: silent == 0, Released: map[string][]lease.Release{}}
	for _, answer := range answers {
		if _, err := k.shelf.putCopies(req.Run, answer.Records, nil); err != nil {
			return h, err
		}
		h.Trails = append(h.Trails, answer.Trails...)
		for agent, release := range answer.Released {
			h.Released[agent] = append(h.Released[agent], release)
		}
	}
	for _, w := range rewinds {
		if err := r.rewind(w); err != nil {
			return h, err
		}
	}
	return h, nil
}

// awaitsOwner reports whether an agent is being moved from a node that has not answered, and may be alive. Without
// a leader, any node may be.
func (k *Keeper) awaitsOwner(d *managers.Deployment, epochs map[string]uint64, answers map[string]fetchAnswer) bool {
	peers := k.config.Cluster.Peers()
	alive, led := slices.Concat(peers.Alive, peers.Missed), k.config.Cluster.Led()
	for i := range d.Slots {
		slot, name := &d.Slots[i], d.Model.Agents[i].Name
		_, arrives := epochs[name]
		if _, answered := answers[slot.From]; !arrives || answered || !moved(slot) || led && !slices.Contains(alive, slot.From) || slot.From == k.config.Node {
			continue
		}
		if k.shelf.headOf(d.ID, agentPrefix+name).Epoch < slot.Epoch { // otherwise the move is long over
			return true
		}
	}
	return false
}

// askPeers returns the answers of the live nodes, how many others are silent, and [managers.Peers.Copies]. CutOff says that a node
// beside the last owner is silent, and that the cluster has not given both up. It may have the only copy of a
// checkpoint, from which other agents resume.
func (k *Keeper) askPeers(ctx context.Context, req fetchRequest) (answers map[string]fetchAnswer, silent, copies int, cutOff bool) {
	cluster := k.config.Cluster
	peers := cluster.Peers()
	answers = fetchService.CallAll(ctx, cluster.Mesh, peers.Alive, req)
	silent = peers.All - len(answers)
	return answers, silent, peers.Copies, silent > 1 && (len(answers) < len(peers.Alive)+len(peers.Missed) || !cluster.Led())
}

func (k *Keeper) serveFetch(ctx context.Context, req fetchRequest) (answer fetchAnswer, err error) {
	k.claims.note(req)
	if answer.Released, err = k.config.Cluster.Release(ctx, req.Run, req.Epochs); err != nil {
		return answer, err
	}
	for agent := range req.Epochs {
		rec, err := k.shelf.get(req.Run, agentPrefix+agent)
		if err == nil {
			answer.Records = append(answer.Records, rec)
		} else if !errors.Is(err, storage.ErrNotFound) {
			return answer, err
		}
	}
	answer.Trails = k.config.Cluster.Trails(req.Run, req.Epochs)
	answer.Records = append(answer.Records, k.shelf.alongside(req.Run, req.Readers)...)
	return answer, nil
}
