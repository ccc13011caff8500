package node

import (
	"context"
	"errors"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/guard"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

// Mask returns a model's text without its secrets. The text may be nil.
func (n *Node) Mask(ctx context.Context, source *managers.Source) *managers.Source {
	if source == nil {
		return nil
	}
	text := textOf(source, n.Classes(ctx))
	running, _ := n.managers.Deployments() // the text has the tags of its own time in any case
	for _, d := range running {
		if d.Source != nil { // a later build of a plugin may have more
			text.Tagged = append(text.Tagged, d.Source.Tagged...)
		}
	}
	return new(managers.Source(text.Mask()))
}

// textOf adds the tags that classes have gained since the text was applied.
func textOf(source *managers.Source, classes tsdl.Catalogue) tsdl.Text {
	text := tsdl.Text(*source)
	text.Tagged = slices.Concat(text.Tagged, tsdl.Tagged(classes))
	return text
}

// unmask replaces the masks in a submission by the running model's secrets, and reports whether it had any.
func (n *Node) unmask(ctx context.Context, s *Submission, model string) (bool, error) {
	text := tsdl.Text{Path: s.Path, Files: s.Files, Set: s.Set}
	if s.Kept || !text.HasMasks() {
		return false, nil
	}
	var earlier tsdl.Text
	d := n.runningModel(model)
	classes := n.ClassesOf(ctx, d)
	text.Tagged = tsdl.Tagged(classes)
	if d != nil && d.Source != nil {
		earlier = textOf(d.Source, classes)
		text.Tagged = slices.Compact(slices.Sorted(slices.Values(earlier.Tagged)))
	}
	plain, kept, err := text.Unmask(earlier, !isAdmin(ctx))
	if moved, ok := errors.AsType[tsdl.MovedMask](err); ok {
		err = managers.Forbidden.Errorf("%v", moved)
	}
	if err == nil && !isAdmin(ctx) {
		err = guard.Kept(kept, guard.Versions(d), classes)
	}
	if err != nil {
		return false, err
	}
	s.Files, s.Set, s.tagged = plain.Files, plain.Set, text.Tagged
	s.masked, s.maskedNames = map[[2]string]bool{}, map[string]bool{}
	for _, k := range kept {
		s.masked[[2]string{k.Agent, k.Param.Name}], s.maskedNames[k.Param.Name] = true, true
	}
	return true, nil
}

// addTags adds those of the classes that a submission is checked against.
func (s *Submission) addTags(tagged []string) {
	if s.tagged != nil {
		tagged = slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.tagged, tagged))))
	}
	s.tagged = tagged
}
