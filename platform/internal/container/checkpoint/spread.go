package checkpoint

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/storage"
)

// copyBatch is how many agents of an aside are copied at once.
const copyBatch = 4096

// CopyAside puts on this node's disk the newest records of an aside that it lacks, and that are wanted given the live
// nodes which have them. What one call has copied, the next passes over.
func (k *Keeper) CopyAside(ctx context.Context, aside *managers.Aside, wanted func(holders []string) bool) error {
	newest, err := k.Survey(ctx, aside)
	if err != nil || newest.Awaited {
		return cmp.Or(err, errUnanswered)
	}
	lacking := map[string]bool{}
	for name, holders := range newest.holders {
		if !slices.Contains(holders, k.config.Node) && wanted(holders) {
			whole, _ := spec.SplitPart(strings.TrimPrefix(name, agentPrefix))
			lacking[whole] = true
		}
	}
	if len(lacking) == 0 {
		return nil
	}
	some := *aside
	some.Settings = nil
	for some.Agents = range slices.Chunk(slices.DeleteFunc(slices.Clone(aside.Agents), func(k managers.KeptAgent) bool { return !lacking[k.Name] }), copyBatch) {
		found, err := k.Collect(ctx, &some)
		if err != nil || found.Awaited {
			return cmp.Or(err, errUnanswered)
		}
		records := found.Records()
		for i := range records {
			records[i].Pieces = slices.DeleteFunc(slices.Clone(records[i].Pieces), storage.Piece.Lost)
		}
		if _, err := k.shelf.putCopies(aside.Run, records, nil); err != nil {
			return err
		}
	}
	_ = k.saver.await(k.saver.begin()) // this node reports its own disk, and a copy in memory serves too
	return nil
}
