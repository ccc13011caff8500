package main

import (
	"fmt"
	"os"
	"time"
)

// liveLoops runs the control loops in real time, on a node with default settings.
func liveLoops(b *bench) error {
	length := sized(b, 15*time.Second, time.Second)
	r, err := runRecorded(b, model("m", loopsOf(0, loopCount)), "smooth0", length)
	if err != nil {
		return err
	}
	floor, err := pacedCores(b, newHandLoops(loopCount), loopPeriod, length/3)
	b.report(
		row{
			measure: fmt.Sprintf("CPU for %d control loops at %v, with checkpoints and history", loopCount, loopPeriod),
			figure:  fmt.Sprintf("%.4f core, %.1f times", r.cores, r.cores/floor), peer: fmt.Sprintf("hand-written Go that stores nothing, %.4f core", floor),
			target: "half of what it was before tuning",
		},
		row{measure: "missed ticks", figure: grouped(r.missed), peer: grouped(r.steps) + " steps a second", target: "0", met: met(r.missed == 0)},
	)
	return err
}

// pacedCores returns the share of a core that a program takes in real time.
func pacedCores(b *bench, program handWritten, period, length time.Duration) (float64, error) {
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	began := time.Now()
	before, err := cpuTime(os.Getpid())
	if err != nil {
		return 0, err
	}
	for elapsed := time.Duration(0); elapsed < length; elapsed += period {
		if err := b.ctx.Err(); err != nil {
			return 0, err
		}
		<-ticker.C
		program.instant(elapsed)
	}
	after, err := cpuTime(os.Getpid())
	return (after - before).Seconds() / time.Since(began).Seconds(), err
}
