// Package scaffold writes the starting point of a new plugin.
package scaffold

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	tsdlplatform "github.com/tsdlplatform/tsdl-platform"
)

// sdkFolder holds a plugin's copy of the SDK. The go command passes over a hidden folder.
const sdkFolder = ".tsdl-sdk"

//go:embed template
var template embed.FS

// Write makes dir a Go module with a plugin, its test and a model that runs it. If any of those
// files is there already, it writes nothing.
func Write(dir string) error {
	abs, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	files, err := contents(filepath.Base(abs))
	if err != nil {
		return err
	}
	tops := map[string]bool{}
	for _, f := range files {
		top, _, _ := strings.Cut(f.name, "/")
		if _, err := os.Lstat(filepath.Join(dir, top)); err == nil {
			return fmt.Errorf("%s already exists; choose another folder for the plugin", filepath.Join(dir, top))
		}
		tops[top] = true
	}
	for _, f := range files {
		if err := f.write(dir); err != nil {
			for top := range tops {
				_ = os.RemoveAll(filepath.Join(dir, top))
			}
			return fmt.Errorf("write the plugin: %w", err)
		}
	}
	return nil
}

type file struct {
	name string // with slashes
	data []byte
}

func (f file) write(dir string) error {
	target := filepath.Join(dir, filepath.FromSlash(f.name))
	if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
		return err
	}
	return os.WriteFile(target, f.data, 0o666)
}

func contents(name string) ([]file, error) {
	goMod, modErr := moduleFile(name)
	goSum, sumErr := tsdlplatform.SDK.ReadFile("go.sum")
	own, ownErr := collect(template, func(name string) string { return strings.TrimSuffix(path.Base(name), ".txt") })
	sdk, sdkErr := collect(tsdlplatform.SDK, func(name string) string { return path.Join(sdkFolder, name) })
	own = append(own, file{"go.mod", goMod}, file{"go.sum", goSum})
	return append(own, sdk...), errors.Join(modErr, sumErr, ownErr, sdkErr)
}

// collect returns a tree's files under new names, but not the platform's own tests.
func collect(tree embed.FS, rename func(string) string) (files []file, err error) {
	err = fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasSuffix(name, "_test.go") {
			return err
		}
		data, err := tree.ReadFile(name)
		files = append(files, file{rename(name), data})
		return err
	})
	return files, err
}
