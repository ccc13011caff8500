package plan

import (
	"math"
	"math/rand/v2"
	"slices"
)

const (
	colonySize = 8
	// A bat's loudness falls by the factor quieting with each catch, and its pulse rate rises
	// towards maxPulse as the generations pass, at the rate quickening.
	quieting, quickening, maxPulse = 0.9, 0.1, 0.6
	// inertia is the share of its velocity that a bat keeps.
	inertia = 0.5
	// maxStride is how many agents a random walk moves at full loudness.
	maxStride = 12
	// patience is how many generations in a row, for each agent, may find nothing better. After
	// restlessness of them in which a bat catches nothing, it starts afresh.
	patience, restlessness = 30, 6
)

// A bat's position is a placement, and the distance between two is the number of agents on which
// they differ. Its velocity is how many of those it takes from the best in one flight.
type bat struct {
	position []int
	score
	velocity, loudness, pulse float64
	hungry                    int
}

// A colony is the state of the bat algorithm.
type colony struct {
	search
	bats []bat
	best bat
}

// bats leaves the layout at the best placement that the bat algorithm finds with the given work.
func (l *layout) bats(seed int64, work int) {
	c := &colony{search: search{layout: l, random: rand.New(rand.NewPCG(uint64(seed), 0)), budget: l.work + work, queued: make([]bool, len(l.Agents))}}
	// A large problem gets fewer bats, so that half of the work is left for flying.
	for half := l.work + work/2; len(c.bats) == 0 || len(c.bats) < colonySize && l.work < half; {
		switch len(c.bats) {
		case 0:
			l.grow(upTo(len(l.Nodes)), l.free)
		case 1:
			l.greedy()
		default:
			l.grow(c.random.Perm(len(l.Nodes)), c.shuffled())
		}
		c.bats = append(c.bats, c.hatch())
	}
	for generation, idle := 1, 0; idle < patience*len(l.free) && !c.spent(); generation++ {
		before := c.best.score
		for i := range c.bats {
			c.fly(&c.bats[i], generation)
		}
		if idle++; c.best.beats(before) {
			idle = 0
		}
	}
	l.adopt(c.best.position)
}

func (c *colony) shuffled() []int {
	order := slices.Clone(c.free)
	c.random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	return order
}

// hatch returns a bat at the local optimum below the layout.
func (c *colony) hatch() bat {
	for _, i := range c.free {
		c.wake(i)
	}
	found := c.land()
	return bat{position: slices.Clone(c.at), score: found, loudness: 1}
}

// land descends from the layout, and keeps the result if it is the best so far.
func (c *colony) land() score {
	c.descend()
	found := c.score()
	if c.best.position == nil || found.beats(c.best.score) {
		c.best.position, c.best.score = append(c.best.position[:0], c.at...), found
	}
	return found
}

// fly gives a bat one turn.
func (c *colony) fly(b *bat, generation int) {
	switch b.hungry++; {
	case c.spent():
		return
	case b.hungry > restlessness*len(c.free)/4:
		for _, i := range c.free {
			c.move(i, c.oneOf(c.Agents[i].Allowed))
		}
		*b = c.hatch()
		return
	case c.random.Float64() > b.pulse:
		c.adopt(c.best.position)
		c.wander(c.stride(c.meanLoudness()))
	default:
		c.adopt(b.position)
		c.approach(b)
		c.wander(c.stride(b.loudness))
	}
	if found := c.land(); found.beats(b.score) && c.random.Float64() < b.loudness {
		copy(b.position, c.at)
		b.score, b.hungry = found, 0
		b.loudness, b.pulse = quieting*b.loudness, maxPulse*(1-math.Exp(-quickening*float64(generation)))
	}
}

// approach draws a frequency, and moves the layout from a bat's position towards the best.
func (c *colony) approach(b *bat) {
	var apart []int
	for _, i := range c.free {
		if b.position[i] != c.best.position[i] {
			apart = append(apart, i)
		}
	}
	c.work += len(c.free) / 8
	frequency := c.random.Float64() / 2
	b.velocity = inertia*b.velocity + frequency*float64(len(apart))
	for _, i := range window(c.random, apart, int(b.velocity)) {
		c.shift(i, c.best.position[i])
	}
}

func (c *colony) stride(loudness float64) int {
	return 1 + c.random.IntN(2+int(loudness*float64(min(len(c.free), maxStride))))
}

func (c *colony) meanLoudness() (mean float64) {
	for i := range c.bats {
		mean += c.bats[i].loudness / float64(len(c.bats))
	}
	return mean
}
