package node

import (
	"context"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/machine"
)

const (
	measureInterval = time.Second
	// After restAfter idle intervals, and then after each restEvery, a node gives back the memory
	// that it no longer uses. Go would take minutes to.
	restAfter, restEvery = 5, 30
)

// A Meter is what a node needs of a [machine.Meter].
type Meter interface {
	Speed() float64
	Offer() managers.Resources
	Read(machine.Own) managers.Usage
	FreeMemory()
}

// measure renews the node's usage until ctx ends. Without a meter it makes one when it first needs
// it, so that a short run does not pay for the calibration.
func (n *Node) measure(ctx context.Context, meter Meter) {
	due := time.NewTicker(measureInterval)
	defer due.Stop()
	for idle := 0; ctx.Err() == nil; idle++ {
		if !n.container.Idle() {
			idle = 0
		} else if meter != nil && idle%restEvery == restAfter {
			meter.FreeMemory()
		}
		if meter != nil {
			n.takeReading(meter)
		}
		select {
		case <-ctx.Done():
		case <-due.C:
			if meter == nil {
				meter = machine.New(machine.Caps{}, "")
			}
		}
	}
}

func (n *Node) takeReading(meter Meter) {
	agents := n.container.Measure(meter.Speed(), machine.Resident)
	own := machine.Own{Plugins: agents.Plugins, Memory: agents.Memory}
	if n.cluster != nil {
		in, out := n.cluster.mesh.Traffic()
		own.Traffic = machine.Traffic{In: float64(in), Out: float64(out)}
	}
	usage := meter.Read(own)
	usage.Load.CPU, usage.Agents = agents.CPU, agents.Agents
	n.usage.Store(&usage)
	n.managers.Measured()
}
