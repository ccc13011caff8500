package backup

import (
	"context"
	"fmt"

	"github.com/tsdlplatform/tsdl-platform/managers/protocol"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/checkpoint"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/mesh"
	"github.com/tsdlplatform/tsdl-platform/storage"
)

// partService carries the orders for one [Part] on one stream. The part ends with that.
const partService = "backup.part"

// The most that one answer holds, so that no message is too large.
const (
	standingsPerAnswer = 10_000
	bytesPerAnswer     = 1 << 20
)

// A partOrder is one call. The first on a stream opens the part, and has only Run and Version.
type partOrder struct {
	Run     string
	Version uint64
	// It is a call of Take, unless Settle or Records is set.
	At              int64
	Agents          []string
	Settle, Records bool
}

// A partAnswer is one of any number to an order, of which the last is Done and empty.
type partAnswer struct {
	Standings []checkpoint.Standing
	Records   []storage.Bundle
	Done      bool
}

var (
	orders  = protocol.For[partOrder]("BackupOrder")
	answers = protocol.For[partAnswer]("BackupAnswer")
)

// An Opener returns this node's part of a run, if that follows the given version of its deployment. The part lasts until ctx ends.
type Opener func(ctx context.Context, run string, version uint64) (Part, error)

// Serve gives other nodes this node's parts.
func Serve(m *mesh.Mesh, open Opener) {
	m.Handle(partService, func(ctx context.Context, _ string, stream mesh.Stream) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		send := func(a partAnswer) error { return stream.Send(answers.Encode(&a)) }
		for p := Part(nil); ; {
			order, err := mesh.Receive(stream, orders)
			if err == nil && p == nil {
				p, err = open(ctx, order.Run, order.Version)
			} else if err == nil {
				err = obey(ctx, p, order, send)
			}
			if err == nil {
				err = send(partAnswer{Done: true})
			}
			if err != nil {
				return err
			}
		}
	})
}

func obey(ctx context.Context, p Part, order partOrder, send func(partAnswer) error) error {
	switch {
	case order.Settle:
		return p.Settle()
	case order.Records:
		batch := Batch{Flush: func(records []storage.Bundle) error { return send(partAnswer{Records: records}) }}
		if err := p.Records(batch.Add); err != nil {
			return err
		}
		return batch.Close()
	}
	standings, err := p.Take(ctx, order.At, order.Agents)
	for err == nil && len(standings) > 0 {
		n := min(len(standings), standingsPerAnswer)
		err, standings = send(partAnswer{Standings: standings[:n]}), standings[n:]
	}
	return err
}

// A Batch gathers records until they are worth a message.
type Batch struct {
	Flush   func([]storage.Bundle) error
	records []storage.Bundle
	size    int
}

// Add may call Flush.
func (b *Batch) Add(rec storage.Bundle) error {
	b.records, b.size = append(b.records, rec), b.size+len(rec.Data)
	for _, piece := range rec.Pieces {
		b.size += len(piece.Data)
	}
	if b.size < bytesPerAnswer {
		return nil
	}
	return b.Close()
}

// Close flushes what is left. The batch may be used again.
func (b *Batch) Close() error {
	records := b.records
	b.records, b.size = nil, 0
	if len(records) == 0 {
		return nil
	}
	return b.Flush(records)
}

// Remote returns the [Opener] of another node.
func Remote(m *mesh.Mesh, node string) Opener {
	return func(ctx context.Context, run string, version uint64) (Part, error) {
		stream, err := m.Dial(ctx, node, partService)
		if err != nil {
			return nil, fmt.Errorf("node %s: %w", node, err)
		}
		p := remotePart{node, stream}
		return p, p.call(partOrder{Run: run, Version: version}, func(partAnswer) error { return nil })
	}
}

type remotePart struct {
	node   string
	stream mesh.Stream
}

func (p remotePart) call(order partOrder, each func(partAnswer) error) error {
	err := p.stream.Send(orders.Encode(&order))
	for err == nil {
		var answer partAnswer
		if answer, err = mesh.Receive(p.stream, answers); err != nil {
			break
		}
		if answer.Done {
			return nil
		}
		if err := each(answer); err != nil {
			return err
		}
	}
	return fmt.Errorf("node %s: %w", p.node, err)
}

func (p remotePart) Take(_ context.Context, at int64, agents []string) (standings []checkpoint.Standing, err error) {
	err = p.call(partOrder{At: at, Agents: agents}, func(a partAnswer) error {
		standings = append(standings, a.Standings...)
		return nil
	})
	return standings, err
}

func (p remotePart) Settle() error {
	return p.call(partOrder{Settle: true}, func(partAnswer) error { return nil })
}

func (p remotePart) Records(each func(storage.Bundle) error) error {
	return p.call(partOrder{Records: true}, func(a partAnswer) error {
		for _, rec := range a.Records {
			if err := each(rec); err != nil {
				return err
			}
		}
		return nil
	})
}
