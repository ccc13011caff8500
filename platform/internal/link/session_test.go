package link

import (
	"context"
	"io"
	"math/rand/v2"
	"reflect"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/lane"
)

// A pipe is one end of a connection, which breaks after it has sent some frames.
type pipe struct {
	done    <-chan struct{}
	cut     func()
	in, out chan []byte
	frames  int
}

func (p *pipe) Send(frame []byte) error {
	if p.frames--; p.frames < 0 {
		p.cut()
		return io.ErrClosedPipe
	}
	select {
	case p.out <- frame:
		return nil
	case <-p.done:
		return io.ErrClosedPipe
	}
}

func (p *pipe) Recv() ([]byte, error) {
	select {
	case frame := <-p.in:
		return frame, nil
	case <-p.done:
		return nil, io.EOF
	}
}

// A span links the stream of the agent "x", at epoch 2 of version 1, to one on another node.
type span struct {
	from, to *Stream
	reader   *Reader
	sender   *Sender
	receiver *Receiver
}

// newSpan calls frames for how many frames each end of each connection may send.
func newSpan(t *testing.T, virtual bool, frames func() int) *span {
	s := &span{from: NewStream(), to: NewStream(), sender: NewSender(virtual, nil, nil)}
	s.reader = attach(s.to, Options{Paces: true, Replays: !virtual})
	offers := map[string]Offer{"x": {Stream: s.from, Epoch: 2}}
	s.sender.Add(offers)
	s.sender.Settle(1, offers, nil)
	var serving sync.WaitGroup
	s.receiver = &Receiver{Virtual: virtual, Dial: func(ctx context.Context, _ *Hello) (Conn, error) {
		ctx, cut := context.WithCancel(ctx)
		up, down := make(chan []byte, 2), make(chan []byte, 2)
		far := &pipe{ctx.Done(), cut, up, down, frames()}
		serving.Go(func() {
			defer cut()
			if hello, err := ReadHello(far); err == nil {
				_ = s.sender.Serve(ctx, hello, far) // it ends with the connection
			}
		})
		return &pipe{ctx.Done(), cut, down, up, frames()}, nil
	}}
	t.Cleanup(func() {
		s.receiver.Stop()
		serving.Wait()
		s.sender.Close()
	})
	return s
}

func (s *span) subscribe(version, epoch uint64) {
	s.receiver.Stop()
	s.receiver.Start(version, []Subscription{{Agent: "x", Epoch: epoch, Stream: s.to, Patient: true}})
	synctest.Wait()
}

func unbroken() int { return 1 << 30 }

func TestALinkThatIsCutAtRandomLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const total = 2000
		random, cuts := rand.New(rand.NewPCG(1, 2)), 0
		s := newSpan(t, true, func() int { cuts++; return random.IntN(12) })
		s.from.Connect(make(producer), true)
		s.subscribe(1, 2)
		sent, next, flow := 0, 0, new(lane.Flow)
		for began := time.Now(); next < total; time.Sleep(time.Millisecond) {
			for ; sent < total && !s.from.Full(); sent++ {
				publish(s.from, sent, sent+1, chunkSize)
			}
			s.reader.Take(flow)
			for _, c := range flow.Chunks {
				if at(next).Before(c.First) {
					t.Fatalf("chunk %d came before %d", c.First.Time, next)
				}
				next = max(next, int(c.First.Time)+1)
			}
			if at(next).Before(flow.Mark) || time.Since(began) > 5*time.Minute {
				t.Fatalf("the watermark is %v, and chunk %d has not come", flow.Mark, next)
			}
		}
		if s.receiver.Stop(); cuts < 20 {
			t.Errorf("the link was hardly cut")
		}
	})
}

func TestASlowReaderHoldsUpARemoteProducer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSpan(t, true, unbroken)
		s.from.Connect(make(producer), true)
		s.subscribe(1, 2)
		for sent := 0; !s.from.Full(); sent++ {
			if publish(s.from, sent, sent+1, chunkSize); sent*chunkSize > 2*(fullSamples+window) {
				t.Fatal("the producer is never held up")
			}
			synctest.Wait()
		}
		for flow := new(lane.Flow); s.reader.News(); synctest.Wait() {
			s.reader.Take(flow)
		}
		if s.from.Full() {
			t.Error("the producer is still held up")
		}
	})
}

func TestOnlyAnAcknowledgementForTheSameVersionFreesSamples(t *testing.T) {
	for version, want := range map[uint64]lane.Instant{1: at(2), 7: lane.MinInstant} {
		synctest.Test(t, func(t *testing.T) {
			s := newSpan(t, false, unbroken)
			publish(s.from, 0, 5, chunkSize)
			s.subscribe(version, 2)
			expect(t, s.reader, 0, 5)
			s.reader.Acknowledge(at(2))
			s.receiver.Wake()
			if synctest.Wait(); s.from.Acknowledged() != want {
				t.Errorf("version %d has acknowledged %v, want %v", version, s.from.Acknowledged(), want)
			}
		})
	}
}

func TestAnOlderEpochIsNotHeardAndCountsAsLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, flow := newSpan(t, false, unbroken), new(lane.Flow)
		publish(s.from, 0, 1, chunkSize)
		s.subscribe(1, 3)
		time.Sleep(2 * graceTime)
		if s.reader.Take(flow); len(flow.Chunks) > 0 || !flow.Lost {
			t.Errorf("got %d chunks, and lost is %v", len(flow.Chunks), flow.Lost)
		}
		s.subscribe(1, 2)
		if s.reader.Take(flow); len(flow.Chunks) != 1 || flow.Lost {
			t.Errorf("got %d chunks, and lost is %v", len(flow.Chunks), flow.Lost)
		}
	})
}

func FuzzFrames(f *testing.F) {
	const wants = 2
	flow := note{kind: noteFlow, want: 1, at: at(9), chunks: []lane.Chunk{{First: at(1), Last: at(2), Seq: 3, Count: 1, Data: []byte("data")}}}
	frame := (&note{kind: noteAck, at: lane.MinInstant}).append(flow.append(nil))
	f.Add(frame)
	f.Add(frame[:noteHeader+3])
	f.Add((&note{kind: noteCredit, want: wants}).append(nil))
	f.Fuzz(func(t *testing.T, frame []byte) {
		var notes, again []note
		var encoded []byte
		_ = readNotes(frame, wants, func(n *note) { // the notes before any damage are passed on
			if n.kind != noteProgress && (n.want < 0 || n.want >= wants) {
				t.Fatalf("a note is about want %d of %d", n.want, wants)
			}
			notes, encoded = append(notes, *n), n.append(encoded)
		})
		if err := readNotes(encoded, wants, func(n *note) { again = append(again, *n) }); err != nil || !reflect.DeepEqual(notes, again) {
			t.Fatalf("%v came back as %v, %v", notes, again, err)
		}
	})
}

func TestAReaderThatHasMovedIsFedALittleLonger(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSpan(t, false, unbroken)
		s.from.Connect(make(producer), true)
		s.subscribe(1, 2)
		s.sender.Settle(2, nil, map[*Stream]Editions{s.from: nil})
		for i, want := range []int{1, 0} {
			publish(s.from, i, i+1, chunkSize)
			synctest.Wait()
			var flow lane.Flow
			if s.reader.Take(&flow); len(flow.Chunks) != want {
				t.Errorf("%v after the move, %d chunks came, want %d", time.Duration(i)*2*partingTime, len(flow.Chunks), want)
			}
			time.Sleep(2 * partingTime)
		}
	})
}
