package spec

import (
	"cmp"
	"slices"
	"strings"
)

// SplitPart returns the name of the agent that a name is of, and what follows that if it names a part.
func SplitPart(name string) (agent, suffix string) {
	if at := strings.Index(name, PartSeparator); at >= 0 {
		return name[:at], name[at:]
	}
	return name, ""
}

// Renames reports whether any agent or use says what it was called.
func (m *Model) Renames() bool {
	for i := range m.Agents {
		if m.Agents[i].Was != "" {
			return true
		}
	}
	return slices.ContainsFunc(m.Uses, func(u Use) bool { return u.Was != "" })
}

// FormerNames returns what the whole agents were called, for those whose own Was or that of a use around them is due.
// Due is asked about each Was, with the full names that its agent or use had before with and without it.
func (m *Model) FormerNames(due func(with, without, was string) bool) map[string]string {
	uses, agents := map[string]string{}, map[string]string{}
	former := func(name, use, was string) string {
		prefix := ""
		if use != "" {
			name, prefix = name[len(use)+len(UseSeparator):], cmp.Or(uses[use], use)+UseSeparator
		}
		if was != "" && due(prefix+was, prefix+name, was) {
			return prefix + was
		}
		return prefix + name
	}
	for _, u := range m.Uses {
		uses[u.Name] = former(u.Name, u.Parent, u.Was)
	}
	for i := range m.Agents {
		if a := &m.Agents[i]; a.Of == "" && !a.Foreign {
			if name := former(a.Name, a.Use, a.Was); name != a.Name {
				agents[a.Name] = name
			}
		}
	}
	return agents
}

// WasByName returns the Was of each whole agent and use that has one, by its name.
func (m *Model) WasByName() map[string]string {
	all := map[string]string{}
	for i := range m.Agents {
		if a := &m.Agents[i]; a.Was != "" && a.Of == "" {
			all[a.Name] = a.Was
		}
	}
	for _, u := range m.Uses {
		if u.Was != "" {
			all[u.Name] = u.Was
		}
	}
	return all
}

// Renamed returns a name, of an agent or of one of its parts, after some agents have got new names.
func Renamed(name string, names map[string]string) string {
	agent, suffix := SplitPart(name)
	if to, renamed := names[agent]; renamed {
		return to + suffix
	}
	return name
}
