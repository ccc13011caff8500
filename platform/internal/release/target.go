package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// A target is a system that a release runs on.
type target struct {
	os, arch string
	debian   string // Debian's name for it, if it gets a package
}

var targets = []target{
	{"linux", "amd64", "amd64"},
	{"linux", "arm64", "arm64"},
	{"linux", "armv7", "armhf"},
	{"darwin", "amd64", ""},
	{"darwin", "arm64", ""},
	{"windows", "amd64", ""},
}

func (t target) String() string { return t.os + "/" + t.arch }

func (t target) program() string {
	if t.os == "windows" {
		return "platform.exe"
	}
	return "platform"
}

// choose returns the named targets, or all for no names.
func choose(names []string) ([]target, error) {
	for _, name := range names {
		if !slices.ContainsFunc(targets, func(t target) bool { return t.String() == name }) {
			return nil, fmt.Errorf("there is no target %q; choose from %v", name, targets)
		}
	}
	return slices.DeleteFunc(slices.Clone(targets), func(t target) bool {
		return len(names) > 0 && !slices.Contains(names, t.String())
	}), nil
}

func (r *release) goBuild(t target) ([]byte, error) {
	dir, err := os.MkdirTemp("", "tsdl-release-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	program := filepath.Join(dir, t.program())
	cmd := exec.Command("go", "build", "-trimpath", "-buildvcs=false",
		"-ldflags=-s -w -X "+modulePath+"/platform/cli.release="+r.version, "-o", program, "./platform")
	cmd.Dir, cmd.Stderr = r.root, os.Stderr
	// These override the settings of whoever builds, which would change the bytes.
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0", "GOOS="+t.os, "GOARCH="+strings.TrimSuffix(t.arch, "v7"),
		"GOAMD64=v1", "GOARM64=v8.0", "GOARM=7", "GOFLAGS=-mod=readonly", "GOWORK=off")
	if err := cmd.Run(); err != nil {
		return nil, fmt.Errorf("go build: %w", err)
	}
	return os.ReadFile(program)
}
