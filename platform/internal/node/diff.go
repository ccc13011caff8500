package node

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/textdiff"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

// A Difference is what has changed in a model from one revision to another.
type Difference struct {
	Model string `json:"model"`
	From  int    `json:"from"`
	To    int    `json:"to"`
	// Diff is in the unified format, with secrets masked. It is empty if the texts are the same.
	Diff string `json:"diff"`
	// Notes tell of differences that it does not show.
	Notes []string `json:"notes,omitempty"`
}

// Diff compares two revisions of a model. To is zero for the latest, and from for the one before that.
func (n *Node) Diff(ctx context.Context, model string, from, to int) (*Difference, error) {
	r, err := n.revisionsOf(model)
	if err != nil {
		return nil, err
	}
	d := &Difference{Model: model, From: from, To: to}
	if to == 0 {
		d.To = r.latest()
	}
	if from == 0 {
		d.From = r.list[max(slices.IndexFunc(r.list, func(listed managers.Revision) bool { return listed.Number >= d.To })-1, 0)].Number
	}
	var files [2]map[string]textdiff.Text
	var bundles [2]*managers.Bundle
	uncompared := false
	for i, number := range []int{d.From, d.To} {
		source, err := n.sourceOf(ctx, r, number)
		if err != nil {
			return nil, err
		}
		revision, _ := r.find(number) // it has just been found
		masked := n.Mask(ctx, source)
		if !isAdmin(ctx) { // whoever has applied a guess must not learn that it was right
			source, uncompared = masked, uncompared || tsdl.Text(*masked).HasMasks()
		}
		files[i], bundles[i] = filesToCompare(source, masked), revision.Bundle.OrEmpty()
	}
	if uncompared {
		d.Notes = append(d.Notes, "the secrets may differ too; only an admin's token compares them")
	}
	for _, key := range keysOf(files[0], files[1]) {
		old, next := files[0][key], files[1][key]
		name := cmp.Or(next.Name, old.Name)
		old.Name, next.Name = fmt.Sprintf("%s (revision %d)", cmp.Or(old.Name, name), d.From), fmt.Sprintf("%s (revision %d)", name, d.To)
		text, hidden := textdiff.Unified(old, next)
		if d.Diff += text; hidden {
			d.Notes = append(d.Notes, "a secret in "+name+" has changed")
		}
	}
	d.Notes = append(d.Notes, compareBundles(bundles[0], bundles[1])...)
	return d, nil
}

// filesToCompare returns a model's files by their paths from its folder, so that it makes no difference where it was
// applied from. Its own file has the empty path, and the constants that were set count as one more.
func filesToCompare(raw, masked *managers.Source) map[string]textdiff.Text {
	files := map[string]textdiff.Text{}
	for path, text := range raw.Files {
		name, err := filepath.Rel(filepath.Dir(raw.Path), path)
		if err != nil {
			name = path
		}
		key := name
		if path == raw.Path {
			key = ""
		}
		files[key] = textdiff.Text{Name: filepath.ToSlash(name), Raw: text, Masked: masked.Files[path]}
	}
	set := textdiff.Text{Name: "--set"}
	for _, name := range slices.Sorted(maps.Keys(raw.Set)) {
		set.Raw, set.Masked = fmt.Appendf(set.Raw, "%s=%q\n", name, raw.Set[name]), fmt.Appendf(set.Masked, "%s=%q\n", name, masked.Set[name])
	}
	files["\xff"] = set // after all paths
	return files
}

func keysOf[V any](a, b map[string]V) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

// compareBundles tells which tables and plugins that both revisions have differ.
func compareBundles(old, next *managers.Bundle) (notes []string) {
	for _, path := range slices.Sorted(maps.Keys(next.Tables)) {
		if was, had := old.Tables[path]; had && was != next.Tables[path] {
			notes = append(notes, "the table "+filepath.Base(path)+" has changed")
		}
	}
	for _, p := range next.Plugins {
		if slices.ContainsFunc(old.Plugins, func(was managers.Plugin) bool { return was.Name == p.Name && was.Build != p.Build }) {
			notes = append(notes, "the plugin "+p.Name+" is another build")
		}
	}
	return notes
}
