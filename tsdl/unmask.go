package tsdl

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/secret"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
)

// A Kept is a parameter whose secret was not given, but kept from an earlier text.
type Kept struct {
	Agent, Class string
	Param        agents.Param
	Place        spec.Place
	// Rewritten says that its value, with the masks in it, is not the one that was given out.
	Rewritten bool
}

// A MovedMask says that a mask is not in the place, or not amid the text, in which it was given out.
type MovedMask struct{ Diagnostic }

func (m MovedMask) Error() string { return m.String() }

// HasMasks reports whether the text has any.
func (t Text) HasMasks() bool {
	for _, data := range t.units() {
		if bytes.Contains(data, []byte(maskPrefix)) {
			return true
		}
	}
	return false
}

// Unmask puts back the secrets that [Text.Mask] took out of an earlier text, and tells which parameters get them. It
// refuses a mask whose secret would not be hidden again, and with inPlace returns a [MovedMask] for one whose element has changed.
// Other errors are [Diagnostics]. None depends on what a secret is.
func (t Text) Unmask(earlier Text, inPlace bool) (Text, []Kept, error) {
	masked := t.parseMasked()
	if err := masked.Err(); err != nil {
		return t, nil, err
	}
	plain, restored, err := t.restore(earlier.hidings())
	if err != nil {
		return t, nil, err
	}
	again := map[unit][]hiding{}
	for _, h := range plain.hidings() {
		again[h.unit] = append(again[h.unit], h)
	}
	for _, r := range restored {
		list := again[r.unit]
		i, _ := slices.BinarySearchFunc(list, r.To, func(h hiding, end int) int { return cmp.Compare(h.To, end) })
		hidden := i < len(list) && list[i].From <= r.From
		switch {
		case inPlace && (!hidden || list[i].owner != r.owner || !sameLines(list[i].context, r.context)):
			return t, nil, MovedMask{r.diagnostic("must stay where it was, in a value that is otherwise unchanged and still in use; keep that value as it was, remove it, or write the secret itself")}
		case !hidden:
			return t, nil, Diagnostics{r.diagnostic("stands where its secret would no longer be hidden; remove it")}
		}
	}
	kept, err := keptParams(earlier.Mask().parseMasked(), masked, Parse(t.Path, plain.options()))
	if err != nil {
		return t, nil, err
	}
	return plain, kept, nil
}

func (t Text) parseMasked() *Source {
	opts := t.options()
	opts.masked = true
	return Parse(t.Path, opts)
}

// sameLines allows for an editor that has changed the line endings.
func sameLines(a, b []byte) bool {
	return bytes.Equal(bytes.ReplaceAll(a, []byte("\r"), nil), bytes.ReplaceAll(b, []byte("\r"), nil))
}

// A restoration is an earlier hiding, with the unit and the span that it has now.
type restoration struct {
	hiding
	// place is that of its mask.
	place spec.Place
}

func (r restoration) diagnostic(problem string) Diagnostic {
	return Diagnostic{r.place, fmt.Sprintf("%s%s) %s", maskPrefix, r.name, problem)}
}

func (t Text) restore(earlier []hiding) (Text, []restoration, error) {
	known := map[string]hiding{}
	for _, h := range earlier {
		known[h.name] = h
	}
	var restored []restoration
	units, changed, size := t.units(), map[unit][]byte{}, 0
	for _, u := range slices.SortedFunc(maps.Keys(units), func(a, b unit) int { return cmp.Compare(a.name, b.name) }) {
		data, done, line := units[u], 0, 1
		for _, at := range maskPattern.FindAllSubmatchIndex(data, -1) {
			name := string(data[at[2]:at[3]])
			h, found := known[name]
			r := restoration{h, spec.Place{File: t.Path}}
			if line += bytes.Count(data[done:at[0]], []byte("\n")); !u.set {
				r.place = spec.Place{File: u.name, Line: line, Column: at[0] - bytes.LastIndexByte(data[:at[0]], '\n')}
			}
			if r.name = name; !found {
				return t, nil, Diagnostics{r.diagnostic("stands for nothing in the running model; write the secret itself")}
			}
			if size += len(h.text) + valueCost; size > maxText {
				return t, nil, Diagnostics{r.diagnostic(fmt.Sprintf("makes the model's text larger than %d MiB", maxText>>20))}
			}
			changed[u] = append(changed[u], data[done:at[0]]...)
			before := changed[u]
			r.unit, r.Span = u, secret.Span{From: len(before), To: len(before) + len(h.text)}
			changed[u], restored = append(before, h.text...), append(restored, r)
			line, done = line+bytes.Count(data[at[0]:at[1]], []byte("\n")), at[1]
		}
		if done > 0 {
			changed[u] = append(changed[u], data[done:]...)
		}
	}
	return t.with(changed), restored, nil
}

// keptParams compares a model that was parsed with its masks, and without them. Before is the earlier one, with its masks.
func keptParams(before, masked, plain *Source) (kept []Kept, err error) {
	whole := Diagnostics{{spec.Place{File: masked.files[0]}, "the hidden values do not fit where their masks are; keep the constants that they may name, or write them out"}}
	if plain.Err() != nil || len(plain.model.Agents) != len(masked.model.Agents) {
		return nil, whole // its diagnostics might repeat a secret
	}
	for i := range plain.model.Agents {
		a, shown := &plain.model.Agents[i], &masked.model.Agents[i]
		for _, p := range a.Params {
			switch {
			case HasMask(p.Value):
				return nil, Diagnostics{{a.Place, fmt.Sprintf("parameter %q has a damaged mask; write it as it was given, or write the secret itself", p.Name)}}
			case p.Value != shown.Param(p.Name).Value:
				j, found := before.names[a.Name]
				same := found && before.model.Agents[j].Param(p.Name).Value == shown.Param(p.Name).Value
				kept = append(kept, Kept{a.Name, a.Class, p, a.Place, !same})
			}
		}
	}
	return kept, nil
}

// markSecrets returns parameters with the marks that their class's tags call for. It changes no list in place.
func markSecrets(info *spec.Class, params []agents.Param) []agents.Param {
	for i, p := range params {
		if declared := info.Param(p.Name); declared != nil && declared.Secret && secret.Mark(p, p.Value) != p {
			params = slices.Clone(params)
			params[i] = secret.Mark(p, p.Value)
		}
	}
	return params
}

// MarkSecrets gives a running model, which was checked from this source without them, the marks of its secret constants.
func (s *Source) MarkSecrets(running *spec.Model) {
	for i := range running.Agents {
		a := &running.Agents[i]
		j, found := s.names[cmp.Or(a.Of, a.Name)]
		for k := 0; found && k < len(a.Params); k++ {
			a.Params[k].Secret = s.model.Agents[j].Param(a.Params[k].Name).Secret
		}
	}
}
