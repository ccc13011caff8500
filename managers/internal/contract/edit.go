package contract

import (
	"errors"
	"maps"
	"reflect"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/internal/spec"
)

// An Edit turns one deployment into another. Its size follows what differs, and not the model's size.
type Edit struct {
	// Rest is the new deployment without the lists that are spliced, and without what is kept. Its
	// Model is nil if the model is the very same.
	Rest                    Deployment
	KeepsSource, KeepsFiles bool
	// SpreadsHeld gives every slot the Held of Rest, before the slots are spliced.
	SpreadsHeld bool

	Agents   []Splice[spec.Agent]
	Order    []Splice[int]
	Uses     []Splice[spec.Use]
	Settings []Splice[spec.Setting]
	Slots    []Splice[Slot]

	// made is known only to the node that has made the edit, and spares it copies of a large model's lists.
	made madeLists
}

// madeLists are what an edit's splices make of the lists of base. Either may be nil.
type madeLists struct {
	base   *Deployment
	agents []spec.Agent
	slots  []Slot
}

// A Splice replaces some elements of a list. At counts in the list as it was before all its splices,
// which are in order.
type Splice[T any] struct {
	At, Remove int
	Insert     []T
}

// NewEdit returns the edit that turns old into next.
func NewEdit(old, next *Deployment) *Edit {
	e := &Edit{
		Rest: *next, KeepsSource: next.Source.Equal(old.Source), KeepsFiles: maps.EqualFunc(next.Files, old.Files, slices.Equal),
		Settings: splices(old.Settings, next.Settings), SpreadsHeld: spreadsHeld(old, next),
		made: madeLists{base: old, slots: next.Slots},
	}
	e.Slots = splices(e.slotsOf(old), next.Slots)
	e.Rest.Model, e.Rest.Settings, e.Rest.Slots = nil, nil, nil
	if e.KeepsSource {
		e.Rest.Source = nil
	}
	if e.KeepsFiles {
		e.Rest.Files = nil
	}
	if next.Model != old.Model {
		header := *next.Model
		header.Agents, header.Order, header.Uses = nil, nil, nil
		e.Rest.Model, e.Agents, e.Order = &header, splices(old.Model.Agents, next.Model.Agents), splices(old.Model.Order, next.Model.Order)
		e.Uses = splices(old.Model.Uses, next.Model.Uses)
		if copiedFrom(old.Model.Agents, next.Model.Agents, e.Agents) {
			e.made.agents = next.Model.Agents
		}
	}
	return e
}

// spreadsHeld reports whether next holds or resumes a whole model, and so differs from old in many slots.
func spreadsHeld(old, next *Deployment) bool {
	saved := 0
	for i := range min(len(old.Slots), len(next.Slots)) {
		if next.Slots[i].Held != old.Slots[i].Held {
			saved++
		}
		if next.Slots[i].Held != next.Held {
			saved--
		}
	}
	return saved > 1
}

// slotsOf returns the slots that the edit's splices apply to.
func (e *Edit) slotsOf(old *Deployment) []Slot {
	if !e.SpreadsHeld {
		return old.Slots
	}
	slots := slices.Clone(old.Slots)
	for i := range slots {
		slots[i].Held = e.Rest.Held
	}
	return slots
}

// Share lets an edit that was decoded use the lists of the original, which may be nil, if it would make the same.
func (e *Edit) Share(original *Edit) {
	if e != nil && original != nil && reflect.DeepEqual(e.Agents, original.Agents) && reflect.DeepEqual(e.Slots, original.Slots) &&
		e.SpreadsHeld == original.SpreadsHeld && e.Rest.Held == original.Rest.Held {
		e.made = original.made
	}
}

// Apply returns the edited deployment. It shares with old all that the edit leaves alone.
func (e *Edit) Apply(old *Deployment) (*Deployment, error) {
	d := e.Rest
	if e.KeepsSource {
		d.Source = old.Source
	}
	if e.KeepsFiles {
		d.Files = old.Files
	}
	var errs [5]error
	var made madeLists
	if e.made.base == old {
		made = e.made
	}
	d.Settings, errs[0] = spliced(old.Settings, e.Settings)
	d.Slots = made.slots
	if d.Slots == nil {
		d.Slots, errs[1] = spliced(e.slotsOf(old), e.Slots)
	}
	if d.Model == nil {
		d.Model = old.Model
	} else {
		d.Model = new(*d.Model)
		d.Model.Agents = made.agents
		if made.agents == nil {
			d.Model.Agents, errs[2] = spliced(old.Model.Agents, e.Agents)
		}
		d.Model.Order, errs[3] = spliced(old.Model.Order, e.Order)
		d.Model.Uses, errs[4] = spliced(old.Model.Uses, e.Uses)
	}
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	return &d, nil
}

// Shorten puts an Edit in place of the whole model, if the request changes one agent of d, which may be nil.
func (r *Request) Shorten(d *Deployment) {
	if r.Agent == "" || r.Checked == nil || d == nil || d.Version != r.Version || !slices.Equal(r.PriorSettings, d.Settings) {
		return
	}
	next := *d
	next.Model, next.Source, next.Settings = r.Checked, r.Source, r.Settings
	r.Edit = NewEdit(d, &next)
	r.Checked, r.Source, r.Settings, r.PriorSettings = nil, nil, nil, nil
}

// Expand returns the request as it was before [Request.Shorten]. The deployment may be nil.
func (r *Request) Expand(d *Deployment) (*Request, error) {
	if r.Edit == nil {
		return r, nil
	}
	if d == nil || d.Version != r.Version {
		return nil, Outdated.Errorf("model %q has changed meanwhile", r.Model)
	}
	next, err := r.Edit.Apply(d)
	if err != nil {
		return nil, err
	}
	whole := *r
	whole.Edit, whole.Checked, whole.Source, whole.Settings, whole.PriorSettings = nil, next.Model, next.Source, next.Settings, d.Settings
	return &whole, whole.Check()
}

// splices finds each run of changed elements in lists of one length. Otherwise it replaces all that
// lies between their common start and their common end.
func splices[T any](old, next []T) (all []Splice[T]) {
	if len(old) != len(next) {
		start, end, shorter := 0, 0, min(len(old), len(next))
		for start < shorter && equal(old[start:], next[start:]) {
			start++
		}
		for start+end < shorter && equal(old[len(old)-1-end:], next[len(next)-1-end:]) {
			end++
		}
		return []Splice[T]{{At: start, Remove: len(old) - start - end, Insert: next[start : len(next)-end]}}
	}
	for i := 0; i < len(old); i++ {
		start := i
		for i < len(old) && !equal(old[i:], next[i:]) {
			i++
		}
		if i > start {
			all = append(all, Splice[T]{At: start, Remove: i - start, Insert: next[start:i]})
		}
	}
	return all
}

func spliced[T any](old []T, all []Splice[T]) ([]T, error) {
	if len(all) == 0 {
		return old, nil
	}
	parts, done := make([][]T, 0, 2*len(all)+1), 0
	for _, s := range all {
		if s.At < done || s.Remove < 0 || s.Remove > len(old)-s.At {
			return nil, Wrong.Errorf("an edit does not fit the model that it is for")
		}
		parts, done = append(parts, old[done:s.At], s.Insert), s.At+s.Remove
	}
	return slices.Concat(append(parts, old[done:])...), nil
}

// copiedFrom reports whether next is a plain copy of old, but for one splice that keeps its length.
func copiedFrom[T any](old, next []T, all []Splice[T]) bool {
	if len(all) != 1 || len(old) != len(next) {
		return false
	}
	start, end := all[0].At, all[0].At+all[0].Remove
	return spec.Copied(old[:start], next[:start]) && spec.Copied(old[end:], next[end:])
}

// equal compares the first elements of two lists.
func equal[T any](a, b []T) bool { return spec.Copied(a[:1], b[:1]) || reflect.DeepEqual(&a[0], &b[0]) }
