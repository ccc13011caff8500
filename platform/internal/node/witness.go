package node

import (
	"context"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/wakeup"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/machine"
)

// A witness looks at its memory every shrinkInterval. It lets go of its code if that takes more than witnessCode,
// and of its unused heap at every heapEvery-th look.
const (
	shrinkInterval = 250 * time.Millisecond
	witnessCode    = 17 << 20
	heapEvery      = 40
)

// Witness reports whether the node only votes. It then has no store, history or plugins, and must be given no data.
func (n *Node) Witness() bool { return n.cluster != nil && n.cluster.Witness }

// staySmall takes the place of [Node.measure] on a witness.
func (n *Node) staySmall(ctx context.Context, meter Meter) {
	for look := 1; ctx.Err() == nil; look++ {
		if look%heapEvery == 0 {
			meter.FreeMemory()
		}
		if n.cluster.Meter == nil { // a stand-in has no process of its own
			machine.ReleaseCode(witnessCode)
		}
		wakeup.Sleep(ctx, shrinkInterval)
	}
}
