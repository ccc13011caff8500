package connector_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/connector"
)

// A carefree owner has nothing to be told.
type carefree struct{ connector.Owner }

func (carefree) Lease() time.Duration { return agents.Forever }

func TestPacketsWaitForTheirCheckpointButNotForEver(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var set connector.Set
		var fleeting atomic.Bool
		set.Restore(connector.Config{Owner: carefree{}, Durable: true, Fleeting: fleeting.Load, Guard: func(f func() error) error { return f() }}, connector.State{})
		p := new(peer)
		queue, err := set.OpenQueue(p, agents.QueueOptions{AfterCheckpoint: true})
		want(t, "the error", err, nil)
		put := func(text string) { queue.Put(agents.Tick{}, "", []byte(text)) }

		put("a")
		set.Checkpoint(1)
		put("b")
		set.Checkpoint(2)
		put("c")
		time.Sleep(time.Second)
		want(t, "before a checkpoint is secured", p.texts(), "")
		set.Secured(1)
		want(t, "after the first", p.texts(), "a")
		set.Secured(2)
		want(t, "after the second", p.texts(), "a b")
		time.Sleep(4 * time.Second)
		want(t, "without a third", p.texts(), "a b c")

		time.Sleep(time.Minute)
		put("d")
		want(t, "after a rest", p.texts(), "a b c")

		fleeting.Store(true)
		set.Pause(false)
		want(t, "once the steps cannot come again", p.texts(), "a b c d")
		put("e")
		want(t, "the next of those", p.texts(), "a b c d e")

		fleeting.Store(false)
		put("f")
		want(t, "once they can again", p.texts(), "a b c d e")
		want(t, "the error", set.Close(false), nil)
		want(t, "at the end", p.texts(), "a b c d e f")
	})
}

func TestAnAlarmWaitsForItsCheckpoint(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var set connector.Set
		set.Restore(connector.Config{
			Owner: carefree{}, Durable: true, Guard: func(f func() error) error { return f() },
			Fleeting: func() bool { return false }, PassesAlarms: func() bool { return true },
		}, connector.State{})
		p := new(peer)
		queue, err := set.OpenQueue(p, agents.QueueOptions{})
		want(t, "the error", err, nil)
		queue.Put(agents.Tick{}, "", []byte("begun"))
		set.Checkpoint(1)
		want(t, "before the checkpoint is secured", p.texts(), "")
		set.Secured(1)
		want(t, "after it", p.texts(), "begun")
		want(t, "the error", set.Close(false), nil)
	})
}
