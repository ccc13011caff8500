package tsdl

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/senttable"
)

// Tables lists the tables that the model's agents name by relative paths. Each is given from the
// folder of the model's own file, with forward slashes.
func (s *Source) Tables() []string {
	tables := map[string]bool{}
	for i := range s.drafts {
		if table := s.tableOf(&s.drafts[i]); table != "" {
			tables[table] = true
		}
	}
	return slices.Sorted(maps.Keys(tables))
}

func (s *Source) tableOf(d *draft) string {
	name := senttable.Path(d.class, d.params.params)
	if name == "" || name == standardStream || filepath.IsAbs(name) {
		return ""
	}
	return filepath.ToSlash(filepath.Join(s.folders[d.files], name))
}

// UseSent says which of the [Source.Tables] were sent with the model. With [Options.Files], paths no longer
// start at the file that has them. Those of these tables still do, so that [senttable.Of] tells two of one name apart.
func (s *Source) UseSent(sent func(table string) bool) {
	inFolder := map[string]*agents.Files{}
	for i := range s.drafts {
		d := &s.drafts[i]
		table, folder := s.tableOf(d), s.folders[d.files]
		if table == "" || folder == "" || d.files.Dir != "" || !sent(table) {
			continue
		}
		if inFolder[folder] == nil {
			inFolder[folder] = &agents.Files{Dir: folder}
		}
		d.files = inFolder[folder]
	}
}

// fromFolderOf returns a path as seen from the folder of a file. That folder itself is "".
func fromFolderOf(file, path string) string {
	switch rel, err := filepath.Rel(absolute(filepath.Dir(file)), absolute(path)); {
	case err != nil:
		return path
	case rel == ".":
		return ""
	default:
		return rel
	}
}
