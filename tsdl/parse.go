package tsdl

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/tsdl/internal/spell"
	"github.com/tsdlplatform/tsdl-platform/tsdl/internal/xmlfile"
)

const defaultCheckpoint = time.Second

// Parse reads a model and the files that it includes. It keeps any mistakes for [Check] to report
// together with its own.
func Parse(path string, opts Options) *Source {
	// The first pass only samples large sets of copies and uses, so that a model over the limits is
	// refused before they are made. For most models it is the only pass.
	p := newParser(opts, map[string][]byte{})
	p.sampling = true
	if p.readModel(path); p.usedEarly && !p.refused {
		p = p.again()
		p.sampling = true
		p.readModel(path)
	}
	if p.sampled && !p.refused {
		total := p.cost().agents
		p = p.again()
		p.reserve(total)
		p.readModel(path)
	}
	return p.Source
}

// again returns a parser for another pass over the same text.
func (p *parser) again() *parser {
	next := newParser(p.opts, p.contents)
	next.ahead = p.components
	return next
}

func newParser(opts Options, contents map[string][]byte) *parser {
	return &parser{
		Source:    &Source{names: map[string]int{}, lost: map[string]bool{}, folders: map[*agents.Files]string{}, onDisk: opts.ReadFile == nil, foreign: opts.Foreign, standIn: opts.StandIn},
		opts:      opts,
		contents:  contents,
		constants: map[string]constant{},
		visited:   map[string]bool{},
		library:   library{components: map[string]*component{}, wanted: map[string]bool{}},
		useNames:  map[string]int{},
		sampler:   sampler{costs: map[string]cost{}},
		texts:     map[string]string{},
		params:    map[string]*paramList{},
		options:   map[inputOptions]*inputOptions{},
	}
}

func (p *parser) readModel(path string) {
	p.model.Name = toName(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
	p.model.Checkpoint = defaultCheckpoint
	whole := site{Place: spec.Place{File: path}}
	p.readFile(path, whole)
	p.checkUnusedComponents()
	for _, name := range slices.Sorted(maps.Keys(p.opts.Set)) {
		if _, defined := p.constants[name]; !defined && !p.constantsLost && !p.lost[name] && !p.refused {
			p.report.add(site{Place: cmp.Or(p.opts.SetAt[name], whole.Place)}, "cannot set %q: the model has no such constant%v", name, hint{name, p.constantNames(), "it has"})
		}
	}
}

// A parser holds what is needed only while a Source is read.
type parser struct {
	*Source
	opts Options
	file *openFile
	// visited holds the identities of the files that were read.
	visited map[string]bool
	// contents keeps their bytes for a second pass, since a pipe can be read only once.
	contents map[string][]byte

	constants     map[string]constant
	constantsLost bool
	library
	// use is the one whose agents are being made, and repeat describes the copy being made, if any.
	use    *use
	repeat *repetition
	// useNames maps each name to its index in the model's uses.
	useNames map[string]int
	sampler
	// secrets are those that constants have put into the value that was last expanded.
	secrets []string

	// These count towards the limits.
	textSize, expandedSize, inputCount int

	// These let equal things be stored once.
	texts   map[string]string
	params  map[string]*paramList
	options map[inputOptions]*inputOptions
	key     []byte
}

// An openFile is a file being read.
type openFile struct {
	path, identity string
	includer       *openFile
	depth          int
	files          *agents.Files
	defaults
}

// defaults pass from a model element to its agents, and to the files that it includes. They pass
// from a use to its agents, and to the uses in it.
type defaults struct {
	period           time.Duration
	container, where string
	history          spec.History
	// ownHistory says that an included file's model element gave the history.
	ownHistory bool
	// ownPeriod and ownPlace say that a use gave the period, or the container or where. In a file's
	// defaults, they say that it is an included one whose model element did.
	ownPeriod, ownPlace bool
	// faulty says that the element has a mistake, which may be in its period.
	faulty bool
}

// defaults returns those of the element being read.
func (p *parser) defaults() *defaults {
	if p.use != nil {
		return &p.use.defaults
	}
	return &p.file.defaults
}

// A header is what a model element says.
type header struct {
	spec.Model
	defaults
	start string
}

func (p *parser) site(at xmlfile.Position) site {
	s := site{Place: spec.Place{File: p.file.path, Line: int(at.Line), Column: int(at.Column)}, use: p.use}
	if p.repeat != nil {
		s.copy = p.repeat.index
	}
	return s
}

func (p *parser) errorf(e *xmlfile.Element, format string, args ...any) {
	p.report.add(p.site(e.Position), format, args...)
}

// loseAll notes that a part of the model could not be read, which may have defined anything.
func (p *parser) loseAll() {
	p.agentsLost, p.classesLost, p.constantsLost, p.componentsLost = true, true, true, true
}

func (p *parser) readDocument(data []byte) *xmlfile.Error {
	doc, fault := p.opts.Cache.open(p.file.path, data)
	if fault != nil {
		return fault
	}
	if doc.Root.Tag != modelSyntax.tag {
		return &xmlfile.Error{Position: doc.Root.Position, Message: "the root element must be <model>, not <" + doc.Root.Tag + ">"}
	}
	h := header{Model: p.model, defaults: p.file.defaults}
	if good := p.conforms(&doc.Root, modelSyntax); !modelAttributes.read(p, &doc.Root, &h) || !good {
		h.faulty = true
	}
	if p.file.includer != nil {
		_, h.ownPeriod = doc.Root.Attr("period")
		_, h.ownPlace = doc.Root.Attr("container")
		_, h.ownHistory = doc.Root.Attr("history")
	}
	if p.file.defaults = h.defaults; p.file.includer == nil {
		p.model = h.Model
		p.model.Virtual = h.Virtual || p.opts.Virtual
	}
	p.readCalendar(&doc.Root, &h)
	if at, found := doc.StrayText(); found {
		p.report.add(p.site(at), "<model> cannot hold text")
	}
	p.reserve(min(doc.NumChildren(), maxAgents))
	return doc.ReadChildren(func(e *xmlfile.Element) bool {
		p.readChild(e)
		return !p.refused
	})
}

func (p *parser) readChild(e *xmlfile.Element) {
	switch s := p.childSyntax(e, modelSyntax); s {
	case agentSyntax:
		p.readAgent(e)
	case useSyntax:
		p.readUse(e)
	case componentSyntax:
		p.readComponent(e)
	case constantSyntax:
		p.readConstant(e, p.conforms(e, s))
	case includeSyntax:
		p.readInclude(e, p.conforms(e, s))
	case pluginSyntax:
		p.conforms(e, s)
		p.readPlugin(e)
	default:
		p.loseNames(e)
		meant := modelSyntax.child(spell.Nearest(e.Tag, modelSyntax.childTags()))
		if meant == includeSyntax || meant == pluginSyntax || meant == componentSyntax || meant == useSyntax || meant == nil && len(e.Children) > 0 {
			p.loseAll()
		}
	}
}

// loseNames excuses any use of the name that a faulty element may have meant to define.
func (p *parser) loseNames(e *xmlfile.Element) {
	for _, a := range e.Attrs {
		name := strings.TrimSpace(a.Value)
		p.lost[name], p.lost[p.use.qualify(name)] = true, true
		p.agentsLost = p.agentsLost || strings.Contains(a.Value, "{")
	}
}

func (p *parser) readPlugin(e *xmlfile.Element) {
	var path string
	if !pluginAttributes.read(p, e, &path) {
		p.classesLost = true
		return
	}
	named := path
	if path = absolute(p.resolve(path)); !filepath.IsAbs(named) {
		named = cmp.Or(fromFolderOf(p.files[0], path), ".")
	}
	if !slices.ContainsFunc(p.plugins, func(known Plugin) bool { return known.Path == path }) {
		p.plugins = append(p.plugins, Plugin{path, filepath.ToSlash(named), p.site(e.Position).Place})
	}
}
