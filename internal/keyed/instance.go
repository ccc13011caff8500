package keyed

import (
	"errors"
	"hash/fnv"
	"log/slog"
	"math"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/batch"
	"github.com/tsdlplatform/tsdl-platform/internal/cell"
	"github.com/tsdlplatform/tsdl-platform/internal/host"
	"github.com/tsdlplatform/tsdl-platform/internal/instant"
	"github.com/tsdlplatform/tsdl-platform/internal/port"
	"github.com/tsdlplatform/tsdl-platform/internal/state"
)

// An instance is the agent of one key. What every sample touches comes last, next to the rest of its block.
type instance struct {
	// On a 32-bit machine too, the agent that follows is aligned for atomic access, like one that is allocated alone.
	_     [0]atomic.Int64
	group *group
	timer instant.Instant
	// restore is the state that it starts again from.
	restore []byte
	// kept is what its agent could not take of that state.
	kept  *state.Kept
	woken atomic.Bool
	// place is one more than its index among the timers, or zero.
	place int32

	// older and newer link the instances by their last use, which was number used at the time seen.
	older, newer *instance
	used         uint64
	// seen, and last for its last step, are on the group's running time.
	seen, last time.Duration
	// bits or text is its key.
	bits uint64
	text string
	// agent is nil until its first step, and after a failure.
	agent agents.Agent
	slots []slot
	flags flags
	// short holds the bytes of its text, if they fit.
	short [22]byte
}

type flags uint16

// The flags up to savedFlags are kept in checkpoints.
const (
	// A ghost is a key of the census, as it is saved. No instance has this flag.
	ghost flags = 1 << iota
	stepped
	// An instance that is stopped has failed for good or finished, and one that is down has failed
	// and starts again with its next sample.
	stopped
	down
	// awake is woken, as it is saved.
	awake
	listed
	// An instance is due in this instant, and sampled if that is not just for a timer.
	due
	sampled
	unflushed
	// A dirty instance has changed since the last checkpoint, and a stored one is in it.
	dirty
	stored
	evicted
	// receiving says that it has had an inbox.
	receiving
	// housed says that the room for an agent in its block has been used.
	housed

	savedFlags = stepped | stopped | down
)

// A slot holds one of an instance's values.
type slot struct {
	bits uint64
	time int64
	bulk *bulk
	// flags are those of a cell, where Written says that it is fresh, and Dated that bulk has its own time.
	flags cell.Flags
}

type bulk struct {
	text   string
	floats []float64
	date   int64
}

// A slotType names a slot, so that a changed model finds its values again.
type slotType struct {
	Name  string
	Kind  uint8
	Input bool
}

func (s *slot) store(c *cell.Cell) {
	s.time, s.flags = c.Time, c.Flags&(cell.Missing|cell.Stale|cell.Forced)
	if c.Kind < cell.String {
		s.bits = bitsOf(c)
		return
	}
	if s.bulk == nil {
		s.bulk = new(bulk)
	}
	s.bulk.text, s.bulk.floats = c.Text, append(s.bulk.floats[:0], c.Floats...)
}

func (s *slot) load(c *cell.Cell) {
	c.Time, c.Flags, c.Stamp = s.time, s.flags&^(cell.Written|cell.Dated), 0
	switch {
	case c.Kind < cell.String:
		setBits(c, s.bits)
	case s.bulk == nil:
		c.Text, c.Floats = "", nil
	default:
		c.Text, c.Floats = s.bulk.text, s.bulk.floats[:len(s.bulk.floats):len(s.bulk.floats)]
	}
}

// setDate gives the value that was just stored its sample's own time. Only users see that.
func (s *slot) setDate(date int64) {
	if s.bulk == nil {
		s.bulk = new(bulk)
	}
	s.bulk.date, s.flags = date, s.flags|cell.Dated
}

// date returns the value's own time, or zero.
func (s *slot) date() int64 {
	if s.flags&cell.Dated == 0 {
		return 0
	}
	return s.bulk.date
}

func bitsOf(c *cell.Cell) uint64 {
	switch {
	case c.Kind == cell.Float:
		return math.Float64bits(c.Float)
	case c.Kind == cell.Int:
		return uint64(c.Int)
	case c.Bool:
		return 1
	}
	return 0
}

func setBits(c *cell.Cell, bits uint64) {
	switch c.Kind {
	case cell.Float:
		c.Float = math.Float64frombits(bits)
	case cell.Int:
		c.Int = int64(bits)
	default:
		c.Bool = bits != 0
	}
}

// add puts a key in the table, without an agent yet.
func (g *group) add(key *cell.Cell) *instance {
	e := g.block.allocate()
	e.group, e.timer = g, instant.Never
	for i := range e.slots {
		e.slots[i].flags = cell.Missing
	}
	g.table.add(key, e)
	return e
}

// start gives an instance an agent, in the state that it has to restore.
func (g *group) start(e *instance) {
	if e.flags&stopped != 0 {
		return
	}
	if g.shared != nil {
		e.agent, e.flags = g.shared, e.flags&^down
		return
	}
	cells := g.prototype.Cells
	g.blank = false
	for i := range cells {
		cells[i] = cell.Cell{Kind: cells[i].Kind, Flags: cell.Missing}
	}
	agent, kept, err := g.newAgent(e)
	if starter, ok := agent.(agents.Starter); ok && err == nil {
		err = host.Guard(func() error { return starter.Start(e) })
	}
	e.flags &^= down
	if err != nil {
		e.closeInbox(true)
		e.flags |= down
		g.fail(e, err)
		return
	}
	if e.agent, e.kept = agent, kept; g.formulas {
		g.shared = agent
	}
	for i := range cells {
		if s := &e.slots[g.firstAttribute+i]; cells[i].Flags&cell.Written != 0 && s.flags&cell.Missing != 0 {
			cells[i].Commit(0, g.tick.UnixNano, 0)
			s.store(&cells[i])
			g.inUse = max(g.inUse, i+1)
		}
	}
	for _, name := range g.prototype.Unwritten() {
		i := slices.IndexFunc(g.slots, func(s slotType) bool { return s.Name == name && !s.Input })
		e.slots[i].flags |= cell.Stale
	}
}

// failStep makes an instance's attributes stale, with the values that they had before the step.
func (g *group) failStep(e *instance, err error) {
	g.blank = false
	for i := range g.prototype.Cells {
		e.slots[g.firstAttribute+i].flags |= cell.Stale
	}
	if _, badSample := errors.AsType[agents.SampleError](err); !badSample || !g.policy.Skip || isFatal(err) {
		g.fail(e, err)
		return
	}
	g.env.Skip(1)
	if g.failures.First == nil {
		g.failures.First = batch.KeyError(new(g.table.key(e)), err)
	}
}

// fail applies the agent's policy to one instance.
func (g *group) fail(e *instance, err error) {
	g.note(e, err)
	if !g.policy.Restart && !g.policy.Stop && e.agent != nil {
		return
	}
	if agent := e.agent; agent != nil {
		e.agent = nil
		_ = g.prototype.Dismiss(agent) // the failure that led here is the one to report
		e.closeInbox(true)
	}
	e.flags |= down
	if g.policy.Stop {
		e.flags |= stopped
	}
	g.timers.set(e, instant.Never)
}

func isFatal(err error) bool {
	_, fatal := errors.AsType[agents.FatalError](err)
	return fatal
}

// dismiss closes an instance's agent.
func (g *group) dismiss(e *instance) {
	agent := e.agent
	if _, closes := agent.(agents.Closer); closes || agent != nil && g.flushes {
		g.load(e)
		if err := g.prototype.Dismiss(agent); err != nil {
			g.note(e, err)
		}
	}
	e.agent = nil
	if !g.env.Continues() {
		e.closeInbox(false)
	}
}

// An instance is its agent's [agents.Env].

func (e *instance) Model() string        { return e.group.env.Model() }
func (e *instance) Name() string         { return e.group.Name }
func (e *instance) Shape() *agents.Shape { return e.group.prototype.Shape() }
func (e *instance) Origin() time.Time    { return e.group.env.Origin() }
func (e *instance) Log() *slog.Logger    { return e.group.env.Log().With("key", e.keyText()) }
func (e *instance) Durable() bool        { return e.group.env.Durable() }
func (e *instance) Continues() bool      { return e.group.env.Continues() }
func (e *instance) Lease() time.Duration { return e.group.env.Lease() }
func (e *instance) Ending() bool         { return e.group.env.Ending() }
func (e *instance) Drop(n int)           { e.group.env.Drop(n) }
func (e *instance) Skip(n int)           { e.group.env.Skip(n) }
func (e *instance) Late(n int)           { e.group.env.Late(n) }
func (e *instance) Outage(err error)     { e.group.env.Outage(err) }
func (e *instance) Wrote(path string)    { e.group.env.Wrote(path) }

// Replays holds only for an instance that is being restored together with its group.
func (e *instance) Replays() bool { return e.group.saved != nil && e.group.env.Replays() }

func (e *instance) keyText() string { return port.ValueOf(new(e.group.table.key(e))).String() }

func (e *instance) Seed() uint64 {
	hash := fnv.New64a()
	hash.Write([]byte(strconv.FormatInt(e.group.run.Seed, 10) + "/" + e.group.Name + "/" + e.keyText()))
	return hash.Sum64()
}

func (e *instance) Wake() {
	if e.woken.Swap(true) {
		return
	}
	wakes := &e.group.wakes
	wakes.Lock()
	wakes.list = append(wakes.list, e)
	wakes.any.Store(true)
	wakes.Unlock()
	e.group.env.Wake()
}

func (e *instance) WakeAt(elapsed time.Duration) {
	// At the same time, only a restored timer knows its index.
	if g := e.group; e.timer.Time != int64(elapsed) {
		g.timers.set(e, instant.Max(instant.Instant{Time: int64(elapsed)}, instant.End(g.Head.Queue.At, g.run.Rounds).Next()))
	}
}

func (e *instance) SetTime(t time.Time) { e.group.date = host.DateOf(t) }

func (e *instance) CancelWake() { e.group.timers.set(e, instant.Never) }

func (e *instance) Finish() {
	e.flags |= stopped
	e.CancelWake()
}
