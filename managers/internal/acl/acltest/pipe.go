// Package acltest connects posts in tests.
package acltest

import "context"

// An End is one side of a connection that buffers nothing, and lasts as long as its context.
type End struct {
	ctx     context.Context
	in, out chan []byte
}

// Pipe returns both ends of a connection.
func Pipe(ctx context.Context) (near, far End) {
	there, back := make(chan []byte), make(chan []byte)
	return End{ctx, back, there}, End{ctx, there, back}
}

// Send waits until the other end takes the message.
func (e End) Send(data []byte) error {
	select {
	case e.out <- data:
		return nil
	case <-e.ctx.Done():
		return e.ctx.Err()
	}
}

// Recv waits for a message.
func (e End) Recv() ([]byte, error) {
	select {
	case data := <-e.in:
		return data, nil
	case <-e.ctx.Done():
		return nil, e.ctx.Err()
	}
}
