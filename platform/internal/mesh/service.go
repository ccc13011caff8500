package mesh

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"slices"
	"sync"

	"github.com/tsdlplatform/tsdl-platform/managers/protocol"
)

// A Service is the name of a remote procedure, with the types of its question and its answers.
// Its messages are those of the method of that name in services.proto.
type Service[Q, A any] string

// Handle answers each question once.
func (s Service[Q, A]) Handle(m *Mesh, answer func(context.Context, Q) (A, error)) {
	s.HandleStream(m, func(ctx context.Context, question Q, send func(A) error) error {
		a, err := answer(ctx, question)
		if err != nil {
			return err
		}
		return send(a)
	})
}

// HandleStream answers each question any number of times.
func (s Service[Q, A]) HandleStream(m *Mesh, answer func(ctx context.Context, question Q, send func(A) error) error) {
	questions, answers := protocol.Method[Q, A](string(s))
	m.Handle(string(s), func(ctx context.Context, _ string, stream Stream) error {
		question, err := Receive(stream, questions)
		if err != nil {
			return err
		}
		return answer(ctx, question, func(a A) error { return stream.Send(answers.Encode(&a)) })
	})
}

// Call asks a node, and returns its one answer.
func (s Service[Q, A]) Call(ctx context.Context, m *Mesh, node string, question Q) (answer A, err error) {
	answered := false
	err = s.Follow(ctx, m, node, question, func(a A) error {
		answer, answered = a, true
		return io.EOF
	})
	if answered {
		return answer, nil
	}
	return answer, cmp.Or(err, io.ErrUnexpectedEOF)
}

// Follow asks a node, and passes on its answers until it has no more or each fails.
func (s Service[Q, A]) Follow(ctx context.Context, m *Mesh, node string, question Q, each func(A) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	questions, answers := protocol.Method[Q, A](string(s))
	stream, err := m.Dial(ctx, node, string(s))
	if err == nil {
		err = stream.Send(questions.Encode(&question))
	}
	for err == nil {
		var answer A
		if answer, err = Receive(stream, answers); errors.Is(err, io.EOF) {
			return nil
		} else if err == nil {
			err = each(answer)
		}
	}
	return err
}

// Receive reads and decodes the next message of a stream.
func Receive[T any](stream Stream, codec protocol.Codec[T]) (value T, err error) {
	data, err := stream.Recv()
	if err != nil {
		return value, err
	}
	return codec.Decode(data)
}

// CallAll puts one question to several nodes, on the terms of [Gather].
func (s Service[Q, A]) CallAll(ctx context.Context, m *Mesh, nodes []string, question Q) map[string]A {
	return Gather(slices.Values(nodes), func(node string) (A, error) { return s.Call(ctx, m, node, question) })
}

// Gather asks several nodes at once, and returns the answers of those that give one.
func Gather[A any](nodes iter.Seq[string], ask func(node string) (A, error)) map[string]A {
	answers := map[string]A{}
	var mu sync.Mutex
	var asking sync.WaitGroup
	for node := range nodes {
		asking.Go(func() {
			if answer, err := ask(node); err == nil {
				mu.Lock()
				defer mu.Unlock()
				answers[node] = answer
			}
		})
	}
	asking.Wait()
	return answers
}
