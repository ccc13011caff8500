package negotiator

import (
	"strings"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/negotiate"
)

// A Trade offers and takes one kind of job. Its methods run on the negotiator's goroutine.
type Trade interface {
	negotiate.Host
	// Outcome tells of a turn in the life of one of its jobs.
	Outcome(*Turn, negotiate.Outcome)
	// Routine says that its messages are too many to keep in the trace.
	Routine() bool
}

// Add gives a trade the jobs whose subjects begin with a word. It is called before [Negotiator.Run].
func (n *Negotiator) Add(word string, trade Trade) { n.trades.byWord[word] = trade }

// trades shows all of a node's trades as one host.
type trades struct {
	byWord   map[string]Trade
	reserved map[negotiate.ID]Trade
}

// of returns a job's trade, or nil.
func (t *trades) of(job negotiate.Job) Trade {
	word, _, _ := strings.Cut(job.Subject, " ")
	return t.byWord[word]
}

// Load is that of the busiest trade.
func (t *trades) Load() (load negotiate.Load) {
	for _, trade := range t.byWord {
		own := trade.Load()
		load = negotiate.Load{Share: max(load.Share, own.Share), Wait: max(load.Wait, own.Wait), Depth: max(load.Depth, own.Depth)}
	}
	return load
}

func (t *trades) Room(job negotiate.Job) (time.Duration, bool) {
	if trade := t.of(job); trade != nil {
		return trade.Room(job)
	}
	return 0, false
}

func (t *trades) Reserve(id negotiate.ID, job negotiate.Job) {
	t.reserved[id] = t.of(job)
	t.reserved[id].Reserve(id, job)
}

func (t *trades) Release(id negotiate.ID) {
	t.reserved[id].Release(id)
	delete(t.reserved, id)
}
