package node

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/internal/wakeup"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container"
)

// A Watching says which samples of a model are wanted.
type Watching struct {
	// Agents names agents and uses. With none, it is all.
	Agents []string
	// Keys, unless empty, leaves out the samples of any other key.
	Keys []string
	// History begins with what the store still has.
	History bool
}

// Watch sends samples until ctx or the run ends. It follows agents from node to node. It calls send with no updates as
// soon as it has found them.
func (n *Node) Watch(ctx context.Context, model string, wanted Watching, send func([]container.Update) error) error {
	names := wanted.Agents
	first, err := n.findAll(model, names)
	if err != nil {
		return err
	}
	if len(wanted.Keys) > 0 && !anyKeyed(first.Model, selectAgents(names)) {
		return managers.Wrong.Errorf("a key was given, but what is watched has none")
	}
	if err := send(nil); err != nil {
		return err
	}
	w := &watcher{n: n, selects: selectAgents(names), keys: wanted.Keys, history: wanted.History, send: send}
	for ctx.Err() == nil && w.err == nil {
		d, err := n.managers.Deployment(model)
		if err != nil || d.ID != first.ID {
			return nil
		}
		if _, err := n.findAll(model, names); err != nil {
			return err
		}
		if w.follow(ctx, d) {
			return nil
		}
		wakeup.Sleep(ctx, searchPause)
	}
	return w.err
}

func anyKeyed(m *spec.Model, s selector) bool {
	selects := s(m)
	for i := range m.KeyAttributes() {
		if selects(&m.Agents[i], "") {
			return true
		}
	}
	return false
}

// hasOwnValues leaves out sinks, and the parts that an agent is split into.
func hasOwnValues(a *spec.Agent) bool { return len(a.Shape.Attributes) > 0 && a.Of == "" }

// A watcher merges what several nodes send for one watch.
type watcher struct {
	n       *Node
	selects selector
	keys    []string
	history bool

	mu   sync.Mutex
	send func([]container.Update) error
	err  error
	// last is each agent's latest sample in the run, which its next node will repeat.
	run  string
	last map[string]lane.Instant
}

// follow watches until the agents are placed otherwise. It reports whether the run has ended.
func (w *watcher) follow(ctx context.Context, d *managers.Deployment) (ended bool) {
	var following sync.WaitGroup
	defer following.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if w.run != d.ID { // in virtual time, the next run has the same instants again
		w.run, w.last = d.ID, map[string]lane.Instant{}
	}
	selections := byNode(d, w.selects)
	done := make(chan struct{}, len(selections))
	for node, names := range selections {
		following.Go(func() {
			for ctx.Err() == nil && w.from(ctx, node, selection{Run: d.ID, Model: d.Model.Name, Agents: names, Keys: w.keys, History: w.history}, cancel) != nil {
				wakeup.Sleep(ctx, searchPause)
			}
			done <- struct{}{}
		})
	}
	for left := len(selections); ; {
		changed := w.n.managers.Changed()
		now, err := w.n.managers.Deployment(d.Model.Name)
		if err != nil || now.ID != d.ID || !maps.EqualFunc(byNode(now, w.selects), selections, slices.Equal) {
			return false
		}
		select {
		case <-done:
			if left--; left == 0 {
				return ctx.Err() == nil
			}
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
}

func (w *watcher) from(ctx context.Context, node string, s selection, giveUp func()) error {
	joints := map[string]*joint{}
	take := func(updates []container.Update) error {
		w.mu.Lock()
		defer w.mu.Unlock()
		for i := range updates {
			u := &updates[i]
			if joints[u.Agent] == nil {
				last, known := w.last[u.Agent]
				joints[u.Agent] = &joint{last: last, passed: !known}
			}
			if joints[u.Agent].fit(u); len(u.Samples) > 0 {
				w.last[u.Agent] = u.Samples[len(u.Samples)-1].At
			}
		}
		if w.err == nil {
			w.err = w.send(updates)
		}
		if w.err != nil {
			giveUp()
		}
		return w.err
	}
	if node == w.n.config.Name {
		return w.n.watchHere(ctx, s, take)
	}
	return watchService.Follow(ctx, w.n.cluster.mesh, node, s, take)
}

// A joint is where a new stream of an agent's samples goes on from the last one that was sent.
type joint struct {
	last lane.Instant
	// seamless says that the stream has repeated a sample, and missed none since.
	seamless, passed bool
}

// fit removes the repeats from an update, and marks a gap if samples may lie between the streams.
func (j *joint) fit(u *container.Update) {
	if j.passed {
		return
	}
	all := len(u.Samples)
	u.Samples = slices.DeleteFunc(u.Samples, func(s lane.Sample) bool { return !j.last.Before(s.At) })
	j.seamless = len(u.Samples) < all || j.seamless && !u.Gap
	u.Gap, j.passed = !j.seamless, len(u.Samples) > 0
}
