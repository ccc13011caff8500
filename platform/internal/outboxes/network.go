package outboxes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/outbox"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/managers/protocol"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/mesh"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/outboxes/journal"
)

// Service is the name under which nodes offer [Store.Serve].
const Service = "outbox2"

const (
	// peerTime is how long another node may take to answer.
	peerTime = 2 * time.Second
	// admitTime is how long a node that is asked to hold a copy of an outbox waits to hear of its agent.
	admitTime = time.Second
)

// A Network is how a store reaches those of other nodes.
type Network interface {
	// Peers orders the live nodes so that the best to hold a copy comes first.
	Peers() managers.Peers
	Dial(ctx context.Context, node string) (mesh.Stream, error)
}

// A hello opens a stream. Without Survey or Sought, it gets an empty answer, and the caller then sends copies.
type hello struct {
	Key    Key
	Survey *survey
	// Epoch is the owner's, in a keyMessage and in the first surveys of a source.
	Epoch uint64
	// Sought asks which of some outboxes the node holds entries of. The answer has a byte for each.
	Sought []Key
}

var helloCodec = protocol.For[hello]("OutboxHello")

// The first byte of a message tells its kind, on a stream of copies.
const (
	// A keyMessage is a hello that names an outbox before its first entries. It gets no answer.
	keyMessage = iota
	// An entriesMessage gets one empty answer when it has been written, and another when it is on disk.
	entriesMessage
)

// A survey lets a node delete what is released, and asks for all that the caller does not have. The
// answers are entries, and then one byte that says whether the node still holds any.
type survey struct{ Have, Released outbox.Cursor }

// Serve answers another node. It takes entries only for the outboxes that it knows, because nothing
// would remove any others.
func (s *Store) Serve(stream mesh.Stream, knows func(Key) bool) error {
	h, err := mesh.Receive(stream, helloCodec)
	if err == nil {
		err = s.journal.Load()
	}
	switch {
	case err != nil:
		return err
	case h.Survey != nil:
		s.successions.note(h.Key.name(), h.Epoch)
		return s.answer(stream, h.Key.name(), h.Survey)
	case len(h.Sought) > 0:
		return stream.Send(s.holdsAny(h.Sought))
	}
	if s.Current != nil && !s.Current() { // the caller's sources would wait until it knew their agents
		return errors.New("it has not caught up with its cluster")
	}
	owners := map[string]hello{}
	for err = stream.Send(nil); err == nil; {
		var data []byte
		switch data, err = stream.Recv(); {
		case err != nil:
		case len(data) > 0 && data[0] == keyMessage:
			if h, err = helloCodec.Decode(data[1:]); err == nil {
				owners[h.Key.name()], err = h, awaitKnown(h.Key, knows)
			}
		case len(data) > 0 && data[0] == entriesMessage:
			err = s.hold(stream, data[1:], owners, knows)
		default:
			err = errors.New("a message of an unknown kind")
		}
	}
	return err
}

func awaitKnown(k Key, knows func(Key) bool) error {
	for began := time.Now(); !knows(k); time.Sleep(admitTime / 50) {
		if time.Since(began) >= admitTime {
			return fmt.Errorf("it does not know the agent %q", k.Agent)
		}
	}
	return nil
}

// hold stores copies, but for those of agents that have since been removed.
func (s *Store) hold(stream mesh.Stream, data []byte, owners map[string]hello, knows func(Key) bool) error {
	batches, err := journal.Decode(data)
	if err != nil {
		return err
	}
	batches = slices.DeleteFunc(batches, func(b journal.Batch) bool { return !knows(owners[b.Term.Outbox].Key) })
	if slices.ContainsFunc(batches, func(b journal.Batch) bool { return s.successions.replaced(b.Term.Outbox, owners[b.Term.Outbox].Epoch) }) {
		return errSucceeded
	}
	// If the first answer fails, so does the second.
	if err := s.journal.Store(batches, func() { _ = stream.Send(nil) }); err != nil {
		return err
	}
	return stream.Send(nil)
}

func (s *Store) answer(stream mesh.Stream, name string, q *survey) error {
	if s.pins.Load() > 0 {
		q.Released = outbox.Cursor{}
	}
	holds := []byte{0}
	if s.journal.Release(name, q.Released) {
		holds[0] = 1
	}
	if err := s.readBeyond(name, name, q.Have, stream.Send); err != nil {
		return err
	}
	return stream.Send(holds)
}

// readBeyond encodes the entries of an outbox that a cursor does not cover, as those of the outbox with another name.
func (s *Store) readBeyond(name, as string, have outbox.Cursor, send func([]byte) error) error {
	var message []byte
	for _, h := range s.journal.Beyond(name, have) {
		term := *h.Term
		term.Outbox = as
		for after := (outbox.Place{Term: h.Number, Seq: have.Seq(h.Number)}); after.Seq < h.Last; {
			page, err := s.journal.Read(name, after)
			if err != nil {
				return err
			} else if len(page.Entries) == 0 {
				break
			}
			message, after.Seq = journal.Append(message, journal.Batch{Term: &term, Entries: page.Entries}), page.Entries[len(page.Entries)-1].Seq
			if len(message) >= groupSize {
				if err := send(message); err != nil {
					return err
				}
				message = nil
			}
		}
	}
	if len(message) == 0 {
		return nil
	}
	return send(message)
}

// A call is a stream to another node, which is given up if an answer is overdue.
type call struct {
	node    string
	stream  mesh.Stream
	ctx     context.Context
	cancel  context.CancelCauseFunc
	overdue *time.Timer
}

var errSilent = fmt.Errorf("no answer within %v", peerTime)

// dial returns the call and its first answer.
func dial(ctx context.Context, network Network, node string, h hello) (c *call, answer []byte, err error) {
	c = &call{node: node}
	c.ctx, c.cancel = context.WithCancelCause(ctx)
	c.overdue = time.AfterFunc(peerTime, func() { c.cancel(errSilent) })
	c.stream, err = network.Dial(c.ctx, node)
	if err == nil {
		answer, err = c.exchange(helloCodec.Encode(&h))
	}
	if err != nil {
		c.close()
		return nil, nil, err
	}
	return c, answer, nil
}

// await gives up the call if an operation on its stream is overdue.
func (c *call) await(operation func() error) error {
	c.overdue.Reset(peerTime)
	defer c.overdue.Stop()
	err := operation()
	if err != nil && errors.Is(context.Cause(c.ctx), errSilent) {
		return errSilent
	}
	return err
}

func (c *call) send(message []byte) error {
	return c.await(func() error { return c.stream.Send(message) })
}

func (c *call) receive() (answer []byte, err error) {
	err = c.await(func() (err error) {
		answer, err = c.stream.Recv()
		return err
	})
	return answer, err
}

func (c *call) exchange(message []byte) (answer []byte, err error) {
	if err := c.send(message); err != nil {
		return nil, err
	}
	return c.receive()
}

func (c *call) close() {
	c.overdue.Stop()
	c.cancel(nil)
}

// survey puts the entries that a node sends in the journal, and reports whether that node holds any.
func (s *Store) survey(ctx context.Context, node string, h hello) (holds bool, err error) {
	c, answer, err := dial(ctx, s.network, node, h)
	if err != nil {
		return false, err
	}
	defer c.close()
	for len(answer) != 1 {
		batches, err := journal.Decode(answer)
		if err == nil {
			err = s.journal.Keep(batches)
		}
		if err == nil {
			answer, err = c.receive()
		}
		if err != nil {
			return false, err
		}
	}
	return answer[0] == 1, nil
}
