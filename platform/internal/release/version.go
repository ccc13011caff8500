package main

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"
)

// undated is the date of a release that is made without git.
var undated = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// identify returns a release's version and date, from git unless they are given.
func identify(root, version string) (string, time.Time, error) {
	git := func(args ...string) string {
		out, _ := exec.Command("git", append([]string{"-C", root}, args...)...).Output() // empty without an answer
		return strings.TrimSpace(string(out))
	}
	date := undated
	hash, committed, _ := strings.Cut(git("log", "-1", "--no-show-signature", "--format=%H %ct"), " ")
	if seconds, err := strconv.ParseInt(committed, 10, 64); err == nil {
		date = time.Unix(seconds, 0).UTC()
	}
	if version == "" && hash != "" {
		if version = git("describe", "--tags", "--match=v[0-9]*", "--exact-match"); version == "" {
			older := git("describe", "--tags", "--match=v[0-9]*", "--abbrev=0")
			version = module.PseudoVersion("", older, date, hash[:12])
		}
		if git("status", "--porcelain") != "" {
			version += "+dirty"
		}
	}
	if !semver.IsValid(version) || semver.Canonical(version)+semver.Build(version) != version {
		return "", date, fmt.Errorf("give --version in the form v1.2.0 or v1.2.0-rc.1, unlike %q", version)
	}
	if epoch := os.Getenv("SOURCE_DATE_EPOCH"); epoch != "" {
		seconds, err := strconv.ParseUint(epoch, 10, 32)
		if err != nil {
			return "", date, fmt.Errorf("SOURCE_DATE_EPOCH must be seconds since 1970, unlike %q", epoch)
		}
		date = time.Unix(int64(seconds), 0).UTC()
	}
	return version, date, nil
}

// debianVersion keeps the order of versions: in Debian, a tilde marks what comes before a release.
func debianVersion(version string) string { return strings.ReplaceAll(version[1:], "-", "~") }
