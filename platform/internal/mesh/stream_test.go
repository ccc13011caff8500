package mesh

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/mem"
)

func TestMessagesArriveWhole(t *testing.T) {
	config := configFor("a")
	config.Patience = longWait
	a := start(t, config)
	s := dial(t, a, "a", "echo")
	data := make([]byte, maxPayload+1)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	for _, size := range []int{0, 1, 50_000, maxPayload, maxPayload + 1, 2} {
		echo(t, s, data[:size])
	}
	wantError(t, s.Send(make([]byte, maxMessage+1)), "exceeds the limit of 256 MiB")
	echo(t, s, data[:3])
}

func TestOversizedFrameEndsOnlyItsStream(t *testing.T) {
	t.Parallel()
	a, _ := pair(t)
	good, bad := dial(t, a, "b", "echo"), dial(t, a, "b", "echo")
	_ = bad.(*stream).frames.(grpc.ClientStream).SendMsg(&frame{payload: make([]byte, maxFrame)})
	_, err := bad.Recv()
	wantError(t, err, "larger than max")
	echo(t, good, []byte("unharmed"))
	wantError(t, codec{}.Unmarshal(nil, new(frame)), "empty")
	wantError(t, codec{}.Unmarshal(mem.BufferSlice{lastFrame, lastFrame}, &frame{payload: make([]byte, maxMessage)}), "exceeds")
}

func TestHowStreamsEnd(t *testing.T) {
	t.Parallel()
	a, b := pair(t)
	b.Handle("who/é", func(_ context.Context, from string, s Stream) error { return s.Send([]byte(from)) })
	b.Handle("fail", func(context.Context, string, Stream) error { return errors.New("no café\nhere") })
	ended := make(chan error)
	b.Handle("wait", func(ctx context.Context, _ string, s Stream) error {
		err := s.Send(nil)
		<-ctx.Done()
		ended <- err
		return nil
	})

	s := dial(t, a, "b", "who/é")
	if from, err := s.Recv(); string(from) != "a" || err != nil {
		t.Errorf("got %q, %v", from, err)
	}
	if _, err := s.Recv(); !errors.Is(err, io.EOF) {
		t.Errorf("got %v, want the end", err)
	}
	wantError(t, s.Send(nil), `the stream to node "b" has ended`)
	if _, err := dial(t, a, "b", "fail").Recv(); err == nil || err.Error() != "no café\nhere" {
		t.Errorf("got %v", err)
	}
	_, err := dial(t, a, "b", "missing").Recv()
	wantError(t, err, `node "b" has no service "missing"`)
	_, err = a.Dial(t.Context(), "z", "echo")
	wantError(t, err, `no node is named "z"`)

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	s, err = a.Dial(ctx, "b", "wait")
	must(t, err)
	_, err = s.Recv()
	cancel()
	must(t, errors.Join(err, <-ended))
	if _, err := s.Recv(); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestDialReplacesBrokenConnection(t *testing.T) {
	t.Parallel()
	a, b := pair(t)
	for range 3 {
		s := dial(t, a, "b", "echo")
		echo(t, s, []byte("hello"))
		b.hangUp(a.self.Run)
		_, err := s.Recv()
		wantError(t, err, "lost the connection")
	}
}

func TestStalledStreamDoesNotBlockOthers(t *testing.T) {
	t.Parallel()
	a, b := pair(t)
	b.Handle("deaf", func(ctx context.Context, _ string, _ Stream) error {
		<-ctx.Done()
		return nil
	})
	block := make([]byte, 2*streamWindow)
	for range connWindow/streamWindow + 1 {
		must(t, dial(t, a, "b", "deaf").Send(block))
	}
	echo(t, dial(t, a, "b", "echo"), block)
}

func BenchmarkRoundTrip(b *testing.B) {
	message := make([]byte, 64)
	b.Run("mesh", func(b *testing.B) {
		from, _ := pair(b)
		s := dial(b, from, "b", "echo")
		b.ReportAllocs()
		for b.Loop() {
			echo(b, s, message)
		}
	})
	b.Run("bare TCP", func(b *testing.B) {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		must(b, err)
		defer l.Close()
		out, err := net.Dial("tcp", l.Addr().String())
		must(b, err)
		defer out.Close()
		in, err := l.Accept()
		must(b, err)
		defer in.Close()
		go func() { _, _ = io.Copy(struct{ io.Writer }{in}, struct{ io.Reader }{in}) }()
		for b.Loop() {
			_, _ = out.Write(message)
			_, err := io.ReadFull(out, message)
			must(b, err)
		}
	})
}

func BenchmarkBulk(b *testing.B) {
	from, to := pair(b)
	to.Handle("sink", func(_ context.Context, _ string, s Stream) error {
		for {
			if _, err := s.Recv(); err != nil {
				return err
			}
		}
	})
	s, message := dial(b, from, "b", "sink"), make([]byte, 50_000)
	b.SetBytes(int64(len(message)))
	b.ReportAllocs()
	for b.Loop() {
		must(b, s.Send(message))
	}
}
