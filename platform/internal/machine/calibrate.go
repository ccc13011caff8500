package machine

import (
	"math"
	"sync"
	"sync/atomic"
	"time"
)

const (
	trials     = 64
	trialSteps = 100_000
	// stepOperations is the work in one step of a trial: three shifts, and three exclusive ors.
	stepOperations = 6
)

// outcome keeps the compiler from leaving the work out.
var outcome atomic.Uint64

// calibrate returns the operations a second of one core. An operation is one integer instruction
// that waits for the one before, so it is about a clock cycle. The best of many short trials is one
// that nothing has interrupted.
var calibrate = sync.OnceValue(func() float64 {
	best, x := time.Duration(math.MaxInt64), uint64(1)
	for range trials {
		steps, began := 0, time.Now()
		for steps == 0 || time.Since(began) == 0 { // a coarse clock needs more
			for range trialSteps {
				x ^= x << 13
				x ^= x >> 7
				x ^= x << 17
			}
			steps++
		}
		best = min(best, max(time.Since(began)/time.Duration(steps), 1))
	}
	outcome.Store(x)
	return trialSteps * stepOperations / best.Seconds()
})
