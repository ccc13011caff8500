package session

import (
	"fmt"
	"hash/maphash"
	"time"
)

const (
	inboxMessages = 16 << 10
	inboxBytes    = 8 << 20
	// maxSeen bounds the topics that an inbox remembers.
	maxSeen = 1 << 17
)

// patience is how long a full inbox from which nothing is taken may hold up others.
var patience = 2 * time.Second

var topicSeed = maphash.MakeSeed()

// A Subscription says which messages an inbox wants.
type Subscription struct {
	// Filter has passed [CheckFilter].
	Filter string
	QoS    byte
	// Retained also takes the messages that the broker had kept from before.
	Retained bool
}

// An Inbox queues the messages of one subscription.
//
// When it is full the session stops reading, which slows the broker down. Only if its owner then
// takes nothing while others wait for the connection does it drop its oldest messages.
type Inbox struct {
	Subscription
	// Inherited says that it has the messages that the owner's predecessor had not taken.
	Inherited bool

	session *session
	owner   Owner
	queue   queue
	// seen holds a hash of each topic that has come over the present link. The broker repeats its
	// retained messages whenever another inbox subscribes.
	seen map[uint64]struct{}

	fresh, awaited, stalled bool
}

// Subscribe returns an inbox at once, whether or not the broker is up. It takes over the one that
// the owner's predecessor has parked.
func Subscribe(config Config, sub Subscription, owner Owner) (*Inbox, error) {
	s, err := acquire(config)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	in, inherited := s.parkedInboxes.claim(owner, 0)
	if inherited {
		defer s.release()
		s.routes.remove(in)
	} else {
		in = &Inbox{session: s, seen: map[uint64]struct{}{}}
	}
	defer s.mu.Unlock()
	in.Inherited = inherited
	in.open(sub, owner)
	return in, nil
}

func (in *Inbox) open(sub Subscription, owner Owner) {
	s := in.session
	if in.owner = owner; sub != in.Subscription {
		in.Subscription, in.fresh = sub, true
		in.weed()
		s.resubscribe()
	}
	s.inboxes[in] = struct{}{}
	s.routes.add(in)
	in.report()
	if in.queue.n > 0 {
		owner.Wake()
	}
}

// weed drops the messages that came for an earlier filter and do not match the present one.
func (in *Inbox) weed() {
	var m Message
	for range in.queue.n {
		if in.queue.pop(&m); covers(in.Filter, string(m.Topic)) {
			in.queue.push(&m)
		} else {
			in.owner.Drop(1)
		}
	}
}

// Take moves the oldest message into m, whose memory it keeps. It reports whether there was one,
// and whether there are more.
func (in *Inbox) Take(m *Message) (ok, more bool) {
	in.session.mu.Lock()
	defer in.session.mu.Unlock()
	if in.queue.n == 0 {
		return false, false
	}
	in.queue.pop(m)
	in.stalled = false
	if in.awaited && in.halfEmpty() {
		in.session.changed.Broadcast()
	}
	return true, in.queue.n > 0
}

// Len returns how many messages wait.
func (in *Inbox) Len() int {
	in.session.mu.Lock()
	defer in.session.mu.Unlock()
	return in.queue.n
}

// Park ends the owner's use, but goes on receiving for a while for its successor.
func (in *Inbox) Park() {
	s := in.session
	s.mu.Lock()
	defer s.mu.Unlock()
	in.owner = s.parkedInboxes.park(s, in, in.owner, 0)
}

// Close ends the subscription, and counts the messages that were not taken as dropped.
func (in *Inbox) Close() {
	s := in.session
	s.mu.Lock()
	in.owner.Drop(in.queue.n)
	in.queue = queue{}
	delete(s.inboxes, in)
	s.routes.remove(in)
	s.resubscribe()
	s.changed.Broadcast()
	s.mu.Unlock()
	s.release()
}

func (in *Inbox) report() {
	s := in.session
	switch {
	case s.link != nil && s.link.refused[in.Filter]:
		in.owner.Outage(fmt.Errorf("broker %s: it refused the subscription to %s", s.config.Address, in.Filter))
	case s.outage == nil && s.feed != nil:
		in.owner.Outage(s.feed.outage())
	default:
		in.owner.Outage(s.outage)
	}
}

func (in *Inbox) full() bool { return in.queue.n >= inboxMessages || in.queue.bytes >= inboxBytes }

func (in *Inbox) halfEmpty() bool {
	return in.queue.n <= inboxMessages/2 && in.queue.bytes <= inboxBytes/2
}

func (in *Inbox) put(m *Message) {
	if first := in.Retained && in.see(m.Topic); m.retained && !first {
		return
	}
	for in.full() {
		in.queue.discard()
		in.owner.Drop(1)
	}
	if in.queue.push(m); in.queue.n == 1 {
		in.owner.Wake()
	}
}

// see notes a topic, and reports whether it is new.
func (in *Inbox) see(topic []byte) bool {
	hash := maphash.Bytes(topicSeed, topic)
	_, seen := in.seen[hash]
	if !seen && len(in.seen) < maxSeen {
		in.seen[hash] = struct{}{}
	}
	return !seen
}

// awaitRoom lets go of the session's mutex. It prefers to wait until half the inbox is free, which
// saves a wake-up for each message.
func (in *Inbox) awaitRoom(l *link) {
	s := in.session
	in.awaited, l.paused = true, true
	for in.full() && !in.stalled && !l.closed {
		s.await(patience, func() bool { return in.halfEmpty() || l.closed })
		in.stalled = in.full() && (len(s.inboxes) > 1 || len(l.flights) > 0)
	}
	in.awaited, l.paused = false, false
	l.heard.Store(true)
}
