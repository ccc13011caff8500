package driver

import (
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"

	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/clock"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/link"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/task"
)

// An exchange holds what one drive keeps from one round with its lane to the next.
type exchange struct {
	*Driver
	// turn guards the other fields. The drive's goroutine holds it, except while it sleeps: see partner.go.
	turn  sync.Mutex
	req   lane.Request
	resp  lane.Response
	alarm *clock.Alarm
	// begun says that the request is yet to be answered, and halt that it tells the lane to halt.
	begun, halt bool
	// idle says that the next exchange waits for a wake, and ended that there is none. Then err is the drive's result.
	idle, ended bool
	err         error
	// quick is nil unless the lane is a partner.
	quick lane.QuickRunner
	// streams is the driver's outlets, and patient lists those that can hold the lane back.
	streams map[int]*link.Stream
	patient []*link.Stream
	asked   lane.Instant
	// stage is nil unless the lane is the merger of a task agent.
	stage *task.Stage
	// opening says that the lane is to give its snapshots before it steps.
	opening bool
	// closing says that the lane is done, and only has to report.
	closing bool
	// awaiting says that the lane is kept from its end, for the sake of a producer that fails over.
	awaiting bool
	// lapsedAt is the time for the exchange's lapses, which rises even on a coarse clock.
	lapsedAt int64
	// capture is nil unless the lane has a history.
	capture *capture
	// local says that the lane is in this process.
	local bool
}

// errHalted ends a drive whose agents go on in other lanes.
var errHalted = errors.New("halted")

// drive exchanges with an open lane until it is done, halted or lost.
func (d *Driver) drive(runner lane.Runner) (err error) {
	x := &exchange{Driver: d, req: lane.Request{Start: d.start}, asked: lane.MinInstant}
	x.alarm = d.services.NewAlarm(d.Wake)
	defer x.alarm.Close()
	if m := d.Members[0]; m.Agent.Tasks != nil {
		tasks := task.Agent{Source: d.imports[0].Reader, Import: d.plan.Imports[0], Wake: d.Wake, Tally: m.Status.Tasks()}
		tasks.Former = d.services.Former.of(tasks.Import.Agent)
		if x.stage, err = d.services.OpenStage(m.Agent, tasks); err != nil {
			return err
		}
		defer x.stage.Close()
	}
	_, x.local = runner.(*lane.Lane)
	x.capture, x.opening = d.openCapture(runner), d.LacksParts()
	x.turn.Lock() // for good, once the drive has ended
	x.becomePartner(runner)
	for !x.ended {
		if !x.begun {
			x.begin()
		}
		if x.finish(runner.Exchange(&x.req, &x.resp)); x.idle {
			x.sleep()
		}
	}
	return x.err
}

// begin comes before each exchange.
func (x *exchange) begin() {
	x.halt, x.begun, x.idle = x.prepare(), true, false
	x.exchanges.Add(1)
}

// finish comes after each exchange. It may leave the drive idle, or ended.
func (x *exchange) finish(err error) {
	x.begun = false
	if !errors.Is(err, lane.ErrAbandoned) {
		x.exchanges.Add(1)
	}
	if err != nil {
		x.ended, x.err = true, err
		return
	}
	imaged := x.tape != nil && x.tape.Exchange(&x.req, &x.resp)
	partner := x.borrowTurn()
	if x.deliver(); imaged {
		x.recordImage()
	}
	x.decide()
	if partner != nil {
		partner.useTurn(x.idle)
	}
}

// decide works out what comes after a response.
func (x *exchange) decide() {
	if x.awaiting {
		x.resp.Due = min(x.resp.Due, x.req.Now+int64(failoverPoll))
	}
	switch s, resp := x.services, &x.resp; {
	case x.halt && resp.Saved && resp.Reported:
		x.ended, x.err = true, errHalted
	case resp.Done && (resp.Reported && x.closing || !resp.Between):
		x.ended = true
	case resp.Done:
		x.closing = true
	case x.opening:
		x.opening = false
	case resp.Due == 0 || x.pending():
	case resp.Due == lane.Never.Time:
		x.idle = true
	default:
		if wait := time.Duration(resp.Due - s.Clock.Now()); wait > 0 {
			x.alarm.Set(wait, x.clocked && !s.Run.Virtual)
			x.idle = true
		}
	}
}

func (x *exchange) sleep() {
	x.waiting.Store(!x.resp.Sending)
	x.turn.Unlock()
	<-x.wake
	x.turn.Lock()
	x.waiting.Store(false)
}

// Waiting reports whether the lane has nothing to do or to send, until some input, its time or its lease comes.
func (d *Driver) Waiting() bool { return d.waiting.Load() }

// source returns where the samples of an import come from.
func (x *exchange) source(in *inlet) task.Source {
	if x.stage != nil {
		return x.stage
	}
	return in.Reader
}

// prepare fills in the request, and reports whether the lane is to halt.
func (x *exchange) prepare() (halt bool) {
	s, req := x.services, &x.req
	select {
	case <-x.wake:
	default:
	}
	x.mu.Lock()
	cut := x.takeCut()
	given, asked := x.orders, x.Driver.asked
	req.Secured, req.Settle = x.secured, x.settled != nil
	x.orders, given.commands = orders{halt: given.halt, saveAt: given.saveAt}, x.sendAmendment(given.commands)
	if given.rerouted || x.streams == nil {
		x.streams, x.patient = maps.Clone(x.outlets), nil
		for member, stream := range x.streams {
			if s.Run.Virtual || x.plan.Members[member].CanWait {
				x.patient = append(x.patient, stream)
			}
		}
	}
	x.mu.Unlock()
	x.askUpstream(asked)

	req.Flows = req.Flows[:0]
	for i := range x.imports {
		in := &x.imports[i]
		if in.full || !x.source(in).News() || cut && in.Triggers {
			continue
		}
		if n := len(req.Flows); n < cap(req.Flows) {
			req.Flows = req.Flows[:n+1] // reuses that element's chunks
		} else {
			req.Flows = append(req.Flows, lane.Flow{})
		}
		flow := &req.Flows[len(req.Flows)-1]
		flow.Index = i
		x.source(in).Take(flow)
		in.lost, in.mark = flow.Lost, flow.Mark
		if in.watch != nil {
			in.watch.feed(flow)
		}
		for j := range flow.Chunks {
			if flow.Chunks[j].Layout != in.layout {
				s.Former.transcode(&flow.Chunks[j], &x.plan.Imports[i])
			}
			x.losses.fed = lane.Max(x.losses.fed, flow.Chunks[j].Last)
		}
	}
	s.End.Tell(req)
	full := false
	for _, stream := range x.patient {
		full = full || req.End != lane.MinInstant && stream.Full()
	}
	req.Throttle, req.Pause = full && !s.Run.Virtual, full && s.Run.Virtual && !x.closing || given.halt || x.opening
	req.Commands, req.Mail, req.Measure = given.commands, given.mail, given.measure
	if x.capture != nil {
		x.capture.prepare(req)
	}
	req.Report = given.report || given.halt || x.closing
	req.Save = given.save || given.halt || x.opening || x.closing && (s.Run.Durable || req.End == lane.MinInstant)
	req.Image = x.tape != nil && x.tape.WantsImage()
	req.Now, req.Skew = s.Clock.Read()
	if s.Run.Virtual {
		req.Skew = 0
	}
	x.awaiting = x.awaitsFailover()
	req.Final = req.Final && !x.awaiting
	if x.leased {
		req.Lease = req.Now + int64(x.leaseLeft())
	}
	return given.halt
}

// leaseLeft returns the shortest lease among the lane's agents.
func (d *Driver) leaseLeft() time.Duration {
	left := agents.Forever
	for _, m := range d.Members {
		left = min(left, d.services.Leases.Left(m.Name, m.Slot.Epoch))
	}
	return left
}

func (x *exchange) askUpstream(at lane.Instant) {
	if !x.asked.Before(at) {
		return
	}
	x.asked = at
	for i := range x.imports {
		if in := &x.imports[i]; in.Live {
			in.Reader.Ask(at)
		}
	}
}

// deliver passes on what the lane has done.
func (x *exchange) deliver() {
	s, resp := x.services, &x.resp
	// A failure ends the run before the failed agent's watermark lets other lanes pass it.
	for _, failure := range resp.Failures {
		x.failed(failure, resp.Passed)
		if !x.local && !failure.Skipped {
			s.Reporter.Failure(failure.Agent, failure.Message, 0)
		}
		if x.stage != nil && x.plan.Members[0].Policy == spec.Stop {
			x.stage.Mute()
		}
	}
	x.noteLapses()
	for _, flow := range resp.Flows {
		if stream := x.streams[flow.Index]; stream != nil && stream.Publish(flow.Chunks, flow.Mark) && s.Replays {
			s.Crowded.Raise()
		}
	}
	if x.capture != nil {
		x.capture.deliver(&x.req, resp, len(x.Members))
		x.captured = x.req.Now
	}
	x.tendImports()
	if x.finite {
		s.End.Announce(x.reader, resp.Reach, resp.Reading)
	}
	x.observe()
	x.answer()
}

// tendImports notes what the lane wants from its links.
func (x *exchange) tendImports() {
	resp := &x.resp
	for _, i := range resp.Full {
		x.imports[i].full = true
	}
	for _, i := range resp.Hungry {
		x.imports[i].full = false
	}
	if resp.Stalled != x.stalled { // a source that can wait must not wait for an agent that is down
		x.stalled = resp.Stalled
		x.pace(!x.stalled)
	}
	waiting := resp.Awaits != lane.Instant{}
	x.eager.Store(waiting || x.services.Run.Virtual)
	if waiting {
		x.askUpstream(resp.Awaits)
	}
}

// pace says whether producers that can wait should wait for this lane.
func (d *Driver) pace(paces bool) {
	for i := range d.imports {
		d.imports[i].Reader.Pace(paces)
	}
}

// observe takes in what the lane has found out about its members.
func (x *exchange) observe() {
	s, resp := x.services, &x.resp
	for _, member := range resp.Slow {
		if m := x.Members[member]; !m.slow.Swap(true) {
			s.Log.Info("an agent that is slow or failing gets a lane of its own", "agent", m.Name)
			s.Slow.Raise()
		}
	}
	for i := range resp.Reports {
		report := &resp.Reports[i]
		m := x.Members[report.Member]
		x.reportTrouble(m, report)
		m.Status.Update(report)
		if s.Recorder != nil {
			s.Recorder.Note(m.Name, report.Attributes)
		}
	}
	for i := range resp.Costs {
		cost, size := &resp.Costs[i], 0
		if cost.Member < 0 || cost.Member >= len(x.Members) {
			continue
		}
		if x.latest.members != nil { // only this goroutine changes them
			size = len(x.latest.members[cost.Member])
		}
		x.Members[cost.Member].Status.Measured(cost, x.req.Now, size)
	}
}

// answer wakes those who wait for the lane.
func (x *exchange) answer() {
	resp := &x.resp
	x.mu.Lock()
	defer x.mu.Unlock()
	x.passed = resp.Passed
	if x.req.Measure {
		notify(&x.metered)
	}
	if x.req.Settle && !resp.Sending {
		notify(&x.settled)
	}
	if resp.Amended != nil {
		x.endAmendment(resp.Amended)
	}
	if resp.Saved {
		x.keep(x.req.Now, resp)
		notify(&x.saved)
	}
	if resp.Reported {
		notify(&x.reported)
	}
	for _, mail := range resp.Replies {
		if reply := x.replies[mail.ID]; reply != nil {
			reply <- mail.Message
			delete(x.replies, mail.ID)
		}
	}
}

// pending reports whether an import has news that the lane wants now.
func (x *exchange) pending() bool {
	eager := x.eager.Load()
	for i := range x.imports {
		if in := &x.imports[i]; !in.full && x.source(in).News() && (eager || in.Triggers || in.Reader.Unread() >= lane.QueueLimit) {
			return true
		}
	}
	return false
}
