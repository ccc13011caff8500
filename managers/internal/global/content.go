package global

import "slices"

// Content lists the hashes of all that the state keeps in the content store, in order and once each.
// Nodes keep exactly this content, and backups take it.
func (s *State) Content() []string {
	hashes := s.Archive.Content()
	for _, d := range s.Models {
		hashes = append(hashes, d.Bundle.Content()...)
	}
	slices.Sort(hashes)
	return slices.Compact(hashes)
}

// Dormant lists the hashes of the tables and plugins that revisions have, and no running model does.
func (s *State) Dormant() (hashes []string) {
	running := map[string]bool{}
	for _, d := range s.Models {
		for _, hash := range d.Bundle.Content() {
			running[hash] = true
		}
	}
	for _, r := range s.Archive.Revisions {
		hashes = append(hashes, r.Bundle.Content()...)
	}
	return slices.DeleteFunc(hashes, func(hash string) bool { return running[hash] })
}
