package link

import (
	"context"
	"sync"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/internal/wakeup"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/lapses"
)

const (
	// graceTime is how long an agent may be out of reach before its values count as stale, which
	// covers a move or a reconnection.
	graceTime            = 300 * time.Millisecond
	minRedial, maxRedial = 2 * time.Millisecond, 200 * time.Millisecond
)

// A Subscription makes a local stream repeat that of an agent on another node.
type Subscription struct {
	Agent    string
	Epoch    uint64
	Editions Editions
	Stream   *Stream
	// Patient passes it on to the producer when the stream is full.
	Patient bool
	// Again says that the stream has a new reader, which may need samples that it no longer holds.
	Again bool
}

// A Receiver is the consumers' end of the links from one node. It dials again for as long as it
// runs, and carries on from the last sample that it got. One goroutine starts and stops it.
type Receiver struct {
	// Dial connects to the sender, and completes the hello that is then sent.
	Dial func(ctx context.Context, hello *Hello) (Conn, error)
	// Progress, unless nil, is told how far the sender's finite sources have come.
	Progress func(reach lane.Instant, reading bool)
	// Crowded, unless nil, asks for a checkpoint, so that the sender may forget samples. It must not block.
	Crowded func()
	// Lapses, unless nil, gets those of the sender's node.
	Lapses  *lapses.Log
	Virtual bool
	// Guest is this run's ID, if the sender is in another model.
	Guest string

	version uint64
	stop    func()

	mu     sync.Mutex
	wake   wakeup.Signal
	inlets []*inlet
}

// An inlet is a subscription's state. The receiver's lock guards it.
type inlet struct {
	Subscription
	receiver *Receiver
	// from is the instant that a new session starts from, and owed the credit not yet given back.
	from lane.Instant
	owed uint64
	// asked is the latest instant that a lane waits for. The others were last sent to the sender.
	asked, askedSent, ackSent lane.Instant
	// heard says that the session has brought news, and missed is since when none has.
	heard  bool
	missed time.Time
}

// Wake implements [Producer].
func (in *inlet) Wake() { in.receiver.Wake() }

// Ask implements [Producer].
func (in *inlet) Ask(at lane.Instant) {
	in.receiver.mu.Lock()
	in.asked = lane.Max(in.asked, at)
	in.receiver.mu.Unlock()
	in.Wake()
}

// Wake makes the session send what it has to say.
func (r *Receiver) Wake() { r.wake.Raise() }

// Start subscribes, for a version of the deployment. The receiver must be stopped.
func (r *Receiver) Start(version uint64, subscriptions []Subscription) {
	if r.wake == nil {
		r.wake = wakeup.New()
	}
	before := map[*Stream]*inlet{}
	for _, in := range r.inlets {
		before[in.Stream] = in
	}
	r.version, r.inlets = version, nil
	for _, s := range subscriptions {
		in := &inlet{Subscription: s, receiver: r, from: lane.MinInstant, asked: lane.MinInstant, missed: time.Now()}
		if old := before[s.Stream]; old != nil && old.Epoch == s.Epoch && !s.Again {
			in.from = old.from
		} else if s.Stream.Clear(); !r.Virtual {
			in.from = s.Stream.Acknowledged()
		}
		s.Stream.Connect(in, s.Patient)
		r.inlets = append(r.inlets, in)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { r.run(ctx) })
	running.Go(func() { r.mourn(ctx) })
	r.stop = func() {
		cancel()
		running.Wait()
	}
}

// Stop ends the session, after which the streams get nothing more from this receiver.
func (r *Receiver) Stop() {
	if r.stop != nil {
		r.stop()
	}
}

func (r *Receiver) run(ctx context.Context) {
	for pause := minRedial; ctx.Err() == nil; pause = min(2*pause, maxRedial) {
		began := time.Now()
		if r.session(ctx); time.Since(began) > maxRedial {
			pause = minRedial
		}
		r.mu.Lock()
		for _, in := range r.inlets {
			if in.heard {
				in.heard, in.missed = false, time.Now()
			}
		}
		r.mu.Unlock()
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

// mourn marks the agents that have been out of reach for a while as lost. Virtual time waits.
func (r *Receiver) mourn(ctx context.Context) {
	patrol := time.NewTicker(graceTime / 2)
	defer patrol.Stop()
	for !r.Virtual {
		select {
		case <-patrol.C:
		case <-ctx.Done():
			return
		}
		r.mu.Lock()
		for _, in := range r.inlets {
			if !in.heard && time.Since(in.missed) > graceTime {
				in.Stream.SetLost(true)
			}
		}
		r.mu.Unlock()
	}
}

// session lasts until the connection fails. Why does not matter: its agents' status will show it.
func (r *Receiver) session(ctx context.Context) {
	var talking sync.WaitGroup
	defer talking.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	hello := &Hello{Version: r.version, Guest: r.Guest}
	r.mu.Lock()
	for _, in := range r.inlets {
		in.owed, in.askedSent, in.ackSent = 0, lane.MinInstant, lane.MinInstant
		want := Want{Agent: in.Agent, Epoch: in.Epoch, From: in.from}
		if r.Guest != "" {
			hello.Attributes = in.Editions[0]
		} else {
			want.Layouts = in.Editions.layouts()
		}
		hello.Wanted = append(hello.Wanted, want)
	}
	r.mu.Unlock()
	conn, err := r.Dial(ctx, hello)
	if err != nil || sendHello(conn, hello) != nil {
		return
	}
	talking.Go(func() {
		defer cancel()
		for {
			if frame := r.answer(); len(frame) > 0 && conn.Send(frame) != nil {
				return
			}
			select {
			case <-r.wake:
			case <-ctx.Done():
				return
			}
		}
	})
	for {
		if frame, err := conn.Recv(); err != nil || readNotes(frame, len(r.inlets), r.take) != nil {
			return
		}
	}
}

func (r *Receiver) take(n *note) {
	if n.kind == noteProgress && r.Progress != nil {
		r.Progress(n.at, n.number != 0)
	}
	if n.kind == noteLapses && r.Lapses != nil {
		r.Lapses.Merge([]lapses.Trail{*n.trail})
	}
	if n.kind != noteFlow {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	in := r.inlets[n.want]
	if crowded := in.Stream.Publish(n.chunks, n.at); crowded && r.Crowded != nil {
		r.Crowded()
	}
	in.Stream.SetLost(n.number != 0)
	for i := range n.chunks {
		in.from, in.owed = lane.Max(in.from, n.chunks[i].Last), in.owed+cost(&n.chunks[i])
	}
	if !in.heard || in.owed >= window/4 {
		r.Wake()
	}
	in.heard = true
}

// answer returns the credit, acknowledgements and questions that the sender has yet to get.
func (r *Receiver) answer() (frame []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i, in := range r.inlets {
		if !in.heard {
			continue
		}
		if in.owed >= window/4 && !in.Stream.Full() {
			frame, in.owed = (&note{kind: noteCredit, want: i, number: in.owed}).append(frame), 0
		}
		// Without failover, having received a sample is enough.
		acked := in.from
		if !r.Virtual {
			acked = lane.Min(acked, in.Stream.Acknowledged())
		}
		if in.ackSent.Before(acked) {
			frame, in.ackSent = (&note{kind: noteAck, want: i, at: acked}).append(frame), acked
		}
		if in.askedSent.Before(in.asked) {
			frame, in.askedSent = (&note{kind: noteAsk, want: i, at: in.asked}).append(frame), in.asked
		}
	}
	return frame
}
