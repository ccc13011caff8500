// Slow is a build of the platform that plays a slow machine while it burns little CPU. The variable
// SLOW_SHARE gives its speed, as a share of one core.
package main

import (
	"os"
	"runtime"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/platform/cli"
	"github.com/tsdlplatform/tsdl-platform/platform/testdata/classes"
)

func main() {
	cli.Main(append(classes.All, agents.Define[Burn]("burn", "Works at each step, and checks that its input counts up by one."))...)
}

// core is the slow machine's only one. It keeps a schedule of its own, so that the delays of a busy
// real machine do not add up.
var core struct {
	sync.Mutex
	free time.Time
}

// book returns when the core finishes some work that is due at a time.
func book(due time.Time, work time.Duration) time.Time {
	core.Lock()
	defer core.Unlock()
	if due.After(core.free) {
		core.free = due
	}
	core.free = core.free.Add(work)
	return core.free
}

// Burn spends CPU time, and then waits until the slow machine would have finished.
type Burn struct {
	Work time.Duration `param:"work" doc:"The CPU time of a step."`

	N agents.In[int64] `input:"n" optional:"true"`

	OutLast  agents.Out[int64] `output:"last" doc:"The latest input."`
	OutSteps agents.Out[int64] `output:"steps"`
	OutJumps agents.Out[int64] `output:"jumps" doc:"The inputs that were not one more than the last."`

	Last  int64 `state:"last"`
	Steps int64 `state:"steps"`
	Jumps int64 `state:"jumps"`

	share float64
}

func (b *Burn) Start(agents.Env) (err error) {
	b.share, err = strconv.ParseFloat(os.Getenv("SLOW_SHARE"), 64)
	return err
}

func (b *Burn) Step(tick agents.Tick) error {
	done := book(tick.Time(), time.Duration(float64(b.Work)/b.share))
	runtime.LockOSThread()
	for began, spent := threadTime(), time.Duration(0); spent < b.Work; {
		spent = threadTime() - began
	}
	runtime.UnlockOSThread()
	time.Sleep(time.Until(done))

	if b.N.Get() != b.Last+1 {
		b.Jumps++
	}
	b.Last, b.Steps = b.N.Get(), b.Steps+1
	b.OutLast.Set(b.Last)
	b.OutSteps.Set(b.Steps)
	b.OutJumps.Set(b.Jumps)
	return nil
}

func threadTime() time.Duration {
	var now unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now); err != nil {
		panic(err)
	}
	return time.Duration(now.Nano())
}
