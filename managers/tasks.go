package managers

import "context"

// OfferTasks searches for a peer that will run some tasks, by the node's strategy. It gives up when
// the offer's time to live is over, or ctx ends.
func (m *Managers) OfferTasks(ctx context.Context, offer TaskOffer) (taker Taker, found bool) {
	if m.cluster == nil || m.cluster.broker == nil {
		return Taker{}, false
	}
	return m.cluster.broker.Offer(m.ctx, ctx, offer)
}

// queueLength counts the tasks that wait on this node.
func (m *Managers) queueLength() int {
	if m.config.Tasks == nil {
		return 0
	}
	load := m.config.Tasks()
	return load.Waiting + load.Guests
}
