package driver

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/checkpoint"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/home"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/observe"
)

// stopTime bounds the closing of agents. One that drains a queue to a peer needs some of it.
const stopTime = 10 * time.Second

// An Instance is an agent's life on one node, which outlasts its lanes. It belongs to the driver that has the
// agent, and between drivers to whoever arranges them. Anyone may use Status and Slow.
type Instance struct {
	Name   string
	Status observe.Status

	// host is where the agent is alive, or nil.
	host lane.Host
	// keys is nil unless it was started with a key.
	keys *checkpoint.KeyLog
	// halted and reset are as in [historian.Member].
	halted int64
	reset  bool
	slow   atomic.Bool
	// verdict is the gravest since the agent was last started.
	verdict spec.Verdict
	// failedToStart says that it did not start when its lane last opened.
	failedToStart bool
	// started says that it has been started on this node before, and stopped that it has failed for good with its lane.
	started, stopped bool
}

// Slow reports whether the agent has turned out to need a lane of its own.
func (in *Instance) Slow() bool { return in.slow.Load() }

// Change tells the instance what an update has done to its agent. Its next lane acts on that.
func (in *Instance) Change(verdict spec.Verdict) {
	in.verdict, in.stopped = max(in.verdict, verdict), false
	if verdict == spec.Reset {
		in.Status.ForgetDemand()
	}
}

// aliveIn reports whether the agent is alive in a host, as the model now describes it.
func (in *Instance) aliveIn(h lane.Host) bool { return in.host == h && in.verdict <= spec.Rewired }

// Stop closes agents wherever they are alive. Continues says that successors take over their state.
func (s *Services) Stop(instances []*Instance, continues bool) {
	names := map[lane.Host][]string{}
	for _, in := range instances {
		if in.host != nil {
			names[in.host], in.host = append(names[in.host], in.Name), nil
		}
	}
	byName := sync.OnceValue(func() map[string]*Instance { // most agents leave without a farewell
		byName := make(map[string]*Instance, len(instances))
		for _, in := range instances {
			byName[in.Name] = in
		}
		return byName
	})
	for h, names := range names {
		for _, farewell := range s.stopIn(h, names, continues) {
			s.closed(byName()[farewell.Agent], farewell)
		}
	}
}

// closed takes in the farewell of an agent, whose instance may be nil.
func (s *Services) closed(in *Instance, farewell lane.Farewell) {
	if farewell.Error != "" { // it may have lost output
		s.End.RecordError(fmt.Errorf("agent %q failed to close: %s", farewell.Agent, farewell.Error))
	}
	if in != nil {
		in.Status.Closed(farewell)
	}
}

func (s *Services) stopIn(h lane.Host, names []string, continues bool) []lane.Farewell {
	ctx, cancel := context.WithTimeoutCause(context.Background(), stopTime, fmt.Errorf("it took longer than %v", stopTime))
	defer cancel()
	result := make(chan []lane.Farewell, 1)
	err := home.Await(ctx, h, func(ctx context.Context) error {
		farewells, err := h.Stop(ctx, s.Run.ID, names, continues)
		result <- farewells
		return err
	})
	if err != nil {
		return []lane.Farewell{{Agent: names[0], Error: err.Error()}}
	}
	return <-result
}

// stop closes the lane's agents.
func (d *Driver) stop(continues bool) {
	instances := make([]*Instance, len(d.Members))
	for i, m := range d.Members {
		instances[i] = m.Instance
	}
	d.services.Stop(instances, continues)
}

// tellAgents lets the agents of a lane that has ended know that its last snapshots are secured.
func (d *Driver) tellAgents(h lane.Host) {
	names := make([]string, len(d.Members))
	for i, m := range d.Members {
		names[i] = m.Name
	}
	ctx, cancel := context.WithTimeout(context.Background(), stopTime)
	defer cancel()
	if err := home.Await(ctx, h, func(ctx context.Context) error { return h.Secured(ctx, d.services.Run.ID, names) }); err != nil {
		d.services.Log.Warn("a source could not acknowledge its last messages, which may come again", "agents", d.names(), "error", err)
	}
}

// failed takes in a failure that the lane has dealt with, in the given instant.
func (d *Driver) failed(f lane.Failure, at lane.Instant) {
	s := d.services
	i := slices.IndexFunc(d.Members, func(m Member) bool { return m.Name == f.Agent })
	if i < 0 {
		return
	}
	log, err := d.Members[i].Status.Failed(f.Message), fmt.Errorf("agent %q failed: %s", f.Agent, f.Message)
	if f.Fatal {
		s.End.Fail(err, at)
		return
	}
	if d.Members[i].Agent.Shape.Writes != "" { // whatever its policy, a file that lacks rows is no success
		s.End.RecordError(err)
	}
	if log && f.Skipped {
		s.Log.Warn("skipped a sample; status counts them all", "agent", f.Agent, "cause", f.Message)
	} else if log {
		s.Log.Error("agent failed", "agent", f.Agent, "error", f.Message)
	}
}
