package mesh

import (
	"cmp"
	"slices"
	"sync"

	"github.com/tsdlplatform/tsdl-platform/managers/feature"
)

// A Member is a node that this one knows of.
type Member struct {
	Name, ID, Addr string
	Alive, Witness bool
	Build          feature.Build
}

// Members returns all known nodes by name, this one included. Those remembered from before a
// restart count as dead until they are heard from.
func (m *Mesh) Members() []Member {
	var members []Member
	for _, e := range m.roster.entries() {
		members = append(members, Member{Name: e.Name, ID: e.ID, Addr: e.Addr, Alive: e.alive, Witness: e.Witness, Build: e.Build})
	}
	return members
}

// Changed returns a channel that is closed when a node next appears, restarts, dies or is
// forgotten. Call it before Members, so that no change goes unseen.
func (m *Mesh) Changed() <-chan struct{} {
	m.roster.mu.Lock()
	defer m.roster.mu.Unlock()
	return m.roster.changed
}

// A run is one start of a node.
type run struct {
	Run     string        `json:"run"`
	Name    string        `json:"name"`
	ID      string        `json:"id"`
	Addr    string        `json:"addr"`
	Started int64         `json:"started"` // by its own clock; a wrong one only delays its return
	Witness bool          `json:"witness,omitempty"`
	Build   feature.Build `json:"build,omitzero"`
}

// supersedes decides between two runs of one name that both seem alive: a node's later run
// replaces its earlier one, but a different node does not.
func (r run) supersedes(other run) bool { return r.ID == other.ID && r.Started > other.Started }

type entry struct {
	run
	alive bool
}

// A roster knows which run stands for each name.
type roster struct {
	self  run
	ended func(run string) // told when a live run no longer stands for its name

	mu      sync.Mutex
	names   map[string]entry
	live    map[string]*run // by run; each report of life stores a new pointer
	changed chan struct{}
}

func newRoster(self run, remembered []run, ended func(string)) *roster {
	r := &roster{self: self, ended: ended, names: map[string]entry{}, live: map[string]*run{}, changed: make(chan struct{})}
	for _, peer := range remembered {
		r.names[peer.Name] = entry{run: peer}
	}
	r.names[self.Name] = entry{self, true}
	return r
}

func (r *roster) entries() []entry {
	r.mu.Lock()
	defer r.mu.Unlock()
	entries := make([]entry, 0, len(r.names))
	for _, e := range r.names {
		entries = append(entries, e)
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.Name, b.Name) })
	return entries
}

func (r *roster) lookUp(name string) (_ run, alive bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.names[name].run, r.names[name].alive
}

// company reports whether another node is alive.
func (r *roster) company() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.live) > 0
}

// lastSeen returns the latest report that a run is alive, or nil if it is not.
func (r *roster) lastSeen(run string) *run {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.live[run]
}

// see records that another node's run is alive.
func (r *roster) see(peer run) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.live[peer.Run] = &peer
	r.settle(peer.Name)
}

// bury records a death, unless the run has been seen again since that report.
func (r *roster) bury(report *run) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.live[report.Run] == report {
		delete(r.live, report.Run)
		r.settle(report.Name)
	}
}

// forget drops the name that a dead run stands for.
func (r *roster) forget(run string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for name, e := range r.names {
		if e.Run == run && !e.alive {
			delete(r.names, name)
			r.announce()
		}
	}
}

func (r *roster) settle(name string) {
	was := r.names[name]
	now := entry{was.run, r.live[was.Run] != nil}
	for _, peer := range r.live {
		if peer.Name == name && (!now.alive || peer.supersedes(now.run)) {
			now = entry{*peer, true}
		}
	}
	if now == was {
		return
	}
	r.names[name] = now
	if was.alive {
		r.ended(was.Run)
	}
	r.announce()
}

func (r *roster) announce() {
	close(r.changed)
	r.changed = make(chan struct{})
}
