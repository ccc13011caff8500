package lane

import (
	"hash/crc32"
	"math/bits"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/keyed"
)

// reportsAtFirst bounds the room that is set aside for reports before their number is known.
const reportsAtFirst = 1024

// reports describes the members that have changed since they were last reported.
func (l *Lane) reports() []Report {
	var reports []Report
	var readings []Reading
	type quantiles struct{ p50, p99 time.Duration }
	known := map[*histogram]quantiles{nil: {}}
	for i := range l.members {
		m := &l.members[i]
		r := Report{Member: i, State: m.state, Counters: l.countersOf(m)}
		noted := false
		if x := m.extra; x != nil {
			r.Outage, r.Files, noted = x.outage, x.files, x.noted
			x.files, x.noted = nil, false
		}
		// Counters only rise, so their sum changes whenever one of them does.
		digest := uint64(m.state)
		for _, counter := range r.Counters.all() {
			digest += *counter << 3
		}
		if set := m.in.Connectors(); set != nil {
			digest += uint64(crc32.ChecksumIEEE([]byte(set.Warning()))) << 32
		}
		if digest == m.reported && !noted {
			continue
		}
		m.reported, r.Warning = digest, m.in.Warning()
		if group, ok := m.in.Agent.(keyed.Group); ok {
			count := group.Count()
			r.Counters.Steps, r.Keys, r.Evicted, r.Refused = count.Steps, count.Keys, count.Evicted, count.Refused
		}
		h := l.lateness
		if m.clock != nil {
			h = m.clock.lateness
		}
		if _, ok := known[h]; !ok {
			known[h] = quantiles{h.quantile(0.5), h.quantile(0.99)}
		}
		readings = m.readings(readings[:0], m.cells)
		r.P50, r.P99, r.Attributes = known[h].p50, known[h].p99, encodeReadings(readings)
		if len(reports) == cap(reports) { // mostly all members have changed, or none
			reports = slices.Grow(reports, min(len(l.members)-i, max(reportsAtFirst, 32*len(reports))))
		}
		reports = append(reports, r)
	}
	return reports
}

// countersOf returns a member's counters, after taking in the agent's own notes.
func (l *Lane) countersOf(m *member) Counters {
	notes := m.in.TakeNotes()
	if m.extra != nil || notes.Dropped+notes.Skipped+notes.Late+notes.Outages > 0 || notes.Files != nil || notes.Outage != "" {
		x := m.more()
		x.counters.Add(notes)
		x.noted = x.noted || notes.Outage != x.outage || notes.Files != nil
		x.outage, x.files = notes.Outage, append(x.files, notes.Files...)
		x.counters.Steps = l.nodes[m.node].steps
		return x.counters
	}
	return Counters{Steps: l.nodes[m.node].steps}
}

// A histogram counts microseconds exactly up to 64, and to within 3% from there to over an hour.
type histogram struct {
	total  uint64
	counts [(32 - fineBits + 1) << fineBits]uint64
}

const fineBits = 5

func (h *histogram) add(d time.Duration) {
	us := uint32(min(max(d.Microseconds(), 0), 1<<32-1))
	shift := max(bits.Len32(us)-fineBits-1, 0)
	h.counts[shift<<fineBits+int(us>>shift)]++
	h.total++
}

// quantile returns the middle of the bucket that holds the given fraction of the counts.
func (h *histogram) quantile(q float64) time.Duration {
	rank := min(uint64(q*float64(h.total)), h.total-1)
	for i, count := range &h.counts {
		if rank < count {
			shift := max(i>>fineBits-1, 0)
			return time.Duration(int64(i-shift<<fineBits)<<shift+int64(1)<<shift/2) * time.Microsecond
		}
		rank -= count
	}
	return 0
}
