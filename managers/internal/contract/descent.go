package contract

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tsdlplatform/tsdl-platform/internal/spec"
)

// A Descent says where the agents of a model get their state from, as far as that is not the running agent of the same name.
type Descent struct {
	// Renamed gives the names under which agents are running, and Restored where their state was set aside. Both are
	// by the names in the model.
	Renamed  map[string]string
	Restored map[string]Kept
	// Ended, unless nil, is the end of the run that a new one goes on from.
	Ended *Aside
	// NewRun says that the agents do not go on in the run that is there, if there is one.
	NewRun bool
	// Line is as in a [Revision]. It is empty for a run that begins a line.
	Line string
	// Settings are those that the model may get back.
	Settings []spec.Setting
	Notes    []string
}

// Kept is an agent in an aside.
type Kept struct {
	*KeptAgent
	Aside *Aside
	// Before, unless nil, is where the same state was before. That counts if the agent took no checkpoint in between.
	Before *Kept
}

// A Succession is a change of a model, as [Archive.Trace] needs to know it.
type Succession struct {
	// Old is the deployment that is there, if any, and Over says that its run has ended. Resumes says that it is
	// that of a single node's earlier process.
	Old           *Deployment
	Over, Resumes bool
	// Model replaces it at a revision of the state, and at a time.
	Model   *spec.Model
	Version uint64
	Now     int64
	// Rollback and Lost are as in a [Request].
	Rollback int
	Lost     []string
}

// Trace works out a change's descent.
func (a *Archive) Trace(s Succession) (*Descent, error) {
	t := &tracer{Succession: s, Descent: &Descent{Renamed: map[string]string{}, Restored: map[string]Kept{}, NewRun: s.Old == nil || s.Over}}
	if !t.NewRun {
		t.Line = a.LineOf(s.Old)
	}
	if s.Rollback == 0 {
		kept := slices.ContainsFunc(a.Asides, func(aside *Aside) bool { return aside.Line == t.Line })
		if !t.NewRun && (s.Resumes || !s.Model.Virtual && !s.Old.Model.Virtual) && (kept || s.Model.Renames()) {
			t.look(a.Asides)
			removed := t.removed()
			t.followWas(removed)
			t.meetAgain(removed)
		}
		return t.Descent, nil
	}
	at := slices.IndexFunc(a.Revisions, func(r Revision) bool { return r.Model == s.Model.Name && r.Number == s.Rollback })
	if at < 0 {
		return nil, Unknown.Errorf("model %q has no revision %d", s.Model.Name, s.Rollback)
	}
	if s.Model.Virtual {
		return t.Descent, nil
	}
	target, asides := &a.Revisions[at], a.Asides
	if s.Over && s.Old.HasState() {
		asides = append(slices.Clone(asides), a.WholeAside(s.Old, s.Version, s.Now))
	}
	for _, aside := range asides {
		if aside.Whole && aside.Line == target.Line && (t.NewRun || t.Line != target.Line) {
			t.Ended = aside
		}
	}
	if t.Ended != nil {
		t.NewRun, t.Line = true, target.Line
	}
	t.look(asides)
	t.goBack(target)
	t.recallSettings(target)
	return t.Descent, nil
}

// HasState reports whether the deployment's agents have any state that a later run could go on from.
func (d *Deployment) HasState() bool { return d.Start != 0 && !d.FailedToStart && !d.Model.Virtual }

type tracer struct {
	Succession
	*Descent
	// running has the index of each whole agent that goes on unless the change takes it away.
	running map[string]int
	// asides are those of the line, newest first.
	asides []*Aside
}

func (t *tracer) look(asides []*Aside) {
	for _, aside := range slices.Backward(asides) {
		if aside.Model == t.Model.Name && aside.Line == t.Line {
			t.asides = append(t.asides, aside)
		}
	}
	t.running = map[string]int{}
	if t.NewRun {
		return
	}
	for i, a := range wholeAgents(t.Old.Model) {
		t.running[a.Name] = i
	}
}

// wholeAgents yields a model's own agents, without their parts.
func wholeAgents(m *spec.Model) func(yield func(int, *spec.Agent) bool) {
	return func(yield func(int, *spec.Agent) bool) {
		for i := range m.Agents {
			if a := &m.Agents[i]; !a.Foreign && a.Of == "" && !yield(i, a) {
				return
			}
		}
	}
}

// whereabouts finds each origin's state: the name under which it is running, or else its newest aside.
func (t *tracer) whereabouts() (running map[Origin]string, kept map[Origin]Kept) {
	running, kept = make(map[Origin]string, len(t.running)), map[Origin]Kept{}
	for name, i := range t.running {
		running[t.Old.OriginOf(i)] = name
	}
	for _, aside := range slices.Backward(t.asides) {
		for i := range aside.Agents {
			origin, k := aside.OriginOf(&aside.Agents[i]), Kept{KeptAgent: &aside.Agents[i], Aside: aside}
			if before, found := kept[origin]; found {
				k.Before = &before
			}
			if running[origin] == "" {
				kept[origin] = k
			}
		}
	}
	return running, kept
}

// removed lists, by the names that they had, the agents whose state is set aside. The newest comes first.
func (t *tracer) removed() map[string][]Kept {
	_, kept := t.whereabouts()
	removed := map[string][]Kept{}
	for _, k := range kept {
		if !k.Renamed {
			removed[k.Name] = append(removed[k.Name], k)
		}
	}
	for _, namesakes := range removed {
		slices.SortFunc(namesakes, func(a, b Kept) int { return cmp.Compare(b.Aside.Version, a.Aside.Version) })
	}
	return removed
}

// newestOf returns the first of some agents that has a class. Its Aside is nil if none has.
func newestOf(namesakes []Kept, class string) Kept {
	if at := slices.IndexFunc(namesakes, func(k Kept) bool { return k.Class == class }); at >= 0 {
		return namesakes[at]
	}
	return Kept{}
}

// followWas carries out each was that the running model does not have yet. One that is an agent's or a use's own name
// asks for the state that was set aside under that.
func (t *tracer) followWas(removed map[string][]Kept) {
	if !t.Model.Renames() {
		return
	}
	known, own := map[string]bool{}, map[string]bool{}
	for _, name := range slices.Concat(slices.Collect(maps.Keys(removed)), slices.Collect(maps.Keys(t.running))) {
		for at := len(name); at > 0; at = strings.LastIndex(name[:at], spec.UseSeparator) {
			known[name[:at]] = true
		}
	}
	done, lost := t.Old.Model.WasByName(), setOf(t.Lost)
	var unknown, misfits []string
	former := t.Model.FormerNames(func(with, without, was string) bool {
		if done[without] != was && !known[with] {
			unknown = append(unknown, with)
		}
		own[with] = own[with] || done[without] != was && with == without
		return done[without] != was && known[with]
	})
	for _, a := range wholeAgents(t.Model) {
		name := former[a.Name]
		i, runs := t.running[name]
		for at := len(a.Name); name == "" && at > 0; at = strings.LastIndex(a.Name[:at], spec.UseSeparator) {
			if own[a.Name[:at]] {
				name = a.Name
			}
		}
		switch k := newestOf(removed[name], a.Class); {
		case runs && t.Old.Model.Agents[i].Class == a.Class:
			t.Renamed[a.Name] = name
		case !runs && removed[name] == nil, lost[a.Name]:
		case !runs && k.Aside != nil:
			t.Restored[a.Name] = k
			t.recallSettingsOf(a.Name, k)
			delete(removed, name)
		default:
			misfits = append(misfits, a.Name)
		}
	}
	t.note("was renames nothing, because the running model has no %s", unknown)
	t.note("was gives no state to %s, because the class has changed too", misfits)
}

// meetAgain deals with the new agents whose name and class are those of state that is set aside. A resumed run gives them that,
// as its file is all that it is told. An apply starts them afresh, and says so.
func (t *tracer) meetAgain(removed map[string][]Kept) {
	var afresh []string
	lost := setOf(t.Lost)
	for _, a := range wholeAgents(t.Model) {
		i, runs := t.running[a.Name]
		switch k := newestOf(removed[a.Name], a.Class); {
		case k.Aside == nil, lost[a.Name], runs && t.Old.Model.Agents[i].Class == a.Class, t.Renamed[a.Name] != "", t.Restored[a.Name].Aside != nil:
		case t.Resumes:
			t.Restored[a.Name] = k
			t.recallSettingsOf(a.Name, k)
		default:
			afresh = append(afresh, a.Name)
		}
	}
	t.note("these agents start afresh, although an earlier state of theirs is set aside: %s; to bring that back, write the agent's or use's own name in its was", afresh)
}

// recallSettingsOf lists the settings that ended when an agent was set aside, under the name that it is to have.
func (t *tracer) recallSettingsOf(name string, k Kept) {
	for _, s := range k.Aside.Settings {
		if s.Agent == k.Name {
			s.Agent = name
			t.Settings = append(t.Settings, s)
		}
	}
}

// goBack gives each agent the state that its name stood for at a revision, wherever that is now.
func (t *tracer) goBack(target *Revision) {
	then, lost := t.originsAt(target), setOf(t.Lost)
	running, kept := t.whereabouts()
	var unknown []*spec.Agent
	passedOn := map[string]bool{}
	for _, a := range wholeAgents(t.Model) {
		switch name, k := running[then[a.Name]], kept[then[a.Name]]; {
		case name == a.Name:
			passedOn[name] = true
		case name != "":
			t.Renamed[a.Name], passedOn[name] = name, true
		case lost[a.Name]:
		case k.Aside != nil:
			t.Restored[a.Name] = k
		default:
			unknown = append(unknown, a)
		}
	}
	if len(unknown) == 0 {
		return
	}
	successors := map[string]string{}
	if !t.NewRun {
		for name, former := range t.Old.Model.FormerNames(func(_, _, _ string) bool { return true }) {
			successors[former] = name
		}
	}
	var afresh, newer []string
	for _, a := range unknown {
		fits := func(name string) bool {
			i, runs := t.running[name]
			return runs && !passedOn[name] && t.Old.Model.Agents[i].Class == a.Class
		}
		switch successor := successors[a.Name]; {
		case fits(a.Name):
			passedOn[a.Name], newer = true, append(newer, a.Name)
		case fits(successor):
			t.Renamed[a.Name], passedOn[successor] = successor, true
		default:
			afresh = append(afresh, a.Name)
		}
	}
	gone := fmt.Sprintf("the state of revision %d is no longer kept, ", target.Number)
	t.note(gone+"so these agents start afresh: %s", afresh)
	t.note(gone+"so these agents go on with the state that they have now: %s", newer)
}

// originsAt returns the origins of the agents that a revision had, as far as they are still known.
func (t *tracer) originsAt(target *Revision) map[string]Origin {
	then := map[string]Origin{}
	for name, i := range t.running {
		if t.Old.ID == target.Run && t.Old.Slots[i].Born <= target.Version {
			then[name] = t.Old.OriginOf(i)
		}
	}
	var moved []Origin
	for _, aside := range t.asides {
		for i := range aside.Agents {
			if k := &aside.Agents[i]; aside.Run == target.Run && k.Born <= target.Version && target.Version < aside.Version {
				then[k.Name] = aside.OriginOf(k)
			} else if k.Origin != "" {
				moved = append(moved, k.Origin)
			}
		}
	}
	for _, i := range t.running {
		moved = append(moved, t.Old.Slots[i].Origin)
	}
	// The aside of a rename may be gone, but an origin still tells the first name.
	taken := map[Origin]bool{}
	for _, origin := range then {
		taken[origin] = true
	}
	slices.Sort(moved)
	for _, origin := range moved {
		if run, name, born := origin.Split(); run == target.Run && born <= target.Version && then[name] == "" && !taken[origin] {
			then[name] = origin
		}
	}
	return then
}

// recallSettings lists the settings that have ended since a revision, the latest first.
func (t *tracer) recallSettings(target *Revision) {
	for _, aside := range t.asides {
		if aside.Version <= target.Version || len(aside.Settings) == 0 {
			continue
		}
		names := map[string]string{}
		for name, k := range t.Restored {
			if k.Aside == aside {
				names[k.Name] = name
			}
		}
		for _, s := range aside.Settings {
			s.Agent = cmp.Or(names[s.Agent], s.Agent)
			t.Settings = append(t.Settings, s)
		}
	}
}

// NewNames returns the names that running agents get, by their present ones.
func (d *Descent) NewNames() map[string]string {
	names := make(map[string]string, len(d.Renamed))
	for name, former := range d.Renamed {
		names[former] = name
	}
	return names
}

// CarrySettings returns the settings that a model is to keep: those of the given ones that go on with their agents, and
// then so many that are recalled. Only one counts for each parameter, and only if it was set over what the model's file says.
func (d *Descent) CarrySettings(present []spec.Setting, m *spec.Model) (carried []spec.Setting, recalled int) {
	if len(d.Renamed)+len(d.Settings) == 0 {
		return present, 0
	}
	type key struct{ agent, param string }
	names, index, seen := d.NewNames(), m.Index(), map[key]bool{}
	var all []spec.Setting
	for _, s := range present {
		if _, replaced := d.Renamed[s.Agent]; !replaced || names[s.Agent] != "" {
			s.Agent = cmp.Or(names[s.Agent], s.Agent)
			all = append(all, s)
		}
	}
	for n, s := range append(all, d.Settings...) {
		i, found := index[s.Agent]
		if k := (key{s.Agent, s.Name()}); found && !seen[k] && m.Agents[i].Class == s.Class && m.Agents[i].Param(s.Name()) == s.File {
			seen[k], carried = true, append(carried, s)
			if n >= len(all) {
				recalled++
			}
		}
	}
	return carried, recalled
}

// note adds a note about some agents, if there are any.
func (d *Descent) note(format string, names []string) {
	if len(names) > 0 {
		d.Notes = append(d.Notes, fmt.Sprintf(format, ListNames(names)))
	}
}

// ListNames lists the first of some names, for a note.
func ListNames(names []string) string {
	const most = 10
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}
