package boxes

import (
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/outboxes"
)

// keyFor returns the key of the outbox for receiving of an agent with an origin. On a single node it has no epoch.
func keyFor(origin managers.Origin, class string, clustered bool) outboxes.Key {
	key := outboxes.Key{Class: class}
	if key.Run, key.Agent, key.Born = origin.Split(); !clustered {
		key.Born = 0
	}
	return key
}

// KeptKeys returns the keys of all outboxes that the agents of an aside may have.
func KeptKeys(aside *managers.Aside, clustered bool) (keys []outboxes.Key) {
	for i := range aside.Agents {
		k := &aside.Agents[i]
		key := keyFor(aside.OriginOf(k), k.Class, clustered)
		keys = append(keys, key, key.Backlog())
		for n := range k.Shards {
			shard := key
			shard.Agent = spec.ShardName(key.Agent, n)
			keys = append(keys, shard, shard.Backlog())
		}
	}
	return keys
}

// Keys returns the keys of all outboxes that an inventory needs.
func Keys(inventory managers.Inventory, clustered bool) (keys []outboxes.Key) {
	for _, d := range inventory.Deployments {
		for i := range d.Slots {
			key := keyFor(d.OriginOf(i), d.Model.Agents[i].Class, clustered)
			keys = append(keys, key, key.Backlog())
		}
	}
	for _, aside := range inventory.Asides {
		keys = append(keys, KeptKeys(aside, clustered)...)
	}
	return keys
}
