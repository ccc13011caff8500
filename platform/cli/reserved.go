package cli

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/internal/reserved"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/access"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/backup"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/key"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/node"
	"github.com/tsdlplatform/tsdl-platform/plugins/launcher"
)

// reserveOwnFiles keeps the files that a node or a run depends on out of its models' reach. It must
// come before any plugin is loaded, because a plugin learns of them at its launch.
func reserveOwnFiles(keyFile, dataDir string, pluginDirs []string) {
	key.Reserve(keyFile)
	reserved.Add(reserved.Place{What: "a token file", Prefix: access.TokenPrefix})
	node.ReserveDataFolders(dataDir)
	reserved.Add(reserved.Place{What: "a backup", Prefix: backup.Magic})
	launcher.Reserve(pluginDirs)
	if program, err := os.Executable(); err == nil {
		reserved.Add(reserved.Place{What: "the platform's own program", Path: program})
	}
}

// reserve is reserveOwnFiles for a node.
func (f *nodeFlags) reserve() {
	f.tls.reserve()
	if f.child { // it has inherited the rest from its run
		node.ReserveDataFolders(f.dataDir)
		return
	}
	reserveOwnFiles(f.keyFile(), f.dataDir, f.plugins)
	// With --files /, Linux's /proc would give away the variables that --allow-env withholds.
	reserved.Add(reserved.Place{What: "in the memory of a process", Marks: []string{"environ", "mem"}})
}

// reserve is reserveOwnFiles for a run. A folder of plugins that has the model itself in it stays
// open, because the model's own files are there too.
func (f *runFlags) reserve(model string) {
	f.tls.reserve()
	reserveOwnFiles(f.keyFile(), f.dataDir, slices.DeleteFunc(slices.Clone(f.plugins), func(dir string) bool { return contains(dir, model) }))
}

func contains(dir, path string) bool {
	dir, dirErr := filepath.Abs(dir)
	path, pathErr := filepath.Abs(path)
	rel, err := filepath.Rel(dir, path)
	return errors.Join(dirErr, pathErr, err) == nil && filepath.IsLocal(rel)
}
