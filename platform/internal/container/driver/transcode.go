package driver

import (
	"slices"
	"sync"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/link"
)

// transcodeSaved gives the chunks of a checkpoint the attributes that their agent has now. The readings of that
// checkpoint tell which attributes it had then. A chunk that they do not describe stays as it is, and its readers
// count it as dropped.
func transcodeSaved(chunks []lane.Chunk, saved []lane.Reading, now []agents.Attribute) []lane.Chunk {
	if len(chunks) == 0 || chunks[0].Layout == lane.Layout(now) {
		return chunks
	}
	then := make([]agents.Attribute, len(saved))
	for i, reading := range saved {
		then[i] = agents.Attribute{Name: reading.Attribute, Type: reading.Value.Type}
		j := slices.IndexFunc(now, func(a agents.Attribute) bool { return a.Name == reading.Attribute })
		if then[i].Type == agents.Unknown && j >= 0 { // it had no value yet
			then[i].Type = now[j].Type
		}
	}
	chunks = slices.Clone(chunks)
	for i := range chunks {
		if transcoded, err := lane.Transcode(chunks[i], then, now); err == nil {
			chunks[i] = transcoded
		}
	}
	return chunks
}

// maxFormer is how many earlier sets of attributes are remembered for each agent.
const maxFormer = 4

// FormerAttributes remembers the attributes that updates have replaced, since links may still hold samples of those.
// The zero value is ready, and it is safe for concurrent use.
type FormerAttributes struct {
	mu      sync.Mutex
	byAgent map[string][][]agents.Attribute
}

// Note takes in an update of a model.
func (f *FormerAttributes) Note(old, next *spec.Model, diff spec.Difference) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.byAgent == nil {
		f.byAgent = map[string][][]agents.Attribute{}
	}
	for i, change := range diff.Agents {
		if change.Verdict == spec.Same || change.Verdict == spec.Added {
			continue
		}
		a, former := &next.Agents[i], old.Agents[change.Old].Shape.Attributes
		if known := f.byAgent[a.Name]; lane.Layout(former) != lane.Layout(a.Shape.Attributes) {
			f.byAgent[a.Name] = append(known[max(len(known)-maxFormer+1, 0):], former)
		}
	}
	for _, i := range diff.Removed {
		delete(f.byAgent, old.Agents[i].Name)
	}
}

// Editions returns an agent's present attributes, and its former ones.
func (f *FormerAttributes) Editions(a *spec.Agent) link.Editions {
	return append(link.Editions{a.Shape.Attributes}, f.of(a.Name)...)
}

func (f *FormerAttributes) of(agent string) link.Editions {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.byAgent[agent]
}

// transcode gives a chunk the attributes of an import, if it has former ones. Otherwise its readers count it as dropped.
func (f *FormerAttributes) transcode(chunk *lane.Chunk, to *lane.Import) {
	f.of(to.Agent).Transcode(chunk, to.Attributes)
}
