package outboxes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/platform/internal/outboxes/journal"
)

// A copier is the committer's connection to the peer that holds the node's copies.
type copier struct {
	network Network
	// peer is nil if there is none, and trouble then says why, if the cluster has other nodes.
	peer    *call
	trouble error
	// alone is since when it has looked for a peer in vain, or zero.
	alone time.Time
	// parted is since when the only other node has taken no copy although it counts as alive, or zero.
	parted time.Time
	// dialed is when the latest peer was found.
	dialed time.Time
	// census is how many other nodes were alive, and how many there were, when it last looked for a peer.
	census [2]int
	// introduced lists the outboxes that the peer has been told of, with their epochs. Sent says that it has a group to sync.
	introduced map[Key]uint64
	sent       bool
	// shunned holds when to try again the nodes that have failed to take a copy, and refusal why.
	shunned  map[string]time.Time
	refusal  error
	reviewed time.Time
}

// review looks at the cluster now and then. It reports whether there is reason to change the peer.
func (c *copier) review(boxes int) bool {
	if time.Since(c.reviewed) < retryPause || boxes == 0 && c.peer == nil {
		return false
	}
	c.reviewed = time.Now()
	peers := c.network.Peers()
	if c.peer == nil {
		return slices.ContainsFunc(peers.Alive, c.eligible) || c.census != [2]int{len(peers.Alive), peers.All}
	}
	if boxes > 0 && slices.Contains(peers.Alive, c.peer.node) {
		return false
	}
	c.hangUp()
	return true
}

func (c *copier) eligible(node string) bool { return time.Now().After(c.shunned[node]) }

// connect reports whether there is a peer. It calls changed if that is a new one.
func (c *copier) connect(ctx context.Context, changed func()) bool {
	if c.peer != nil {
		return true
	}
	peers := c.network.Peers()
	c.census = [2]int{len(peers.Alive), peers.All}
	for _, node := range peers.Alive {
		if !c.eligible(node) {
			continue
		}
		began := time.Now()
		peer, _, err := dial(ctx, c.network, node, hello{})
		if err == nil {
			c.peer, c.trouble, c.alone, c.introduced = peer, nil, time.Time{}, map[Key]uint64{}
			c.dialed = time.Now()
			changed()
			return true
		}
		c.refuse(node, err, began)
	}
	if c.alone.IsZero() {
		c.alone = time.Now()
	}
	if peers.All != 1 || len(peers.Alive) == 0 {
		c.parted = time.Time{}
	}
	const alone = "the outbox has no copy on a second node"
	switch {
	case peers.All == 0:
		c.trouble = nil
	case len(peers.Alive) == 0:
		c.trouble = errors.New(alone + ": none is in reach")
	default:
		c.trouble = fmt.Errorf(alone+": %w", c.refusal)
	}
	return false
}

// send returns once the peer has written a group.
func (c *copier) send(group []share) error {
	message := []byte{entriesMessage}
	for _, s := range group {
		h := hello{Key: s.box.key, Epoch: s.box.Epoch}
		if epoch, told := c.introduced[h.Key]; len(s.copies) > 0 && (!told || epoch != h.Epoch) {
			if err := c.peer.send(append([]byte{keyMessage}, helloCodec.Encode(&h)...)); err != nil {
				return err
			}
			c.introduced[h.Key] = h.Epoch
		}
		message = journal.Append(message, s.copies...)
	}
	c.sent = len(message) > 1
	if !c.sent {
		return nil
	}
	_, err := c.peer.exchange(message)
	return err
}

// awaitSync returns once what was sent is on the peer's disk.
func (c *copier) awaitSync() (err error) {
	if !c.sent {
		return nil
	}
	if _, err = c.peer.receive(); err == nil {
		c.parted = time.Time{}
	}
	return err
}

// doubtUntil returns the time after which a source must have been confirmed to commit without a peer, or zero if there
// is one. A machine whose link to its partner is broken is confirmed by the witness, until the partner takes over.
func (c *copier) doubtUntil() time.Time {
	if c.peer == nil && !c.parted.IsZero() {
		return c.parted.Add(takeoverTime)
	}
	return c.alone
}

// shun gives up a peer that has failed at what was begun at a time.
func (c *copier) shun(err error, began time.Time) {
	if began.Sub(c.dialed) > peerTime { // it has been in reach, even if there was nothing to copy
		c.parted = time.Time{}
	}
	c.refuse(c.peer.node, err, began)
	c.hangUp()
}

func (c *copier) refuse(node string, err error, began time.Time) {
	// A node that is slow to fail must not take up most of the time.
	c.shunned[node] = time.Now().Add(retryPause + 4*min(time.Since(began), peerTime))
	c.refusal = fmt.Errorf("node %s: %w", node, err)
	if lost := c.peer != nil || errors.Is(err, errSilent); lost && c.parted.IsZero() { // one that is starting refuses at once
		c.parted = time.Now()
	}
}

func (c *copier) hangUp() {
	if c.peer != nil {
		c.peer.close()
	}
	c.peer = nil
}
