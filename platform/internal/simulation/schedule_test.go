package simulation

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// A schedule is the size of a cluster, and the faults that it meets.
type schedule struct {
	seed  uint64
	nodes int
	// witness makes the last node one.
	witness bool
	// sparesFirst keeps node a from being killed, so that a clocked agent there never goes back.
	sparesFirst bool
	// sparesNetwork keeps all nodes in reach of each other, so that no agent runs on two at once.
	sparesNetwork bool
	workloads     []string
	rounds        []round
}

// A round is a quiet time, and then some faults that overlap.
type round struct {
	quiet  time.Duration
	events []event
	// lasts is the time from the beginning of the last fault to the end of all.
	lasts time.Duration
}

// An event is a fault on one host, some time after the event before.
type event struct {
	after time.Duration
	fault fault
	host  int
	// atLeader puts the leader in the place of the host, if the fault may strike it.
	atLeader bool
	// inCommand, unless zero, puts it off until that long after a client's next command. Few would
	// otherwise be under way, since they take only milliseconds.
	inCommand time.Duration
}

// newSchedule chooses the workloads too, unless only names one.
func newSchedule(seed uint64, only string) schedule {
	random := rand.New(rand.NewPCG(seed, 0))
	s := schedule{seed: seed, nodes: pick(random, []int{3, 3, 3, 4, 5, 5}), sparesFirst: random.IntN(4) > 0}
	names := slices.Sorted(maps.Keys(workloads))
	s.workloads = []string{names[seed%uint64(len(names))]}
	if second := pick(random, names); second != s.workloads[0] && random.IntN(3) == 0 {
		s.workloads = append(s.workloads, second)
	}
	if only != "" {
		s.workloads = []string{only}
	}
	s.sparesNetwork = s.workloads[0] == "join" && random.IntN(4) > 0
	s.witness = random.IntN(3) == 0
	for range 2 + random.IntN(3) {
		r := round{quiet: upTo(random, 3*time.Second), lasts: upTo(random, 5*time.Second)}
		hosts := random.Perm(s.nodes)
		for count := 1 + random.IntN((s.nodes-1)/2); len(r.events) < count; {
			e := event{after: upTo(random, time.Second), fault: pick(random, faults), host: hosts[len(r.events)], atLeader: random.IntN(3) == 0}
			if random.IntN(2) == 0 {
				e.inCommand = time.Duration(1 + random.Int64N(int64(4*time.Millisecond)))
			}
			if e.fault.everyHost && len(r.events) == 0 && s.allows(e.fault, 0) {
				r.events = []event{e}
				break
			}
			if !e.fault.everyHost && s.allows(e.fault, e.host) {
				r.events = append(r.events, e)
			}
		}
		s.rounds = append(s.rounds, r)
	}
	return s
}

func (s schedule) allows(f fault, host int) bool {
	return (!f.deadly || !s.sparesFirst || host != 0) && (!f.splits || !s.sparesNetwork)
}

// strikesOneAtATime reports whether all but one host are whole, and in reach of each other, throughout.
func (s schedule) strikesOneAtATime() bool {
	return !slices.ContainsFunc(s.rounds, func(r round) bool {
		return len(r.events) > 1 || r.events[0].fault.everyHost || r.events[0].fault.uneven
	})
}

func (s schedule) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "seed %d, %d nodes, the last a witness: %t, workloads %v, node a is spared: %t\n", s.seed, s.nodes, s.witness, s.workloads, s.sparesFirst)
	for _, r := range s.rounds {
		fmt.Fprintf(&text, "quiet for %v", r.quiet)
		for _, e := range r.events {
			fmt.Fprintf(&text, "; after %v, %s: %s (or the leader: %t, into a command: %v)", e.after, e.fault.name, hostName(e.host), e.atLeader, e.inCommand)
		}
		fmt.Fprintf(&text, "; mended after %v\n", r.lasts)
	}
	return text.String()
}

// play makes the faults, and mends them.
func (c *cluster) play(s schedule) {
	for _, r := range s.rounds {
		time.Sleep(r.quiet)
		var struck []*host
		var mends []func()
		for _, e := range r.events {
			time.Sleep(e.after)
			if e.inCommand != 0 {
				c.awaitCommand()
				time.Sleep(e.inCommand)
			}
			h := c.victim(e)
			if slices.Contains(struck, h) {
				continue
			}
			c.notef("%s: %s", e.fault.name, h.name)
			struck, mends = append(struck, h), append(mends, e.fault.begin(h, c.newRandom()))
		}
		time.Sleep(r.lasts)
		c.notef("mend")
		for _, mend := range mends {
			mend()
		}
	}
}

func (c *cluster) victim(e event) *host {
	if e.atLeader {
		if h := c.leader(); h != nil && c.schedule.allows(e.fault, slices.Index(c.hosts, h)) {
			return h
		}
	}
	return c.hosts[e.host]
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

// upTo returns a whole number of milliseconds, which is more than zero.
func upTo(random *rand.Rand, limit time.Duration) time.Duration {
	return time.Duration(1+random.Int64N(limit.Milliseconds())) * time.Millisecond
}
