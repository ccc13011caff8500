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
	// smallModel is the number of agents up to which a model's own memory hardly counts.
	smallModel = 500
)

// tuneHeap yields to the user's GOGC.
func tuneHeap(percent int) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}
