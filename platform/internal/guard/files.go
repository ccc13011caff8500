package guard

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

// dataEndings are those of files that hold no key, no model and no program.
var dataEndings = []string{".csv", ".tsv", ".jsonl", ".ndjson", ".svg", ".png"}

// certificateParams are those of the built-in classes that name a file for TLS. No class shows what such a file holds.
var certificateParams = []string{"ca", "cert", "key"}

// Files is a catalogue whose classes open only the files that a caller below admin may name: those that the model uses
// already, and data files within the model's folder. It is for one check.
type Files struct {
	tsdl.Catalogue
	// Earlier are versions of the model, whose agents' classes may go on using their files.
	Earlier []*spec.Model
	// Folders, unless nil, are the only ones where paths may start. It is for a node that does not confine its agents.
	Folders map[string]bool
	// Subfolder, unless empty, is the only one in which new files may be.
	Subfolder string
	// Sent may be nil. WasSent, unless nil, tells the same of an earlier agent, whose path then gives no right to the node's file.
	Sent    Sent
	WasSent func(*spec.Agent) bool

	// Refused is the latest problem that it has had with a file, or empty.
	Refused string
	known   map[file]bool
}

// Sent reports whether an agent's table has come with the model, and so is not the node's file.
type Sent func(class string, params []agents.Param, shape *agents.Shape) bool

type file struct{ class, folder, path string }

// Declare refuses a built-in class's file before the class has looked into it. A user's class tells of its files only
// afterwards, so what else it says is then dropped.
func (f *Files) Declare(class string, params []agents.Param, shape *agents.Shape) []agents.Problem {
	return f.ask(f.Catalogue.Declare, class, params, shape)
}

// Bind is like Declare.
func (f *Files) Bind(class string, params []agents.Param, shape *agents.Shape) []agents.Problem {
	return f.ask(f.Catalogue.Bind, class, params, shape)
}

func (f *Files) ask(question func(string, []agents.Param, *agents.Shape) []agents.Problem, class string, params []agents.Param, shape *agents.Shape) []agents.Problem {
	if f.Sent != nil && f.Sent(class, params, shape) {
		return question(class, params, shape)
	}
	if info := f.Class(class); info != nil && !info.Custom && info.Param(spec.Any) == nil {
		for _, p := range params {
			if certificate := slices.Contains(certificateParams, p.Name); p.Name == "path" || certificate {
				if problem := f.check(file{class, shape.Files.Dir, p.Value}, certificate); problem != "" {
					return []agents.Problem{{Param: p.Name, Message: problem}}
				}
			}
		}
		return question(class, params, shape)
	}
	problems := question(class, params, shape)
	for _, path := range []string{shape.Reads, shape.Writes} {
		if problem := f.check(file{class, shape.Files.Dir, path}, false); problem != "" {
			shape.Attributes = nil
			return []agents.Problem{{Message: problem}}
		}
	}
	return problems
}

// check returns what is wrong with a file, or nothing.
func (f *Files) check(named file, certificate bool) (problem string) {
	path := strings.NewReplacer(`\`, "/", "${time:", "").Replace(named.path) // a time's layout may write dots
	parts := strings.Split(strings.TrimPrefix(path, "./"), "/")
	hidden := slices.ContainsFunc(parts, func(part string) bool { return strings.HasPrefix(part, ".") })
	switch {
	case path == "", path == "-", f.used(named):
		return ""
	case hidden || !filepath.IsLocal(path), f.Folders != nil && !f.Folders[named.folder]:
		problem = "is not within the folder of the node's files, or is hidden there"
	case f.Subfolder != "" && (len(parts) < 2 || parts[0] != f.Subfolder):
		problem = fmt.Sprintf("is not in the folder %s/, to which this token's model must keep", f.Subfolder)
	case !certificate && !slices.Contains(dataEndings, strings.ToLower(filepath.Ext(strings.TrimSuffix(path, ".gz")))):
		problem = "ends in none of " + strings.Join(dataEndings, " ")
	default:
		return ""
	}
	f.Refused = fmt.Sprintf("only an admin can add the file %s to a model, because it %s", named.path, problem)
	return f.Refused
}

func (f *Files) used(named file) bool {
	if f.known == nil {
		f.known = map[file]bool{}
		for _, m := range f.Earlier {
			for i := range m.Agents {
				f.learn(&m.Agents[i])
			}
		}
	}
	if f.Folders == nil { // each node puts its own folder in place of the model's
		named.folder = ""
	}
	return f.known[named]
}

func (f *Files) learn(a *spec.Agent) {
	if f.WasSent != nil && f.WasSent(a) {
		return
	}
	folder, paths := "", []string{a.Shape.Reads, a.Shape.Writes}
	if f.Folders != nil {
		folder = a.Shape.Files.Dir
	}
	for _, p := range a.Params {
		if !a.Custom && (p.Name == "path" || slices.Contains(certificateParams, p.Name)) {
			paths = append(paths, p.Value)
		}
	}
	for _, path := range paths {
		f.known[file{a.Class, folder, path}] = true
	}
}
