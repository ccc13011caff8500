package tsdl

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/tsdl/internal/xmlfile"
)

func (p *parser) readInclude(e *xmlfile.Element, good bool) {
	text, ok := p.expandShown(e, e.Text)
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

// readFile reads the model's own file, or one that is included at the given site.
func (p *parser) readFile(path string, from site) {
	file := &openFile{path: path, identity: identify(path, p.onDisk), includer: p.file}
	if p.file != nil {
		file.depth, file.defaults = p.file.depth+1, p.file.defaults
	}
	file.files = &agents.Files{Dir: absolute(filepath.Dir(path))}
	if p.opts.Files != nil {
		file.files = new(*p.opts.Files)
	}
	if p.file != nil {
		p.folders[file.files] = fromFolderOf(p.files[0], filepath.Dir(path))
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
	data, err := p.opts.Cache.load(path, p.load)
	if err != nil {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
		if errors.Is(err, syscall.EISDIR) {
			err = errors.New("it is a folder; name the model's file in it")
		}
		if p.loseAll(); p.file == nil {
			p.report.add(from, "cannot read the model: %v", err)
		} else {
			p.report.add(from, "cannot include %s: %v", path, err)
		}
		return
	}
	p.visited[file.identity], p.contents[path], p.files = true, data, append(p.files, path)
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
	if data, kept := p.contents[path]; kept {
		return data, nil
	}
	if !p.onDisk {
		return p.opts.ReadFile(path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	limit := int64(maxText - p.textSize + 1)
	var data bytes.Buffer
	if info, err := file.Stat(); err == nil {
		data.Grow(int(min(info.Size(), limit)) + bytes.MinRead)
	}
	_, err = data.ReadFrom(io.LimitReader(file, limit))
	return data.Bytes(), err
}

// resolve finds a path that the current file names, with either kind of slash.
func (p *parser) resolve(path string) string {
	return agents.Files{Dir: filepath.Dir(p.file.path)}.Path(strings.ReplaceAll(path, `\`, "/"))
}
