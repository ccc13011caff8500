package simulation

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/node"
)

// A register is the tag of an exclusive witness, which clients write and read.
type register struct {
	cluster *cluster
	// tags makes each write unique.
	tags atomic.Int64

	mu      sync.Mutex
	history []porcupine.Operation
}

// An access has written a tag, or read it.
type access struct {
	write bool
	tag   int
}

var registerModel = porcupine.Model{
	Init: func() any { return 0 },
	Step: func(state, input, _ any) (bool, any) {
		a := input.(access)
		return a.write || state == a.tag, a.tag
	},
}

// never is when a command returns that may take effect at any later time.
const never = math.MaxInt64

func valveModel(tag int) *node.Submission {
	return submission("valve", fmt.Sprintf(`<agent name="valve" class="witness" period="100" exclusive="true"><parameter name="tag">%d</parameter></agent>`, tag))
}

// deployRegister checks that commands are linearizable, that an exclusive agent never acts twice at once, and presses.
func deployRegister(c *cluster) workload {
	c.deploy(valveModel(0))
	r, presses := &register{cluster: c}, deployPresses(c)
	return workload{
		clients: append([]client{r.command, r.command, mover("valve", "valve")}, presses.clients...),
		check: func() {
			r.checkHistory()
			r.checkExclusive()
			presses.check()
		},
	}
}

// command writes with apply or set, or reads.
func (r *register) command(ctx context.Context, p *process, random *rand.Rand) {
	tag := int(r.tags.Add(1))
	switch random.IntN(4) {
	case 0:
		r.write(p, "apply", tag, func() (*managers.Change, error) { return p.Apply(ctx, valveModel(tag)) })
	case 1:
		r.write(p, "set", tag, func() (*managers.Change, error) {
			return p.Set(ctx, "valve", "valve", []agents.Param{{Name: "tag", Value: strconv.Itoa(tag)}})
		})
	default:
		_ = r.read(ctx, p)
	}
}

func (r *register) write(p *process, how string, tag int, give func() (*managers.Change, error)) {
	call := time.Now()
	_, err := p.command(fmt.Sprint(how, " valve ", tag), give)
	switch fault := managers.FaultOf(err); {
	case err == nil:
		r.note(access{true, tag}, call, time.Now().UnixNano())
	case fault == managers.Wrong || fault == managers.Unknown:
		r.cluster.failf("commands", "a sound command was refused: %v", err)
	case !strings.Contains(err.Error(), "nothing has changed"):
		r.note(access{true, tag}, call, never)
	}
}

// read asks what a tag that is never written would replace.
func (r *register) read(ctx context.Context, p *process) error {
	call := time.Now()
	change, err := p.command("read valve", func() (*managers.Change, error) {
		_, change, err := p.Preview(ctx, valveModel(-1))
		return change, err
	})
	if err != nil {
		return err
	}
	tag, told := oldValue(change)
	if !told {
		r.cluster.failf("commands", "a preview tells of no old tag: %+v", change)
	}
	r.note(access{tag: tag}, call, time.Now().UnixNano())
	return nil
}

func (r *register) note(a access, call time.Time, end int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.history = append(r.history, porcupine.Operation{Input: a, Call: call.UnixNano(), Return: end})
}

// checkHistory ends the history with a read, and with the tag that the agent really runs with.
func (r *register) checkHistory() {
	c, p := r.cluster, r.cluster.first()
	c.await("progress", func() error { return r.read(p.ctx, p) })
	c.await("progress", func() error {
		call := time.Now()
		time.Sleep(time.Second)
		steps := c.steps.since("valve", call)
		if len(steps) < 9 || steps[0].copy != steps[len(steps)-1].copy {
			return fmt.Errorf("the valve has taken %d steps in a second, or has been replaced", len(steps))
		}
		r.note(access{tag: int(steps[0].copy.Tag)}, call, time.Now().UnixNano())
		return nil
	})
	if !porcupine.CheckOperations(registerModel, r.history) {
		c.failf("linearizable", "no order explains the valve's %d commands", len(r.history))
		c.attach("history", strings.ReplaceAll(fmt.Sprintf("%+v", r.history), "} {", "}\n{"))
	}
}

// checkExclusive checks that no copy of the valve has stepped after the first step of a later one.
func (r *register) checkExclusive() {
	steps, replaced := r.cluster.steps.since("valve", time.Time{}), map[*witness]bool{}
	for i := 1; i < len(steps); i++ {
		before, s := steps[i-1], steps[i]
		if replaced[s.copy] {
			r.cluster.failf("exclusive", "the valve stepped in %s at %s, after its successor in %s", s.copy.process.name, s.at.Format("04:05.000"), before.copy.process.name)
			return
		}
		replaced[before.copy] = before.copy != s.copy
	}
}
