package tsdl

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/tsdl/internal/spell"
	"github.com/tsdlplatform/tsdl-platform/tsdl/internal/xmlfile"
)

const defaultCheckpoint = time.Second

// Parse reads a model and the files that it includes. It keeps any mistakes for [Check] to report
// together with its own.
func Parse(path string, opts Options) *Source {
	p := &parser{
		Source:    &Source{names: map[string]int{}, lost: map[string]bool{}, onDisk: opts.ReadFile == nil},
		opts:      opts,
		constants: map[string]constant{},
		visited:   map[string]bool{},
		texts:     map[string]string{},
		params:    map[string]*paramList{},
		options:   map[inputOptions]*inputOptions{},
	}
	p.model.Name = toName(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
	p.model.Checkpoint = defaultCheckpoint
	whole := site{Place: Place{File: path}}
	p.readFile(path, whole)
	for _, name := range slices.Sorted(maps.Keys(opts.Set)) {
		if _, defined := p.constants[name]; !defined && !p.constantsLost && !p.lost[name] && !p.refused {
			p.report.add(whole, "cannot set %q: the model has no such constant%v", name, hint{name, p.constantNames(), "it has"})
		}
	}
	return p.Source
}

// A parser holds what is needed only while a Source is read.
type parser struct {
	*Source
	opts Options
	file *openFile
	// visited holds the identities of the files that were read.
	visited map[string]bool

	constants     map[string]constant
	constantsLost bool
	// repeat describes the copy being made, if any.
	repeat *repetition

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

// defaults pass from a model element to its agents, and to the files that it includes.
type defaults struct {
	period    time.Duration
	container string
	// faulty says that the model element has a mistake, which may be in its period.
	faulty bool
}

// A header is what a model element says.
type header struct {
	Model
	defaults
}

func (p *parser) site(at xmlfile.Position) site {
	s := site{Place: Place{p.file.path, int(at.Line), int(at.Column)}}
	if p.repeat != nil {
		s.copy = p.repeat.index
	}
	return s
}

func (p *parser) errorf(e *xmlfile.Element, format string, args ...any) {
	p.report.add(p.site(e.Position), format, args...)
}

// loseAll notes that a part of the model could not be read, which may have defined anything.
func (p *parser) loseAll() { p.agentsLost, p.classesLost, p.constantsLost = true, true, true }

// readFile reads the model's own file, or one that is included at the given site.
func (p *parser) readFile(path string, from site) {
	file := &openFile{path: path, identity: identify(path, p.onDisk), includer: p.file, files: p.opts.Files}
	if p.file != nil {
		file.depth, file.defaults = p.file.depth+1, p.file.defaults
	}
	if file.files == nil {
		file.files = &agents.Files{Dir: absolute(filepath.Dir(path))}
	}
	if cycle := file.cycle(); cycle != "" {
		p.report.add(from, "files include each other: %s", cycle)
		return
	}
	if p.visited[file.identity] || p.refused {
		return
	}
	if file.depth > maxIncludeDepth {
		p.refuse(from, "includes are nested more than %d deep", maxIncludeDepth)
		return
	}
	data, err := p.load(path)
	if err != nil {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
		if p.loseAll(); p.file == nil {
			p.report.add(from, "cannot read the model: %v", err)
		} else {
			p.report.add(from, "cannot include %s: %v", path, err)
		}
		return
	}
	p.visited[file.identity], p.files = true, append(p.files, path)
	if p.textSize += len(data); p.textSize > maxText {
		p.refuse(from, "the model's text is larger than %d MiB", maxText>>20)
		return
	}
	p.file = file
	if fault := p.readDocument(data); fault != nil {
		p.report.add(p.site(fault.Position), "%s", fault.Message)
		p.loseAll()
	}
	p.file = file.includer
}

// cycle returns the chain of includes that leads from f to itself, or "".
func (f *openFile) cycle() string {
	chain := f.path
	for outer := f.includer; outer != nil; outer = outer.includer {
		if chain = outer.path + " -> " + chain; outer.identity == f.identity {
			return chain
		}
	}
	return ""
}

// load reads a file, but from the disk no more than it takes to pass the limit.
func (p *parser) load(path string) ([]byte, error) {
	if !p.onDisk {
		return p.opts.ReadFile(path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, int64(maxText-p.textSize+1)))
}

func (p *parser) readDocument(data []byte) *xmlfile.Error {
	doc, fault := xmlfile.Open(data)
	if fault != nil {
		return fault
	}
	if doc.Root.Tag != modelSyntax.tag {
		return &xmlfile.Error{Position: doc.Root.Position, Message: "the root element must be <model>, not <" + doc.Root.Tag + ">"}
	}
	h := header{p.model, p.file.defaults}
	if good := p.conforms(&doc.Root, modelSyntax); !modelAttributes.read(p, &doc.Root, &h) || !good {
		h.faulty = true
	}
	if p.file.defaults = h.defaults; p.file.includer == nil {
		p.model = h.Model
		p.model.Virtual = h.Virtual || p.opts.Virtual
	}
	if at, found := doc.StrayText(); found {
		p.report.add(p.site(at), "<model> cannot hold text")
	}
	return doc.ReadChildren(func(e *xmlfile.Element) bool {
		p.readChild(e)
		return !p.refused
	})
}

func (p *parser) readChild(e *xmlfile.Element) {
	switch s := p.childSyntax(e, modelSyntax); s {
	case agentSyntax:
		p.readAgent(e)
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
		if meant == includeSyntax || meant == pluginSyntax || meant == nil && len(e.Children) > 0 {
			p.loseAll()
		}
	}
}

// loseNames excuses any use of the name that a faulty element may have meant to define.
func (p *parser) loseNames(e *xmlfile.Element) {
	for _, a := range e.Attrs {
		p.lost[strings.TrimSpace(a.Value)] = true
		p.agentsLost = p.agentsLost || strings.Contains(a.Value, "{")
	}
}

func (p *parser) readInclude(e *xmlfile.Element, good bool) {
	text, ok := p.expand(e, e.Text)
	if text != "" && len(e.Children) > 0 {
		p.errorf(e, "<include> lists its files either as text or as <file> elements, not both")
	} else if good && e.Text == "" && len(e.Children) == 0 {
		p.errorf(e, "<include> names no file")
	}
	if !good || !ok {
		p.loseAll()
	}
	for line := range strings.Lines(text) {
		if path := strings.TrimSpace(line); path != "" {
			p.readFile(p.resolve(path), p.site(e.Position))
		}
	}
	for i := range e.Children {
		var path string
		if child := &e.Children[i]; child.Tag == fileSyntax.tag && fileAttributes.read(p, child, &path) {
			p.readFile(p.resolve(path), p.site(child.Position))
		} else {
			p.loseAll()
		}
	}
}

func (p *parser) readPlugin(e *xmlfile.Element) {
	var path string
	if !pluginAttributes.read(p, e, &path) {
		p.classesLost = true
		return
	}
	path = absolute(p.resolve(path))
	if !slices.ContainsFunc(p.plugins, func(known Plugin) bool { return known.Path == path }) {
		p.plugins = append(p.plugins, Plugin{path, p.site(e.Position).Place})
	}
}

// resolve finds a path that the current file names, with either kind of slash.
func (p *parser) resolve(path string) string {
	return agents.Files{Dir: filepath.Dir(p.file.path)}.Path(strings.ReplaceAll(path, `\`, "/"))
}
