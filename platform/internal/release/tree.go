package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"time"
)

const (
	regular    fs.FileMode = 0o644
	executable fs.FileMode = 0o755
	folder                 = fs.ModeDir | 0o755
)

type entry struct {
	name string // with slashes
	mode fs.FileMode
	data []byte
}

// A tree is what an archive holds. It takes no owner, mode, time or order from the machine.
type tree []entry

// collect reads the files at or below a name, except those that skip picks.
func collect(from fs.FS, top string, skip func(base string) bool) (t tree, err error) {
	err = fs.WalkDir(from, top, func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case d.IsDir() && name != top && skip(d.Name()):
			return fs.SkipDir
		case !d.Type().IsRegular() || skip(d.Name()):
			return nil
		}
		data, err := fs.ReadFile(from, name)
		t = append(t, entry{name, regular, data})
		return err
	})
	return t, err
}

// under returns the tree moved into a folder.
func (t tree) under(dir string) tree {
	moved := slices.Clone(t)
	for i := range moved {
		moved[i].name = path.Join(dir, moved[i].name)
	}
	return moved
}

// listing returns the entries and all their folders in order. A folder's name ends in a slash.
func (t tree) listing() (sorted tree) {
	all := map[string]entry{}
	for _, e := range t {
		for ; e.name != "."; e = (entry{name: path.Dir(e.name), mode: folder}) {
			all[e.name] = e
		}
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		e := all[name]
		if e.mode.IsDir() {
			e.name += "/"
		}
		sorted = append(sorted, e)
	}
	return sorted
}

// tarGz packs the tree, with a prefix before every name.
func (t tree) tarGz(prefix string, date time.Time) ([]byte, error) {
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressor)
	for _, e := range t.listing() {
		err := archive.WriteHeader(&tar.Header{
			Name: prefix + e.name, Mode: int64(e.mode.Perm()), Size: int64(len(e.data)), ModTime: date,
			Uname: "root", Gname: "root", Format: tar.FormatGNU, // dpkg refuses PAX
		})
		if err == nil {
			_, err = archive.Write(e.data)
		}
		if err != nil {
			return nil, err
		}
	}
	err := errors.Join(archive.Close(), compressor.Close())
	return packed.Bytes(), err
}

func (t tree) zip(date time.Time) ([]byte, error) {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for _, e := range t.listing() {
		header := &zip.FileHeader{Name: e.name, Method: zip.Deflate, Modified: date}
		header.SetMode(e.mode)
		w, err := archive.CreateHeader(header)
		if err == nil {
			_, err = w.Write(e.data)
		}
		if err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return packed.Bytes(), err
}
