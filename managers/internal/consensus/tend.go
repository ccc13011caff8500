package consensus

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hashicorp/raft"
)

// longDead is how long a dead voter keeps its vote, in units of patience.
const longDead = 10

// Tend makes the servers match the nodes of the cluster, given with whether each is alive, and
// keeps 1, 3 or 5 of them voting. Call it on the leader at every change, and about once a second.
// caughtUp is asked about live non-voters, at most once each, and only when a vote is to be given.
func (l *Log) Tend(ctx context.Context, alive map[string]bool, caughtUp func(name string) bool) error {
	l.tending.Lock()
	defer l.tending.Unlock()
	if l.raft.State() != raft.Leader {
		l.deadSince = nil
		return errNotLeader
	}
	l.noteDeaths(alive)
	answers := map[string]bool{}
	ready := func(name string) bool {
		if _, asked := answers[name]; !asked {
			answers[name] = caughtUp(name)
		}
		return answers[name]
	}
	for {
		next, needed := l.survey(alive).next(ready)
		if !needed {
			return nil
		}
		if err := l.await(ctx, func() raft.Future { return l.begin(next) }); err != nil {
			return fmt.Errorf("%s node %q: %w", next.action, next.name, err)
		}
		l.config.Log.Debug("changed the servers", "action", next.action, "node", next.name)
		if next.action == handOver {
			return nil
		}
	}
}

func (l *Log) noteDeaths(alive map[string]bool) {
	before := l.deadSince
	l.deadSince = map[string]time.Time{}
	for name, lives := range alive {
		if since, known := before[name]; !lives && known {
			l.deadSince[name] = since
		} else if !lives {
			l.deadSince[name] = time.Now()
		}
	}
}

func (l *Log) survey(alive map[string]bool) cluster {
	nodes := map[string]node{}
	for _, s := range l.Servers() { // nobody reports on those that have left, but raft knows
		nodes[s.Name] = node{name: s.Name, server: true, voter: s.Voter, alive: l.transport.liveliest([]string{s.Name}) != ""}
	}
	for name, lives := range alive {
		n := nodes[name]
		n.name, n.belongs, n.alive = name, true, lives
		n.longDead = !lives && time.Since(l.deadSince[name]) > longDead*l.config.Patience
		nodes[name] = n
	}
	var c cluster
	for _, name := range slices.Sorted(maps.Keys(nodes)) {
		n := nodes[name]
		if name == l.config.Name {
			n.leader, n.alive, n.longDead = true, true, false
		}
		c = append(c, n)
	}
	return c
}

func (l *Log) begin(c change) raft.Future {
	id, address := raft.ServerID(c.name), raft.ServerAddress(c.name)
	switch c.action {
	case add:
		return l.raft.AddNonvoter(id, address, 0, 0)
	case promote:
		return l.raft.AddVoter(id, address, 0, 0)
	case demote:
		return l.raft.DemoteVoter(id, 0, 0)
	case remove:
		return l.raft.RemoveServer(id, 0, 0)
	default:
		return l.raft.LeadershipTransferToServer(id, address)
	}
}

// Reaches reports whether a follower has lately answered, or else takes a new connection. One whose disk hangs does only the latter.
func (l *Log) Reaches(name string) bool {
	if l.transport.liveliest([]string{name}) != "" {
		return true
	}
	conn, err := l.config.Stream.Dial(raft.ServerAddress(name), l.config.Patience)
	if err == nil {
		conn.Close()
	}
	return err == nil
}

// HandOver gives the leadership to one of some nodes, if this node leads and one of them votes and has caught up. Commands
// fail while it is under way. It reports whether it has tried.
func (l *Log) HandOver(ctx context.Context, heirs []string) (tried bool) {
	heir := l.transport.fittest(slices.DeleteFunc(l.voters(), func(name string) bool { return !slices.Contains(heirs, name) }))
	if heir == "" || l.raft.State() != raft.Leader {
		return false
	}
	if err := l.await(ctx, func() raft.Future { return l.begin(change{handOver, heir}) }); err != nil {
		l.config.Log.Debug("cannot hand the leadership over", "to", heir, "error", err)
	}
	return true
}
