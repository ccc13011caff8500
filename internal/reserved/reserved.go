// Package reserved keeps the platform's own files out of its agents' reach. The platform adds
// places as it starts, and [agents.Files] checks every path against them. Authors of classes have
// no use for it.
//
// The places belong to the process, so that no model or agent can come without them. They pass to
// the processes of plugins in an environment variable.
package reserved

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// A Place is a file, or a folder with all that is in it. One of Path, Marks, Prefix and Special says which.
type Place struct {
	// What completes "it is" in a refusal, as in "in a data folder".
	What string
	// Path names one file or folder, which need not exist yet.
	Path string
	// Marks stands for every folder that has all of these names in it.
	Marks []string
	// Prefix stands for every file that begins with this text.
	Prefix string
	// Special stands for every pipe, socket and device.
	Special bool
	// Own, unless empty, holds patterns for the names that the platform uses in the folder. If an
	// agent's own folder lies in that folder, only these names are reserved.
	Own []string
}

const variable = "TSDL_RESERVED"

var (
	mu     sync.RWMutex
	places = inherited()
)

func inherited() (list []Place) {
	_ = json.Unmarshal([]byte(os.Getenv(variable)), &list) // only Environ sets it
	return list
}

// Add reserves places for the rest of the process's life.
func Add(more ...Place) {
	mu.Lock()
	defer mu.Unlock()
	for _, p := range more {
		if p.Path != "" {
			p.Path = absolute(p.Path)
		}
		places = append(places, p)
	}
}

func all() []Place {
	mu.RLock()
	defer mu.RUnlock()
	return places
}

// Environ returns the entry of a child process's environment that reserves the same places there.
func Environ() string {
	text, _ := json.Marshal(all()) // it holds only text
	return variable + "=" + string(text)
}

// Check returns an error if a path leads to a reserved place, however it is spelled and whether or
// not its file exists. The agent's own folder is home.
func Check(home, path string) error {
	list := all()
	if len(list) == 0 {
		return nil
	}
	target := locate(path)
	for _, p := range list {
		if p.holds(target, home) {
			return fmt.Errorf("it is %s, which no model may read or write", p.What)
		}
	}
	return nil
}

func (p Place) holds(target location, home string) bool {
	if p.Special {
		return len(target.missing) == 0 && isSpecial(target.found().info)
	}
	if p.Prefix != "" {
		return len(target.missing) == 0 && beginsWith(target.found(), p.Prefix)
	}
	for _, place := range p.candidates(target) {
		below, inside := target.below(place)
		if !inside {
			continue
		}
		if _, shared := locate(home).below(place); !shared || len(p.Own) == 0 || len(below) > 0 && p.owns(below[0]) {
			return true
		}
	}
	return false
}

// candidates returns the place's own location, or the folders above a target that have its marks.
func (p Place) candidates(target location) (found []location) {
	if p.Path != "" {
		// A sink may open a file for each row, so the place's path is followed only if need be.
		if info, err := os.Stat(p.Path); err == nil {
			return []location{{existing: []entry{{p.Path, info}}}}
		} else if len(target.missing) == 0 {
			return nil
		}
		return []location{locate(p.Path)}
	}
	for i, folder := range target.existing {
		lacks := func(mark string) bool {
			_, err := os.Lstat(filepath.Join(folder.path, mark))
			return err != nil
		}
		if len(p.Marks) > 0 && !slices.ContainsFunc(p.Marks, lacks) {
			found = append(found, location{existing: target.existing[:i+1]})
		}
	}
	return found
}

func (p Place) owns(name string) bool {
	return slices.ContainsFunc(p.Own, func(pattern string) bool {
		matches, _ := filepath.Match(pattern, fold(name)) // a bad pattern matches nothing
		return matches
	})
}

func isSpecial(info os.FileInfo) bool {
	return info != nil && !info.Mode().IsRegular() && !info.IsDir()
}

// beginsWith allows for the byte order mark and the white space that an editor may add.
func beginsWith(file entry, prefix string) bool {
	// Reading takes data away from a pipe, or from one of the kernel's files, which have no size.
	if file.info == nil || !file.info.Mode().IsRegular() || file.info.Size() == 0 {
		return false
	}
	f, err := os.Open(file.path)
	if err != nil {
		return false
	}
	defer f.Close()
	start, _ := io.ReadAll(io.LimitReader(f, int64(len(prefix))+16)) // what cannot be read does not match
	return strings.HasPrefix(strings.TrimLeft(string(start), "\ufeff \t\r\n"), prefix)
}
