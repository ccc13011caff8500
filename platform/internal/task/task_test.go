package task

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/link"
)

var attributes = []agents.Attribute{{Name: "batch", Type: agents.String}}

// chunkOf returns the tasks with the numbers first to last. Each has its number as its time and text.
func chunkOf(first, last int) lane.Chunk {
	c := lane.Chunk{First: at(first), Last: at(last), Seq: uint64(first), Count: last - first + 1, Layout: lane.Layout(attributes)}
	for n := first; n <= last; n++ {
		text := strconv.Itoa(n)
		c.Data = append(binary.LittleEndian.AppendUint64(c.Data, uint64(n)), 0, 0, 2, byte(len(text)))
		c.Data = append(append(c.Data, text...), 0)
	}
	return c
}

func at(n int) lane.Instant { return lane.Instant{Time: int64(n)} }

// A rig is a stage whose tasks take the time that cost gives, and return their text with a "!".
type rig struct {
	t      *testing.T
	stream *link.Stream
	queue  *Queue
	stage  *Stage
	tally  Tally
	wake   chan struct{}
	cost   func(n int) time.Duration
	runs   atomic.Int64
}

func newRig(t *testing.T, cores, after int, peers *fakePeers, cost func(int) time.Duration) *rig {
	r := &rig{t: t, stream: link.NewStream(), queue: NewQueue("home", cores), wake: make(chan struct{}, 1), cost: cost}
	wake := func() {
		select {
		case r.wake <- struct{}{}:
		default:
		}
	}
	a := Agent{
		Source: r.stream.Attach(link.Options{Notify: func(bool) { wake() }}), Work: r.work, Tally: &r.tally, Wake: wake, Limit: 10,
		Import: lane.Import{Attributes: attributes, After: lane.Position{At: at(after), Seq: uint64(after)}},
	}
	if peers != nil {
		a.Peers, peers.work, peers.queue = peers, r.work, NewQueue("peer", 1)
	}
	r.stage = r.queue.Open(a)
	t.Cleanup(func() {
		r.stage.Close()
		time.Sleep(time.Hour) // for the tasks that are still on a core
	})
	return r
}

func (r *rig) work(_ context.Context, tasks [][]byte) (o Outcome) {
	for _, task := range tasks {
		n, _ := strconv.Atoi(string(task))
		r.runs.Add(1)
		time.Sleep(r.cost(n))
		o.Results = append(o.Results, fmt.Append(nil, n, "!"))
		if o.Time += r.cost(n); o.Time > lane.WorkTime {
			break
		}
	}
	return o
}

// results takes the results up to the end, and checks their order, numbers and watermarks.
func (r *rig) results() (numbers []int) {
	for flow := (lane.Flow{Mark: lane.MinInstant}); flow.Mark != lane.Never; {
		for !r.stage.News() {
			<-r.wake
		}
		mark := flow.Mark
		r.stage.Take(&flow)
		for _, c := range flow.Chunks {
			samples, err := lane.DecodeSamples(c.Data, attributes)
			if err != nil || len(samples) != c.Count || samples[0].At != c.First || samples[c.Count-1].At != c.Last {
				r.t.Fatalf("a chunk %+v: %v", c, err)
			}
			for i, s := range samples {
				if s.Readings == nil {
					continue
				}
				n := int(c.Seq) + i
				if text := s.Readings[0].Value.Text; s.At != at(n) || text != fmt.Sprint(n, "!") || s.At.Before(mark) {
					r.t.Fatalf("sample %d is %q at %v, after the watermark %v", n, text, s.At, mark)
				}
				numbers = append(numbers, n)
			}
		}
	}
	return numbers
}

func (r *rig) want(numbers []int) {
	r.t.Helper()
	if got := r.results(); fmt.Sprint(got) != fmt.Sprint(numbers) {
		r.t.Fatalf("got the results %v, want %v", got, numbers)
	}
}

func (r *rig) backlog(count int) {
	r.t.Helper()
	r.stream.Publish([]lane.Chunk{chunkOf(1, count)}, lane.Never)
	numbers := make([]int, count)
	for i := range numbers {
		numbers[i] = i + 1
	}
	r.want(numbers)
}

// fakePeers is one node with one core, which takes ten parcels. Fate decides how each trip goes.
type fakePeers struct {
	queue *Queue
	work  Work
	fate  func(ctx context.Context) error

	mu       sync.Mutex
	reserved int
}

func (p *fakePeers) Find(context.Context, time.Duration) (managers.Taker, bool) {
	time.Sleep(time.Millisecond)
	return managers.Taker{Node: "peer", Hops: 2, Release: func() { p.reserve(-1) }}, p.reserve(1)
}

func (p *fakePeers) reserve(n int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.reserved+n > 10 {
		return false
	}
	p.reserved += n
	return true
}

func (p *fakePeers) Send(ctx context.Context, _ string, tasks [][]byte) (Outcome, error) {
	if p.fate != nil {
		if err := p.fate(ctx); err != nil {
			return Outcome{}, err
		}
	}
	return p.queue.Host(ctx, p.work, tasks)
}

var errLost = errors.New("the peer is lost")

func TestWaitingTasksOutliveOnlyARenameOfTheirKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		keyed := func(name string, kind agents.Type) []agents.Attribute {
			return []agents.Attribute{attributes[0], {Name: name, Type: kind}}
		}
		r := newRig(t, 1, 0, nil, func(int) time.Duration { return time.Millisecond })
		a := r.stage.agent
		r.stage.Close()
		a.Import.Attributes = keyed("device", agents.String)
		a.Former = [][]agents.Attribute{attributes, keyed("id", agents.String), keyed("id", agents.Int)}
		r.stage = r.queue.Open(a)
		var chunks []lane.Chunk
		for i, edition := range append(a.Former, keyed("unknown", agents.String), a.Import.Attributes) {
			c := chunkOf(i+1, i+1)
			c.Layout = lane.Layout(edition)
			chunks = append(chunks, c)
		}
		r.stream.Publish(chunks, lane.Never)
		r.want([]int{2, 5})
	})
}

func TestResultsComeInOrderOnceEach(t *testing.T) {
	for seed := range uint64(40) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			var trips atomic.Uint64
			peers := &fakePeers{fate: func(ctx context.Context) error {
				switch rand.New(rand.NewPCG(seed, trips.Add(1))).IntN(8) {
				case 0:
					return errLost
				case 1: // cut off without a word
					<-ctx.Done()
					return errLost
				}
				return nil
			}}
			after, scale := random.IntN(20), 2<<random.IntN(16)
			r := newRig(t, 1+random.IntN(4), after, peers, func(n int) time.Duration {
				return time.Duration(rand.New(rand.NewPCG(seed, uint64(n))).IntN(scale)) * time.Microsecond
			})
			var chunks []lane.Chunk
			var want []int
			for newest, first := after, 1; first < 300; {
				last := first + random.IntN(40)
				chunks = append(chunks, chunkOf(first, last))
				for n := max(first, newest+1); n <= last; n++ {
					want, newest = append(want, n), n
				}
				first = max(last+1+[]int{0, 0, 5, -8}[random.IntN(4)], 1) // perhaps a gap, or a replay
			}
			go func() {
				for _, c := range chunks {
					r.stream.Publish([]lane.Chunk{c}, c.Last.Next())
					time.Sleep(time.Duration(random.IntN(5*scale)) * time.Microsecond)
				}
				r.stream.Publish(nil, lane.Never)
			}()
			r.want(want)
		})
	}
}

func TestPeerSharesABacklog(t *testing.T) {
	for _, cost := range []time.Duration{time.Millisecond, 30 * time.Millisecond, time.Second} {
		synctest.Test(t, func(t *testing.T) {
			const count = 600
			r, began := newRig(t, 1, 0, new(fakePeers), func(int) time.Duration { return cost }), time.Now()
			r.backlog(count)
			status := r.queue.Status(&r.tally)
			if gain := float64(count*cost) / float64(time.Since(began)); gain < 1.8 || r.runs.Load() > count*1.05 {
				t.Errorf("tasks of %v: two nodes were %.2f times as fast, in %d runs", cost, gain, r.runs.Load())
			}
			if status.Ran["home"]+status.Ran["peer"] != count || status.MeanHops != 2 || status.Retries != 0 {
				t.Errorf("tasks of %v: %+v", cost, status)
			}
		})
	}
}

func TestLostTasksRunAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, 1, 0, &fakePeers{fate: func(context.Context) error { return errLost }}, func(int) time.Duration { return time.Second })
		r.backlog(30)
		if status := r.queue.Status(&r.tally); status.Retries == 0 || status.Ran["home"] != 30 || r.runs.Load() != 30 {
			t.Errorf("%d runs: %+v", r.runs.Load(), status)
		}
	})
}

func TestCheapTasksStayAtHome(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, 1, 0, new(fakePeers), func(int) time.Duration { return 10 * time.Microsecond })
		r.backlog(2000)
		if status := r.queue.Status(&r.tally); status.Ran["home"] != 2000 {
			t.Errorf("%+v", status)
		}
	})
}

func TestIntakeIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, 1, 0, nil, func(int) time.Duration { return time.Minute })
		for first := 1; first < 4*stageTasks; first += 1000 {
			r.stream.Publish([]lane.Chunk{chunkOf(first, first+999)}, at(first+1000))
		}
		r.stream.SetLost(true)
		var flow lane.Flow
		for r.stage.News() {
			r.stage.Take(&flow)
		}
		if waiting := r.queue.Load().Waiting; waiting < stageTasks-1 || waiting > 2*stageTasks || flow.Mark != at(1) || flow.Lost {
			t.Errorf("%d tasks wait, and the lane was told %+v", waiting, flow)
		}
	})
}

func TestQuietSamplesAreNotRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, 1, 0, nil, func(int) time.Duration { return time.Second })
		// It repeats task 2 and its time. Task 3 is lost, which the numbers must still show.
		quiet := chunkOf(2, 2)
		quiet.Seq, quiet.Data = 3, []byte(strings.Replace(string(quiet.Data), "\x00\x02\x012", "\x01\x02\x012\x04", 1))
		r.stream.Publish([]lane.Chunk{chunkOf(1, 1), quiet, chunkOf(4, 4)}, lane.Never)
		if r.want([]int{1, 4}); r.runs.Load() != 2 {
			t.Errorf("%d tasks ran", r.runs.Load())
		}
	})
}
