package host

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/outbox"
)

// maxFiles bounds the files that one agent lists in a summary.
const maxFiles = 100

// A Scheduler receives an agent's requests for steps.
type Scheduler interface {
	// Woken is called, from any goroutine, when TakeWake or TakeArrival would return true.
	Woken()
	// Asked is called from within Step when Timer, Date or Finished has changed.
	Asked()
	// Ending answers [agents.Env.Ending].
	Ending() bool
}

// A Timer is a request made with [agents.Env.WakeAt] or withdrawn with CancelWake.
type Timer struct {
	Elapsed time.Duration
	// Changed is set by either call, and Set only by WakeAt.
	Changed, Set bool
}

// Notes are what an agent has told its Env about itself.
type Notes struct {
	// Dropped, Skipped, Late and Outages count since the notes were last taken.
	Dropped, Skipped, Late, Outages uint64
	// Outage is the present outage, if any.
	Outage string
	// Files were written since the notes were last taken.
	Files []string
}

// signals is the part of an Instance that the agent changes through its Env.
type signals struct {
	// Timer is the latest request. The scheduler zeroes it once it has taken note.
	Timer Timer
	// Following is nil unless the agent follows its outbox.
	Following *Following
	// Date is what the step under way has given to SetTime, in Unix nanoseconds. The scheduler zeroes it.
	Date int64
	// Fleeting and PassesAlarms are set by the scheduler, for [connector.Config].
	Fleeting, PassesAlarms atomic.Bool

	woken, arrived atomic.Bool
	leaseEnd       atomic.Pointer[time.Time]
	mu             sync.Mutex
	scheduler      Scheduler
	// notes is nil until the agent has noted anything.
	notes *notebook
}

// A notebook holds an agent's notes, and the times of its outages.
type notebook struct {
	Notes
	// outageTime adds up the outages that have ended.
	outageBegan time.Time
	outageTime  time.Duration
}

// Attach sends the agent's requests to s from now on. Earlier ones are still pending. It ends the
// pause that the connectors took when the last lane halted.
func (in *Instance) Attach(s Scheduler) {
	if s != nil && in.connectors != nil {
		in.connectors.Pause(false)
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	in.scheduler = s
}

// TakeWake reports whether the agent has called Wake since the last call of TakeWake.
func (in *Instance) TakeWake() bool { return in.woken.Swap(false) }

// TakeNotes returns the notes, and resets their counters.
func (in *Instance) TakeNotes() Notes {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.notes == nil {
		return Notes{}
	}
	notes := in.notes.Notes
	in.notes.Notes = Notes{Outage: notes.Outage}
	return notes
}

// env shows an Instance to its agent.
type env struct{ in *Instance }

func (e env) Model() string        { return e.in.run.Model }
func (e env) Name() string         { return e.in.Spec.Name }
func (e env) Shape() *agents.Shape { return e.in.Shape() }
func (e env) Origin() time.Time    { return e.in.run.Origin }
func (e env) Durable() bool        { return e.in.run.Durable }
func (e env) Replays() bool        { return e.in.Spec.Replay }
func (e env) Continues() bool      { return e.in.continues.Load() }
func (e env) Log() *slog.Logger    { return e.in.log.With("agent", e.Name()) }

// Outboxes gives the agents of a run their outboxes.
type Outboxes interface {
	// Keeper returns nil for an agent that can have none.
	Keeper(agent string) outbox.Keeper
}

// Outbox serves [outbox.Of].
func (e env) Outbox() outbox.Keeper {
	if e.in.run.Outboxes == nil {
		return nil
	}
	if k := e.in.run.Outboxes.Keeper(e.Name()); k != nil {
		return keeper{k, e}
	}
	return nil
}

// OutboxIdentity serves [outbox.IdentityOf].
func (e env) OutboxIdentity() outbox.Identity {
	k, _ := e.Outbox().(keeper)
	identity, _ := k.Keeper.(outbox.Identity)
	return identity
}

func (e env) Seed() uint64 {
	hash := fnv.New64a()
	fmt.Fprintf(hash, "%d/%s", e.in.run.Seed, e.Name())
	return hash.Sum64()
}

func (e env) Wake() { e.raise(&e.in.woken) }

// Wake asks for a step, as if the agent had.
func (in *Instance) Wake() { env{in: in}.Wake() }

// raise sets a flag, and tells the scheduler unless it was set already.
func (e env) raise(flag *atomic.Bool) {
	if flag.Swap(true) {
		return
	}
	e.in.mu.Lock()
	s := e.in.scheduler
	e.in.mu.Unlock()
	if s != nil {
		s.Woken()
	}
}

func (e env) WakeAt(elapsed time.Duration) {
	e.in.Timer = Timer{Elapsed: elapsed, Changed: true, Set: true}
	e.asked()
}

func (e env) CancelWake() {
	e.in.Timer = Timer{Changed: true}
	e.asked()
}

func (e env) Finish() {
	e.in.Finished = true
	e.asked()
}

func (e env) SetTime(t time.Time) {
	e.in.Date = DateOf(t)
	e.asked()
}

// DateOf returns a time in Unix nanoseconds, but never zero, which stands for none.
func DateOf(t time.Time) int64 { return cmp.Or(t.UnixNano(), 1) }

func (e env) Ending() bool { return e.in.scheduler != nil && e.in.scheduler.Ending() }

// asked needs no lock, because it runs on the goroutine that calls Attach.
func (e env) asked() {
	if e.in.scheduler != nil {
		e.in.scheduler.Asked()
	}
}

func (e env) Drop(n int) { e.note(func(notes *Notes) { notes.Dropped += uint64(max(n, 0)) }) }
func (e env) Skip(n int) { e.note(func(notes *Notes) { notes.Skipped += uint64(max(n, 0)) }) }
func (e env) Late(n int) { e.note(func(notes *Notes) { notes.Late += uint64(max(n, 0)) }) }

func (e env) Outage(err error) {
	var before, now string
	if err != nil {
		now = e.in.conceal(err.Error())
	}
	e.note(func(notes *Notes) {
		before, notes.Outage = notes.Outage, now
		if before == "" && now != "" {
			notes.Outages++
			e.in.notes.outageBegan = time.Now()
		} else if before != "" && now == "" {
			e.in.notes.outageTime += time.Since(e.in.notes.outageBegan)
		}
	})
	if observer := e.in.run.Observer; observer != nil && (before == "") != (now == "") {
		observer.Outage(e.Name(), now)
	}
	switch {
	case before == "" && now != "":
		e.Log().Warn("outage", "cause", now)
	case before != "" && now == "":
		e.Log().Info("the outage is over")
	}
}

func (e env) Wrote(path string) {
	path = e.in.conceal(path)
	e.note(func(notes *Notes) {
		if len(notes.Files) < maxFiles && !slices.Contains(notes.Files, path) {
			notes.Files = append(notes.Files, path)
		}
	})
}

func (e env) note(change func(*Notes)) {
	e.in.mu.Lock()
	defer e.in.mu.Unlock()
	if e.in.notes == nil {
		e.in.notes = new(notebook)
	}
	change(&e.in.notes.Notes)
}

// TakeOutageTime returns the length of the outages that have ended since the last call.
func (in *Instance) TakeOutageTime() (d time.Duration) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.notes != nil {
		d, in.notes.outageTime = in.notes.outageTime, 0
	}
	return d
}
