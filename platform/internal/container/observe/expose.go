package observe

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/internal/wakeup"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/layout"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/link"
)

const (
	// exposeInterval is the least time between two changes of a run's properties.
	exposeInterval = 20 * time.Millisecond
	// maxProperty bounds a property's text. A longer one counts as missing.
	maxProperty = 256
)

// Properties holds what the agents of all runs expose. The zero value is empty.
type Properties struct {
	mu      sync.Mutex
	byModel map[string]map[string]string
	all     map[string]string
	changed chan struct{}
}

// All returns the properties, which must not be changed, and a channel that is closed when they have
// been replaced. One that is stale is missing.
func (p *Properties) All() (properties map[string]string, changed <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.changed == nil {
		p.changed = make(chan struct{})
	}
	return p.all, p.changed
}

func (p *Properties) set(model string, own map[string]string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if maps.Equal(own, p.byModel[model]) {
		return
	}
	if p.byModel == nil {
		p.byModel = map[string]map[string]string{}
	}
	p.byModel[model], p.all = own, map[string]string{}
	if len(own) == 0 {
		delete(p.byModel, model)
	}
	for _, name := range slices.Sorted(maps.Keys(p.byModel)) {
		maps.Copy(p.all, p.byModel[name])
	}
	if p.changed != nil {
		close(p.changed)
		p.changed = nil
	}
}

// An Exposer turns the samples of one run's agents into properties. It is safe for concurrent use.
type Exposer struct {
	news wakeup.Signal

	mu      sync.Mutex
	exposed map[string]*exposed
	// order holds the same agents, in that of the model.
	order []*exposed
}

// exposed follows one agent's samples.
type exposed struct {
	agent  *spec.Agent
	reader *link.Reader
	// values holds the text of each attribute that is good.
	values map[string]string
}

// NewExposer returns one that follows no agent.
func NewExposer() *Exposer { return &Exposer{news: wakeup.New()} }

// Arrange makes it follow the agents that expose anything on this node. Stream opens an agent's stream.
func (e *Exposer) Arrange(l *layout.Layout, stream func(agent string) *link.Stream) {
	e.mu.Lock()
	defer e.mu.Unlock()
	before := e.exposed
	e.exposed, e.order = map[string]*exposed{}, nil
	for i := range l.Model.Agents {
		a := &l.Model.Agents[i]
		if len(a.Exposed) == 0 || !l.Here(i) {
			continue
		}
		x := before[a.Name]
		delete(before, a.Name)
		if x == nil {
			x = &exposed{reader: stream(a.Name).Attach(link.Options{Notify: func(bool) { e.news.Raise() }}), values: map[string]string{}}
		}
		x.agent, e.exposed[a.Name], e.order = a, x, append(e.order, x)
	}
	for _, x := range before {
		x.reader.Detach()
	}
	e.news.Raise()
}

// Follows reports whether it reads an agent's stream.
func (e *Exposer) Follows(agent string) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.exposed[agent] != nil
}

// Serve keeps a model's properties up to date until ctx ends, and then withdraws them.
func (e *Exposer) Serve(ctx context.Context, model string, to *Properties) {
	defer to.set(model, nil)
	for {
		select {
		case <-e.news:
		case <-ctx.Done():
			return
		}
		to.set(model, e.properties())
		wakeup.Sleep(ctx, exposeInterval)
	}
}

func (e *Exposer) properties() map[string]string {
	e.mu.Lock()
	defer e.mu.Unlock()
	properties := map[string]string{}
	for _, x := range e.order {
		lost := x.catchUp(x.agent.Shape.Attributes)
		for _, exposure := range x.agent.Exposed {
			if text, good := x.values[exposure.Attribute]; good && !lost {
				properties[exposure.Property] = text
			}
		}
	}
	return properties
}

// catchUp takes in the agent's new samples, and reports whether it is lost with its lane.
func (e *exposed) catchUp(attributes []agents.Attribute) (lost bool) {
	var flow lane.Flow
	layout, latest := lane.Layout(attributes), map[string]lane.Reading{}
	for backlog := e.reader.Unread(); backlog >= 0; backlog -= lane.QueueLimit {
		e.reader.Take(&flow)
		for _, chunk := range flow.Chunks {
			if chunk.Layout != layout {
				continue
			}
			samples, _ := lane.DecodeSamples(chunk.Data, attributes) // its readers report damage
			for _, s := range samples {
				if s.Lost {
					clear(e.values)
					clear(latest)
					continue
				}
				for _, name := range s.Cleared {
					latest[name] = lane.Reading{Stale: true}
				}
				for _, reading := range s.Readings {
					latest[reading.Attribute] = reading
				}
			}
		}
	}
	for name, reading := range latest {
		if reading.Stale || reading.Value.Type == agents.Floats || len(reading.Value.Text) > maxProperty {
			delete(e.values, name)
		} else {
			e.values[name] = reading.Value.String()
		}
	}
	return flow.Lost
}
