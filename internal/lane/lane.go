package lane

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/cell"
	"github.com/tsdlplatform/tsdl-platform/internal/host"
)

// An exchange ends after this long, so that samples, commands and reports keep moving.
const (
	virtualBudget = 4 * time.Millisecond
	realBudget    = 500 * time.Microsecond
	// clockWork is about how many steps pass between two readings of the clock in virtual time.
	clockWork = 4096
)

// A Lane is the [Runner] for agents in this process.
type Lane struct {
	run  host.Run
	wake func()

	// nodes lists the members and the feeds that they wait for, in the order of stepping.
	// due flags those that the instant has yet to visit, and ends with a spare flag.
	nodes   []node
	due     []byte
	members []member
	feeds   []*feed
	agenda  agenda
	// exports lists the exported members, and upstream also whatever can trigger them.
	exports, upstream []*member
	finite, flushers  []*member
	// closers are the members that have a last step to take.
	closers []*member
	// followers step as their outboxes say, and arrived lists those that do in the instant under way.
	followers, arrived []*member
	guarded            bool // whether any member has a timeout
	// needsLease says that a member relies on the lane not to step it without a lease.
	needsLease bool

	frame    cell.Frame
	start    int64
	begun    bool
	opened   int64   // the time of the first exchange
	ticked   bool    // whether a clock ticks in the instant under way
	at       Instant // the instant under way, or the last one
	passed   Instant // the latest instant begun, which is after at while a late sample is handled
	next     int     // the node at which the instant goes on; negative between instants
	pending  []*source
	reach    Instant
	lastWake Instant
	// unixNano and elapsed are as in the ticks of the instant under way, unless that is irregular.
	unixNano int64
	elapsed  time.Duration
	// irregular says that the instant is a late one or, in real time, not the first of its time. Only the general
	// path then keeps the positions of members exact.
	irregular bool

	// The latest request's limits, and what it left to do.
	end, filesEnd          Instant
	lease                  int64
	final, throttle, pause bool
	commands               []Command
	mail                   []Mail
	report, save           bool
	// secured is as in the latest request.
	secured int64

	// The real clock: base at the time read, and now at the latest reading. With a journal, now stands still while the lane steps.
	base, now int64
	read      time.Time
	// waiting is the instant that became due at since, in real time.
	waiting  Instant
	since    int64
	lateness *histogram
	flushed  int64
	// probing says that all steps are timed, as they have been since probed.
	probing    bool
	probed     int64
	probesLeft int
	slowStep   time.Duration
	// meters is nil until the lane is first asked to measure, and turn is the member chosen last.
	meters []meter
	turn   int

	// isolating is how long the lane stands still, so that a member can be moved to a lane of its own.
	// gaveUp says that its sole member could not restart for the samples that were left at the end.
	isolating int64
	gaveUp    bool
	// date is the own time of what the step under way writes, or zero.
	date int64
	// registers are those of the formula that is being calculated.
	registers [cell.Registers]float64
	// before holds a guarded member's attributes during its step.
	before []cell.Cell

	// journal is nil unless the lane is recorded or replayed, and script unless it is replayed.
	journal *journal
	script  *script

	// What the exchange under way has produced.
	resp    *Response
	chunks  []Chunk
	emitted int
	// yield asks for the exchange to end after the instant under way, and yielded says that it has.
	yield, yielded bool

	// captured holds the samples for the history, if capturing. Visited is the first of the nodes that are being stepped.
	capturing bool
	captured  []byte
	visited   int

	// call shows the guarded call under way to other goroutines.
	call   atomic.Uint64
	serial uint32

	wakes struct {
		sync.Mutex
		members []*member
		any     atomic.Bool
		// quiet is set during an exchange, which finds the wakes by itself.
		quiet atomic.Bool
	}
	spare []*member
}

// Exchange implements [Runner].
func (l *Lane) Exchange(req *Request, resp *Response) error {
	*resp = Response{Flows: resp.Flows[:0], Hungry: resp.Hungry[:0], Full: resp.Full[:0], Due: Never.Time}
	l.resp, l.emitted, l.yield, l.yielded = resp, 0, false, false
	if err := l.setClock(req); err != nil {
		return err
	}
	l.wakes.quiet.Store(true)
	if err := l.accept(req); err != nil {
		return err
	}
	err := l.survive(func() {
		if l.advance(); l.journal != nil {
			l.stopStepping(l.yielded)
		}
		l.flush()
		l.awaitQueues()
		if l.next < 0 {
			l.serve()
		}
	})
	if err != nil {
		return err
	}
	l.wakes.quiet.Store(false)
	if resp.Saved && req.Pause {
		// The agents may go on in another lane, so a wake that the snapshots lack stays with them.
		if l.wakes.any.Load() {
			resp.Due = 0
		}
	} else if l.takeWakes() {
		resp.Due = 0
	}
	if req.Settle {
		l.pauseQueues()
	}
	if req.Measure && !l.run.Virtual {
		l.endRound()
	}
	if l.respond(); l.journal != nil {
		l.closeJournal(req)
	}
	return l.damage()
}

func (l *Lane) accept(req *Request) error {
	l.end, l.final, l.pause = req.End, req.Final, req.Pause
	l.acceptLease(req.Lease)
	l.acceptSecured(req.Secured)
	l.report, l.save = l.report || req.Report, l.save || req.Save
	for _, c := range req.Commands {
		if c.Member < 0 || c.Member >= len(l.members) {
			return errors.New("a command names no member of the lane")
		}
	}
	if err := l.post(req.Mail); err != nil {
		return err
	}
	l.commands = append(l.commands, req.Commands...)
	if !l.begun {
		l.start = req.Start
		if err := l.survive(l.begin); err != nil {
			return err
		}
	}
	if s := l.script; s != nil {
		image := s.image
		if s.pause, s.image = req.Pause, nil; image != nil {
			if err := l.adopt(image); err != nil {
				return fmt.Errorf("read a lane's image: %w", err)
			}
		}
	}
	if released := l.throttle && !req.Throttle; released {
		for i := range l.members {
			l.unpark(&l.members[i], MinInstant)
		}
	}
	l.throttle = req.Throttle
	l.scheduleLastSteps(req.FilesEnd)
	for i := range req.Flows {
		flow := &req.Flows[i]
		if flow.Index < 0 || flow.Index >= len(l.feeds) {
			return errors.New("a flow names no import of the lane")
		}
		l.receive(l.feeds[flow.Index], flow)
	}
	return nil
}

// acceptLease passes the lease on to the agents, whose goroutines outlast the exchange.
func (l *Lane) acceptLease(end int64) {
	if end == l.lease && l.begun {
		return
	}
	left := agents.Forever
	if end != 0 {
		left = time.Duration(end - l.readClock())
	}
	l.lease = end
	for i := range l.members {
		l.members[i].in.SetLease(left)
	}
}

// advance steps through instants until one has to wait, or the exchange has lasted long enough.
func (l *Lane) advance() {
	for panicked := true; panicked; {
		panicked = l.advanceUntilPanic()
	}
}

func (l *Lane) advanceUntilPanic() (panicked bool) {
	defer func() {
		cause := recover()
		if panicked = cause != nil; !panicked {
			return
		}
		if _, ok := cause.(abandoned); ok || l.next < 0 {
			panic(cause)
		}
		l.rescue(host.Panicked(cause))
	}()
	// The clock is read after every stride of instants, which grows while they are quick.
	budget, stride, maxStride := realBudget, 1, 1
	if l.run.Virtual {
		budget, maxStride = virtualBudget, max(clockWork/(len(l.nodes)+4), 1)
		if l.guarded {
			maxStride = min(maxStride, 32)
		}
	}
	for left, read := 1, l.now; ; {
		if l.next < 0 {
			if len(l.commands)+len(l.mail) > 0 {
				l.obey()
				l.deliver()
			}
			if !l.beginInstant() {
				return false
			}
		}
		began := max(read, l.now)
		if !l.visit() {
			return false
		}
		l.endInstant()
		left--
		if left == 0 {
			stride, read = min(2*stride, maxStride), l.readClock()
			left, l.yield = stride, read-l.base > int64(budget) || l.yield
			if l.script != nil {
				l.yield = l.script.yields()
			} else if !l.run.Virtual {
				l.noteInstant(time.Duration(read - began))
			}
		}
		if l.yield {
			l.resp.Due, l.yielded = 0, true
			return false
		}
	}
}

// setClock takes the request's time, and begins the exchange's journal.
func (l *Lane) setClock(req *Request) error {
	expected := req.Now
	if l.script == nil {
		read := time.Now()
		expected, l.read = l.base+int64(read.Sub(l.read)), read
	}
	l.base, l.now, l.frame.Skew = req.Now, req.Now, int64(req.Skew)
	if l.journal != nil {
		if err := l.openJournal(req); err != nil {
			return err
		}
	}
	if l.begun && req.Now-expected >= int64(longGap) {
		l.leap(expected)
	}
	return nil
}

// leap leaves a gap where the clock has leapt from a time, to join a cluster's.
func (l *Lane) leap(from int64) {
	if l.recording() {
		l.journal.add(entry{kind: entryLeap, value: from})
	}
	for i := range l.members {
		l.addGap(&l.members[i], Gap{From: from, To: l.now})
	}
}

// readClock returns the present. A lane without a journal goes by it from now on.
func (l *Lane) readClock() int64 {
	if l.script != nil {
		return l.now
	}
	now := l.base + int64(time.Since(l.read))
	if l.journal == nil {
		l.now = now
	}
	return now
}

// serve does what was asked for at a boundary between instants.
func (l *Lane) serve() {
	l.obey()
	l.deliver()
	if l.save {
		l.settleConnectors()
		l.takeWakes()
		l.save, l.resp.Saved, l.resp.Snapshots, l.resp.Changes = false, true, l.snapshots(), l.changes()
		for set := range l.connectors {
			set.Checkpoint(l.base)
			l.resp.Owes = l.resp.Owes || set.Owes()
		}
	}
	if l.report {
		l.report, l.resp.Reported, l.resp.Reports = false, true, l.reports()
	}
}

func (l *Lane) respond() {
	resp := l.resp
	for _, m := range l.finite {
		l.announce(m)
		resp.Reading = resp.Reading || !m.over()
	}
	resp.Passed, resp.Reach, resp.Between = l.passed, l.reach, l.next < 0
	if !resp.Between && l.final && !l.at.Before(l.end) {
		resp.Done = true
	}
	for i, f := range l.feeds {
		switch full := f.backlog >= QueueLimit || f.bytes >= QueueByteLimit; {
		case full && !f.full:
			resp.Full, f.full = append(resp.Full, i), true
		case !full && f.full:
			resp.Hungry, f.full = append(resp.Hungry, i), false
		}
	}
	l.publish()
}

// Virtual reports whether the lane runs in virtual time.
func (l *Lane) Virtual() bool { return l.run.Virtual }

// Busy implements [Runner].
func (l *Lane) Busy(context.Context) (Call, error) {
	call := l.call.Load()
	return Call{Serial: uint32(call >> 32), Member: int(uint32(call))}, nil
}

// Close implements [Runner].
func (l *Lane) Close() {
	for i := range l.members {
		l.members[i].in.Attach(nil)
	}
}
