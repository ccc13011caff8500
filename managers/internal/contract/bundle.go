package contract

import (
	"maps"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/internal/senttable"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
)

// A Bundle names what was sent along with a model's text, and lies in the content store. It is never
// changed, and a nil one is empty.
type Bundle struct {
	// Tables has the hash of each table, by its path from the model's folder.
	Tables map[string]string
	// Plugins are in the order in which the model names them.
	Plugins []Plugin
}

// A Plugin is one build of a plugin.
type Plugin struct {
	// Path is the one in the model's text, from the model's folder. Name is that of its folder or file.
	Path string `json:"path"`
	Name string `json:"name"`
	// Build is the hash of its source or, if it came without that, of its executable.
	Build string `json:"build"`
	// Programs has the hash of its executable for each platform, such as "linux/arm64".
	Programs map[string]string `json:"programs,omitempty"`
}

// OrEmpty returns a bundle that is not nil.
func (b *Bundle) OrEmpty() *Bundle {
	if b == nil {
		return new(Bundle)
	}
	return b
}

// Content lists the hashes of all the bundle's files.
func (b *Bundle) Content() []string {
	hashes := slices.Collect(maps.Values(b.OrEmpty().Tables))
	for _, p := range b.OrEmpty().Plugins {
		hashes = slices.AppendSeq(hashes, maps.Values(p.Programs))
	}
	slices.Sort(hashes)
	return slices.Compact(hashes)
}

// Equal reports whether two bundles have the same tables and plugins.
func (b *Bundle) Equal(other *Bundle) bool {
	b, other = b.OrEmpty(), other.OrEmpty()
	return maps.Equal(b.Tables, other.Tables) && slices.EqualFunc(b.Plugins, other.Plugins, func(p, q Plugin) bool {
		return p.Path == q.Path && p.Name == q.Name && p.Build == q.Build && maps.Equal(p.Programs, q.Programs)
	})
}

// Plugin returns the plugin of a build, or nil.
func (b *Bundle) Plugin(build string) *Plugin {
	for i := 0; b != nil && i < len(b.Plugins); i++ {
		if b.Plugins[i].Build == build {
			return &b.Plugins[i]
		}
	}
	return nil
}

// TableFor returns the hash of the table that an agent reads, or nothing if it has none or that is a node's own.
// The model's text may be nil.
func (b *Bundle) TableFor(a *spec.Agent, text *Source) string {
	if b == nil || a.Custom {
		return ""
	}
	model := ""
	if text != nil {
		model = text.Path
	}
	return b.Tables[senttable.Of(a.Class, a.Params, a.Shape, model)]
}

// A FileChange tells of a table or a plugin that a change sends, replaces or drops.
type FileChange struct {
	// Kind is "table" or "plugin".
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Old and New are the hashes of a table, or the builds of a plugin. One of them may be empty.
	Old string `json:"old,omitempty"`
	New string `json:"new,omitempty"`
}

// ChangesSince lists how a bundle differs from an earlier one, tables first.
func (b *Bundle) ChangesSince(old *Bundle) (changes []FileChange) {
	compare := func(kind string, before, after map[string]string) {
		all := map[string]string{}
		maps.Copy(all, before)
		maps.Copy(all, after)
		for _, name := range slices.Sorted(maps.Keys(all)) {
			if before[name] != after[name] {
				changes = append(changes, FileChange{Kind: kind, Name: name, Old: before[name], New: after[name]})
			}
		}
	}
	builds := func(b *Bundle) map[string]string {
		byName := map[string]string{}
		for _, p := range b.OrEmpty().Plugins {
			name := p.Name
			if byName[name] != "" {
				name = p.Path
			}
			byName[name] = p.Build
		}
		return byName
	}
	compare("table", old.OrEmpty().Tables, b.OrEmpty().Tables)
	compare("plugin", builds(old), builds(b))
	return changes
}

// Obstacle says why a node cannot run the build, or nothing if it can. The platform is the node's [Node.Accepts].
func (p *Plugin) Obstacle(platform string) string {
	switch {
	case platform == "":
		return "was not started with --accept-plugins"
	case p == nil:
		return "has no such plugin"
	case p.Programs[platform] == "":
		return "needs a build of the plugin " + p.Name + " for " + platform
	}
	return ""
}
