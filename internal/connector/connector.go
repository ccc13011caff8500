// Package connector is the platform's side of [agents.Sender] and [agents.Source]. It owns their
// goroutines and queues, and with those the retries, bounds, leases, outages and counters.
package connector

import (
	"cmp"
	"errors"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/outbox"
)

// An Owner is the agent that connectors work for. Its methods are those of [agents.Env].
type Owner interface {
	Log() *slog.Logger
	Lease() time.Duration
	Drop(n int)
	Skip(n int)
	Outage(err error)
}

// Config says where an agent runs.
type Config struct {
	Owner
	// Keeper is nil if the agent can have no outbox.
	Keeper                    outbox.Keeper
	Virtual, Durable, Replays bool
	// Keyed says that the agent's keys and backlog may pass to other shards. Only its state can take them there.
	Keyed bool
	// Follows says that only its messages make the agent step, so that an outbox can say when.
	Follows bool
	// Fleeting reports whether the steps that a crash undoes come again at the same instants, or never. Packets
	// then gain nothing by waiting for a checkpoint.
	Fleeting func() bool
	// PassesAlarms, unless nil, reports whether packets wait for a checkpoint even if the queue's options do not ask for that.
	PassesAlarms func() bool
	// Resumes says that a run which ends can be started again from its last checkpoint.
	Resumes bool
	// Crashed says that the agent must take nothing from its predecessor but the state, for a test.
	Crashed bool
	// Patience is how long a queue waits for a peer that is away when the run ends. At zero the peer
	// gets one more attempt.
	Patience time.Duration
	// Guard turns a panic into an error, and Conceal takes the agent's secrets out of a text.
	Guard   func(func() error) error
	Conceal func(string) string
}

// State is what a [Set] saves with its agent. Package state encodes it, by the names of its fields.
type State struct {
	Queue *savedQueue
	// Inboxes are sorted by key.
	Inboxes []savedInbox
}

// Empty reports whether there are no connectors.
func (s State) Empty() bool { return s.Queue == nil && len(s.Inboxes) == 0 }

// A Set holds the connectors of one agent: a queue, and an inbox for each key. Like the agent, it is used
// by one goroutine at a time.
type Set struct {
	config Config
	// restored holds the state of the connectors that have not been opened.
	restored State
	queue    *queue
	inboxes  map[string]*inbox
	// left is the backlog of a queue that was closed for a restart, which can take longer than parking lasts.
	left *backlog
	// tickets are those of the inboxes that were closed for a restart, whose state may be older than they are.
	tickets map[string]ticket
	status  status
}

// Restore prepares a set, which is new or closed, for an agent that is starting.
func (s *Set) Restore(config Config, state State) {
	s.config, s.restored, s.inboxes = config, state, map[string]*inbox{}
	s.status.reset(config.Owner)
}

// OpenQueue serves [agents.OpenQueue].
func (s *Set) OpenQueue(sender agents.Sender, options agents.QueueOptions) (agents.Queue, error) {
	if s.queue != nil {
		return s.queue, closeSender(sender)
	}
	q, err := openQueue(s.config, &s.status, sender, options, s.restored.Queue, s.left)
	if err != nil {
		return nil, errors.Join(err, closeSender(sender))
	}
	s.queue, s.restored.Queue, s.left = q, nil, nil
	return q, nil
}

func closeSender(sender agents.Sender) error {
	if closer, ok := sender.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}

// OpenInbox serves [agents.OpenInbox], for an agent without a key or for one key.
func (s *Set) OpenInbox(key string, wake func(), source agents.Source, options agents.InboxOptions) (agents.Inbox, error) {
	if s.inboxes[key] != nil {
		return nil, errors.New("the agent already has an inbox")
	}
	saved := savedInbox{Key: key}
	i, found := s.findRestored(key)
	if found {
		saved = s.restored.Inboxes[i]
	}
	saved.Ticket = cmp.Or(s.tickets[key], saved.Ticket)
	delete(s.tickets, key)
	in, err := openInbox(reader{s.config, &s.status, wake}, source, options, saved)
	if err != nil {
		return nil, err
	}
	if found {
		s.restored.Inboxes = slices.Delete(s.restored.Inboxes, i, i+1)
	}
	s.inboxes[key] = in
	return in, nil
}

func (s *Set) findRestored(key string) (int, bool) {
	return slices.BinarySearchFunc(s.restored.Inboxes, key, func(in savedInbox, key string) int { return strings.Compare(in.Key, key) })
}

// CloseInbox ends the inbox of a key, if it has one. If the key continues, its messages wait for its restart.
func (s *Set) CloseInbox(key string, continues bool) {
	in := s.inboxes[key]
	delete(s.inboxes, key)
	switch i, waiting := s.findRestored(key); {
	case in != nil && continues:
		s.restored.Inboxes = slices.Insert(s.restored.Inboxes, i, in.suspend(key))
	case in != nil:
		in.close(false)
	case waiting && !continues:
		s.config.Drop(restoreMemory(s.restored.Inboxes[i].Spans).count)
		s.restored.Inboxes = slices.Delete(s.restored.Inboxes, i, i+1)
	}
}

// Save returns the state, which is valid until the set is next used.
func (s *Set) Save() State {
	state := State{Queue: s.restored.Queue, Inboxes: slices.Clone(s.restored.Inboxes)}
	if s.queue != nil {
		state.Queue = s.queue.save()
	}
	for key, in := range s.inboxes {
		state.Inboxes = append(state.Inboxes, in.save(key))
	}
	sortInboxes(state.Inboxes)
	return state
}

func sortInboxes(inboxes []savedInbox) {
	slices.SortFunc(inboxes, func(a, b savedInbox) int { return strings.Compare(a.Key, b.Key) })
}

// Checkpoint says that the latest state has gone into the checkpoint of the given time.
func (s *Set) Checkpoint(at int64) {
	if s.queue != nil {
		s.queue.checkpoint(at)
	}
	for _, in := range s.inboxes {
		in.checkpoint(at)
	}
}

// Secured says that the checkpoint of the given time would survive the loss of the node.
func (s *Set) Secured(at int64) {
	if s.queue != nil {
		s.queue.secured(at)
	}
	for _, in := range s.inboxes {
		in.secured(at)
	}
}

// Owes reports whether a source waits for the latest state to be secured, to acknowledge messages that it holds.
func (s *Set) Owes() bool {
	for _, in := range s.inboxes {
		if in.owes() {
			return true
		}
	}
	return false
}

// Redo is for an agent that was in the midst of its messages when its state was saved. It reports whether the agent
// is still taking those, for which its predecessor may have stepped too. If so, Take finds nothing once before it gives a new one.
func (s *Set) Redo() bool {
	in := s.inboxes[""]
	return in != nil && in.redo()
}

// Pause keeps the queue from beginning another batch, or lets it go on.
func (s *Set) Pause(paused bool) {
	if s.queue != nil {
		s.queue.pause(paused)
	}
}

// Settle waits for the batch that a paused queue has under way, but not for a peer that is away. A state that is
// saved then holds no packet that is about to go, and that a successor would send again.
func (s *Set) Settle(deadline time.Time) {
	if s.queue != nil {
		s.queue.settle(time.Until(deadline))
	}
}

// Sending reports whether Settle would have to wait.
func (s *Set) Sending() bool {
	if s.queue == nil {
		return false
	}
	s.queue.mu.Lock()
	defer s.queue.mu.Unlock()
	return !s.queue.settled()
}

// Draining reports, once the agent has taken its last step, whether the run should wait for its queue.
func (s *Set) Draining() bool {
	if s.queue == nil {
		return false
	}
	s.queue.mu.Lock()
	defer s.queue.mu.Unlock()
	return s.queue.draining()
}

// Drain waits until the queue is empty, and reports whether that came in time.
func (s *Set) Drain(limit time.Duration) bool {
	if s.queue == nil {
		return true
	}
	s.queue.mu.Lock()
	defer s.queue.mu.Unlock()
	return s.queue.await(limit, s.queue.empty)
}

// Warning returns what the sources have to say in the agent's status.
func (s *Set) Warning() string { return s.status.warning() }

// Refused describes the latest packets that were set aside, one on each line. It reports whether there is a queue.
func (s *Set) Refused() (string, bool) {
	if s.queue == nil {
		return "", false
	}
	return s.queue.describeRefused(), true
}

// Close ends the connectors. If a successor takes over, they leave it what they hold.
func (s *Set) Close(continues bool) (err error) {
	var closing sync.WaitGroup
	if s.tickets == nil {
		s.tickets = map[string]ticket{}
	}
	for key, in := range s.inboxes {
		s.tickets[key] = in.ticket
		closing.Go(func() { in.close(continues) })
	}
	if s.queue != nil {
		s.left, err = s.queue.close(continues)
	} else if !continues && s.restored.Queue != nil {
		for _, saved := range append(s.restored.Queue.Inherited, *s.restored.Queue) {
			s.config.Drop(saved.count())
		}
	}
	closing.Wait()
	s.queue, s.inboxes = nil, nil
	return err
}
