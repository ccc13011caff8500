package agents_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

func TestConfinedFilesStayInTheirFolder(t *testing.T) {
	outside := t.TempDir()
	dir := filepath.Join(outside, "files")
	if err := os.Mkdir(dir, 0o777); err != nil {
		t.Fatal(err)
	}
	inside := map[string]bool{"new/folder/a": true, filepath.Join(dir, "b"): true, "../c": false, filepath.Join(outside, "d/e"): false}
	if os.Symlink(outside, filepath.Join(dir, "link")) == nil {
		inside["link/f"] = false
	}
	for _, confined := range []bool{true, false} {
		files := agents.Files{Dir: dir, Confined: confined}
		for name := range inside {
			file, err := files.OpenFile(name, os.O_CREATE|os.O_WRONLY)
			if err == nil {
				err = file.Close()
			}
			_, missing := os.Stat(files.Path(name))
			if want := inside[name] || !confined; (err == nil) != want || (missing == nil) != want {
				t.Errorf("confined %v, %s: opening gives %v, and looking for it %v", confined, name, err, missing)
			}
		}
	}
}
