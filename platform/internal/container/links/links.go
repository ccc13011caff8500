// Package links holds the streams of a run's agents on one node, and joins them to other nodes and models.
// Streams and links outlive the run's lanes, so that updates lose no sample and other nodes can finish.
package links

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/host"
	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/ending"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/layout"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/lapses"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/link"
)

// partingTime bounds how long other nodes get to take the last samples of a run that was stopped.
const partingTime = time.Second

// A Network reaches the links of other nodes.
type Network interface {
	// Dial reaches [Links.Serve] on a node.
	Dial(ctx context.Context, node string) (link.Conn, error)
	// Locate finds an agent of another model: its run, and its node.
	Locate(model, agent string) (run, node string, err error)
}

// Links are those of one run. Stream, Arrange, Subscribe, Admit and what closes them must be called one at a
// time, and the other methods at any time.
type Links struct {
	run *host.Run
	// network is nil on a single machine.
	network  Network
	end      *ending.Ending
	lapses   *lapses.Log
	crowded  func()
	editions func(*spec.Agent) link.Editions

	mu sync.Mutex
	// streams are by agent. One that nothing outside its lane reads has none.
	streams map[string]*link.Stream
	// senders and receivers are by node. Readers without a node share the sender for "".
	senders   map[string]*link.Sender
	receivers map[string]*link.Receiver
	// visitors are this run's links from other models, by MODEL/AGENT, and guests theirs from this run.
	visitors map[string]*link.Receiver
	guests   map[guestKey]*Guest
}

// New returns the links of a run that has none yet. Crowded asks for a checkpoint, and must not block.
func New(run *host.Run, network Network, end *ending.Ending, log *lapses.Log, crowded func(), editions func(*spec.Agent) link.Editions) *Links {
	return &Links{
		run: run, network: network, end: end, lapses: log, crowded: crowded, editions: editions,
		streams: map[string]*link.Stream{}, senders: map[string]*link.Sender{},
		receivers: map[string]*link.Receiver{}, visitors: map[string]*link.Receiver{}, guests: map[guestKey]*Guest{},
	}
}

// Stream returns an agent's stream, and makes it if need be.
func (l *Links) Stream(agent string) *link.Stream {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.stream(agent)
}

func (l *Links) stream(agent string) *link.Stream {
	if l.streams[agent] == nil {
		l.streams[agent] = link.NewStream()
	}
	return l.streams[agent]
}

// Streams returns all streams, by agent.
func (l *Links) Streams() map[string]*link.Stream {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.streams)
}

// Drop forgets a stream that has no readers.
func (l *Links) Drop(agent string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.streams, agent)
}

// Arrange brings the senders up to date, and returns the agents that other nodes read. A reader that has
// changed node is added at its new place before it is removed from the old one, so that its samples are
// kept throughout.
func (l *Links) Arrange(layout *layout.Layout) (read map[string]bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	read, streams, offers := map[string]bool{}, map[*link.Stream]link.Editions{}, map[string]map[string]link.Offer{}
	for node, offered := range layout.Offers() {
		offers[node] = map[string]link.Offer{}
		for i, readers := range offered {
			a, slot := &layout.Model.Agents[i], &layout.Slots[i]
			offer := link.Offer{Stream: l.stream(a.Name), Epoch: slot.Epoch, Born: slot.Born, Readers: readers, Editions: l.editions(a), Version: layout.Version}
			offers[node][a.Name], read[a.Name], streams[offer.Stream] = offer, true, offer.Editions
		}
		l.sender(node).Add(offers[node])
	}
	for node, sender := range l.senders {
		sender.Settle(layout.Acknowledges(), offers[node], streams)
	}
	return read
}

func (l *Links) sender(node string) *link.Sender {
	if l.senders[node] == nil {
		l.senders[node] = link.NewSender(l.run.Virtual, l.end.Progress, l.lapses)
	}
	return l.senders[node]
}

// Subscribe starts the receivers, which must be stopped: one for each node that this one reads from, or whose
// finite sources decide the end. Read names the agents that this node's lanes read, with true for those that a
// new lane reads.
func (l *Links) Subscribe(layout *layout.Layout, read map[string]bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	byNode, foreign := map[string][]link.Subscription{}, map[string][]link.Subscription{}
	for i, slot := range layout.Slots {
		a := &layout.Model.Agents[i]
		group, key := byNode, slot.Node
		if a.Foreign {
			group, key = foreign, a.Name
		}
		switch again, linked := read[a.Name]; {
		case layout.Here(i):
		case linked && (l.network == nil || key == ""):
			l.stream(a.Name).SetLost(!layout.Partial)
		case linked:
			group[key] = append(group[key], link.Subscription{
				Agent: a.Name, Epoch: slot.Epoch, Stream: l.stream(a.Name), Editions: l.editions(a), Patient: layout.Patient(i), Again: again,
			})
		case key != "" && a.Shape.Traits.Has(agents.Finite) && group[key] == nil:
			group[key] = []link.Subscription{}
		}
	}
	updateReceivers(l.receivers, byNode, layout.Acknowledges(), l.newReceiver)
	updateReceivers(l.visitors, foreign, layout.Acknowledges(), l.newVisitor)
}

func updateReceivers(receivers map[string]*link.Receiver, wanted map[string][]link.Subscription, version uint64, open func(string) *link.Receiver) {
	maps.DeleteFunc(receivers, func(key string, _ *link.Receiver) bool { return wanted[key] == nil })
	for key, subscriptions := range wanted {
		if receivers[key] == nil {
			receivers[key] = open(key)
		}
		receivers[key].Start(version, subscriptions)
	}
}

func (l *Links) newReceiver(node string) *link.Receiver {
	return &link.Receiver{
		Virtual: l.run.Virtual, Lapses: l.lapses,
		Dial: func(ctx context.Context, hello *link.Hello) (link.Conn, error) {
			hello.Run = l.run.ID
			return l.network.Dial(ctx, node)
		},
		Progress: func(reach lane.Instant, reading bool) { l.end.Announce(ending.Reader{Node: node}, reach, reading) },
	}
}

func (l *Links) newVisitor(name string) *link.Receiver {
	model, agent, _ := strings.Cut(name, "/")
	return &link.Receiver{
		Guest: l.run.ID, Crowded: l.crowded, // this model's checkpoints may be far rarer than the producer's
		Dial: func(ctx context.Context, hello *link.Hello) (link.Conn, error) {
			run, node, err := l.network.Locate(model, agent)
			if err != nil {
				return nil, err
			}
			hello.Run, hello.Wanted[0].Agent = run, agent
			return l.network.Dial(ctx, node)
		},
	}
}

// Serve sends another node what it reads, until ctx or the connection ends.
func (l *Links) Serve(ctx context.Context, node string, hello *link.Hello, conn link.Conn) error {
	l.mu.Lock()
	sender := l.sender(node)
	l.mu.Unlock()
	return sender.Serve(ctx, hello, conn)
}

func (l *Links) allReceivers() []*link.Receiver {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.AppendSeq(slices.Collect(maps.Values(l.receivers)), maps.Values(l.visitors))
}

// Acknowledge passes on to other nodes what this node's readers no longer need.
func (l *Links) Acknowledge() {
	for _, receiver := range l.allReceivers() {
		receiver.Wake()
	}
}

// Announce tells other nodes how far this node's finite sources have come.
func (l *Links) Announce() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, sender := range l.senders {
		sender.Wake()
	}
}

// StopReceivers waits until nothing more comes from other nodes.
func (l *Links) StopReceivers() {
	for _, receiver := range l.allReceivers() {
		receiver.Stop()
	}
}

// Part lets other nodes take the last samples of a real-time run that was stopped.
func (l *Links) Part(ctx context.Context) {
	l.StopReceivers()
	if l.run.Virtual {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, partingTime)
	defer cancel()
	var parting sync.WaitGroup
	l.mu.Lock()
	for _, sender := range l.senders {
		parting.Go(func() { sender.Finish(ctx) })
	}
	l.mu.Unlock()
	parting.Wait()
}

// Close ends all links.
func (l *Links) Close() {
	l.StopReceivers()
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, sender := range l.senders {
		sender.Close()
	}
	for _, g := range l.guests {
		g.sender.Close()
	}
	clear(l.guests)
}
