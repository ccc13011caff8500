package mesh

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/serf/serf"

	"github.com/tsdlplatform/tsdl-platform/managers/feature"
)

const (
	// misfitTime is how long a refused node is remembered after its last try, and maxMisfits how many are.
	misfitTime = 30 * time.Second
	maxMisfits = 64
)

func (m *Mesh) level() feature.Level {
	if m.config.Level == nil {
		return 0
	}
	return m.config.Level()
}

// compare returns why this node cannot work with another, or nil.
func (m *Mesh) compare(peer greeting) *feature.Mismatch {
	return feature.Compare(feature.Node{Name: m.self.Name, Build: m.self.Build}, feature.Node{Name: peer.Name, Build: peer.Build}, max(m.level(), peer.Level))
}

// explain adds a mismatch, which may be nil, to a refusal that does not have it yet.
func explain(refusal string, mismatch *feature.Mismatch) string {
	if mismatch == nil || strings.Contains(refusal, mismatch.Error()) {
		return refusal
	}
	return strings.TrimPrefix(refusal+"; "+mismatch.Error(), "; ")
}

// noteMismatch deals with a peer's build, if that does not fit. This node gives up if the cluster has left it behind, or if
// it has called a node that would be better off without it: one that has company, or has the cluster that this one would join.
func (m *Mesh) noteMismatch(peer greeting, called bool) {
	mismatch := m.compare(peer)
	if mismatch == nil {
		return
	}
	newcomer := m.level() == 0 && len(m.roster.entries()) == 1
	switch older := mismatch.Older.Build == m.self.Build; {
	case older && mismatch.Risen(), called && !mismatch.Risen() && !m.roster.company() && (peer.Company || newcomer):
		m.fail(fmt.Errorf("join the node at %s: %w", peer.Addr, mismatch))
	case m.misfits.note(peer.Name, mismatch.Error()):
		m.config.Log.Warn("refusing a node", "peer", peer.Name, "address", peer.Addr, "error", mismatch)
	}
}

// Mismatches tells why nodes have lately been refused for their builds, unless they have joined since.
func (m *Mesh) Mismatches() (reasons []string) {
	m.misfits.mu.Lock()
	defer m.misfits.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(m.misfits.latest)) {
		if _, alive := m.roster.lookUp(name); !alive && time.Since(m.misfits.latest[name].at) < misfitTime {
			reasons = append(reasons, m.misfits.latest[name].reason)
		}
	}
	return reasons
}

// misfits holds the latest refusal of each node, by name.
type misfits struct {
	mu     sync.Mutex
	latest map[string]misfit
}

type misfit struct {
	reason string
	at     time.Time
}

// note reports whether a refusal is news.
func (m *misfits) note(name, reason string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.latest == nil {
		m.latest = map[string]misfit{}
	}
	maps.DeleteFunc(m.latest, func(_ string, old misfit) bool { return time.Since(old.at) >= misfitTime })
	old, known := m.latest[name]
	if !known && len(m.latest) == maxMisfits {
		return false
	}
	m.latest[name] = misfit{reason, time.Now()}
	return old.reason != reason
}

// A gatekeeper keeps gossip from bringing in a node that has no level in common with this one. Packets have no greeting, and
// the old nodes go on sending them to the address of one that has just been upgraded.
type gatekeeper struct{ build feature.Build }

// NotifyMerge implements [serf.MergeDelegate].
func (g gatekeeper) NotifyMerge(members []*serf.Member) error {
	if len(members) != 1 { // a whole list comes only after a greeting, and each of its members then comes alone
		return nil
	}
	if mismatch := feature.Compare(feature.Node{Build: g.build}, feature.Node{Build: runOf(members[0]).Build}, 0); mismatch != nil {
		return mismatch
	}
	return nil
}
