package tsdl

import (
	"slices"
	"strings"

	"github.com/tsdlplatform/tsdl-platform/internal/secret"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
)

// A lineage says where a value is written, and which constants and arguments it is made of.
type lineage struct {
	// place is that of its element. For a constant that is overridden, it has only the constant's name, as its File.
	place spec.Place
	value string
	parts []part
}

// A part is a constant, an argument or the number of a copy, within a value. The last has no origin.
type part struct {
	secret.Span
	origin *lineage
}

// A tracer follows each secret back to where it is written, while a model is parsed. A nil one does nothing.
type tracer struct {
	// tagged reports whether a class says that a parameter is secret.
	tagged func(class, param string) bool
	// parts are those of the value that was last expanded.
	parts []part

	// read has the places whose text was read, and public those whose text went into an XML attribute, where all can see it.
	read, public map[spec.Place]bool
	// secrets holds the pieces of text that are secret in each place.
	secrets map[spec.Place][]string
	done    map[part]bool
}

func newTracer(tagged func(class, param string) bool) *tracer {
	return &tracer{tagged: tagged, read: map[spec.Place]bool{}, public: map[spec.Place]bool{}, secrets: map[spec.Place][]string{}, done: map[part]bool{}}
}

// begin comes before a value is expanded, and insert with each name in it.
func (t *tracer) begin() {
	if t != nil {
		t.parts = nil
	}
}

func (t *tracer) insert(at int, c constant) {
	if t != nil && c.value != "" {
		t.parts = append(t.parts, part{secret.Span{From: at, To: at + len(c.value)}, c.origin})
	}
}

// originOf describes the value that was last expanded.
func (t *tracer) originOf(place spec.Place, value string) *lineage {
	if t == nil {
		return nil
	}
	t.read[place] = true
	return &lineage{place, value, t.parts}
}

// publish notes that the value which was last expanded is that of an XML attribute.
func (t *tracer) publish() {
	if t != nil {
		t.reveal(t.parts)
	}
}

func (t *tracer) reveal(parts []part) {
	for _, p := range parts {
		if whole := (part{origin: p.origin}); p.origin != nil && !t.done[whole] {
			t.done[whole], t.public[p.origin.place] = true, true
			t.reveal(p.origin.parts)
		}
	}
}

// param looks for secrets in the value that was last expanded.
func (t *tracer) param(place spec.Place, class, name, value string) {
	if t != nil {
		t.hide(t.originOf(place, value), secret.FindIf(t.tagged(class, name), name, value))
	}
}

// hide notes the pieces of text of which some spans of a value are made.
func (t *tracer) hide(o *lineage, spans []secret.Span) {
	if o == nil {
		return
	}
	for _, s := range spans {
		if t.done[part{s, o}] {
			continue
		}
		t.done[part{s, o}] = true
		at := s.From
		for _, p := range o.parts {
			if from, to := max(p.From, s.From), min(p.To, s.To); from < to {
				t.note(o.place, o.value[at:from])
				t.hide(p.origin, []secret.Span{{From: from - p.From, To: to - p.From}})
				at = to
			}
		}
		t.note(o.place, o.value[at:s.To])
	}
}

func (t *tracer) note(place spec.Place, text string) {
	if text = strings.TrimSpace(text); text != "" && !slices.Contains(t.secrets[place], text) {
		t.secrets[place] = append(t.secrets[place], text)
	}
}
