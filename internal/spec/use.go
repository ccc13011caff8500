package spec

import "slices"

// UseSeparator comes between the name of a use and the names that its component gives.
const UseSeparator = "."

// A Use is one instance of a component.
type Use struct {
	// Name is unique among the model's uses and agents. It begins with that of Parent and [UseSeparator].
	Name, Component string
	// Parent names the use that it is in, if any.
	Parent string
	// Was, unless empty, is what it was called before, without the name of its parent.
	Was   string
	Place Place
}

// FindUse returns the index of the named use.
func (m *Model) FindUse(name string) (int, bool) {
	i := slices.IndexFunc(m.Uses, func(u Use) bool { return u.Name == name })
	return i, i >= 0
}

// UsesIn returns the set of those names that are uses, and of all the uses in them.
func (m *Model) UsesIn(names map[string]bool) map[string]bool {
	uses := map[string]bool{}
	for _, u := range m.Uses {
		if names[u.Name] || uses[u.Parent] {
			uses[u.Name] = true
		}
	}
	return uses
}

// Members returns the indexes of the agents that a name stands for: one agent with its parts, or all
// the agents of a use and of the uses in it. It also reports whether the model has that name.
func (m *Model) Members(name string) (members []int, found bool) {
	uses := m.UsesIn(map[string]bool{name: true})
	for i := range m.Agents {
		if a := &m.Agents[i]; !a.Foreign && (a.Name == name || a.Of != "" && a.Of == name || uses[a.Use]) {
			members = append(members, i)
		}
	}
	return members, len(members)+len(uses) > 0
}
