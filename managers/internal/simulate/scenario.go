package simulate

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/negotiate"
)

// The constants of the offloading scenario.
const (
	// span is how long tasks arrive, and swell the period of their rate.
	span  = time.Hour
	swell = 10 * time.Minute
	// ttlFactor times a task's base time is its time to live.
	ttlFactor = 7

	failEvery    = 15 * time.Minute
	recoverEvery = time.Minute
	// detection is how long the membership protocol takes to notice a failure.
	detection = 5 * time.Second
	// viewSize is how many other members a node knows of.
	viewSize = 32
)

// A taskType is a class of task, with its time on a node of grade 1 and the mean gap between two.
type taskType struct {
	class     string
	work, gap time.Duration
}

// taskTypes is indexed by a type's number, from 1.
var taskTypes = [...]taskType{
	1: {"type1", 2 * time.Second, 10 * time.Second},
	2: {"type2", 4 * time.Second, 20 * time.Second},
	3: {"type3", 4 * time.Second, 20 * time.Second},
	4: {"type4", 8 * time.Second, 40 * time.Second},
	5: {"type5", 8 * time.Second, 40 * time.Second},
}

// A strength sets a node's links, and its chances under churn.
type strength struct {
	fewerLinks    int
	fail, recover float64
}

var strong, medium, weak = strength{0, 0.1, 0.4}, strength{1, 0.2, 0.3}, strength{2, 0.3, 0.2}

// A kind is a sort of machine. Node i is of kind i mod 10.
type kind struct {
	strength
	types  []int
	limit  int
	grades negotiate.Grades
}

var kinds = [...]kind{
	{strong, []int{1, 2}, 10, negotiate.Grades{1, 1, 1}},
	{strong, []int{3, 4, 5}, 15, negotiate.Grades{1, 2, 1}},
	{medium, []int{1, 4}, 10, negotiate.Grades{1, 2, 2}},
	{medium, []int{5}, 5, negotiate.Grades{2, 2, 2}},
	{medium, []int{2, 3}, 10, negotiate.Grades{2, 2, 3}},
	{weak, []int{1}, 5, negotiate.Grades{3, 3, 3}},
	{weak, []int{2}, 5, negotiate.Grades{3, 2, 3}},
	{weak, []int{3}, 5, negotiate.Grades{3, 3, 3}},
	{weak, []int{4}, 5, negotiate.Grades{3, 3, 3}},
	{weak, []int{5}, 5, negotiate.Grades{2, 3, 3}},
}

func kindOf(node int) *kind { return &kinds[node%len(kinds)] }

func (k *kind) service(work time.Duration) time.Duration {
	return time.Duration(float64(work) * k.grades.Mean())
}

// depth returns how long a full queue of its own tasks takes on average.
func (k *kind) depth() time.Duration {
	var rate, work float64
	for _, number := range k.types {
		of := taskTypes[number]
		rate, work = rate+1/of.gap.Seconds(), work+float64(of.work)/of.gap.Seconds()
	}
	return time.Duration(k.limit) * k.service(time.Duration(work/rate))
}

// links returns the least number of neighbours in a cluster of the given size.
func (k *kind) links(nodes int) int {
	links := 4
	for _, size := range []int{25, 50, 100} {
		if nodes >= size {
			links++
		}
	}
	return min(links-k.fewerLinks, nodes-1)
}

// A purpose has random numbers of its own, so that the strategy changes nothing in the scenario.
type purpose uint64

const (
	forGraph purpose = iota
	forView
	forArrivals
	forChurn
	forStrategy
)

func dice(seed uint64, p purpose, index int) *rand.Rand {
	// PCG streams with close seeds are related at first, so the seeds go through one first.
	mixer := rand.NewPCG(seed, uint64(p)<<32|uint64(index))
	return rand.New(rand.NewPCG(mixer.Uint64(), mixer.Uint64()))
}

// graph returns each node's neighbours in a connected random graph.
func graph(nodes int, random *rand.Rand) [][]int {
	for {
		neighbours := make([][]int, nodes)
		for i := range neighbours {
			for len(neighbours[i]) < kindOf(i).links(nodes) {
				if j := random.IntN(nodes); j != i && !slices.Contains(neighbours[i], j) {
					neighbours[i], neighbours[j] = append(neighbours[i], j), append(neighbours[j], i)
				}
			}
		}
		if connected(neighbours) {
			return neighbours
		}
	}
}

func connected(neighbours [][]int) bool {
	seen, reached := make([]bool, len(neighbours)), []int{0}
	seen[0] = true
	for i := 0; i < len(reached); i++ {
		for _, j := range neighbours[reached[i]] {
			if !seen[j] {
				seen[j], reached = true, append(reached, j)
			}
		}
	}
	return len(reached) == len(neighbours)
}

// view returns the members that a node knows of.
func view(node, nodes int, random *rand.Rand) []int {
	var members []int
	for len(members) < min(viewSize, nodes-1) {
		if j := random.IntN(nodes); j != node && !slices.Contains(members, j) {
			members = append(members, j)
		}
	}
	return members
}

// A stream is one node's Poisson arrivals of one type of task.
type stream struct {
	taskType
	phase  float64
	random *rand.Rand
}

// next returns the arrival after the given one, by thinning a stream of twice the mean rate.
func (s *stream) next(at time.Duration) time.Duration {
	for {
		at += time.Duration(s.random.ExpFloat64() * float64(s.gap) / 2)
		if 2*s.random.Float64() < 1+math.Sin(2*math.Pi*float64(at)/float64(swell)+s.phase) {
			return at
		}
	}
}
