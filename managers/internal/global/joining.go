package global

import (
	"context"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/acl"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
)

// joinTime bounds how long a request waits for nodes that have only just started.
const joinTime = 10 * time.Second

// placingActions are those that may be refused for want of a node.
var placingActions = []contract.Action{contract.Deploy, contract.Unset, contract.Move, contract.Foresee, contract.Restore}

// joining reports whether a live node has yet to say what it offers. The one that has sent a request is alive, whatever the state says.
func (s *State) joining(sender string) bool {
	for name, n := range s.Nodes {
		if !n.Witness && !n.Ready() && (n.Alive || name == sender) {
			return true
		}
	}
	return false
}

// onceJoined tries a request again if it is refused while nodes are joining, once they have done so or are overdue.
func (g *Manager) onceJoined(ctx context.Context, l *acl.Letter, try func() error) error {
	before, _ := g.Replica.State()
	err := try()
	fault := contract.FaultOf(err)
	if err == nil || fault == contract.Unavailable || fault == contract.Outdated || !slices.Contains(placingActions, l.Request.Action) {
		return err
	}
	if now, _ := g.Replica.State(); !before.joining(l.Sender) && !now.joining(l.Sender) {
		return err
	}
	for overdue := time.After(joinTime); ; {
		s, changed := g.Replica.State()
		if !s.joining(l.Sender) {
			return try()
		}
		select {
		case <-changed:
		case <-overdue:
			return try()
		case <-ctx.Done():
			return err
		}
	}
}
