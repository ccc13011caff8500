package observe

import (
	"context"
	"encoding/binary"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/host"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/clock"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/layout"

	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/internal/wakeup"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/link"
	"github.com/tsdlplatform/tsdl-platform/storage"
)

const (
	// HistoryInterval is how often the samples of watched agents go to the store.
	HistoryInterval = 100 * time.Millisecond
	// lingerWatch is how long an agent's history goes on being recorded after a watch that asked for it.
	lingerWatch = 5 * time.Minute
)

// gapRecord stands in the history for samples that came too fast to be recorded, or after the watch had ended.
var gapRecord = make([]byte, 4)

// A Recorder writes a run's attributes to the store whenever someone reads them, and records the history
// of watched agents. No lane waits for it. It is safe for concurrent use.
type Recorder struct {
	run   *host.Run
	store *storage.Store
	clock *clock.Clock
	log   *slog.Logger
	// writing keeps older values from overtaking newer ones.
	writing sync.Mutex
	watched wakeup.Signal

	mu sync.Mutex
	// unwritten holds at most one value for each agent.
	unwritten map[string][]byte
	watches   map[string]*watch
}

// A watch records one agent's history.
type watch struct {
	reader   *link.Reader
	watchers int
	// until is how long it goes on without watchers.
	until time.Time
	// agent is nil once it has left the node, and rank is its index in the model.
	agent *spec.Agent
	rank  int
}

// NewRecorder returns one that watches no agent.
func NewRecorder(run *host.Run, store *storage.Store, clock *clock.Clock, log *slog.Logger) *Recorder {
	return &Recorder{run: run, store: store, clock: clock, log: log, watched: wakeup.New(), unwritten: map[string][]byte{}, watches: map[string]*watch{}}
}

// Serve records history until ctx ends, and then writes what is left.
func (r *Recorder) Serve(ctx context.Context) {
	var due <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			r.record()
			r.write()
			return
		case <-r.watched:
			if due == nil {
				due = time.After(0)
			}
		case <-due:
			due = nil
			if r.record() {
				due = time.After(HistoryInterval)
			}
		}
	}
}

// Note takes in an agent's attributes, as a lane reports them.
func (r *Recorder) Note(agent string, attributes []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unwritten[agent] = attributes
}

// Values returns those attributes of some agents that have a value, as last noted.
func (r *Recorder) Values(agents []string) (map[string][]lane.Reading, error) {
	r.write()
	values := make(map[string][]lane.Reading, len(agents))
	for _, name := range agents {
		data, err := r.store.Attributes(r.run.ID, name)
		values[name] = nil
		if err == nil {
			values[name], err = r.Decode(data)
		}
		if err != nil && !errors.Is(err, storage.ErrNotFound) {
			return nil, err
		}
	}
	return values, nil
}

// Decode reads attributes as a lane reports them. It leaves out those without a value, and dates the others.
func (r *Recorder) Decode(data []byte) ([]lane.Reading, error) {
	readings, err := lane.DecodeReadings(data)
	r.Date(readings)
	return slices.DeleteFunc(readings, func(r lane.Reading) bool { return r.Value.Type == agents.Unknown }), err
}

// Date turns the times of readings from the run's clock into dates.
func (r *Recorder) Date(readings []lane.Reading) {
	if _, skew := r.clock.Read(); !r.run.Virtual {
		for i := range readings {
			readings[i].Time += int64(skew)
		}
	}
}

// Forget removes an agent's attributes and history.
func (r *Recorder) Forget(agent string) error {
	r.writing.Lock()
	defer r.writing.Unlock()
	r.mu.Lock()
	delete(r.unwritten, agent)
	r.mu.Unlock()
	return r.store.ForgetAgent(r.run.ID, agent)
}

func (r *Recorder) write() {
	r.writing.Lock()
	defer r.writing.Unlock()
	r.mu.Lock()
	entries := make([]storage.Entry, 0, len(r.unwritten))
	for name, data := range r.unwritten {
		entries = append(entries, storage.Entry{Name: name, Data: data})
	}
	clear(r.unwritten)
	r.mu.Unlock()
	if len(entries) > 0 {
		r.complain(r.store.PutAttributes(r.run.ID, entries))
	}
}

// record adds the new samples of the watched agents to their history, and reports whether there are any such agents.
func (r *Recorder) record() bool {
	r.writing.Lock()
	defer r.writing.Unlock()
	r.mu.Lock()
	watches := make([]watch, 0, len(r.watches))
	for _, w := range r.watches {
		watches = append(watches, *w)
	}
	r.mu.Unlock()
	// Watchers read in the model's order, and so stay on one page of the store.
	slices.SortFunc(watches, func(a, b watch) int { return a.rank - b.rank })
	var entries []storage.Entry
	for _, w := range watches {
		for _, data := range recordsOf(w.reader) {
			entries = append(entries, storage.Entry{Name: w.agent.Name, Data: data})
		}
	}
	if len(entries) > 0 {
		r.complain(r.store.AppendHistory(r.run.ID, entries))
	}
	return len(watches) > 0
}

// recordsOf takes the samples that a reader has at present. Each record is a layout and about
// [lane.QueueLimit] of that layout's samples, or else a gapRecord.
func recordsOf(reader *link.Reader) (records [][]byte) {
	var flow lane.Flow
	for backlog := reader.Unread(); backlog > 0; {
		overrun := reader.TakeCounting(&flow)
		backlog -= overrun
		if overrun > 0 {
			records = append(records, gapRecord)
		}
		if len(flow.Chunks) == 0 {
			break
		}
		for i, chunk := range flow.Chunks {
			if i == 0 || chunk.Layout != flow.Chunks[i-1].Layout {
				records = append(records, binary.LittleEndian.AppendUint32(nil, chunk.Layout))
			}
			last := &records[len(records)-1]
			*last, backlog = append(*last, chunk.Data...), backlog-int64(chunk.Count)
		}
	}
	return records
}

func (r *Recorder) complain(err error) {
	if err != nil {
		r.log.Error("write attributes to the store", "error", err)
	}
}

// Watches reports whether it reads an agent's stream.
func (r *Recorder) Watches(agent string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.watches[agent] != nil
}

// Arrange ends the watches of agents that have left the node, after recording their last samples.
func (r *Recorder) Arrange(l *layout.Layout) {
	r.record()
	r.writing.Lock()
	defer r.writing.Unlock()
	r.mu.Lock()
	defer r.mu.Unlock()
	for name, w := range r.watches {
		if _, here := l.Seat(name); here {
			w.rank = l.Index[name]
			w.agent = &l.Model.Agents[w.rank]
			continue
		}
		w.agent = nil
		r.end(name)
	}
}

// end ends a watch. It marks the place, since a later watch will add to the same history. Both locks must be held.
func (r *Recorder) end(agent string) {
	r.watches[agent].reader.Detach()
	delete(r.watches, agent)
	r.complain(r.store.AppendHistory(r.run.ID, []storage.Entry{{Name: agent, Data: gapRecord}}))
}

// Expire ends the watches that nobody wants any more, and returns their agents.
func (r *Recorder) Expire() (ended []string) {
	r.writing.Lock()
	defer r.writing.Unlock()
	r.mu.Lock()
	defer r.mu.Unlock()
	for name, w := range r.watches {
		if w.watchers == 0 && !time.Now().Before(w.until) {
			r.end(name)
			ended = append(ended, name)
		}
	}
	return ended
}
