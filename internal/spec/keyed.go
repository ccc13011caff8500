package spec

import (
	"hash/fnv"
	"strconv"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

// A Role says what an agent does for a model's agent that is split into parts.
type Role uint8

// The roles. Agents of the latter two bear the name of a class, but run none of its code.
const (
	// Whole is an agent of its class, or one shard of it.
	Whole Role = iota
	// A Packer writes each of its steps as a task.
	Packer
	// A Merger writes the attributes that shards or tasks have calculated.
	Merger
)

// MaxKeyBytes bounds a key that is text. A keyed agent skips a longer one, as it does NaN.
const MaxKeyBytes = 1024

// Keyed describes an agent that holds one instance of its class for each value of a key. The
// agent's own shape has the instances' attributes and then the key or, for a shard, one string for
// its merger.
type Keyed struct {
	// Name is that of the model's agent, Label that of its key, and Shape that of each instance.
	Name, Label string
	Shape       *agents.Shape
	// Keys lists the agent's inputs that hold a key, all of one type. The model names the first.
	Keys []int
	// Inputs has one element for each of an instance's inputs.
	Inputs []KeyedInput
	// Listed keys have an instance from the start, which is never evicted.
	Listed []agents.Value
	// Max bounds the keys of all shards together. Idle is zero if silence evicts none.
	Max  int
	Idle time.Duration
	// Shards is zero for an agent that is not split.
	Shard, Shards int
}

// A Source says what an instance's input reads.
type Source uint8

// The sources.
const (
	// Shared is one of the agent's inputs, which all instances see alike.
	Shared Source = iota
	// Held is what one of the agent's inputs last brought for this instance's key.
	Held
	// OwnAttribute and OwnKey are those of the instance.
	OwnAttribute
	OwnKey
)

// A KeyedInput is one input of an instance.
type KeyedInput struct {
	Source Source
	// Index is that of the agent's input, or of the instance's attribute. Key indexes [Keyed.Keys].
	Index, Key int
	// Initial, Fallback and MaxAge apply to each instance, unless the input is Shared.
	Initial, Fallback *agents.Value
	MaxAge            time.Duration
}

// ShardOf returns which of so many shards has a key. It is Lamping and Veach's jump hash, so one
// more shard takes only its share of the keys from the others. Checkpoints rely on its answers.
func ShardOf(key agents.Value, shards int) int {
	hash := fnv.New64a()
	if key.Float == 0 {
		key.Float = 0 // and not -0
	}
	hash.Write(key.Append(nil))
	state, shard := hash.Sum64(), 0
	for next := int64(0); next < int64(shards); {
		shard, state = int(next), state*2862933555777941757+1
		next = (next + 1) << 31 / int64(state>>33+1)
	}
	return shard
}

// PartSeparator comes between an agent's name and that of its part. No other name can hold it.
const PartSeparator = "#"

// ShardName returns the name of an agent's shard.
func ShardName(agent string, shard int) string { return agent + PartSeparator + strconv.Itoa(shard) }

// PackerName returns the name of the part that writes an agent's tasks.
func PackerName(agent string) string { return agent + PartSeparator + "in" }

// KeyHolder returns the agent at index i if it has instances, or its first shard if it is their merger.
// For any other agent it returns nil.
func (m *Model) KeyHolder(i int) *Agent {
	a := &m.Agents[i]
	if a.Role == Merger && len(a.Inputs) > 0 {
		a = &m.Agents[a.Inputs[0].Agent]
	}
	if a.Keyed == nil || a.Role != Whole {
		return nil
	}
	return a
}

// KeyType returns the type of a keyed agent's keys.
func (a *Agent) KeyType() agents.Type { return a.Shape.Inputs[a.Keyed.Keys[0]].Type }

// WritesKey reports whether the agent at index i has a key, which is then its last attribute. The parts of an agent have none.
func (m *Model) WritesKey(i int) bool {
	a := &m.Agents[i]
	return a.Keyed != nil && a.Of == "" || a.Role == Merger && len(a.Inputs) > 0 && m.Agents[a.Inputs[0].Agent].Keyed != nil
}

// KeyAttributes returns, for each agent whose samples are of many keys, the attribute that holds the key. Those are the keyed
// agents, and the agents that bring them keys together with values, such as the subscriber of a whole fleet.
func (m *Model) KeyAttributes() map[int]int {
	keys := map[int]int{}
	for i := range m.Agents {
		a := &m.Agents[i]
		if m.WritesKey(i) {
			keys[i] = len(a.Shape.Attributes) - 1
		}
		if a.Keyed == nil {
			continue
		}
		for _, in := range a.Keyed.Inputs {
			if in.Source != Held {
				continue
			}
			value, key := a.Inputs[in.Index], a.Inputs[a.Keyed.Keys[in.Key]]
			if _, known := keys[key.Agent]; !known && value.Agent == key.Agent && value.Attribute != key.Attribute {
				keys[key.Agent] = key.Attribute
			}
		}
	}
	return keys
}
