package link

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/internal/longlock"
	"github.com/tsdlplatform/tsdl-platform/internal/wakeup"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/lapses"
)

const (
	// absenceTime is how long a patient producer waits, in real time, for a node that has no session.
	absenceTime = 5 * time.Second
	// partingTime is how long readers that have been given to another node are still fed at their
	// old one, which may hear of the move later than this one.
	partingTime = 200 * time.Millisecond
)

var errReplaced = errors.New("the session was ended by its sender")

// An Offer is a stream that agents on another node read.
type Offer struct {
	Stream *Stream
	// Epoch is the producer's. A receiver that asks for one before Born means another agent of the same name.
	Epoch, Born uint64
	// Readers changes whenever the set of those agents does.
	Readers uint64
	// Editions are the producer's, in the deployment of this Version.
	Editions Editions
	Version  uint64
}

// continues reports whether sessions may go on from an earlier offer to this one.
func (o *Offer) continues(old *Offer) bool {
	return o.Stream == old.Stream && o.Epoch == old.Epoch && o.Born == old.Born && o.Readers == old.Readers && o.Editions.agree(old.Editions)
}

// Progress tells a receiver, which speaks for a version of the deployment, how far the finite
// sources have come and whether any on this node has yet to finish.
type Progress func(version uint64) (reach lane.Instant, reading bool)

// A Sender is the producers' end of the links to one node. It keeps their samples from session to
// session, until that node acknowledges them.
type Sender struct {
	virtual  bool
	progress Progress
	lapses   *lapses.Log
	// guest says that the receiver is in another model.
	guest bool
	wake  wakeup.Signal
	// serving lets one session go on at a time.
	serving longlock.Mutex

	mu      sync.Mutex
	version uint64
	outlets map[string]*outlet
	// end ends the latest session, and over is closed when it has ended.
	over    <-chan struct{}
	end     context.CancelFunc
	absence *time.Timer
	absent  bool
	closed  bool
}

type outlet struct {
	Offer
	reader *Reader
	// parting says that it is no longer offered.
	parting bool
}

// NewSender returns a sender without offers. Its sessions also tell the receiver of progress and of lapses, unless
// those are nil.
func NewSender(virtual bool, progress Progress, log *lapses.Log) *Sender {
	s := &Sender{virtual: virtual, progress: progress, lapses: log, wake: wakeup.New(), outlets: map[string]*outlet{}, end: func() {}}
	s.absence = time.AfterFunc(absenceTime, func() { s.setAbsent(true) })
	return s
}

// NewGuestSender returns a sender to another model, of one agent.
func NewGuestSender() *Sender {
	s := NewSender(false, nil, nil)
	s.guest = true
	return s
}

// Wake makes the session look for news.
func (s *Sender) Wake() { s.wake.Raise() }

// Add starts keeping the samples of new offers, and all samples again of those with new readers.
// Acknowledgements count for nothing from now until Settle.
func (s *Sender) Add(offers map[string]Offer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.version = 0
	for name, offer := range offers {
		old := s.outlets[name]
		if old != nil && offer.continues(&old.Offer) {
			continue
		}
		reader := offer.Stream.Attach(Options{Paces: s.paces(), Replays: true, Notify: func(bool) { s.Wake() }})
		if s.outlets[name] = (&outlet{Offer: offer, reader: reader}); old != nil {
			old.reader.Detach()
			s.end()
		}
	}
}

// Settle drops all but the given offers, which hold for a version of the deployment. Those
// that are offered elsewhere, to any node and with the same attributes, are served a little longer.
func (s *Sender) Settle(version uint64, offers map[string]Offer, elsewhere map[*Stream]Editions) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.version = version
	for name, o := range s.outlets {
		editions, read := elsewhere[o.Stream]
		switch _, offered := offers[name]; {
		case offered:
			o.parting = false
		case !read || !editions.agree(o.Editions):
			s.drop(name)
		case !o.parting:
			o.parting = true
			time.AfterFunc(partingTime, func() { s.part(name, o) })
		}
	}
	s.Wake()
}

func (s *Sender) part(name string, o *outlet) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.outlets[name] == o && o.parting {
		s.drop(name)
		s.Wake()
	}
}

func (s *Sender) drop(name string) {
	s.outlets[name].reader.Detach()
	delete(s.outlets, name)
}

// Finish tells the receiver that nothing more will come, and waits a moment for it to hang up.
func (s *Sender) Finish(ctx context.Context) {
	s.mu.Lock()
	for _, o := range s.outlets {
		o.Stream.Publish(nil, lane.Never)
	}
	over := s.over
	s.mu.Unlock()
	if over != nil {
		select {
		case <-over:
		case <-ctx.Done():
		}
	}
}

// Close drops all offers, and ends the session.
func (s *Sender) Close() {
	s.Settle(0, nil, nil)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.absence.Stop()
	s.end()
}

func (s *Sender) paces() bool { return !s.guest && (s.virtual || !s.absent) }

func (s *Sender) setAbsent(absent bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.absent = absent
	for _, o := range s.outlets {
		o.reader.Pace(s.paces())
	}
}

// Serve runs a session in place of any earlier one, until ctx ends or the connection fails.
// The caller must then end the connection.
func (s *Sender) Serve(ctx context.Context, hello *Hello, conn Conn) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s.mu.Lock()
	if s.end(); s.closed {
		cancel()
	}
	s.end, s.over = cancel, ctx.Done()
	s.mu.Unlock()
	failed := make(chan error, 2)
	session := &session{Sender: s, hello: hello, taps: make([]tap, len(hello.Wanted)), told: note{at: lane.Never}}
	// Both goroutines end with the connection, which a dead peer can keep them waiting on.
	go func() { failed <- session.send(ctx, conn) }()
	go func() { failed <- session.listen(conn) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return errReplaced
	}
}

// A session is one connection of a sender. The sender's lock guards its taps.
type session struct {
	*Sender
	hello *Hello
	taps  []tap
	// turn is the tap that the next frame starts with.
	turn       int
	flow       lane.Flow
	told       note
	lapsesTold lapses.Cursor
}

// A tap is a want, and the outlet that serves it once there is one.
type tap struct {
	outlet *outlet
	flying uint64
}

func (s *session) send(ctx context.Context, conn Conn) error {
	s.serving.Lock()
	defer s.serving.Unlock()
	s.absence.Stop()
	s.setAbsent(false)
	defer s.absence.Reset(absenceTime)
	for ctx.Err() == nil {
		frame, err := s.collect()
		if err == nil && len(frame) > 0 {
			err = conn.Send(frame)
		} else if err == nil {
			select {
			case <-s.wake:
			case <-ctx.Done():
			}
		}
		if err != nil {
			return err
		}
	}
	return errReplaced
}

// collect returns the news as a frame, which is empty if there is none.
func (s *session) collect() (frame []byte, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for range s.taps {
		if len(frame) >= frameSize {
			return s.appendLapses(frame), nil
		}
		i := s.turn
		s.turn = (i + 1) % len(s.taps)
		t, want := &s.taps[i], &s.hello.Wanted[i]
		if o := s.outlets[want.Agent]; o != t.outlet && t.outlet != nil {
			return nil, errReplaced
		} else if t.outlet == nil && o != nil && o.Epoch >= want.Epoch && want.Epoch >= o.Born && o.suits(want, s.hello.Version) {
			t.outlet = o
			o.reader.Rewind(want.From)
		}
		if t.outlet == nil || t.flying >= window || !t.outlet.reader.News() {
			continue
		}
		t.outlet.reader.Take(&s.flow)
		size := noteHeader
		for j := range s.flow.Chunks {
			c := &s.flow.Chunks[j]
			s.adapt(c, &t.outlet.Offer, want)
			t.flying, size = t.flying+cost(c), size+len(c.Data)+48
		}
		n := note{kind: noteFlow, want: i, at: s.flow.Mark, number: flag(s.flow.Lost), chunks: s.flow.Chunks}
		frame = n.append(slices.Grow(frame, size))
	}
	frame = s.appendLapses(frame)
	if s.progress != nil {
		reach, reading := s.progress(s.hello.Version)
		if n := (note{kind: noteProgress, at: reach, number: flag(reading)}); n.at != s.told.at || n.number != s.told.number {
			s.told, frame = n, n.append(frame)
		}
	}
	return frame, nil
}

// appendLapses adds to a frame with samples all lapses that those may result from.
func (s *session) appendLapses(frame []byte) []byte {
	if len(frame) == 0 || s.lapses == nil {
		return frame
	}
	for _, trail := range s.lapses.News(&s.lapsesTold) {
		frame = (&note{kind: noteLapses, trail: &trail}).append(frame)
	}
	return frame
}

func (s *session) listen(conn Conn) error {
	for {
		frame, err := conn.Recv()
		if err != nil {
			return err
		}
		if err := readNotes(frame, len(s.taps), s.take); err != nil {
			return err
		}
	}
}

func (s *session) take(n *note) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if n.kind == noteProgress || s.taps[n.want].outlet == nil {
		return
	}
	switch t := &s.taps[n.want]; n.kind {
	case noteCredit:
		t.flying -= min(n.number, t.flying)
		s.Wake()
	case noteAck:
		// In another version, the node has other readers than those that the samples are kept for.
		if s.guest || s.version == s.hello.Version && s.version != 0 {
			t.outlet.reader.Acknowledge(n.at)
		}
	case noteAsk:
		t.outlet.reader.Ask(n.at)
	}
}
