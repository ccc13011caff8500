package backup

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/checkpoint"
	"github.com/tsdlplatform/tsdl-platform/storage"
)

// Records fit together if no reader has read further than its producer has written, and each producer still has the samples
// that its readers have yet to read. The nodes' own checkpoints promise only the second, and only one pair at a time.
//
// So all lanes take a snapshot at one moment of the cluster's clock, while their streams let go of no sample. Mostly that is
// enough. Where a reader is ahead nonetheless, because a lane lags or a clock is off, its producer takes another snapshot, with
// all that it depends on. Along a chain, that comes to an end whatever the timing. Within a loop, it is another try.

const (
	// firstLead is how long ahead the nodes are told of the first moment. Each further round takes as much more.
	firstLead = 20 * time.Millisecond
	maxRounds = 30
	// maxMisses is how often a lane may fail to take a snapshot, before it counts as down or hanging.
	maxMisses = 3
)

// A Part is one node's share of the backup of one model. Until Settle, its streams keep every sample.
type Part interface {
	// Take has the lanes of some agents, or of all for none, take snapshots at a time. It describes their new records.
	Take(ctx context.Context, at int64, agents []string) ([]checkpoint.Standing, error)
	// Settle says that no more will be taken.
	Settle() error
	// Records passes on the latest record that was taken of each agent.
	Records(each func(storage.Bundle) error) error
}

// A Cut finds records that fit together.
type Cut struct {
	parts []*part
	// agents are by MODEL/AGENT.
	agents map[string]*member
}

type part struct {
	Part
	model string
}

type member struct {
	checkpoint.Standing
	model string
	// part is nil for a record that cannot be taken anew.
	part *part
	// misses counts the rounds in a row in which it has given an earlier record.
	misses int
}

// A laneID names a lane among those of all nodes.
type laneID struct {
	part *part
	lane int
}

// NewCut returns a cut without any parts.
func NewCut() *Cut { return &Cut{agents: map[string]*member{}} }

// Add adds a node's part of a model.
func (c *Cut) Add(model string, p Part) { c.parts = append(c.parts, &part{p, model}) }

// AddFixed adds an agent that runs nowhere, and so has only the record that it has left.
func (c *Cut) AddFixed(model string, s checkpoint.Standing) {
	c.agents[model+"/"+s.Agent] = &member{Standing: s, model: model}
}

// Take returns once the parts have records that fit together. Its notes tell where that was not possible, because an agent
// cannot give a new record, or its samples are lost to the running model too.
func (c *Cut) Take(ctx context.Context, now func() int64) (notes []string, err error) {
	wanted := map[*part][]string{}
	for _, p := range c.parts {
		wanted[p] = nil
	}
	for round := 1; len(wanted) > 0; round++ {
		if round > maxRounds {
			return nil, fmt.Errorf("agents in a loop have never been at rest together, such as %s", slices.Min(c.behind()))
		}
		if err := c.round(ctx, now()+int64(round)*int64(firstLead), wanted); err != nil {
			return nil, err
		}
		wanted = c.upstream(c.behind())
	}
	for _, p := range c.parts {
		if err := p.Settle(); err != nil {
			return nil, err
		}
	}
	return c.notes(), nil
}

func (c *Cut) round(ctx context.Context, at int64, wanted map[*part][]string) error {
	parts, answers := slices.Collect(maps.Keys(wanted)), make([][]checkpoint.Standing, len(wanted))
	var asking errgroup.Group
	for i, p := range parts {
		asking.Go(func() (err error) {
			answers[i], err = p.Take(ctx, at, wanted[p])
			return err
		})
	}
	if err := asking.Wait(); err != nil {
		return err
	}
	for i, p := range parts {
		for _, s := range answers[i] {
			name, m := p.model+"/"+s.Agent, &member{Standing: s, model: p.model, part: p}
			if s.Time < at {
				m.misses = 1
				if before := c.agents[name]; before != nil {
					m.misses += before.misses
				}
			}
			if m.misses >= maxMisses {
				m.part = nil
			}
			c.agents[name] = m
		}
	}
	return nil
}

// producer returns the MODEL/AGENT behind an input, and its record, which may be nil.
func (c *Cut) producer(reader *member, in checkpoint.Place) (string, *member) {
	name := reader.model + "/" + in.Agent
	if c.agents[name] == nil && strings.Contains(in.Agent, "/") { // it is in another model
		name = in.Agent
	}
	return name, c.agents[name]
}

func ahead(read, written checkpoint.Place) bool {
	return written.At.Before(read.At) && written.Seq < read.Seq
}

// behind names the producers that are behind a reader, and could catch up.
func (c *Cut) behind() (names []string) {
	for _, reader := range c.agents {
		for _, in := range reader.Read {
			if name, p := c.producer(reader, in); p != nil && p.part != nil && ahead(in, p.Written) {
				names = append(names, name)
			}
		}
	}
	return names
}

// upstream returns an agent of each lane that some agents are in, or that those lanes depend on.
func (c *Cut) upstream(names []string) map[*part][]string {
	lanes := map[laneID][]*member{}
	for _, m := range c.agents {
		id := laneID{m.part, m.Lane}
		lanes[id] = append(lanes[id], m)
	}
	wanted := map[*part][]string{}
	for i := 0; i < len(names); i++ {
		m := c.agents[names[i]]
		if m == nil || m.part == nil {
			continue
		}
		id := laneID{m.part, m.Lane}
		if lanes[id] != nil {
			wanted[m.part] = append(wanted[m.part], m.Agent)
		}
		for _, mate := range lanes[id] {
			for _, in := range mate.Read {
				name, _ := c.producer(mate, in)
				names = append(names, name)
			}
		}
		delete(lanes, id)
	}
	return wanted
}

func (c *Cut) notes() (notes []string) {
	for name, reader := range c.agents {
		if reader.misses > 0 {
			notes = append(notes, name+" is down or busy, so its state is that of its last checkpoint")
		}
		for _, in := range reader.Read {
			switch producer, p := c.producer(reader, in); {
			case p == nil:
			case ahead(in, p.Written):
				notes = append(notes, fmt.Sprintf("%s has read further than the last checkpoint of %s, which could not take a new one", name, producer))
			case in.Seq > 0 && in.At.Before(p.Written.At) && in.Seq < p.Released:
				notes = append(notes, fmt.Sprintf("%s is so far behind %s that it will miss %d of its samples", name, producer, p.Released-in.Seq))
			}
		}
	}
	slices.Sort(notes)
	return slices.Compact(notes)
}
