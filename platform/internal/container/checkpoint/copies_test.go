package checkpoint

import (
	"context"
	"slices"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/storage"
)

// A peer is another node's keeper, which counts the records and bytes that it is sent.
type peer struct {
	*Keeper
	deployment     *managers.Deployment
	behind         bool
	records, bytes int
}

func newPeer(t *testing.T) *peer {
	p := &peer{Keeper: newKeeper(t)}
	p.config.Cluster = &Cluster{
		Deployment: func(string) (*managers.Deployment, bool) { return p.deployment, !p.behind },
		Peers:      func() managers.Peers { return managers.Peers{DiedAt: map[string]uint64{"old": 5}} },
	}
	return p
}

func (p *peer) call(ctx context.Context, copied checkpointCopy) (copyAnswer, error) {
	copied.Run, copied.Records = "r", slices.Clone(copied.Records)
	for _, rec := range copied.Records {
		p.records, p.bytes = p.records+1, p.bytes+len(rec.Data)+sizeOf(rec.Pieces)
	}
	return p.serveCopy(ctx, copied)
}

func TestACopyOfARemovedRunIsNotKept(t *testing.T) {
	p := newPeer(t)
	if err := p.Remove("removed"); err != nil {
		t.Fatal(err)
	}
	records := []storage.Bundle{{Entry: storage.Entry{Name: "a", Data: encodeRecord(new(Record), nil)}}}
	for _, run := range []string{"removed", "to come"} {
		if _, err := p.serveCopy(t.Context(), checkpointCopy{Run: run, Records: records}); err != nil {
			t.Fatal(err)
		}
	}
	if runs, err := p.config.Store.Runs(); err != nil || len(runs) != 1 || runs[0] != "to come" {
		t.Errorf("the store holds %q, want only the run that is to come: %v", runs, err)
	}
}

func TestARestartedPeerStillTurnsAwayAReplacedOwner(t *testing.T) {
	owned := func(slot managers.Slot) *managers.Deployment {
		return &managers.Deployment{ID: "r", Model: &spec.Model{Agents: []spec.Agent{{Name: "a"}}}, Slots: []managers.Slot{slot}}
	}
	for name, c := range map[string]struct {
		deployment               *managers.Deployment
		behind, deposed, refused bool
	}{
		"the owner":               {deployment: owned(managers.Slot{Epoch: 1})},
		"a replaced owner":        {deployment: owned(managers.Slot{Epoch: 2, Prior: 1}), deposed: true},
		"a lost owner":            {deployment: owned(managers.Slot{Epoch: 2, Prior: 1, FailedOver: true}), deposed: true, refused: true},
		"before it has caught up": {behind: true, deposed: true},
	} {
		p := newPeer(t)
		p.deployment, p.behind = c.deployment, c.behind
		if answer, err := saveStates(t, openRun(newKeeper(t)), 10, "state").send(p.call); err != nil || answer.Deposed != c.deposed {
			t.Errorf("%s: %+v, %v", name, answer, err)
		}
		if held := p.shelf.headOf("r", agentPrefix+"a").held; held == c.refused {
			t.Errorf("%s: the peer holds the copy: %t", name, held)
		}
	}
}
