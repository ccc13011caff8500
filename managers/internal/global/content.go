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
