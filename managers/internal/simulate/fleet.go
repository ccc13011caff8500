package simulate

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/routing"
	"github.com/tsdlplatform/tsdl-platform/tsdl/condition"
)

// A fleet is a simulated cluster that keeps a routing tree.
type fleet struct {
	queue[routing.Message, alarm]
	settings routing.Settings
	random   *rand.Rand
	// live holds the members that have not failed, and named those that may get messages.
	live  []*member
	named map[string]*member
	root  string
	// loss is the share of messages that never arrive.
	loss float64

	upkeep, others int
	// watch sees every message that arrives, and hear every outcome.
	watch func(*routing.Message)
	hear  func(routing.Outcome)
}

type member struct {
	*routing.Node
	name       string
	properties condition.Properties
	// tickAt is the time of its earliest alarm, or zero.
	tickAt time.Time
}

// An alarm brings a member its tick, or else only moves the clock.
type alarm struct{ member *member }

// newFleet starts all the nodes at once.
func newFleet(sites []site, settings routing.Settings, random *rand.Rand) *fleet {
	f := &fleet{
		settings: settings, random: random, named: map[string]*member{}, root: sites[0].name,
		watch: func(*routing.Message) {}, hear: func(routing.Outcome) {},
	}
	f.hop = time.Millisecond
	for _, s := range sites {
		f.add(s)
	}
	members := f.members()
	for i, m := range f.live {
		f.act(m, m.SetMembers(f.clock(), members))
		if s := sites[i]; s.parent != "" {
			f.act(m, m.StartUnder(f.clock(), s.parent, s.tier))
		}
		f.act(m, m.SetRoot(f.clock(), f.root))
	}
	return f
}

func (f *fleet) clock() time.Time { return epoch.Add(f.now) }

func (f *fleet) add(s site) {
	m := &member{Node: routing.New(f.clock(), s.name, f.settings, f.random.Uint64()), name: s.name}
	f.live, f.named[s.name] = append(f.live, m), m
	f.change(m, s.properties)
}

func (f *fleet) change(m *member, properties condition.Properties) {
	m.properties = properties
	f.act(m, m.SetProperties(f.clock(), properties))
}

// fail stops a member. The others learn of it at the next announcement.
func (f *fleet) fail(m *member) {
	delete(f.named, m.name)
	f.live = slices.DeleteFunc(f.live, func(other *member) bool { return other == m })
}

func (f *fleet) members() routing.Members {
	names := make([]string, len(f.live))
	for i, m := range f.live {
		names[i] = m.name
	}
	return routing.NewMembers(names...)
}

// announce tells everyone the members and the root, which is a random one if the last has failed.
func (f *fleet) announce() {
	if f.named[f.root] == nil {
		f.root = f.anyone().name
	}
	members := f.members()
	for _, m := range f.live {
		f.act(m, m.SetMembers(f.clock(), members))
		f.act(m, m.SetRoot(f.clock(), f.root))
	}
}

func (f *fleet) anyone() *member { return f.live[f.random.IntN(len(f.live))] }

func (f *fleet) act(m *member, out routing.Output) {
	for i := range out.Messages {
		if out.Messages[i].Upkeep() {
			f.upkeep++
		} else {
			f.others++
		}
		if f.loss == 0 || f.random.Float64() >= f.loss {
			f.send(&out.Messages[i])
		}
	}
	for _, outcome := range out.Outcomes {
		f.hear(outcome)
	}
	if next := m.Next(); !next.IsZero() && (m.tickAt.IsZero() || next.Before(m.tickAt)) {
		m.tickAt = next
		f.at(next.Sub(epoch), alarm{m})
	}
}

func (f *fleet) deliver(message *routing.Message) {
	if m := f.named[message.To]; m != nil {
		f.watch(message)
		f.act(m, m.Handle(f.clock(), *message))
	}
}

func (f *fleet) fire(a alarm) {
	if m := a.member; m != nil && f.named[m.name] == m && !m.tickAt.IsZero() && !f.clock().Before(m.tickAt) {
		m.tickAt = time.Time{}
		f.act(m, m.Tick(f.clock()))
	}
}

// pass lets some time go by.
func (f *fleet) pass(ctx context.Context, d time.Duration) error {
	end := f.now + d
	f.at(end, alarm{})
	for f.now < end && ctx.Err() == nil {
		f.step(f.deliver, f.fire)
	}
	return ctx.Err()
}

// settle runs until nothing is left to happen, and tells whether that came about in time.
func (f *fleet) settle(ctx context.Context) bool {
	for end := f.now + 10*time.Minute; f.now < end && ctx.Err() == nil; {
		if !f.step(f.deliver, f.fire) {
			return true
		}
	}
	return false
}

// ask runs a query from a member until it is answered.
func (f *fleet) ask(m *member, where string) (routing.Answer, error) {
	id, out, err := m.Ask(f.clock(), where)
	if err != nil {
		return routing.Answer{}, err
	}
	var answer routing.Answer
	answered, hear := false, f.hear
	defer func() { f.hear = hear }()
	f.hear = func(o routing.Outcome) {
		if hear(o); o.Event == routing.Answered && o.ID == id {
			answer, answered = o.Answer, true
		}
	}
	f.act(m, out)
	for more := true; more && !answered; {
		more = f.step(f.deliver, f.fire)
	}
	return answer, nil
}
