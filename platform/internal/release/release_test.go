package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"
)

const stem = "tsdl-platform_1.2.0-rc.1_"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// standIn returns a release of a tiny repository, whose program is its target's name.
func standIn(t *testing.T) *release {
	t.Helper()
	root := t.TempDir()
	err := errors.Join(os.CopyFS(filepath.Join(root, debianFolder), os.DirFS("../../../"+debianFolder)), os.CopyFS(root, fstest.MapFS{
		"README.md": {Data: []byte("read me")}, "docs/install.md": {}, "examples/tank/model.xml": {},
		"examples/tank/out/log.csv": {}, "examples/tank_test.go": {}, "examples/cluster.key": {},
	}))
	if err != nil {
		t.Fatal(err)
	}
	compile := func(t target) ([]byte, error) { return []byte(t.String()), nil }
	return &release{root: root, version: "v1.2.0-rc.1", date: undated, compile: compile}
}

func written(t *testing.T, r *release, names ...string) string {
	t.Helper()
	out := t.TempDir()
	if err := r.write(out, must(choose(names)), io.Discard); err != nil {
		t.Fatal(err)
	}
	return out
}

func untar(packed io.Reader) fs.FS {
	files, archive := fstest.MapFS{}, tar.NewReader(packed)
	for header, err := archive.Next(); !errors.Is(err, io.EOF); header, err = archive.Next() {
		files[filepath.ToSlash(filepath.Clean(must(header, err).Name))] = &fstest.MapFile{Data: must(io.ReadAll(archive)), Mode: header.FileInfo().Mode()}
	}
	return files
}

func wantFile(t *testing.T, files fs.FS, name string, mode fs.FileMode, part string) {
	t.Helper()
	data, err := fs.ReadFile(files, name)
	if err != nil {
		t.Error(err)
	} else if got := must(fs.Stat(files, name)).Mode(); got != mode || !strings.Contains(string(data), part) {
		t.Errorf("%s has mode %v and %.200q, want %v and %q", name, got, data, mode, part)
	}
}

func tool(t *testing.T, name string, args ...string) []byte {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil && os.Getenv("CI") != "true" {
		t.Skip("this needs", name)
	}
	out, err := exec.Command(name, args...).Output()
	if err != nil {
		t.Fatalf("%s %v: %v", name, args, err)
	}
	return out
}

func TestArchives(t *testing.T) {
	out := os.DirFS(written(t, standIn(t), "linux/armv7", "windows/amd64"))
	zipped := must(fs.ReadFile(out, stem+"windows_amd64.zip"))
	windows := must(fs.Sub(must(zip.NewReader(bytes.NewReader(zipped), int64(len(zipped)))), stem+"windows_amd64"))
	tarred := bytes.NewReader(must(fs.ReadFile(out, stem+"linux_armv7.tar.gz")))
	linux := must(fs.Sub(untar(must(gzip.NewReader(tarred))), stem+"linux_armv7"))

	wantFile(t, windows, "platform.exe", executable, "windows/amd64")
	wantFile(t, linux, "platform", executable, "linux/armv7")
	for _, files := range []fs.FS{windows, linux} {
		wantFile(t, files, "README.md", regular, "read me")
		wantFile(t, files, "examples/tank/model.xml", regular, "")
		wantFile(t, files, "examples/go.mod", regular, "replace "+modulePath+" => ./.tsdl-sdk")
		wantFile(t, files, "examples/.tsdl-sdk/go.mod", regular, "module "+modulePath+"\n")
		for _, name := range []string{"examples/tank/out", "examples/tank_test.go", "examples/cluster.key"} {
			if _, err := fs.Stat(files, name); err == nil {
				t.Errorf("%s was released", name)
			}
		}
	}
	var want string
	for _, name := range []string{"armhf.deb", "linux_armv7.tar.gz", "windows_amd64.zip"} {
		want += fmt.Sprintf("%x  %s\n", sha256.Sum256(must(fs.ReadFile(out, stem+name))), stem+name)
	}
	if got := string(must(fs.ReadFile(out, checksumFile))); got != want {
		t.Errorf("the checksums are\n%swant\n%s", got, want)
	}
}

func TestDpkgReadsThePackage(t *testing.T) {
	deb := filepath.Join(written(t, standIn(t), "linux/armv7"), stem+"armhf.deb")
	control := untar(bytes.NewReader(tool(t, "dpkg-deb", "--ctrl-tarfile", deb)))
	wantFile(t, control, "control", regular, "Version: 1.2.0~rc.1\nArchitecture: armhf\n")
	wantFile(t, control, "conffiles", regular, "/etc/tsdl-platform/node.env\n")
	wantFile(t, control, "postinst", executable, "keygen")
	data := untar(bytes.NewReader(tool(t, "dpkg-deb", "--fsys-tarfile", deb)))
	wantFile(t, data, "usr/bin/platform", executable, "linux/armv7")
	wantFile(t, data, "usr/lib/systemd/system/tsdl-platform.service", regular, "User=tsdl-platform")
	wantFile(t, data, "usr/share/doc/tsdl-platform/docs/install.md", regular, "")
}

func TestBytesIgnoreTheCheckoutsTimesAndModes(t *testing.T) {
	other := standIn(t)
	readme := filepath.Join(other.root, "README.md")
	if err := errors.Join(os.Chmod(readme, 0o700), os.Chtimes(readme, time.Time{}, time.Unix(1e9, 0))); err != nil {
		t.Fatal(err)
	}
	sums := func(r *release) []byte {
		return must(os.ReadFile(filepath.Join(written(t, r, "linux/amd64", "windows/amd64"), checksumFile)))
	}
	if first, second := sums(standIn(t)), sums(other); !bytes.Equal(first, second) {
		t.Errorf("two builds differ:\n%s\n%s", first, second)
	}
}

func TestVersionComesFromGit(t *testing.T) {
	root := t.TempDir()
	t.Setenv("SOURCE_DATE_EPOCH", "")
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	t.Setenv("GIT_COMMITTER_DATE", "2026-01-02T03:04:05Z")
	git := func(args ...string) {
		tool(t, "git", append([]string{"-C", root, "-c", "user.name=test", "-c", "user.email=test@example.org"}, args...)...)
	}
	want := func(prefix, suffix string) {
		t.Helper()
		got, date, err := identify(root, "")
		if err != nil || !strings.HasPrefix(got, prefix) || !strings.HasSuffix(got, suffix) || date.Year() != 2026 {
			t.Errorf("got %q of %v, %v; want %s...%s", got, date, err, prefix, suffix)
		}
	}
	git("init")
	git("commit", "--allow-empty", "-m", "first")
	want("v0.0.0-20260102030405-", "")
	git("tag", "v1.2.0")
	want("v1.2.0", "v1.2.0")
	git("commit", "--allow-empty", "-m", "second")
	must(os.Create(filepath.Join(root, "stray"))).Close()
	want("v1.2.1-0.20260102030405-", "+dirty")
}

func TestMistakesAreNamed(t *testing.T) {
	r := standIn(t)
	_, unknown := choose([]string{"linux/amd64", "plan9/386"})
	_, _, short := identify(r.root, "v1.2")
	for want, err := range map[string]error{
		`no target "plan9/386"`: unknown, `unlike "v1.2"`: short, "is not empty": r.write(r.root, targets, io.Discard),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
