package events

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/wakeup"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/mesh"
)

const (
	// askTime is how long another node may take to answer.
	askTime = 5 * time.Second
	// followInterval is how often a follower asks for news.
	followInterval = 250 * time.Millisecond
	// catchUpTries is how often a node that is behind asks for an answer from all, before it makes do with some.
	catchUpTries = 5
)

// A Cluster is the journals of all nodes, as one of them sees it.
type Cluster struct {
	Own *Journal
	// Others returns the other nodes that are alive, and those that are not.
	Others func() (alive, absent []string)
	// Ask calls [Journal.Read] on another node.
	Ask func(ctx context.Context, node string, q Query) (List, error)
}

// ask puts its own query to each node, and names those that give no answer.
func (c Cluster) ask(ctx context.Context, query func(node string) Query) (answers map[string]List, unreachable []string) {
	ctx, cancel := context.WithTimeout(ctx, askTime)
	defer cancel()
	alive, unreachable := c.Others()
	answers = mesh.Gather(slices.Values(alive), func(node string) (List, error) { return c.Ask(ctx, node, query(node)) })
	for _, node := range alive {
		if _, answered := answers[node]; !answered {
			unreachable = append(unreachable, node)
		}
	}
	answers[c.Own.node] = c.Own.Read(query(c.Own.node))
	for node, answer := range answers { // a node that answers knows best which of its events are gone
		answer.Dropped = slices.DeleteFunc(answer.Dropped, func(d Dropped) bool {
			_, answered := answers[d.From]
			return d.From != "" && answered
		})
		answers[node] = answer
	}
	slices.Sort(unreachable)
	return answers, unreachable
}

// List answers a query from all nodes in reach.
func (c Cluster) List(ctx context.Context, q Query) List {
	answers, unreachable := c.ask(ctx, func(string) Query { return q })
	list := Merge(slices.Collect(maps.Values(answers)), q.Limit)
	list.Unreachable = unreachable
	return list
}

// Follow sends the answer to a query, and then the later events, each once, until ctx ends. It also sends a list when other
// nodes are out of reach than before. A node that comes back gives what it has recorded meanwhile.
func (c Cluster) Follow(ctx context.Context, q Query, send func(List) error) error {
	var sent seen
	var absent []string
	// numbers holds how far each node's own events have been read. Any node can give the committed ones after seq.
	numbers, seq, since := map[string]uint64{}, uint64(0), q.Since
	for first := true; ; first = false {
		answers, unreachable := c.ask(ctx, func(node string) Query {
			next := q
			number, met := numbers[node]
			if next.After = (Position{number, seq}); !met {
				next.Since = since
			}
			return next
		})
		if ctx.Err() != nil {
			return nil
		}
		for node, answer := range answers {
			numbers[node], seq = answer.Position.Number, max(seq, answer.Position.Seq)
			// A node may just have been given copies of old events.
			answer.Events = slices.DeleteFunc(answer.Events, func(e managers.Event) bool { return e.Seq == 0 && e.Node != node && e.Time.Before(since) })
			answers[node] = answer
		}
		list := Merge(slices.Collect(maps.Values(answers)), q.Limit)
		if list.More { // a node that answers later must not give what the limit has left out
			since = list.Events[0].Time
		}
		if !first {
			list.Dropped = nil
		}
		list.Events, list.Unreachable = sent.filter(list.Events), unreachable
		if first || len(list.Events) > 0 || !slices.Equal(unreachable, absent) {
			if err := send(list); err != nil {
				return err
			}
		}
		q.Limit, absent = 0, unreachable
		if !wakeup.Sleep(ctx, followInterval) {
			return nil
		}
	}
}

// CatchUp fetches from other nodes the committed events that this one has missed, whenever it has, until ctx ends.
// Latest gives the events in the node's state, which must have caught up with the cluster's.
func (c Cluster) CatchUp(ctx context.Context, latest func() []managers.Event) {
	c.Own.rewind(latest)
	for {
		c.Own.Copy(latest())
		select {
		case <-c.Own.behind:
		case <-ctx.Done():
			return
		}
		tail := latest()
		for try := 1; len(tail) > 0 && tail[0].Seq > c.Own.copiedSeq()+1; try++ {
			alive, _ := c.Others()
			q := Query{OnlyCommitted: true, After: Position{Seq: c.Own.copiedSeq()}}
			answers, _ := c.ask(ctx, func(string) Query { return q })
			complete := slices.ContainsFunc(slices.Collect(maps.Values(answers)), func(l List) bool { return l.Position.Seq+1 >= tail[0].Seq })
			if complete && len(answers) > len(alive) || try >= catchUpTries {
				c.Own.fill(Merge(slices.Collect(maps.Values(answers)), 0), tail)
			} else if !wakeup.Sleep(ctx, time.Second) {
				return
			}
		}
	}
}

func (j *Journal) copiedSeq() uint64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.copied
}

// rewind makes a journal that is ahead of its cluster copy from the start. The cluster has then been founded anew.
func (j *Journal) rewind(latest func() []managers.Event) {
	copied := j.copiedSeq() // the state is read later, so that it is no older
	if tail := latest(); len(tail) == 0 || tail[len(tail)-1].Seq < copied {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.copied = 0
	}
}

// fill adds the committed events that other nodes have, and the latest ones, whatever is missing between them.
func (j *Journal) fill(fetched List, latest []managers.Event) {
	events := slices.Concat(fetched.Events, latest)
	slices.SortFunc(events, func(a, b managers.Event) int { return cmp.Compare(a.Seq, b.Seq) })
	j.mu.Lock()
	defer j.mu.Unlock()
	j.addCommitted(events)
	for _, d := range fetched.Dropped {
		if d.Committed {
			j.dropped[d.tally()] = d.plus(j.dropped[d.tally()], true)
		}
	}
	if j.file != nil && len(fetched.Dropped) > 0 {
		j.file.stale = true
	}
}
