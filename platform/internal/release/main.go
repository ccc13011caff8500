// Release builds the archives and Debian packages of a release, and their checksums. Run it in the
// repository's root. The same source, version and Go release give the same bytes.
package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/pflag"
)

const (
	product      = "tsdl-platform"
	modulePath   = "github.com/tsdlplatform/tsdl-platform"
	checksumFile = "SHA256SUMS"
)

// A release is one version of the source.
type release struct {
	root    string // the repository
	version string
	date    time.Time // of every packed file
	// compile returns the program for a target.
	compile func(target) ([]byte, error)
}

func main() {
	version := pflag.String("version", "", "call the release `VERSION`, such as v1.2.0 (default: the commit's tag, or its time and hash)")
	out := pflag.String("out", "dist", "write to `DIR`, which must be new or empty")
	pflag.Usage = func() {
		fmt.Fprintf(os.Stderr, "Usage: go run ./platform/internal/release [FLAGS] [TARGET...]\n\nTargets (default: all): %v\n\n", targets)
		pflag.PrintDefaults()
	}
	pflag.Parse()
	if err := run(*version, *out, pflag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func run(version, out string, names []string) error {
	chosen, err := choose(names)
	if err != nil {
		return err
	}
	if _, err := os.Stat(debianFolder); err != nil {
		return fmt.Errorf("run this in the repository's root: %w", err)
	}
	r := &release{root: "."}
	if r.version, r.date, err = identify(r.root, version); err != nil {
		return err
	}
	r.compile = r.goBuild
	return r.write(out, chosen, os.Stdout)
}

// write fills a folder, and names each file on progress. The checksums come last, so a folder that
// has them is complete.
func (r *release) write(out string, chosen []target, progress io.Writer) error {
	if present, _ := os.ReadDir(out); len(present) > 0 {
		return fmt.Errorf("%s is not empty; remove it, or choose another folder with --out", out)
	}
	if err := os.MkdirAll(out, 0o777); err != nil {
		return err
	}
	save := func(name string, data []byte) error {
		fmt.Fprintln(progress, filepath.Join(out, name))
		return os.WriteFile(filepath.Join(out, name), data, 0o666)
	}
	manual, err := r.manual()
	if err != nil {
		return err
	}
	var sums []byte
	for _, t := range chosen {
		packed, err := r.pack(t, manual)
		if err != nil {
			return fmt.Errorf("%s: %w", t, err)
		}
		for _, name := range slices.Sorted(maps.Keys(packed)) {
			if err := save(name, packed[name]); err != nil {
				return err
			}
			sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(packed[name]), name)
		}
	}
	return save(checksumFile, sums)
}

// pack returns a target's files by name.
func (r *release) pack(t target, manual tree) (map[string][]byte, error) {
	program, err := r.compile(t)
	if err != nil {
		return nil, err
	}
	name := fmt.Sprintf("%s_%s_%s_%s", product, r.version[1:], t.os, t.arch)
	contents := append(tree{{t.program(), executable, program}}, manual...).under(name)
	packed := map[string][]byte{}
	var archiveErr, debErr error
	if t.os == "windows" {
		packed[name+".zip"], archiveErr = contents.zip(r.date)
	} else {
		packed[name+".tar.gz"], archiveErr = contents.tarGz("", r.date)
	}
	if t.debian != "" {
		packed[fmt.Sprintf("%s_%s_%s.deb", product, r.version[1:], t.debian)], debErr = r.deb(t, program, manual)
	}
	return packed, errors.Join(archiveErr, debErr)
}
