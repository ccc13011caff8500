package replay

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/recording"
)

// A Change is how a model differs from the latest version in a recording. A replay makes that change to every version,
// and gives the agents of earlier ones the model's parameters too. The settings of the field still happen.
type Change struct {
	base, model *spec.Model
	// index finds the model's agents by name, and baseIndex those of the base.
	index, baseIndex map[string]int
	// changes holds the agents that differ, and removed those that the model lacks.
	changes map[string]spec.Change
	removed map[string]bool
	// edits holds, for each agent that differs, what becomes of it in each version, the latest first.
	edits map[string][]edit
	// recorded holds the names of all agents that any version has. unmatched holds those that
	// an earlier version has in another form than the replay should, beyond their parameters.
	recorded, unmatched map[string]bool
	reseeded            bool
}

// A version is one of the recorded model, and the model that is to run in its place.
type version struct{ base, next *spec.Model }

// An edit is an agent in one version, and the agent whose parameters it is to have.
type edit struct{ base, next *spec.Agent }

func newVersion(h *recording.Header, next *spec.Model) version {
	v := version{plain(h.Model, h.Settings), plain(next, nil)}
	index := v.base.Index()
	for i := range v.next.Agents {
		if j, found := index[v.next.Agents[i].Name]; found {
			recording.ConcealLike(&v.next.Agents[i], &v.base.Agents[j])
		}
	}
	return v
}

// diff returns the agents that differ, and those that are removed.
func (v version) diff() (changes map[string]spec.Change, removed map[string]bool) {
	changes, removed = map[string]spec.Change{}, map[string]bool{}
	diff := spec.Diff(v.base, v.next)
	for i, change := range diff.Agents {
		if a := &v.next.Agents[i]; change.Verdict != spec.Same && !a.Foreign {
			changes[a.Name] = change
		}
	}
	for _, i := range diff.Removed {
		removed[v.base.Agents[i].Name] = true
	}
	return changes, removed
}

// newChange takes the latest version first. It returns nil if none of them is changed.
func newChange(versions []version) *Change {
	latest := versions[0]
	c := &Change{
		base: latest.base, model: latest.next, baseIndex: latest.base.Index(), index: latest.next.Index(), reseeded: latest.base.Seed != latest.next.Seed,
		edits: map[string][]edit{}, recorded: map[string]bool{}, unmatched: map[string]bool{},
	}
	c.changes, c.removed = latest.diff()
	for _, v := range versions {
		for i := range v.base.Agents {
			c.recorded[v.base.Agents[i].Name] = true
		}
	}
	for _, v := range versions[1:] {
		c.addEarlier(v)
	}
	for _, v := range versions {
		c.addEdits(v)
	}
	if len(c.changes)+len(c.removed)+len(c.unmatched) == 0 && !c.reseeded {
		return nil
	}
	return c
}

// addEarlier adds what differs in an earlier version, and not in the latest.
func (c *Change) addEarlier(v version) {
	changes, removed := v.diff()
	for name := range removed {
		if !c.removed[name] {
			c.unmatched[name] = true
		}
	}
	for name, change := range changes {
		base, next := c.agents(name)
		latest, changed := c.changes[name]
		switch {
		case !c.recorded[name]:
		case base == nil, next == nil, change.Verdict == spec.Added, v.base.Agents[change.Old].Class != base.Class:
			c.unmatched[name] = true
		case changed && !latest.ParamsOnly: // the model's agent takes its place in every version
		case !change.ParamsOnly:
			c.unmatched[name] = true
		case !changed:
			c.changes[name] = change
		}
	}
}

func (c *Change) addEdits(v version) {
	index := v.next.Index()
	for i := range v.base.Agents {
		base := &v.base.Agents[i]
		change, changed := c.changes[base.Name]
		j, stays := index[base.Name]
		if !changed || !stays {
			continue
		}
		next := &v.next.Agents[j]
		switch {
		case !change.ParamsOnly:
			_, next = c.agents(base.Name)
		case !slices.Equal(base.Shape.Inputs, next.Shape.Inputs): // the other parameters may not fit its inputs
			next = base
		}
		c.edits[base.Name] = append(c.edits[base.Name], edit{base, next})
	}
}

// editFor returns that of the version whose parameters are most like those that an agent has in the field.
func (c *Change) editFor(name string, field []agents.Param) edit {
	lacking := func(a, b []agents.Param) int {
		return len(slices.DeleteFunc(slices.Clone(a), func(p agents.Param) bool { return slices.Contains(b, p) }))
	}
	distance := func(e edit) int { return lacking(field, e.base.Params) + lacking(e.base.Params, field) }
	return slices.MinFunc(c.edits[name], func(a, b edit) int { return distance(a) - distance(b) })
}

// shown returns the latest edit that changes an agent's parameters or, if none does, the latest of all.
func (c *Change) shown(name string) (base, next *spec.Agent) {
	for _, e := range c.edits[name] {
		if !slices.Equal(e.base.Params, e.next.Params) {
			return e.base, e.next
		}
	}
	return c.agents(name)
}

// plain returns a model as its file has it, without secrets, and without what only says where its agents run or what is kept of them.
func plain(m *spec.Model, settings []spec.Setting) *spec.Model {
	m = new(*m)
	m.Agents = slices.Clone(m.Agents)
	for i := range m.Agents {
		a := &m.Agents[i]
		*a = *recording.Conceal(a)
		a.Container, a.Where, a.Exposed, a.History, a.Shape.First = "", "", nil, spec.SecondsHistory, time.Time{}
		a.CPU, a.Memory, a.Bytes, a.ZeroCPU, a.ZeroBytes, a.Build = 0, 0, 0, false, false, ""
		for _, s := range settings {
			switch at := slices.Index(a.Params, s.Param); {
			case s.Agent != cmp.Or(a.Of, a.Name):
			case at >= 0:
				a.Params[at] = s.File
			case s.Param.Name == "" && a.Role != spec.Packer:
				a.Params = append(slices.Clip(a.Params), s.File)
			}
		}
		a.Params = slices.DeleteFunc(a.Params, func(p agents.Param) bool { return p == agents.Param{} })
	}
	return m
}

// agents returns what the base and the model have of that name. Either may be nil.
func (c *Change) agents(name string) (base, next *spec.Agent) {
	if i, found := c.baseIndex[name]; found {
		base = &c.base.Agents[i]
	}
	if i, found := c.index[name]; found {
		next = &c.model.Agents[i]
	}
	return base, next
}

// isSource reports whether an agent's recorded samples stand in for it, both before and after the change.
func (c *Change) isSource(name string) bool {
	base, next := c.agents(name)
	return base != nil && next != nil && recording.Outside(base) && recording.Outside(next) && len(base.Inputs)+len(next.Inputs) == 0
}

// acts reports whether an agent's change can make a difference in a replay. For a stand-in, only what it gets and when can.
func (c *Change) acts(name string) bool {
	if _, changed := c.changes[name]; !changed || c.isSource(name) {
		return c.removed[name]
	}
	base, next := c.agents(name)
	if base == nil || !recording.Outside(base) || !recording.Outside(next) || base.Class != next.Class || base.MaxLag != next.MaxLag {
		return true
	}
	sameRules := func(x, y spec.Input) bool {
		x.Agent, x.Attribute = y.Agent, y.Attribute
		return reflect.DeepEqual(x, y)
	}
	return c.describeWiring(name) != nil || !slices.Equal(base.Shape.Inputs, next.Shape.Inputs) || !slices.EqualFunc(base.Inputs, next.Inputs, sameRules)
}

// accessParams say only where a source is and how to get in, and not what it makes of the data.
var accessParams = []string{
	"address", "broker", "endpoint", "url", "user", "password", "token", "headers", "client-id", "security", "fingerprint", "ca", "cert", "key", "server-name",
}

// readsAlike reports whether a changed source would make the same samples of the same outside world.
func (c *Change) readsAlike(name string) bool {
	reading := func(a *spec.Agent) []agents.Param {
		return slices.DeleteFunc(slices.Clone(a.Params), func(p agents.Param) bool { return slices.Contains(accessParams, p.Name) })
	}
	covers := func(old, next agents.Attribute) bool {
		return old.Name == next.Name && old.Type == next.Type && (old.Read || !next.Read)
	}
	return !slices.ContainsFunc(c.edits[name], func(e edit) bool {
		return e.base.Class != e.next.Class || e.base.Shape.Period != e.next.Shape.Period || !slices.Equal(reading(e.base), reading(e.next)) ||
			!slices.EqualFunc(e.base.Shape.Attributes, e.next.Shape.Attributes, covers)
	})
}

// attributes returns those that one of the model's agents has in a replay. One that does not run keeps the field's.
func (c *Change) attributes(name string) []agents.Attribute {
	base, next := c.agents(name)
	if base != nil && recording.Outside(base) && recording.Outside(next) {
		return base.Shape.Attributes
	}
	return next.Shape.Attributes
}

// displaces reports whether the links that the field had from an agent are of no use, because it is gone, has other
// attributes, or runs in another lane. The change may be nil.
func (c *Change) displaces(name string) bool {
	if c == nil {
		return false
	}
	if _, changed := c.changes[name]; !changed {
		return c.removed[name]
	}
	base, _ := c.agents(name)
	return base != nil && (lane.Layout(base.Shape.Attributes) != lane.Layout(c.attributes(name)) || c.moves(name))
}

// moves reports whether an agent's new class may not fit the process of its lane in the field.
func (c *Change) moves(name string) bool {
	base, next := c.agents(name)
	return base != nil && next != nil && !recording.Outside(next) &&
		(base.Role != next.Role || (base.Tasks == nil) != (next.Tasks == nil) || base.Class != next.Class && (base.Custom || next.Custom))
}

func (c *Change) wiresOf(a *spec.Agent) []recording.Wire {
	wires := make([]recording.Wire, len(a.Inputs))
	for j, in := range a.Inputs {
		producer := &c.model.Agents[in.Agent]
		wires[j] = recording.Wire{Producer: producer.Name, Attribute: producer.Shape.Attributes[in.Attribute].Name}
	}
	return wires
}

// params returns an agent's parameters, given those that it has in the field and had when the recording began.
// The field's value holds if the edit leaves that parameter alone, or if it has been set during the recording.
func (e edit) params(field, first []agents.Param) []agents.Param {
	base, next := e.base, e.next
	now, began := &spec.Agent{Params: field}, &spec.Agent{Params: first}
	merged := slices.Clone(next.Params)
	for _, p := range slices.Concat(field, base.Params) {
		value, filed := now.Param(p.Name), base.Param(p.Name)
		if value == filed || next.Param(p.Name) != filed && value == began.Param(p.Name) {
			continue
		}
		if at := slices.IndexFunc(merged, func(other agents.Param) bool { return other.Name == p.Name }); at >= 0 {
			merged[at] = value
		} else {
			merged = append(merged, value)
		}
	}
	return slices.DeleteFunc(merged, func(p agents.Param) bool { return p == agents.Param{} })
}
