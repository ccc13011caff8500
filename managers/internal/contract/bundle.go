package contract

import (
	"maps"
	"slices"
)

// A Bundle names what was sent along with a model's text, and lies in the content store. It is never
// changed, and a nil one is empty.
type Bundle struct {
	// Tables has the hash of each table, by its path as the model's agents spell it.
	Tables map[string]string
	// Plugins are in the order of their names.
	Plugins []Plugin
}

// A Plugin is one build of a plugin.
type Plugin struct {
	// Name is that of its folder or file, and Build the hash that tells this build from others.
	Name, Build string
	// Programs has the hash of its executable for each platform, such as "linux/arm64".
	Programs map[string]string
}

// Content lists the hashes of all the bundle's files.
func (b *Bundle) Content() []string {
	if b == nil {
		return nil
	}
	hashes := slices.Collect(maps.Values(b.Tables))
	for _, p := range b.Plugins {
		hashes = slices.AppendSeq(hashes, maps.Values(p.Programs))
	}
	slices.Sort(hashes)
	return slices.Compact(hashes)
}
