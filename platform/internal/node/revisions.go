package node

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/managers/protocol"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

// A revisionText is what it takes to apply a revision again. The content store holds it as this version and a protobuf message.
type revisionText struct {
	// Source is nil if the model was running without its text. Checked then stands for that.
	Source  *managers.Source
	Checked *spec.Model
	// These are as in a [Submission].
	Virtual bool
	Start   string
	Limit   time.Duration
}

const revisionTextVersion = 1

func (t *revisionText) encode() []byte {
	return protocol.For[revisionText]("RevisionText").Append([]byte{revisionTextVersion}, t)
}

func decodeRevisionText(data []byte) (*revisionText, error) {
	if len(data) == 0 || data[0] != revisionTextVersion {
		return nil, fmt.Errorf("it is not in format %d, which this program reads", revisionTextVersion)
	}
	text, err := protocol.For[revisionText]("RevisionText").Decode(data[1:])
	if err == nil && text.Source == nil && text.Checked == nil {
		err = errors.New("it is empty")
	}
	return &text, err
}

// runningText returns the text of a deployment whose revision has none in the content store.
func (n *Node) runningText(ctx context.Context, d *managers.Deployment) *revisionText {
	text := &revisionText{Source: d.Source, Virtual: d.Model.Virtual}
	if d.Source != nil {
		return text
	}
	text.Checked = d.Model
	for settings, classes := d.Settings, n.ClassesOf(ctx, d); len(settings) > 0; {
		unset, rest, err := tsdl.Unset(text.Checked, settings, settings[0].Agent, nil, classes)
		if err != nil { // then the set values stay in it
			break
		}
		text.Checked, settings = unset, rest
	}
	return text
}

// keepRunningText stores the text of a deployment that is about to be replaced, if its revision lacks that, and returns its hash.
func (n *Node) keepRunningText(ctx context.Context, d *managers.Deployment) (hash string, notes []string) {
	archive, _ := n.managers.Archive()
	if current, _ := archive.Current(d); current.Text != "" {
		return "", nil
	}
	hash, err := n.content.PutBytes(ctx, n.runningText(ctx, d).encode())
	if err != nil {
		return "", []string{fmt.Sprintf("there will be no rollback to what was running, because its text could not be stored: %v", err)}
	}
	return hash, nil
}

// keepText stores the text of a new revision, and returns its hash. A change must not fail for want of room, so a
// failure only gives no hash. The text is then stored from the deployment, before that is replaced.
func (n *Node) keepText(ctx context.Context, s *Submission) string {
	if s.DryRun {
		return ""
	}
	text := revisionText{Checked: s.checked, Virtual: s.Virtual, Start: s.Start, Limit: s.Limit}
	if s.checked == nil {
		text.Source = s.wholeSource()
	}
	hash, err := n.content.PutBytes(ctx, text.encode())
	if err != nil {
		n.config.Log.Warn("the text of a revision could not be stored", "error", err)
		return ""
	}
	return hash
}

// modelRevisions are the revisions of one model, as this node knows them.
type modelRevisions struct {
	model   string
	archive *managers.Archive
	// list is oldest first, and never empty. Deployment runs the last of them, and is nil if the model is stopped.
	list       []managers.Revision
	deployment *managers.Deployment
}

func (n *Node) revisionsOf(model string) (*modelRevisions, error) {
	d, err := n.managers.Deployment(model)
	if managers.FaultOf(err) == managers.Unavailable {
		return nil, err
	}
	r := &modelRevisions{model: model, deployment: d}
	r.archive, _ = n.managers.Archive()
	r.list = r.archive.RevisionsOf(model)
	if d != nil {
		if current, listed := r.archive.Current(d); !listed {
			r.list = append(r.list, current)
		}
	}
	if len(r.list) == 0 {
		return nil, managers.Unknown.Errorf("no model %q is running, and none has left revisions", model)
	}
	return r, nil
}

func (r *modelRevisions) latest() int { return r.list[len(r.list)-1].Number }

// find returns the revision of a number.
func (r *modelRevisions) find(number int) (managers.Revision, error) {
	at := slices.IndexFunc(r.list, func(listed managers.Revision) bool { return listed.Number == number })
	switch {
	case at >= 0:
		return r.list[at], nil
	case r.list[0].Number < number && number < r.latest():
		return managers.Revision{}, managers.Unknown.Errorf("revision %d of model %q has been forgotten, to make room for later tables and plugins", number, r.model)
	case len(r.list) == 1:
		return managers.Revision{}, managers.Unknown.Errorf("model %q has no revision %d; its only one is %d", r.model, number, r.latest())
	}
	return managers.Revision{}, managers.Unknown.Errorf("model %q has no revision %d; it has %d to %d", r.model, number, r.list[0].Number, r.latest())
}

// textOf reads the text of a revision.
func (n *Node) textOf(ctx context.Context, r *modelRevisions, revision managers.Revision) (*revisionText, error) {
	switch {
	case revision.Text == "" && r.deployment != nil && revision.Number == r.latest():
		return n.runningText(ctx, r.deployment), nil
	case revision.Text == "":
		return nil, managers.Failed.Errorf("the text of revision %d of model %q could not be stored at the time", revision.Number, r.model)
	}
	data, err := n.content.ReadAll(ctx, revision.Text)
	var text *revisionText
	if err == nil {
		text, err = decodeRevisionText(data)
	}
	if err != nil {
		return nil, managers.Failed.Errorf("read the text of revision %d of model %q: %v", revision.Number, r.model, err)
	}
	return text, nil
}

// A RevisionList has the revisions of a model, oldest first.
type RevisionList struct {
	Model string `json:"model"`
	// Running is false if the model has been stopped.
	Running   bool             `json:"running"`
	Revisions []RevisionStatus `json:"revisions"`
}

// RevisionStatus describes one revision.
type RevisionStatus struct {
	Revision int `json:"revision"`
	// Time is left out for one that was running before revisions were kept.
	Time time.Time `json:"time,omitzero"`
	By   string    `json:"by,omitempty"`
	// Action is apply or rollback. The latter went back To another revision.
	Action string `json:"action"`
	To     int    `json:"to,omitempty"`
	// These count agents.
	Added   int  `json:"added"`
	Changed int  `json:"changed"`
	Removed int  `json:"removed"`
	Current bool `json:"current,omitempty"`
	// SetAside counts the agents whose state was set aside when this revision ended, and is still there until KeptUntil.
	SetAside  int       `json:"set_aside,omitempty"`
	KeptUntil time.Time `json:"kept_until,omitzero"`
}

// Revisions lists a model's revisions. The model may have been stopped.
func (n *Node) Revisions(model string) (*RevisionList, error) {
	r, err := n.revisionsOf(model)
	if err != nil {
		return nil, err
	}
	list := &RevisionList{Model: model, Running: r.deployment != nil}
	for _, revision := range r.list {
		status := RevisionStatus{
			Revision: revision.Number, Time: revision.Time, By: revision.By, Action: "apply", To: revision.Rollback,
			Added: revision.Added, Changed: revision.Changed, Removed: revision.Removed, Current: list.Running && revision.Number == r.latest(),
		}
		if revision.Rollback != 0 {
			status.Action = "rollback"
		}
		list.Revisions = append(list.Revisions, status)
	}
	date, now := n.time.Clock.Date(), n.time.Clock.Now()
	for aside, count := range r.archive.Waiting(model, r.deployment) {
		for i, revision := range slices.Backward(r.list) {
			if revision.Run == aside.Run && revision.Version < aside.Version {
				list.Revisions[i].SetAside, list.Revisions[i].KeptUntil = count, date.Add(time.Duration(aside.Expires()-now)).UTC().Round(time.Second)
				break
			}
		}
	}
	return list, nil
}

// RevisionSource returns the text of a revision, without its secrets.
func (n *Node) RevisionSource(ctx context.Context, model string, number int) (*managers.Source, error) {
	r, err := n.revisionsOf(model)
	if err != nil {
		return nil, err
	}
	source, err := n.sourceOf(ctx, r, number)
	return n.Mask(ctx, source), err
}

// sourceOf returns the text of a revision, with its secrets.
func (n *Node) sourceOf(ctx context.Context, r *modelRevisions, number int) (*managers.Source, error) {
	revision, err := r.find(number)
	if err != nil {
		return nil, err
	}
	text, err := n.textOf(ctx, r, revision)
	if err != nil {
		return nil, err
	}
	if text.Source == nil {
		return nil, managers.Unknown.Errorf("revision %d of model %q was running without its text; `platform rollback %s %d --dry-run` tells how it differs", number, r.model, r.model, number)
	}
	return text.Source, nil
}
