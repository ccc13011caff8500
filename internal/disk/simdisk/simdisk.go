// Package simdisk is a disk in memory. Tests can make it fill up and lose power.
package simdisk

import (
	"bytes"
	"io/fs"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
)

// pageSize is the least that a real disk writes at a time.
const pageSize = 4096

// A Drive outlasts the processes that use it. All methods are safe for concurrent use.
type Drive struct {
	mu   sync.Mutex
	root *node
	// process counts the mounts. Only the latest may use the drive.
	process int
	locked  map[*node]bool
	full    bool
	written int64
	// killIn counts down the calls to the one that KillAt has chosen, and killed is its function.
	killIn int
	killed func()
}

// A node is a file or, if it has names, a folder. Each has what it holds now and what was last synced.
type node struct {
	data, syncedData   []byte
	names, syncedNames map[string]*node
	// clean is how much of data has not changed since it was synced.
	clean int
}

func newFolder() *node { return &node{names: map[string]*node{}} }

// New returns an empty drive.
func New() *Drive { return &Drive{root: newFolder(), locked: map[*node]bool{}} }

// Mount returns the drive as a new process sees it. The one before is killed.
func (d *Drive) Mount() *Mount {
	d.Kill()
	d.mu.Lock()
	defer d.mu.Unlock()
	return &Mount{drive: d, process: d.process}
}

// Kill makes every later call of the present process fail. What it has written stays.
func (d *Drive) Kill() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.kill()
}

func (d *Drive) kill() {
	d.process++
	clear(d.locked)
	d.killIn = 0
}

// KillAt kills the process just before its n-th call from now, which may be in the midst of saving a
// file. It then calls killed, which must not use the drive.
func (d *Drive) KillAt(n int, killed func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.killIn, d.killed = n, killed
}

// countCall is called before each call of the present process.
func (d *Drive) countCall() {
	if d.killIn == 1 {
		d.kill()
		d.killed()
	}
	d.killIn = max(d.killIn-1, 0)
}

// CutPower kills the process, and loses what was not synced. Chance decides whether each folder keeps its
// new names, and how much of a file's new end was written anyway.
func (d *Drive) CutPower(random *rand.Rand) {
	d.Kill()
	d.mu.Lock()
	defer d.mu.Unlock()
	d.root.cutPower(random)
}

func (n *node) cutPower(random *rand.Rand) {
	if n.names == nil {
		if n.clean == len(n.syncedData) {
			n.data = n.data[:n.clean+random.IntN(len(n.data)-n.clean+1)]
		} else {
			n.data = n.syncedData
		}
		n.data = slices.Clone(n.data)
		n.syncedData, n.clean = n.data, len(n.data)
		return
	}
	if random.IntN(2) == 0 {
		clear(n.names)
		maps.Copy(n.names, n.syncedNames)
	}
	n.syncedNames = maps.Clone(n.names)
	for _, name := range slices.Sorted(maps.Keys(n.names)) {
		n.names[name].cutPower(random)
	}
}

// SetFull says whether writes fail for want of room.
func (d *Drive) SetFull(full bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.full = full
}

// Written returns the bytes that syncs have sent to the drive, in whole pages.
func (d *Drive) Written() int64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.written
}

// Keeps reports whether a file in a folder has some bytes, and would still after any power cut.
func (d *Drive) Keeps(folder string, data []byte) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if n := d.find(folder); n != nil {
		for _, file := range n.syncedNames {
			if bytes.Contains(file.syncedData, data) {
				return true
			}
		}
	}
	return false
}

// find returns what a path leads to, or nil.
func (d *Drive) find(path string) *node {
	path = filepath.Clean(path)
	if filepath.Dir(path) == path {
		return d.root
	}
	if folder := d.find(filepath.Dir(path)); folder != nil {
		return folder.names[filepath.Base(path)]
	}
	return nil
}

// add gives a node a name, in place of any that has it.
func (d *Drive) add(path string, n *node) error {
	path = filepath.Clean(path)
	folder := d.find(filepath.Dir(path))
	switch {
	case folder == nil:
		return fs.ErrNotExist
	case folder.names == nil:
		return syscall.ENOTDIR
	}
	folder.names[filepath.Base(path)] = n
	return nil
}

func (d *Drive) unlink(path string) {
	path = filepath.Clean(path)
	if folder := d.find(filepath.Dir(path)); folder != nil {
		delete(folder.names, filepath.Base(path))
	}
}
