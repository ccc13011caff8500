package simulation

import (
	"math/rand/v2"
	"time"

	"github.com/tsdlplatform/tsdl-platform/platform/internal/simulation/simnet"
)

// A fault begins on a host, and returns what mends it.
type fault struct {
	name  string
	begin func(*host, *rand.Rand) (mend func())
	// deadly says that it ends a process, everyHost that it strikes them all, and splits that it can make a
	// live node pass for dead.
	deadly, everyHost, splits bool
	// uneven says that a node which passes for dead may still reach some others.
	uneven bool
}

var faults = []fault{
	{name: "kill", begin: kill, deadly: true},
	{name: "restart", begin: restart, deadly: true},
	{name: "power cut", begin: cutPower, deadly: true},
	{name: "blackout", begin: blackOut, deadly: true, everyHost: true},
	{name: "partition", begin: partition, splits: true},
	{name: "partial partition", begin: partitionPartly, splits: true, uneven: true},
	{name: "delay", begin: delay, splits: true, uneven: true},
	{name: "full disk", begin: fillDisk},
	{name: "wrong date", begin: setWrongDate},
	{name: "restart with a wrong date", begin: restartWithWrongDate, deadly: true},
	{name: "shutdown", begin: shutDown},
	{name: "upgrade", begin: upgrade},
	{name: "rolling upgrade", begin: upgradeAll, everyHost: true},
}

func kill(h *host, _ *rand.Rand) func() {
	h.kill()
	return h.start
}

func restart(h *host, random *rand.Rand) func() {
	h.kill()
	time.Sleep(upTo(random, 200*time.Millisecond))
	h.start()
	return func() {}
}

// cutPower strikes at one of the next calls to the disk. Those take no time, so a cut at a time of the
// clock would never fall between a write and its sync.
func cutPower(h *host, random *rand.Rand) func() {
	p := h.process.Load()
	powerOff := func() {
		p.network.CutPower()
		p.cancel()
		h.cluster.notef("%s has lost power", h.name)
	}
	h.drive.KillAt(1+random.IntN(30), powerOff)
	return func() {
		h.drive.CutPower(random)
		if !p.dead() {
			powerOff()
		}
		time.Sleep(time.Millisecond)
		h.start()
	}
}

func blackOut(h *host, random *rand.Rand) func() {
	var mends []func()
	for _, i := range random.Perm(len(h.cluster.hosts)) {
		mends = append(mends, cutPower(h.cluster.hosts[i], random))
	}
	return func() {
		for _, mend := range mends {
			mend()
			time.Sleep(upTo(random, time.Second))
		}
	}
}

// spoilLinks gives each link to and from a host what choose returns.
func spoilLinks(h *host, choose func() simnet.Link) (mend func()) {
	set := func(link func() simnet.Link) {
		for _, other := range h.cluster.hosts {
			if other != h {
				h.cluster.network.SetLink(h.addr.Addr(), other.addr.Addr(), link())
				h.cluster.network.SetLink(other.addr.Addr(), h.addr.Addr(), link())
			}
		}
	}
	set(choose)
	return func() { set(func() simnet.Link { return simnet.Link{} }) }
}

func partition(h *host, _ *rand.Rand) func() {
	return spoilLinks(h, func() simnet.Link { return simnet.Link{Cut: true} })
}

// partitionPartly cuts some of a host's links, perhaps in one direction only.
func partitionPartly(h *host, random *rand.Rand) func() {
	return spoilLinks(h, func() simnet.Link { return simnet.Link{Cut: random.IntN(2) == 0} })
}

func delay(h *host, random *rand.Rand) func() {
	limit := pick(random, []time.Duration{30 * time.Millisecond, 200 * time.Millisecond, time.Second})
	return spoilLinks(h, func() simnet.Link { return simnet.Link{Delay: upTo(random, limit), Loss: 0.1} })
}

func fillDisk(h *host, _ *rand.Rand) func() {
	h.drive.SetFull(true)
	return func() { h.drive.SetFull(false) }
}

const year = 365 * 24 * time.Hour

var dateErrors = []time.Duration{-50 * year, -time.Hour, -4 * time.Second, 4 * time.Second, time.Hour, 5 * year}

func setWrongDate(h *host, random *rand.Rand) func() {
	wrong := pick(random, dateErrors)
	h.cluster.notef("the date of %s is off by %v", h.name, wrong)
	h.dateError.Store(int64(wrong))
	return func() { h.dateError.Store(0) }
}

func restartWithWrongDate(h *host, random *rand.Rand) func() {
	mend := setWrongDate(h, random)
	restart(h, random)
	return mend
}
