// Command protoactor is the benchmark's chain of formulas as actors of protoactor-go. It is a module
// of its own, so that the platform does not depend on its peer.
//
//	protoactor STAGES INSTANTS
//
// It prints the result of the last instant.
package main

import (
	"fmt"
	"log"
	"log/slog"
	"os"
	"strconv"

	"github.com/asynkron/protoactor-go/actor"
)

// window is how many samples are under way at most. Mailboxes have no bound of their own, and many
// samples at once let an actor take a batch in each turn, which is its best case.
const window = 1024

// A sample is changed in place, so that a hop allocates nothing but its place in a mailbox.
type sample struct{ value float64 }

type stage struct{ next *actor.PID }

func (s *stage) Receive(c actor.Context) {
	if m, ok := c.Message().(*sample); ok {
		m.value = m.value*1.0001 + 1
		c.Send(s.next, m)
	}
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: protoactor STAGES INSTANTS")
	}
	stages, instants := count(os.Args[1]), count(os.Args[2])
	quiet := actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return slog.New(slog.DiscardHandler) })
	root, results := actor.NewActorSystem(quiet).Root, make(chan *sample, window)
	first := root.Spawn(actor.PropsFromFunc(func(c actor.Context) {
		if m, ok := c.Message().(*sample); ok {
			results <- m
		}
	}))
	for range stages {
		s := &stage{next: first}
		first = root.Spawn(actor.PropsFromProducer(func() actor.Actor { return s }))
	}
	var last float64
	for i := range instants + window {
		if i >= window {
			last = (<-results).value
		}
		if i < instants {
			root.Send(first, &sample{float64(i)})
		}
	}
	fmt.Println(last)
}

func count(text string) int {
	n, err := strconv.Atoi(text)
	if err != nil {
		log.Fatal(err)
	}
	return n
}
