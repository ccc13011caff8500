package checkpoint

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/mesh"
	"github.com/tsdlplatform/tsdl-platform/storage"
)

// collectBatch is about the most bytes in one answer.
const collectBatch = 4 << 20

var errUnanswered = errors.New("a live node has not answered")

var collectService = mesh.Service[collectRequest, collectAnswer]("checkpoint.collect")

type collectRequest struct {
	// Aside lists only the agents that are wanted.
	Aside *managers.Aside
	// Final asks for their last records, so a node that still runs one answers once it has stopped it.
	Final bool
	// StampsOnly cuts the records down to their headers.
	StampsOnly bool
}

type collectAnswer struct {
	Records []storage.Bundle
}

// A Collection holds the newest records that the nodes in reach have of some agents.
type Collection struct {
	records map[string]storage.Bundle
	// holders names the nodes that have each of them.
	holders map[string][]string
	// Silent counts the other nodes that have not answered, dead or alive. Awaited says that the cluster has not given them all up.
	Silent  int
	Awaited bool
	// copies is how many copies of a checkpoint the cluster makes.
	copies int
}

// Conclusive reports whether enough nodes have answered to find any checkpoint that was secured.
func (c *Collection) Conclusive() bool { return c.Silent <= c.copies }

// Has reports whether an agent's record was found.
func (c *Collection) Has(agent string) bool { return c.records[agentPrefix+agent].Data != nil }

// Records returns all that were found, in the order of their names.
func (c *Collection) Records() (records []storage.Bundle) {
	for _, name := range slices.Sorted(maps.Keys(c.records)) {
		records = append(records, c.records[name])
	}
	return records
}

// Collect gathers the records of an aside's agents and of their parts, and disturbs none that are running.
func (k *Keeper) Collect(ctx context.Context, aside *managers.Aside) (*Collection, error) {
	return k.collect(ctx, collectRequest{Aside: aside})
}

// Survey is like Collect, but only finds out which records there are.
func (k *Keeper) Survey(ctx context.Context, aside *managers.Aside) (*Collection, error) {
	return k.collect(ctx, collectRequest{Aside: aside, StampsOnly: true})
}

func (k *Keeper) collect(ctx context.Context, req collectRequest) (*Collection, error) {
	c := &Collection{records: map[string]storage.Bundle{}, holders: map[string][]string{}}
	var mu sync.Mutex
	take := func(node string, answer collectAnswer) error {
		mu.Lock()
		defer mu.Unlock()
		for _, rec := range answer.Records {
			switch held := c.records[rec.Name]; {
			case headOf(&rec).replaces(headOf(&held)):
				c.records[rec.Name], c.holders[rec.Name] = rec, []string{node}
			case !headOf(&held).replaces(headOf(&rec)) && !slices.Contains(c.holders[rec.Name], node):
				c.holders[rec.Name] = append(c.holders[rec.Name], node)
			}
		}
		return nil
	}
	if cluster := k.config.Cluster; cluster != nil {
		peers := cluster.Peers()
		answered := mesh.Gather(slices.Values(peers.Alive), func(node string) (bool, error) {
			return true, collectService.Follow(ctx, cluster.Mesh, node, req, func(answer collectAnswer) error { return take(node, answer) })
		})
		c.Silent, c.copies = peers.All-len(answered), peers.Copies
		if peers.Outdated {
			c.copies = 0
		}
		c.Awaited = len(answered) < len(peers.Alive)+len(peers.Missed) || c.Silent > 1 && !cluster.Led()
	}
	return c, k.serveCollect(ctx, req, func(answer collectAnswer) error { return take(k.config.Node, answer) })
}

// collectFinal gathers the last records of an aside's agents. It waits a while for nodes that may be alive.
func (k *Keeper) collectFinal(ctx context.Context, aside *managers.Aside) (*Collection, error) {
	const transferTime = time.Minute
	ctx, cancel := context.WithTimeout(ctx, handoverTime+transferTime)
	defer cancel()
	for began := time.Now(); ; time.Sleep(refetchPause) {
		c, err := k.collect(ctx, collectRequest{Aside: aside, Final: true})
		if err != nil || !c.Awaited || time.Since(began) >= handoverTime || ctx.Err() != nil {
			return c, err
		}
	}
}

func (k *Keeper) serveCollect(ctx context.Context, req collectRequest, send func(collectAnswer) error) error {
	if req.Aside == nil || k.config.Store == nil { // a witness has no store
		return nil
	}
	if req.Final && k.config.Cluster != nil {
		if err := k.end(ctx, req.Aside); err != nil {
			return err
		}
	}
	var answer collectAnswer
	size := 0
	err := k.shelf.eachKept(req.Aside, func(rec storage.Bundle) error {
		if req.StampsOnly {
			rec.Data, rec.Pieces = slices.Clone(rec.Data[:min(len(rec.Data), recordHeader)]), nil
		}
		answer.Records, size = append(answer.Records, rec), size+len(rec.Data)+sizeOf(rec.Pieces)
		if size < collectBatch {
			return nil
		}
		full := answer
		answer, size = collectAnswer{}, 0
		return send(full)
	})
	if err != nil {
		return err
	}
	return send(answer)
}

// end claims an aside's agents as their new owner would, and returns once this node runs none of them.
func (k *Keeper) end(ctx context.Context, aside *managers.Aside) error {
	claim := fetchRequest{Run: aside.Run, Epochs: map[string]uint64{}}
	for _, kept := range aside.Agents {
		if claim.Epochs[kept.Name] = aside.Version; kept.Tasks {
			claim.Epochs[spec.PackerName(kept.Name)] = aside.Version
		}
		for n := range kept.Shards {
			claim.Epochs[spec.ShardName(kept.Name, n)] = aside.Version
		}
	}
	k.claims.note(claim)
	_, err := k.config.Cluster.Release(ctx, claim.Run, claim.Epochs)
	return err
}

// secureRecords puts records that are in the store on this node's disk, and copies them to other nodes all at once.
func (r *Run) secureRecords(records []storage.Bundle) error {
	p := &Pending{records: records, changed: slices.Repeat([]bool{true}, len(records)), fresh: pieceSet{}}
	for _, rec := range records {
		for _, piece := range rec.Pieces {
			p.fresh[piece.ID] = true
		}
	}
	unsaved, uncopied := r.replicate(p, r.keeper.saver.begin())
	if errors.Is(uncopied, errDeposed) {
		return nil
	}
	return errors.Join(unsaved, uncopied)
}
