package session

import "github.com/eclipse/paho.mqtt.golang/packets"

const (
	// maxRequests leaves most packet IDs to messages.
	maxRequests = 10_000
	refusal     = 0x80
)

// subscriptions is what the broker holds for one link.
type subscriptions struct {
	granted  map[string]grant
	refused  map[string]bool
	requests map[uint16]Subscription
	// stale lists filters that a persistent session may have from before.
	stale []string
	// settled tells that granted is what the inboxes need.
	settled bool
}

type grant struct {
	qos byte
	// renew asks for the filter again, so that a new inbox gets the retained messages.
	renew bool
}

func newSubscriptions() subscriptions {
	return subscriptions{granted: map[string]grant{}, refused: map[string]bool{}, requests: map[uint16]Subscription{}}
}

// resubscribe notes that the inboxes have changed.
func (s *session) resubscribe() {
	if l := s.link; l != nil {
		l.settled = false
		l.work.Raise()
	}
}

// subscribe moves the broker's subscriptions towards what the inboxes need. It ends none before
// those that replace it are granted.
func (s *session) subscribe(l *link) {
	if l.settled || l.leaving || len(l.requests) > 0 {
		return
	}
	wanted := map[string]byte{}
	for in := range s.inboxes {
		wanted[in.Filter] = max(wanted[in.Filter], in.QoS)
		if in.fresh && in.Retained {
			l.renew(in.Filter)
		}
		in.fresh = false
	}
	plan := disjoint(wanted, l.refused)
	for filter, qos := range plan {
		if g, ok := l.granted[filter]; !ok || g.qos < qos || g.renew {
			l.request(filter, qos)
		}
	}
	if len(l.requests) > 0 {
		return
	}
	for _, filter := range l.stale {
		if _, needed := plan[filter]; !needed {
			l.granted[filter] = grant{}
		}
	}
	l.stale = nil
	for filter := range l.granted {
		if _, needed := plan[filter]; !needed {
			delete(l.granted, filter)
			p := packets.NewControlPacket(packets.Unsubscribe).(*packets.UnsubscribePacket)
			p.MessageID, p.Topics = l.nextID(), []string{filter}
			l.send(p)
		}
	}
	l.settled = true
}

func (l *link) renew(filter string) {
	for granted, g := range l.granted {
		if covers(granted, filter) {
			l.granted[granted] = grant{g.qos, true}
		}
	}
}

func (l *link) request(filter string, qos byte) {
	if len(l.requests) < maxRequests {
		p := packets.NewControlPacket(packets.Subscribe).(*packets.SubscribePacket)
		p.MessageID, p.Topics, p.Qoss = l.nextID(), []string{filter}, []byte{qos}
		l.requests[p.MessageID] = Subscription{Filter: filter, QoS: qos}
		l.send(p)
	}
}

// retryRefused asks again for what the broker has refused, since its rules may have changed.
func (s *session) retryRefused(l *link) {
	if len(l.refused) == 0 || len(l.requests) > 0 {
		return
	}
	for in := range s.inboxes {
		if l.refused[in.Filter] {
			l.request(in.Filter, in.QoS)
		}
	}
}

func (s *session) subscribed(l *link, answer *packets.SubackPacket) {
	asked, ok := l.requests[answer.MessageID]
	if !ok {
		return
	}
	delete(l.requests, answer.MessageID)
	refused := len(answer.ReturnCodes) != 1 || answer.ReturnCodes[0] == refusal
	if !refused {
		l.granted[asked.Filter] = grant{qos: asked.QoS}
	}
	if refused != l.refused[asked.Filter] {
		if l.refused[asked.Filter] = refused; !refused {
			delete(l.refused, asked.Filter)
		}
		for in := range s.inboxes {
			in.report()
		}
	}
	s.resubscribe()
}
