package event

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/agenttest"
)

var param = agenttest.Param

// A recorder notes each write of one bool attribute, as "seconds:value".
type recorder struct {
	*agenttest.Agent
	t         *testing.T
	attribute string
	writes    []string
}

func record(t *testing.T, class agents.Class, attribute string, options ...agenttest.Option) *recorder {
	t.Helper()
	return &recorder{Agent: agenttest.Start(t, class, options...), t: t, attribute: attribute}
}

func (r *recorder) note() {
	if r.Written(r.attribute) {
		r.writes = append(r.writes, fmt.Sprint(r.Elapsed().Seconds(), ":", r.Get(r.attribute)))
	}
}

// tick takes n steps, a second apart.
func (r *recorder) tick(n int) {
	for range n {
		r.Step(time.Second)
		r.note()
	}
}

// feed gives x one sample a second.
func (r *recorder) feed(samples ...float64) {
	for _, x := range samples {
		r.Set("x", x)
		r.tick(1)
	}
}

// wait takes the steps that the agent asks for.
func (r *recorder) wait() {
	for r.Next() {
		r.note()
	}
}

func (r *recorder) expect(want string) {
	r.t.Helper()
	if got := strings.Join(r.writes, " "); got != want {
		r.t.Errorf("got %q, want %q", got, want)
	}
}
