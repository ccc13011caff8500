package tsdl

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tsdlplatform/tsdl-platform/internal/secret"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/tsdl/internal/xmlfile"
)

// maskPrefix begins a mask, such as (hidden:uplink.password). Its name tells where it stands, and nothing of the secret.
const maskPrefix = "(hidden:"

var (
	// A mask keeps the line breaks of what it hides, so that all later lines keep their numbers.
	maskPattern = regexp.MustCompile(`\(hidden:([\w.#-]+)\s*\)`)
	notInMask   = regexp.MustCompile(`[^\w.-]+`)
	reference   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{[\pL_][\pL\pN_.-]*\}`) })
)

// HasMask reports whether a value has a mask in it.
func HasMask(value string) bool { return strings.Contains(value, maskPrefix) }

// A Text is a model with all the files that it includes.
type Text struct {
	// Path names the model's own file among the Files, and Set holds the constants that are overridden.
	Path  string
	Files map[string][]byte
	Set   map[string]string
	// Tagged is the result of [Tagged] for the model's classes.
	Tagged []string
}

// Tagged lists the parameters that are secret only by their class's word, as "CLASS PARAMETER". Kept with a
// text, it lets that be masked when the class is gone.
func Tagged(classes Catalogue) (tagged []string) {
	for _, name := range classes.Names() {
		for _, p := range classes.Class(name).Params {
			if p.Secret && !secret.Named(p.Name) {
				tagged = append(tagged, name+" "+p.Name)
			}
		}
	}
	return tagged
}

func (t Text) tagged(class, param string) bool {
	return len(t.Tagged) > 0 && (slices.Contains(t.Tagged, class+" "+param) || slices.Contains(t.Tagged, class+" "+spec.Any))
}

func (t Text) options() Options {
	return Options{Set: t.Set, ReadFile: func(path string) ([]byte, error) {
		if data, found := t.Files[path]; found {
			return data, nil
		}
		return nil, &fs.PathError{Op: "open", Path: path, Err: fs.ErrNotExist}
	}}
}

// A unit is a file, or the value of a constant that is overridden.
type unit struct {
	name string
	set  bool
}

// units returns them in UTF-8.
func (t Text) units() map[unit][]byte {
	units := map[unit][]byte{}
	for path, data := range t.Files {
		units[unit{name: path}] = xmlfile.UTF8(data)
	}
	for name, value := range t.Set {
		units[unit{name, true}] = []byte(value)
	}
	return units
}

// with returns a copy in which some units are replaced.
func (t Text) with(units map[unit][]byte) Text {
	t.Files, t.Set = maps.Clone(t.Files), maps.Clone(t.Set)
	for u, data := range units {
		if u.set {
			t.Set[u.name] = string(data)
		} else {
			t.Files[u.name] = data
		}
	}
	return t
}

// A hiding is the part of a unit that one mask stands for.
type hiding struct {
	unit
	secret.Span
	// owner names its element, and name adds a number if that has been used.
	owner, name string
	// text is what it hides, and context the whole text of its element.
	text, context []byte
}

// Mask returns a copy with a mask in place of each secret. A file that has one becomes UTF-8.
func (t Text) Mask() Text {
	units, masked, done := t.units(), map[unit][]byte{}, map[unit]int{}
	for _, h := range t.hidings() {
		breaks := strings.Repeat("\n", bytes.Count(h.text, []byte("\n")))
		masked[h.unit] = append(append(masked[h.unit], units[h.unit][done[h.unit]:h.From]...), maskPrefix+h.name+breaks+")"...)
		done[h.unit] = h.To
	}
	for u := range masked {
		masked[u] = append(masked[u], units[u][done[u]:]...)
	}
	return t.with(masked)
}

// Secrets returns all that [Text.Mask] hides.
func (t Text) Secrets() (values []string) {
	for _, h := range t.hidings() {
		if h.set {
			values = append(values, string(h.text))
		} else {
			values = append(values, xmlfile.Unescape(h.text))
		}
	}
	return values
}

// hidings lists the secrets of each unit in order.
func (t Text) hidings() (all []hiding) {
	units := t.units()
	opts := t.with(units).options()
	opts.tracer = newTracer(t.tagged)
	Parse(t.Path, opts)
	f := finder{Text: t, tracer: opts.tracer, units: units, elements: map[string][]xmlfile.Raw{}, secretNames: map[string]bool{}}
	paths := slices.Sorted(maps.Keys(t.Files))
	for _, path := range paths {
		f.survey(path)
	}
	for name, value := range t.Set {
		f.secretNames[name] = f.secretNames[name] || slices.Contains(f.secrets[spec.Place{File: name}], strings.TrimSpace(value))
	}
	for _, path := range paths {
		all = append(all, f.inFile(path)...)
	}
	for _, name := range slices.Sorted(maps.Keys(t.Set)) {
		all = append(all, f.inSet(name)...)
	}
	used := map[string]int{}
	for i := range all {
		h := &all[i]
		h.text, h.owner = f.units[h.unit][h.From:h.To], notInMask.ReplaceAllString(h.owner, "_")
		used[h.owner]++
		if h.name = h.owner; used[h.owner] > 1 {
			h.name = fmt.Sprint(h.owner, "#", used[h.owner])
		}
	}
	return all
}

// A finder locates what a tracer has found, and adds the secrets that no agent gets: those in comments, in components
// that are not used, and in values that are overridden.
type finder struct {
	Text
	*tracer
	units    map[unit][]byte
	elements map[string][]xmlfile.Raw
	// secretNames has the constants and arguments that hold a secret somewhere, or would if the whole text were in use.
	secretNames map[string]bool
}

func placeOf(path string, e xmlfile.Raw) spec.Place {
	return spec.Place{File: path, Line: int(e.Line), Column: int(e.Column)}
}

func (f *finder) survey(path string) {
	data := f.units[unit{name: path}]
	f.elements[path] = xmlfile.Scan(data, paramSyntax.tag, constantSyntax.tag, argumentSyntax.tag)
	for _, e := range f.elements[path] {
		place, value := placeOf(path, e), xmlfile.Unescape(data[e.From:e.To])
		if e.Tag != paramSyntax.tag && slices.Contains(f.secrets[place], value) {
			f.secretNames[e.Name] = true
		}
		if f.read[place] {
			continue
		}
		for _, s := range f.dormant(e, value) {
			for _, name := range reference().FindAllString(value[s.From:s.To], -1) {
				f.secretNames[strings.Trim(name, "{}")] = true
			}
		}
	}
}

// dormant finds the secrets of an element whose class is not known.
func (f *finder) dormant(e xmlfile.Raw, value string) []secret.Span {
	if e.Tag != paramSyntax.tag {
		return secret.FindInConstant(e.Name, value)
	}
	tagged := slices.ContainsFunc(f.Tagged, func(pair string) bool { return strings.HasSuffix(pair, " "+e.Name) })
	return secret.FindIf(tagged, e.Name, value)
}

// pieces returns the secret parts of an element's text.
func (f *finder) pieces(place spec.Place, e xmlfile.Raw, value string) (pieces []string) {
	if f.public[place] {
		return nil
	}
	var spans []secret.Span
	switch constant := e.Tag == constantSyntax.tag; {
	case constant && f.secretNames[e.Name], e.Tag == argumentSyntax.tag && f.secretNames[e.Name] && !f.read[place]:
		spans = []secret.Span{{To: len(value)}}
	case !f.read[place]:
		spans = f.dormant(e, value)
	}
	return append(literals(value, spans), f.secrets[place]...)
}

// literals returns what some spans of a text say, without the names of constants.
func literals(text string, spans []secret.Span) (pieces []string) {
	for _, s := range spans {
		for _, piece := range reference().Split(text[s.From:s.To], -1) {
			if piece = strings.TrimSpace(piece); piece != "" {
				pieces = append(pieces, piece)
			}
		}
	}
	return pieces
}

func (f *finder) inFile(path string) []hiding {
	file := unit{name: path}
	data, located, parent := f.units[file], map[spec.Place]bool{}, ""
	var found []hiding
	for _, e := range f.elements[path] {
		if e.Tag == agentSyntax.tag || e.Tag == useSyntax.tag || e.Tag == componentSyntax.tag {
			parent = e.Name + "."
		}
		place, raw, owner := placeOf(path, e), data[e.From:e.To], e.Name
		if len(raw) == 0 {
			continue
		}
		if located[place] = true; e.Tag != constantSyntax.tag {
			owner = parent + owner
		}
		for _, s := range locate(raw, f.pieces(place, e, xmlfile.Unescape(raw))) {
			found = append(found, hiding{unit: file, Span: secret.Span{From: e.From + s.From, To: e.From + s.To}, owner: cmp.Or(owner, e.Tag), context: raw})
		}
	}
	for place := range f.secrets {
		if place.File == path && place.Line > 0 && !located[place] { // no trick of XML may leave a secret in view
			return []hiding{{unit: file, Span: secret.Span{To: len(data)}, owner: "file", context: data}}
		}
	}
	for _, c := range xmlfile.Comments(data) {
		text := tags.ReplaceAllStringFunc(string(data[c[0]:c[1]]), func(tag string) string { return strings.Repeat(" ", len(tag)) })
		for _, s := range secret.FindInConstant("", text) {
			if len(literals(text, []secret.Span{s})) > 0 {
				found = append(found, hiding{unit: file, Span: secret.Span{From: c[0] + s.From, To: c[0] + s.To}, owner: "comment", context: data[c[0]:c[1]]})
			}
		}
	}
	return merge(found)
}

// tags matches those of elements in a comment.
var tags = regexp.MustCompile(`</?\w[^<>]*>`)

func (f *finder) inSet(name string) (found []hiding) {
	u, place, value := unit{name, true}, spec.Place{File: name}, f.Set[name]
	if f.public[place] {
		return nil
	}
	pieces := slices.Clone(f.secrets[place])
	if f.secretNames[name] && strings.TrimSpace(value) != "" {
		pieces = append(pieces, value)
	}
	for _, s := range secret.FindInConstant(name, value) {
		pieces = append(pieces, value[s.From:s.To])
	}
	for _, s := range locate(f.units[u], pieces) {
		found = append(found, hiding{unit: u, Span: s, owner: "set." + name, context: f.units[u]})
	}
	return merge(found)
}

// locate finds pieces in an element's text. It gives the whole if one is not there just once, as it is.
func locate(raw []byte, pieces []string) (spans []secret.Span) {
	for _, piece := range pieces {
		at := bytes.Index(raw, []byte(piece))
		if at < 0 || at != bytes.LastIndex(raw, []byte(piece)) || bytes.Contains(raw, []byte("<")) || bytes.Contains(raw, []byte("&#")) ||
			strings.Contains(piece, "&") {
			return []secret.Span{{To: len(raw)}}
		}
		spans = append(spans, secret.Span{From: at, To: at + len(piece)})
	}
	return spans
}

// merge sorts the hidings of a unit, and joins those that overlap.
func merge(found []hiding) (merged []hiding) {
	slices.SortStableFunc(found, func(a, b hiding) int { return cmp.Compare(a.From, b.From) })
	for _, h := range found {
		if last := len(merged) - 1; last >= 0 && h.From < merged[last].To {
			merged[last].To = max(merged[last].To, h.To)
		} else {
			merged = append(merged, h)
		}
	}
	return merged
}
