package contract

import (
	"slices"
	"time"
)

const (
	// AsideTime is how long state that has been set aside is kept.
	AsideTime = 7 * 24 * time.Hour
	// inheritTime is how long an aside is safe from any bound after it was made or used, since agents may be about to start from it.
	inheritTime = time.Minute
	// maxKeptAgents bounds the agents and settings that asides list. Each aside counts as at least leastKeptAgents.
	maxKeptAgents   = 200_000
	leastKeptAgents = 200
)

// Expires returns when the aside is to be forgotten, on the cluster's clock.
func (a *Aside) Expires() int64 { return max(a.At+int64(AsideTime), a.Used+int64(inheritTime)) }

// Excess returns the versions of the oldest asides, which do not fit in a room together with the newer ones. Those that
// were last made or used take no room.
func (a *Archive) Excess(now int64, room int, size func(*Aside) int) (versions []uint64) {
	var latest int64
	for _, aside := range a.Asides {
		latest = max(latest, aside.Used)
	}
	for _, aside := range slices.Backward(a.Asides) {
		if aside.Used == latest || time.Duration(now-aside.Used) < inheritTime {
			continue
		}
		if room -= size(aside); room < 0 {
			versions = append(versions, aside.Version)
		}
	}
	return versions
}

// Overdue says, by their versions, why asides are to be forgotten. Crowded names those that a node has no room for.
func (a *Archive) Overdue(now int64, crowded []uint64, node string) map[uint64]string {
	why := map[uint64]string{}
	for _, version := range a.Excess(now, maxKeptAgents, func(a *Aside) int { return max(len(a.Agents)+len(a.Settings), leastKeptAgents) }) {
		why[version] = "too much has been set aside since"
	}
	for _, version := range a.Excess(now, 0, func(*Aside) int { return 1 }) { // one of them may have been used meanwhile
		if slices.Contains(crowded, version) {
			why[version] = "node " + node + " has no room for it"
		}
	}
	for _, aside := range a.Asides {
		if now >= aside.Expires() {
			why[aside.Version] = "it has been kept for 7 days"
		}
	}
	return why
}
