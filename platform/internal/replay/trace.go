package replay

import (
	"bufio"
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/csvtext"
	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

// traceDelay is how long a sample waits for those of slower lanes, so that the rows are in order.
const traceDelay = 5 * time.Second

// A tracer writes the samples of some agents as CSV, with a row for each instant. A nil one traces nothing.
type tracer struct {
	*engine
	out    *bufio.Writer
	agents map[string]*traced
	header []string
	// waiting holds the samples that have yet to be written, as they have since flushed.
	waiting []tracedSample
	flushed int64
}

type traced struct {
	// columns finds those of its attributes.
	columns map[string]int
	last    lane.Instant
}

type tracedSample struct {
	lane.Sample
	of   *traced
	date time.Time
}

func newTracer(e *engine) (*tracer, error) {
	if len(e.Trace) == 0 {
		return nil, nil
	}
	t := &tracer{engine: e, out: bufio.NewWriter(e.TraceTo), agents: map[string]*traced{}, header: []string{"time"}}
	var models []*spec.Model
	if e.Change != nil {
		models = append(models, e.Change.model)
	}
	for _, h := range e.recording.Headers {
		models = append(models, h.Model)
	}
	for _, name := range e.Trace {
		columns, found := len(t.header), false
		for _, m := range models {
			members, has := m.Members(name)
			for _, i := range members {
				t.addColumns(&m.Agents[i])
			}
			found = found || has
		}
		if !found {
			return nil, managers.Wrong.Errorf("--trace: %v", tsdl.NoAgent(models[0], name))
		} else if len(t.header) == columns && t.agents[name] == nil {
			return nil, managers.Wrong.Errorf("--trace: %q has no attributes; name the agents that it reads", name)
		}
	}
	return t, t.writeRow(t.header)
}

func (t *tracer) addColumns(a *spec.Agent) {
	if a.Of != "" || len(a.Shape.Attributes) == 0 {
		return
	}
	if t.agents[a.Name] == nil {
		t.agents[a.Name] = &traced{columns: map[string]int{}, last: lane.MinInstant}
		t.stream(a.Name).wanted = true
	}
	for _, attribute := range a.Shape.Attributes {
		if columns := t.agents[a.Name].columns; columns[attribute.Name] == 0 {
			columns[attribute.Name], t.header = len(t.header), append(t.header, string(csvtext.Append(nil, a.Name+"."+attribute.Name)))
		}
	}
}

// add takes a member's chunk. It leaves out what an agent repeats after a failover, as its readers do.
func (t *tracer) add(m *member, chunk lane.Chunk) error {
	if t == nil || t.agents[m.Name] == nil {
		return nil
	}
	of := t.agents[m.Name]
	samples, err := lane.DecodeSamples(chunk.Data, m.Shape.Attributes)
	for _, s := range samples {
		if !s.Quiet() && of.last.Before(s.At) {
			of.last, t.waiting = s.At, append(t.waiting, tracedSample{s, of, t.date(s.At.Time)})
		}
	}
	if err != nil || time.Duration(t.now-t.flushed) < traceDelay {
		return err
	}
	t.flushed = t.now
	return t.flush(t.now - int64(traceDelay))
}

// flush writes the rows before a time. A stale value is left out, as in a sink's file.
func (t *tracer) flush(before int64) error {
	if t == nil {
		return nil
	}
	slices.SortStableFunc(t.waiting, func(a, b tracedSample) int {
		return cmp.Or(cmp.Compare(a.At.Time, b.At.Time), cmp.Compare(a.At.Index, b.At.Index))
	})
	row, n := make([]string, len(t.header)), 0
	for n < len(t.waiting) && t.waiting[n].At.Time < before {
		clear(row)
		row[0] = t.waiting[n].date.Format(time.RFC3339Nano)
		for at := t.waiting[n].At; n < len(t.waiting) && t.waiting[n].At == at; n++ {
			for _, r := range t.waiting[n].Readings {
				if column := t.waiting[n].of.columns[r.Attribute]; column > 0 && !r.Stale && !r.Lost {
					if row[column] = r.Value.String(); r.Value.Type == agents.String {
						row[column] = string(csvtext.Append(nil, row[column]))
					}
				}
			}
		}
		if err := t.writeRow(row); err != nil {
			return err
		}
	}
	t.waiting = slices.Delete(t.waiting, 0, n)
	return t.out.Flush()
}

// writeRow takes cells that are quoted already.
func (t *tracer) writeRow(cells []string) error {
	_, err := t.out.WriteString(strings.Join(cells, ",") + "\n")
	return err
}
