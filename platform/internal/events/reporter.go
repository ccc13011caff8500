package events

import (
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/host"
	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/clock"
)

// failurePause is how long an agent must go without a failure for the same one to be a new event.
const failurePause = time.Minute

// doubtTime is how long an agent that has arrived with an outage gets to find that it goes on.
const doubtTime = 10 * time.Second

// A Reporter turns what happens to the agents of one run into events. It implements [host.Observer], and is
// safe for concurrent use.
type Reporter struct {
	journal *Journal
	run     *host.Run
	clock   *clock.Clock
	start   atomic.Int64

	mu sync.Mutex
	// troubles holds the agents that are failing or have an outage, and troubled is their number.
	troubles map[string]*trouble
	troubled atomic.Int64
}

type trouble struct {
	// failures counts those since the agent last worked, and failure is the latest, which came at the time failed.
	failures int
	failure  string
	failed   int64
	// steps is as in the last report, if there has been one since that failure.
	steps    uint64
	reported bool
	// outage is when the present one began, on the run's clock, or zero.
	outage int64
	// inherited says that it began earlier, in another process, and doubted that it has not shown in this one.
	inherited, doubted bool
}

// NewReporter returns the reporter of a run. The journal may be nil.
func NewReporter(j *Journal, run *host.Run, c *clock.Clock) *Reporter {
	return &Reporter{journal: j, run: run, clock: c, troubles: map[string]*trouble{}}
}

// Begin gives the time at which the run started, before any agent steps.
func (r *Reporter) Begin(start int64) { r.start.Store(start) }

// Record adds an event about the run's model. The event of a shard becomes that of its agent.
func (r *Reporter) Record(e managers.Event) {
	e.Model = r.run.Model
	e.Agent, _, _ = strings.Cut(e.Agent, spec.PartSeparator)
	r.journal.Record(e)
}

// id returns the same ID on every node that reports the same occurrence, as when a step is repeated after a failover.
// IDs that differ only in their turn sort by it.
func (r *Reporter) id(agent, detail string, at int64, turn uint16) string {
	const offset, prime = 14695981039346656037, 1099511628211 // FNV-1a, which hash/fnv gives only with allocations
	hash := uint64(offset)
	for _, text := range [...]string{r.run.ID, agent, detail} {
		for i := range len(text) {
			hash = (hash ^ uint64(text[i])) * prime
		}
		hash *= prime
	}
	for shift := 0; shift < 64; shift += 8 {
		hash = (hash ^ uint64(byte(at>>shift))) * prime
	}
	id := [10]byte{8: byte(turn >> 8), 9: byte(turn)}
	for i := range 8 {
		id[i] = byte(hash >> (8 * i))
	}
	return hex.EncodeToString(id[:])
}

// Alarm records that an alarm has become active, or has ended. One in virtual time is no event, since it did not happen.
func (r *Reporter) Alarm(agent string, c spec.AlarmChange) {
	if r.run.Virtual {
		return
	}
	_, skew := r.clock.Read()
	e := managers.Event{
		Kind: managers.EventAlarmEnd, Agent: agent, Key: c.Key, Text: c.Text, Priority: c.Priority,
		Time: time.Unix(0, r.start.Load()).Add(c.At + skew).UTC(),
	}
	turn := 2 * c.Turn
	if c.Active {
		e.Kind, turn = managers.EventAlarm, turn+1
	}
	e.ID = r.id(agent, c.Key, int64(c.At), turn)
	r.Record(e)
}

// change edits an agent's trouble.
func (r *Reporter) change(agent string, edit func(*trouble)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	t := r.troubles[agent]
	if t == nil {
		t = new(trouble)
		r.troubles[agent] = t
	}
	if edit(t); t.failures == 0 && t.outage == 0 {
		delete(r.troubles, agent)
	}
	r.troubled.Store(int64(len(r.troubles)))
}

// Review ends the inherited outages that have not shown again in time. It returns the agents whose reports
// [Reporter.Observe] is waiting for.
func (r *Reporter) Review() []string {
	r.mu.Lock()
	troubled := slices.Collect(maps.Keys(r.troubles))
	r.mu.Unlock()
	for _, agent := range troubled {
		r.change(agent, func(t *trouble) {
			if t.doubted && time.Duration(r.clock.Now()-t.outage) >= doubtTime {
				r.setOutage(agent, t, "")
			}
		})
	}
	return troubled
}

// Forget drops the trouble of an agent that has left the node. An outage goes along in its snapshot, unless it has not shown here.
func (r *Reporter) Forget(agent string) {
	r.change(agent, func(t *trouble) {
		if t.doubted {
			r.setOutage(agent, t, "")
		}
		*t = trouble{}
	})
}

// InheritOutage is for an agent that is about to start, and whose predecessor has recorded an outage but not its end.
func (r *Reporter) InheritOutage(agent string) {
	r.change(agent, func(t *trouble) {
		if t.outage == 0 {
			t.outage, t.inherited, t.doubted = r.clock.Now(), true, true
		}
	})
}

// Failure records that an agent has failed, unless it goes on failing in the same way. At is the time of the step
// that failed, or zero if that is not known.
func (r *Reporter) Failure(agent, message string, at int64) {
	r.change(agent, func(t *trouble) {
		now := r.clock.Now()
		if t.failures == 0 || t.failure != message || time.Duration(now-t.failed) > failurePause {
			e := managers.Event{Kind: managers.EventFailure, Agent: agent, Text: message}
			if at != 0 {
				e.ID = r.id(agent, message, at, 0)
			}
			r.Record(e)
		}
		t.failures, t.failure, t.failed, t.reported = t.failures+1, message, now, false
	})
}

// Outage records that an agent cannot reach its peer or, for no cause, that it can again.
func (r *Reporter) Outage(agent, cause string) {
	r.change(agent, func(t *trouble) { r.setOutage(agent, t, cause) })
}

func (r *Reporter) setOutage(agent string, t *trouble, cause string) {
	switch now := r.clock.Now(); {
	case cause != "" && t.outage == 0:
		t.outage = now
		r.Record(managers.Event{Kind: managers.EventOutage, Agent: agent, Text: cause})
	case cause != "":
		t.doubted = false
	case t.outage != 0:
		r.Record(managers.Event{Kind: managers.EventOutageEnd, Agent: agent, Text: t.describeEnd(now)})
		t.outage, t.inherited, t.doubted = 0, false, false
	}
}

func (t *trouble) describeEnd(now int64) string {
	lasted := time.Duration(now - t.outage).Round(time.Millisecond)
	if lasted > time.Minute {
		lasted = lasted.Round(time.Second)
	}
	switch {
	case t.doubted:
		return fmt.Sprint("not seen since the agent started here ", lasted, " ago")
	case t.inherited:
		return fmt.Sprint(lasted, " after the agent started here")
	}
	return fmt.Sprint("after ", lasted)
}

// Observe looks in an agent's report for the end of its trouble. The report is no older than the time asked.
func (r *Reporter) Observe(agent string, report *lane.Report, asked int64) {
	if r.troubled.Load() == 0 || report.State != lane.Running {
		return
	}
	r.change(agent, func(t *trouble) {
		if report.Outage == "" && t.outage < asked && !t.doubted { // an agent that has been restarted tells of no end itself
			r.setOutage(agent, t, "")
		}
		if t.failures > 0 && t.reported && report.Counters.Steps > t.steps {
			e := managers.Event{Kind: managers.EventRecovery, Agent: agent}
			if t.failures > 1 {
				e.Text = fmt.Sprintf("after %d failures", t.failures)
			}
			if t.failures = 0; report.Keys == 0 { // the steps of other keys say nothing of the one that failed
				r.Record(e)
			}
		}
		t.steps, t.reported = report.Counters.Steps, true
	})
}
