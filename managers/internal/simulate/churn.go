package simulate

import (
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/negotiate"
)

// boot starts the given machines with empty memories, and has them ask for their links.
func (w *world) boot(machines []*machine) {
	for _, m := range machines {
		settings := negotiate.Benchmark(w.Strategy)
		settings.Links = m.links(w.Nodes)
		m.node, m.tickAt = negotiate.New(w.clock(), m.profile, settings, m, w.seeds.Uint64()), never
		m.reserved = map[negotiate.ID]time.Duration{}
	}
	for _, m := range machines {
		m.act(m.node.Connect(w.clock(), living(m.neighbours)...))
	}
}

// meet tells every living machine of the living members in its view.
func (w *world) meet() {
	for _, m := range w.machines {
		if m.node != nil {
			m.act(m.node.Meet(w.clock(), living(m.view)...))
		}
	}
}

func living(machines []*machine) (names []string) {
	for _, m := range machines {
		if m.node != nil {
			names = append(names, m.profile.Name)
		}
	}
	return names
}

// churn lets machines recover, and at every fifteenth minute fail.
func (w *world) churn() {
	var recovered []*machine
	failing := w.now%failEvery == 0
	for _, m := range w.machines {
		switch chance := w.fate.Float64(); {
		case m.node == nil && chance < m.recover:
			recovered = append(recovered, m)
		case m.node != nil && failing && chance < m.fail:
			m.crash()
		}
	}
	if len(recovered) > 0 {
		w.boot(recovered)
		w.at(w.now+settling, timer{do: w.meet})
	}
	if failing {
		w.at(w.now+detection, timer{do: w.detect})
	}
}

// crash takes a machine down with all that it has queued.
func (m *machine) crash() {
	m.neighbours = m.linked()
	for _, t := range m.queue {
		if !t.guest && !t.answered {
			m.world.tally.lost++
		}
	}
	m.world.queued(-len(m.queue))
	m.search(-m.searching)
	m.node, m.queue = nil, nil
}

func (m *machine) linked() (neighbours []*machine) {
	for _, link := range m.node.Links() {
		neighbours = append(neighbours, m.world.named(link.Name))
	}
	return neighbours
}

// detect tells every living machine of the failed ones that concern it.
func (w *world) detect() {
	for _, m := range w.machines {
		if m.node == nil {
			continue
		}
		peers := slices.Concat(m.view, m.linked())
		for _, t := range m.queue {
			if t.taker != nil {
				peers = append(peers, t.taker)
			}
		}
		for _, peer := range peers {
			if peer.node == nil {
				m.act(m.node.Lose(w.clock(), peer.profile.Name))
			}
		}
	}
}
