package cli

import (
	"os"
	"runtime/debug"
)

// How far the heap may grow between collections, in percent. Go's default is 100.
const (
	// tightHeap costs little, because steps allocate nothing.
	tightHeap = 30
	// nodeHeap allows for the traffic between nodes, which does.
	nodeHeap = 50
	// roomyHeap is for small simulations, whose links fill buffers as fast as they can.
	roomyHeap = 150
	// leanHeap is for large simulations, whose links carry little for their size.
	leanHeap = 15
)

// Up to smallModel agents a model's own memory hardly counts, and above largeModel it is most of all.
const smallModel, largeModel = 500, 5000

// tuneHeap yields to the user's GOGC.
func tuneHeap(percent int) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}
