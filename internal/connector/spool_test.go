package connector_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/connector"
)

func TestALastStateHasWhatTheDiskHasYetToTake(t *testing.T) {
	bubble(t, func(t *testing.T) {
		p, noise := &peer{answer: down}, make([]byte, 4<<20)
		_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
		open := func(state connector.State) (*connector.Set, agents.Queue) {
			set := new(connector.Set)
			set.Restore(connector.Config{Owner: quiet{}, Keeper: &shelf{full: true}, Durable: true, Resumes: true, Guard: func(f func() error) error { return f() }}, state)
			queue, err := set.OpenQueue(p, agents.QueueOptions{})
			want(t, "the error", err, nil)
			return set, queue
		}
		set, queue := open(connector.State{})
		for data := range slices.Chunk(noise, 64<<10) {
			queue.Put(agents.Tick{}, "", data)
		}
		set.Pause(true)
		state := set.Save()
		want(t, "the error", set.Close(false), nil)

		p.set(nil)
		set, _ = open(state)
		want(t, "whether it drains", set.Drain(time.Minute), true)
		want(t, "the error", set.Close(false), nil)
		var got []byte
		for _, packet := range p.got {
			got = append(got, packet.Data...)
		}
		want(t, "whether all has arrived in order", bytes.Equal(got, noise), true)
	})
}
