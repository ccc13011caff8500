package agents

import (
	"os"
	"path/filepath"
)

// Files opens the paths that an agent's parameters name.
type Files struct {
	// Dir is where relative paths start.
	Dir string
	// Confined refuses any path that leaves Dir, even through a link.
	Confined bool
}

// Path returns where name leads, for messages. Open files with the other methods.
func (f Files) Path(name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(f.Dir, name)
}

// Open opens a file for reading.
func (f Files) Open(name string) (*os.File, error) { return f.OpenFile(name, os.O_RDONLY) }

// OpenFile is like [os.OpenFile]. With [os.O_CREATE] it also makes missing folders.
func (f Files) OpenFile(name string, flag int) (*os.File, error) {
	mkdirAll, openFile := os.MkdirAll, os.OpenFile
	name = f.Path(name)
	if f.Confined {
		root, err := os.OpenRoot(f.Dir)
		if err != nil {
			return nil, err
		}
		defer root.Close()
		if name, err = filepath.Rel(f.Dir, name); err != nil {
			return nil, err
		}
		mkdirAll, openFile = root.MkdirAll, root.OpenFile
	}
	if flag&os.O_CREATE != 0 {
		if err := mkdirAll(filepath.Dir(name), 0o777); err != nil {
			return nil, err
		}
	}
	return openFile(name, flag, 0o666)
}
