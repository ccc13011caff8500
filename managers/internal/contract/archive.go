package contract

import (
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/spec"
)

// MaxRevisions is how many of a model's revisions are kept.
const MaxRevisions = 50

// An Archive holds what it takes to undo changes. It is never changed, only replaced. Both lists are
// of all models, and oldest first.
type Archive struct {
	Revisions []Revision
	Asides    []*Aside
}

// A Revision is one apply or rollback of a model. A setting, a hold or a move makes none.
type Revision struct {
	Model string
	// Number counts the model's revisions from 1, and Version is the deployment's first with this one.
	Number  int
	Version uint64
	// Time is zero for a revision that was running before revisions were kept.
	Time time.Time
	By   string
	// Rollback, unless zero, is the number of the revision that this one went back to.
	Rollback int
	// Text is the hash of its text in the content store. It is empty if that could not be stored.
	Text   string
	Bundle *Bundle
	// Run is the ID of its deployment. Line is that of the first run from which its agents have their state, and
	// whose start they count their time from.
	Run, Line string
	// These count agents.
	Added, Changed, Removed int
}

// A RevisionID names a [Revision].
type RevisionID struct {
	Model  string
	Number int
}

// ID returns the revision's name.
func (r *Revision) ID() RevisionID { return RevisionID{r.Model, r.Number} }

// An Aside lists the state that one change has taken away from a run. The agents' records and outboxes stay
// on the nodes that had them, for as long as it is in the archive.
type Aside struct {
	// Line is as in a [Revision], and Start as in the run's [Deployment].
	Model, Run, Line string
	Start            int64
	// Version is the revision of the state that made it. No other aside has it, and its records are of earlier epochs.
	Version uint64
	// At is when it was made, on the cluster's clock, and Used when agents were last told to start from it.
	At, Used int64
	// Whole says that the run ended with it, and Held that the model was held then.
	Whole, Held bool
	Agents      []KeptAgent
	// Settings are those that the change has ended.
	Settings []spec.Setting
}

// A KeptAgent is one agent of an [Aside], with all its parts.
type KeptAgent struct {
	Name, Class string
	Born        uint64
	// Origin is as in its [Slot].
	Origin Origin
	// Tasks says that it had a packer, and Shards how many shards.
	Tasks  bool
	Shards int
	// Renamed says that it went straight on under another name.
	Renamed bool
	Held    bool
	// MovedTo is the node that an operator had chosen for it, if any.
	MovedTo string
}

// OriginOf returns the origin of one of the aside's agents.
func (a *Aside) OriginOf(k *KeptAgent) Origin {
	if k.Origin != "" {
		return k.Origin
	}
	return NewOrigin(a.Run, k.Name, k.Born)
}

// NewAside describes those whole agents of a deployment for which keep is true. It has no Line, Version or times yet.
func NewAside(d *Deployment, keep func(name string) bool) *Aside {
	aside := &Aside{Model: d.Model.Name, Run: d.ID, Start: d.Start}
	for i := range d.Model.Agents {
		a, slot := &d.Model.Agents[i], &d.Slots[i]
		if a.Foreign || a.Of != "" || !keep(a.Name) {
			continue
		}
		k := KeptAgent{Name: a.Name, Class: a.Class, Born: slot.Born, Origin: slot.Origin, Tasks: a.Tasks != nil, Held: slot.Held}
		if holder := d.Model.KeyHolder(i); holder != nil {
			k.Shards = holder.Keyed.Shards
		}
		if slot.Manual {
			k.MovedTo = slot.Node
		}
		aside.Agents = append(aside.Agents, k)
	}
	return aside
}

// WholeAside describes all of a deployment, as if the given revision of the state ended it at that time.
func (a *Archive) WholeAside(d *Deployment, version uint64, now int64) *Aside {
	aside := NewAside(d, func(string) bool { return true })
	aside.Line, aside.Version, aside.At, aside.Used = a.LineOf(d), version, now, now
	aside.Whole, aside.Held, aside.Settings = true, d.Held, d.Settings
	return aside
}

// Same reports whether no command has edited the archive between two states.
func (a *Archive) Same(b *Archive) bool {
	return slices.Equal(a.Revisions, b.Revisions) && slices.Equal(a.Asides, b.Asides)
}

// RevisionsOf returns a model's revisions, oldest first.
func (a *Archive) RevisionsOf(model string) (revisions []Revision) {
	for _, r := range a.Revisions {
		if r.Model == model {
			revisions = append(revisions, r)
		}
	}
	return revisions
}

// Current returns the revision that a deployment runs. One that is older than the archive has an entry with no time
// and no text, which the archive lacks so far.
func (a *Archive) Current(d *Deployment) (r Revision, listed bool) {
	for _, r := range slices.Backward(a.Revisions) {
		if r.Run == d.ID {
			return r, true
		}
	}
	return Revision{Model: d.Model.Name, Number: a.NextNumber(d.Model.Name), Version: d.Version, Bundle: d.Bundle, Run: d.ID, Line: d.ID}, false
}

// NextNumber returns the number of a model's next revision.
func (a *Archive) NextNumber(model string) int {
	for _, r := range slices.Backward(a.Revisions) {
		if r.Model == model {
			return r.Number + 1
		}
	}
	return 1
}

// LineOf returns the line of a deployment's run.
func (a *Archive) LineOf(d *Deployment) string {
	r, _ := a.Current(d)
	return r.Line
}

// Content lists the hashes of the revisions' texts, tables and plugins.
func (a *Archive) Content() (hashes []string) {
	for _, r := range a.Revisions {
		if hashes = append(hashes, r.Bundle.Content()...); r.Text != "" {
			hashes = append(hashes, r.Text)
		}
	}
	return hashes
}

// A Legacy is what a single node's process leaves to the next one of a model, beside its [Earlier].
type Legacy struct {
	// Revision is one that no epoch in the data folder exceeds.
	Revision uint64
	// Archive has only the model's own.
	Archive Archive
	// Deployment is as of its latest revision, or nil if the model was stopped.
	Deployment *Deployment
	// Inferred says that the deployment has been made from the agents' records, and tells only their names and classes.
	Inferred bool
}

// An Inventory lists all whose checkpoints and outboxes the nodes must keep, as of one revision of the state.
type Inventory struct {
	Revision    uint64
	Deployments []*Deployment
	Asides      []*Aside
}

// Waiting counts, for each of a model's asides, the agents whose state is there and has not been brought back. The
// deployment may be nil.
func (a *Archive) Waiting(model string, d *Deployment) map[*Aside]int {
	counts, later := map[*Aside]int{}, map[Origin]bool{}
	for i := 0; d != nil && i < len(d.Slots); i++ {
		later[d.Slots[i].Origin] = true
	}
	for _, aside := range slices.Backward(a.Asides) {
		for i := 0; aside.Model == model && i < len(aside.Agents); i++ {
			k := &aside.Agents[i]
			if !k.Renamed && !later[aside.OriginOf(k)] {
				counts[aside]++
			}
			later[k.Origin] = true
		}
	}
	return counts
}
