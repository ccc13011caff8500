package node

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/secret"
	"github.com/tsdlplatform/tsdl-platform/managers"
)

// Trace sends the latest messages of all live nodes in order and, to follow, the later ones too.
func (n *Node) Trace(ctx context.Context, follow bool, send func([]managers.Traced) error) error {
	if !isAdmin(ctx) {
		send = withoutAgentsContent(send)
	}
	if n.cluster == nil {
		return n.managers.Trace(ctx, follow, send)
	}
	peers := n.managers.Others()
	nodes, latest := slices.Concat(peers, []string{n.config.Name}), map[string]time.Time{}
	var past []managers.Traced
	for node, messages := range askAll(ctx, n, nodes, traceService, false) {
		if past = append(past, messages...); len(messages) > 0 {
			latest[node] = messages[len(messages)-1].Time
		}
	}
	slices.SortStableFunc(past, func(a, b managers.Traced) int { return a.Time.Compare(b.Time) })
	err := send(past)
	if err != nil || !follow {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var mu sync.Mutex
	var following sync.WaitGroup
	for _, node := range nodes {
		following.Go(func() {
			// A node that is lost has nothing more to tell, and the others go on.
			_ = traceService.Follow(ctx, n.cluster.mesh, node, true, func(messages []managers.Traced) error {
				mu.Lock()
				defer mu.Unlock()
				if err == nil {
					err = send(slices.DeleteFunc(messages, func(m managers.Traced) bool { return !m.Time.After(latest[node]) }))
				}
				if err != nil {
					cancel()
				}
				return err
			})
		})
	}
	following.Wait()
	return err
}

// withoutAgentsContent hides what agents are told and what they answer, since nobody knows whether that has a secret in it.
func withoutAgentsContent(send func([]managers.Traced) error) func([]managers.Traced) error {
	isAgent := func(name string) bool { return strings.Contains(name, "/") }
	return func(messages []managers.Traced) error {
		for i := range messages {
			if m := &messages[i]; m.Content != "" && (isAgent(m.Sender) || slices.ContainsFunc(m.Receivers, isAgent)) {
				m.Content = secret.Hidden
			}
		}
		return send(messages)
	}
}
