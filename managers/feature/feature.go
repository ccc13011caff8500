// Package feature says which builds of the platform can share a cluster, and when a new feature may start.
//
// A cluster works at one level, which rises once all its nodes have a higher one. Whatever the nodes of the
// release before would not understand must wait for that: see "Adding a feature" in docs/architecture.md.
package feature

import (
	"fmt"
	"strconv"
)

// A Level stands for a set of features. Each has all those of the levels below it.
type Level uint64

// The levels. Zero is that of the releases which had none, and of a cluster whose level is not known.
const (
	// Base is all that the first release with levels has.
	Base Level = 1

	// The range of this release. It must include the newest level of the release before.
	oldest, newest = Base, Base
)

// ahead is a number of levels that the linker may add, so that tests can upgrade to a later release.
var ahead string

// A Build is a version of the platform, with the levels at which it can work.
type Build struct {
	Version string `json:"version"`
	Oldest  Level  `json:"oldest_level"`
	Newest  Level  `json:"newest_level"`
}

// This returns the running program's build, given its version.
func This(version string) Build {
	more, _ := strconv.ParseUint(ahead, 10, 32) // it is empty in a release
	return Build{Version: version, Oldest: oldest + Level(max(more, 1)-1), Newest: newest + Level(more)}
}

func (b Build) String() string {
	switch {
	case b.Newest == 0:
		return "a release without rolling upgrades (feature level 0)"
	case b.Oldest == b.Newest:
		return fmt.Sprintf("version %s (feature level %d)", b.Version, b.Newest)
	}
	return fmt.Sprintf("version %s (feature levels %d to %d)", b.Version, b.Oldest, b.Newest)
}

// A Node is the name of a node, with its build.
type Node struct {
	Name string
	Build
}

// A Mismatch says why two nodes cannot be in one cluster.
type Mismatch struct {
	Older, Newer Node
	// Level is the cluster's, or zero.
	Level Level
}

// Compare returns why two nodes cannot work together in a cluster at some level, or nil if they can. Builds that
// have both left that level behind get along, so a cluster whose nodes are all stopped can skip releases.
func Compare(a, b Node, level Level) *Mismatch {
	if a.Newest > b.Newest || a.Newest == b.Newest && a.Oldest > b.Oldest {
		a, b = b, a
	}
	if max(level, b.Oldest) <= a.Newest && (level == 0 || max(level, a.Oldest) == max(level, b.Oldest)) {
		return nil
	}
	return &Mismatch{Older: a, Newer: b, Level: level}
}

// Risen reports whether the cluster has left the older node behind. That is for good, since a level never falls.
func (m *Mismatch) Risen() bool { return m.Level > m.Older.Newest }

func (m *Mismatch) Error() string {
	older, newer := m.Older, m.Newer
	switch {
	case older.Newest == 0:
		return fmt.Sprintf("node %s is too old: it runs %v, and node %s runs %v; stop all nodes of that release, upgrade them, and start them again",
			older.Name, older.Build, newer.Name, newer.Build)
	case m.Risen():
		return fmt.Sprintf("node %s is too old: it runs %v, but the cluster has risen to level %d, and node %s runs %v; upgrade node %[1]s",
			older.Name, older.Build, m.Level, newer.Name, newer.Build)
	}
	return fmt.Sprintf("node %s is too new: it runs %v, and node %s runs %v; first bring all nodes to a release that has level %d",
		newer.Name, newer.Build, older.Name, older.Build, newer.Oldest)
}
