package negotiate

import (
	"fmt"
	"slices"
	"time"
)

// A Strategy is a way to search for a taker.
type Strategy string

// The strategies. A node with None offers nothing, takes nothing and keeps no links.
const (
	None   Strategy = "none"
	Random Strategy = "random"
	ACO    Strategy = "aco"
	Gossip Strategy = "gossip"
	Hybrid Strategy = "hybrid"
)

// Strategies returns all strategies.
func Strategies() []Strategy { return []Strategy{None, Random, ACO, Gossip, Hybrid} }

// ParseStrategy returns the strategy of the given name.
func ParseStrategy(name string) (Strategy, error) {
	if !slices.Contains(Strategies(), Strategy(name)) {
		return "", fmt.Errorf("unknown strategy %q: choose none, random, aco, gossip or hybrid", name)
	}
	return Strategy(name), nil
}

// Settings hold a node's strategy, intervals and bounds. Start from [Live] or [Benchmark]: every
// number must be positive.
type Settings struct {
	Strategy Strategy
	// Links is how many neighbours the node looks for. It accepts more.
	Links int
	// Jobs bounds the node's open requests, and also its promises.
	Jobs int

	// TTL is the time to live of a job that names none. Gossip always waits for half of it.
	TTL time.Duration
	// Hop is what each hop takes off a request's time to live.
	Hop time.Duration
	// Patience is how long to wait for an answer before trying something else.
	Patience time.Duration
	// Promise is how long after the search's end room stays reserved for an origin that has not answered.
	Promise time.Duration
	// Lease is how long an awarded job may remain unsettled.
	Lease time.Duration
	// Memory is the age at which hybrid gives what it has heard of a neighbour's load half its weight.
	Memory time.Duration

	// Evaporate is the interval at which pheromone falls.
	Evaporate time.Duration
	// Renew is the interval at which the least useful link is retired. It is dropped Grace later,
	// and then refused for Ban.
	Renew, Grace, Ban time.Duration
}

// Benchmark returns the settings of the benchmark scenario.
func Benchmark(strategy Strategy) Settings {
	return Settings{
		Strategy: strategy, Links: 5, Jobs: 1024,
		TTL: 28 * time.Second, Hop: 50 * time.Millisecond, Patience: 2 * time.Second,
		Promise: 2 * time.Second, Lease: 30 * time.Minute, Memory: time.Minute,
		Evaporate: 2 * time.Minute, Renew: 10 * time.Minute, Grace: 10 * time.Second, Ban: 15 * time.Minute,
	}
}

// Live returns the settings for real nodes. Promise is as long as Lease, so that an origin may rely
// on the room after [Taken] even if its acceptance is lost.
func Live(strategy Strategy) Settings {
	return Settings{
		Strategy: strategy, Links: 5, Jobs: 1024,
		TTL: 2 * time.Second, Hop: 10 * time.Millisecond, Patience: 500 * time.Millisecond,
		Promise: 30 * time.Second, Lease: 30 * time.Second, Memory: 5 * time.Second,
		Evaporate: 10 * time.Second, Renew: time.Minute, Grace: 2 * time.Second, Ban: 90 * time.Second,
	}
}

// The bounds of the tables that Settings do not cover.
const (
	maxLinks   = 32
	maxMembers = 256
	maxFormer  = 64
	maxClasses = 64 // with pheromone, on one link
	maxOffers  = 16
	maxFloods  = 4096 // in each of two generations
	maxHops    = 255
)
