package checkpoint

import (
	"slices"

	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
)

// An heir is an agent that starts from the record of another: the same agent under an earlier name, or one whose state
// was set aside, in this run or an earlier one.
type heir struct {
	// index is the whole agent's in the deployment, and at is its slot's Inherited.
	index int
	at    int64
	// sources are where its state has been, newest first. An older one counts only if no checkpoint was taken since.
	sources []source
}

type source struct {
	aside *managers.Aside
	kept  *managers.KeptAgent
	// away says that the state has not gone on without a pause from here to the heir.
	away bool
}

// A succession tells who has taken over from whom in one deployment. It is never changed.
type succession struct {
	// heirs are by their names. Renamed holds the names that agents have got, by their earlier ones.
	heirs   map[string]*heir
	renamed map[string]string
	// successors holds the name of the heir that has each kept agent as its newest source.
	successors map[keptName]string
}

type keptName struct {
	aside uint64
	agent string
}

// Follow tells the run of a deployment that it is about to adopt, and of the asides that its heirs start from.
func (r *Run) Follow(d *managers.Deployment, asides []*managers.Aside) {
	s := &succession{heirs: map[string]*heir{}, renamed: map[string]string{}, successors: map[keptName]string{}}
	names := map[managers.Origin]string{}
	for i := range d.Slots {
		if a, slot := &d.Model.Agents[i], &d.Slots[i]; slot.Inherited != 0 && a.Of == "" {
			s.heirs[a.Name], names[slot.Origin] = &heir{index: i, at: slot.Inherited}, a.Name
		}
	}
	for _, aside := range slices.Backward(asides) {
		for i := 0; len(names) > 0 && aside.Model == d.Model.Name && i < len(aside.Agents); i++ {
			k := &aside.Agents[i]
			if name, wanted := names[aside.OriginOf(k)]; wanted && aside.Version <= d.Slots[s.heirs[name].index].Born {
				s.add(name, source{aside: aside, kept: k, away: !k.Renamed})
			}
		}
	}
	r.succession.Store(s)
}

// add gives an heir a source that is older than those that it has.
func (s *succession) add(name string, from source) {
	h := s.heirs[name]
	if n := len(h.sources); n > 0 {
		from.away = from.away || h.sources[n-1].away
	} else {
		s.successors[keptName{from.aside.Version, from.kept.Name}] = name
	}
	if later, taken := s.renamed[from.kept.Name]; !from.away && (!taken || s.heirs[later].at < h.at) {
		s.renamed[from.kept.Name] = name
	}
	h.sources = append(h.sources, from)
}

// Renamed reports whether an agent or part of that name has gone on under another.
func (r *Run) Renamed(name string) bool {
	s := r.succession.Load()
	whole, _ := spec.SplitPart(name)
	return s != nil && s.renamed[whole] != ""
}

// rewire brings a record's places in its inputs up to date. A place follows a producer that has been renamed since the
// record was written, and is dropped if the producer's name has gone to an agent with other samples.
func (s *succession) rewire(rec *Record) {
	if s == nil || len(s.heirs) == 0 {
		return
	}
	rec.Snapshot.Inputs = mapInputs(rec.Snapshot.Inputs, func(producer string) string {
		if name := s.renamed[producer]; name != "" && s.heirs[name].at > rec.since {
			return name
		}
		if h := s.heirs[producer]; h != nil && h.at > rec.since {
			return ""
		}
		return producer
	})
}

// rejoin is rewire for a record that has been away. It keeps its places only in the producers that were away with it, since
// what the others have written meanwhile was not meant for it.
func (s *succession) rejoin(rec *Record, h *heir, from source) {
	rec.Snapshot.Inputs = mapInputs(rec.Snapshot.Inputs, func(producer string) string {
		if name := s.successors[keptName{from.aside.Version, producer}]; name != "" && s.heirs[name].at == h.at {
			return name
		}
		return ""
	})
	for i := range rec.Snapshot.Inputs { // if it had heard nothing, all their samples are meant for it
		at := &rec.Snapshot.Inputs[i].Position.At
		*at = lane.Max(*at, lane.MinInstant.Next())
	}
}

// mapInputs gives the producers new names, and leaves out those for which that is empty.
func mapInputs(inputs []lane.Seen, rename func(whole string) string) (mapped []lane.Seen) {
	for _, in := range inputs {
		whole, suffix := spec.SplitPart(in.Agent)
		if name := rename(whole); name != "" {
			in.Agent = name + suffix
			mapped = append(mapped, in)
		}
	}
	return mapped
}
