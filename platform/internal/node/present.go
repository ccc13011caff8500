package node

import (
	"context"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container"
)

// Each attribute of a keyed agent holds what any of its instances last wrote there, so together they may be of several keys.
// This file sees that users are only ever shown one instance at a time.

// instanceTime is how long an instance may take to give its attributes.
const instanceTime = time.Second

// keyAttribute returns the name under which agent i writes its key, or "" if it has no key.
func keyAttribute(d *managers.Deployment, i int) string {
	if !d.Model.WritesKey(i) {
		return ""
	}
	attributes := d.Model.Agents[i].Shape.Attributes
	return attributes[len(attributes)-1].Name
}

func findReading(readings []lane.Reading, attribute string) *lane.Reading {
	for i := range readings {
		if readings[i].Attribute == attribute {
			return &readings[i]
		}
	}
	return nil
}

// instance asks once for the attributes of one key.
func (n *Node) instance(ctx context.Context, d *managers.Deployment, i int, key string) (readings []lane.Reading, ok bool) {
	holder, keyed := d.Model.FindKey(i, key)
	if !keyed {
		return nil, false
	}
	ctx, cancel := context.WithTimeout(ctx, instanceTime)
	defer cancel()
	got, err := n.getFrom(ctx, d, holder, []string{key})
	return got.Readings, err == nil && got.Unknown == ""
}

// unmix turns the present values of a keyed agent into those of the key that wrote last. It returns any others as they are.
func (n *Node) unmix(ctx context.Context, d *managers.Deployment, i int, readings []lane.Reading) []lane.Reading {
	key := findReading(readings, keyAttribute(d, i))
	if key == nil {
		return readings
	}
	if !key.Lost {
		if own, ok := n.instance(ctx, d, i, key.Value.String()); ok {
			return own
		}
	}
	return surelyOwn(d, i, readings, *key)
}

// surelyOwn keeps those of a keyed agent's present values that are known to be its key's, without asking the instance.
func surelyOwn(d *managers.Deployment, i int, readings []lane.Reading, key lane.Reading) []lane.Reading {
	// Instances may write in the same nanosecond, but tasks have no timers. A single attribute is written with every key.
	if d.Model.KeyHolder(i) != nil && len(d.Model.Agents[i].Shape.Attributes) > 2 {
		return []lane.Reading{key}
	}
	return slices.DeleteFunc(readings, func(r lane.Reading) bool { return r.Time != key.Time })
}

// A sieve prepares the samples of one watch, on the node of its agents. It passes only the wanted keys, and puts right the
// samples that repeat present values, which mix keys and lack their own times.
type sieve struct {
	n *Node
	d *managers.Deployment
	s selection
	// keyed holds the agents whose samples are told apart by a key.
	keyed map[string]*keyedAgent
	// dated holds the latest reading that has an own time, by agent and attribute.
	dated map[[2]string]lane.Reading
	// primed says that dated has been given the present values.
	primed bool
}

type keyedAgent struct {
	index     int
	attribute string
	// wanted is nil if all keys are.
	wanted []agents.Value
	// gap says that one has yet to be told of, with the next sample that passes.
	gap bool
}

func (n *Node) watchHere(ctx context.Context, s selection, send func([]container.Update) error) error {
	d, err := n.managers.Deployment(s.Model)
	if err != nil || d.ID != s.Run {
		return container.ErrNotHere
	}
	v := &sieve{n: n, d: d, s: s, keyed: map[string]*keyedAgent{}, dated: map[[2]string]lane.Reading{}}
	for i, at := range d.Model.KeyAttributes() {
		attribute := d.Model.Agents[i].Shape.Attributes[at]
		k := &keyedAgent{index: i, attribute: attribute.Name}
		if len(s.Keys) > 0 {
			k.wanted = []agents.Value{}
		}
		for _, text := range s.Keys {
			if key, err := agents.ParseValue(attribute.Type, text); err == nil {
				k.wanted = append(k.wanted, key)
			}
		}
		v.keyed[d.Model.Agents[i].Name] = k
	}
	return n.container.Watch(ctx, s.Run, s.Agents, s.History, func(updates []container.Update) error {
		for i := range updates {
			v.sift(ctx, &updates[i])
		}
		return send(updates)
	})
}

func (v *sieve) sift(ctx context.Context, u *container.Update) {
	for i := range u.Samples {
		v.date(ctx, u.Agent, &u.Samples[i])
	}
	u.Samples = slices.DeleteFunc(u.Samples, func(s lane.Sample) bool { return len(s.Readings) == 0 })
	k := v.keyed[u.Agent]
	if k == nil {
		return
	}
	var passed []lane.Sample
	for _, s := range u.Samples {
		key := findReading(s.Readings, k.attribute)
		switch {
		case key != nil && s.Quiet() && v.d.Model.WritesKey(k.index):
			passed = append(passed, v.present(ctx, k, s, *key)...)
		case k.wanted == nil, key != nil && k.wants(key.Value):
			passed = append(passed, s)
		}
	}
	u.Samples, u.Gap = passed, u.Gap || k.gap
	k.gap = u.Gap && len(passed) == 0
}

func (k *keyedAgent) wants(key agents.Value) bool {
	return slices.ContainsFunc(k.wanted, func(v agents.Value) bool {
		return v.Text == key.Text && v.Int == key.Int && v.Float == key.Float && v.Bool == key.Bool
	})
}

// present returns a sample for each wanted key, or for the latest, in place of one that repeats a keyed agent's values.
// It leaves out what an instance has written since, because later samples bring that.
func (v *sieve) present(ctx context.Context, k *keyedAgent, s lane.Sample, latest lane.Reading) (samples []lane.Sample) {
	d, i, err := v.n.find(v.s.Model, v.d.Model.Agents[k.index].Name) // its shards may have moved since the watch began
	if err != nil {
		return nil
	}
	keys := k.wanted
	if keys == nil {
		keys = []agents.Value{latest.Value}
	}
	for _, key := range keys {
		var readings []lane.Reading
		answered := false
		if !s.Lost {
			readings, answered = v.n.instance(ctx, d, i, key.String())
		}
		named := latest
		named.Value = key
		switch {
		case answered:
			readings = slices.DeleteFunc(readings, func(r lane.Reading) bool { return r.Time > latest.Time })
			if len(readings) > 0 && findReading(readings, k.attribute) == nil {
				readings = append(readings, named)
			}
		case key.String() == latest.Value.String():
			readings = surelyOwn(d, i, slices.Clone(s.Readings), latest)
		case s.Lost:
			readings = []lane.Reading{named}
		}
		if len(readings) > 0 {
			samples = append(samples, lane.Sample{At: s.At, Readings: readings, Lost: s.Lost})
		}
	}
	return samples
}

// date gives the values that a sample repeats their own times, or notes those of any other sample.
func (v *sieve) date(ctx context.Context, agent string, s *lane.Sample) {
	if !s.Quiet() {
		v.note(agent, s.Readings)
		return
	}
	if !v.primed {
		v.primed = true
		values, _ := v.n.container.Values(ctx, v.s.Run, v.s.Agents) // the watch fails too if the agents are gone
		for agent, readings := range values {
			v.note(agent, readings)
		}
	}
	for i := range s.Readings {
		r := &s.Readings[i]
		if known := v.dated[[2]string{agent, r.Attribute}]; known.Time == r.Time {
			r.Date = known.Date
		}
	}
	if k := v.keyed[agent]; k == nil || !v.d.Model.WritesKey(k.index) {
		// The own time of a value that has been replaced is no longer known. Its successor follows.
		s.Readings = slices.DeleteFunc(s.Readings, func(r lane.Reading) bool { return v.dated[[2]string{agent, r.Attribute}].Time > r.Time })
	}
}

func (v *sieve) note(agent string, readings []lane.Reading) {
	for _, r := range readings {
		if r.Date != 0 {
			v.dated[[2]string{agent, r.Attribute}] = lane.Reading{Time: r.Time, Date: r.Date}
		}
	}
}
