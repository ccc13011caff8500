package lane

import (
	"slices"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/cell"
)

const (
	// An exchange ends once one chunk has this many samples, or all have this many bytes.
	chunkSamples  = QueueLimit
	exchangeBytes = QueueByteLimit / 2
	minBuffer     = 256
)

// An exportBuffer collects an exported member's samples during an exchange.
type exportBuffer struct {
	// chunk.Data grows into a buffer that earlier chunks may share.
	chunk Chunk
	// size is that of the last chunk, and mark the last watermark sent.
	size int
	mark Instant
	// buffers are those of the latest large chunks, oldest first.
	buffers []*buffer
}

// export makes a member send its samples, starting with its present values.
func (l *Lane) export(m *member) {
	if !m.exported {
		m.position, m.exported = l.positionOf(&m.source), true
		box := &m.more().export
		box.chunk.Layout, box.mark = Layout(m.attributes()), MinInstant
		l.classify(m)
	}
	if m.lost || slices.ContainsFunc(m.cells, func(c cell.Cell) bool { return c.Flags&(cell.Missing|cell.Cleared) != cell.Missing }) {
		l.emitPresent(m)
	}
}

func (l *Lane) unexport(m *member) {
	if m.exported {
		m.exported, m.extra.numbered = false, l.nodes[m.node].steps
		l.classify(m)
	}
}

// positionOf returns how far a source has come. Only an exported member keeps its own up to date.
// Each step of any other counts as a sample, so a reader that resumes from before it finds a gap.
func (l *Lane) positionOf(s *source) Position {
	p := s.position
	if m := s.member; m != nil && !m.exported && l.nodes[m.node].steps > 0 {
		n := &l.nodes[m.node]
		p.At, p.Seq = Max(p.At, Instant{Time: n.last}), p.Seq+n.steps
		if m.extra != nil {
			p.Seq -= m.extra.numbered
		}
	}
	return p
}

// emit sends what a step wrote. The instants of a member's samples always rise, even for late ones.
func (l *Lane) emit(m *member, now int64, only written, flags byte) {
	c := &m.extra.export.chunk
	size := len(c.Data)
	plain := flags == 0 && uint(only) < 63 && m.cells[only].Kind == cell.Float && m.cells[only].Flags == 0 &&
		l.at.Index == 0 && l.at.Time == now && m.position.At.Time < now &&
		c.Count > 0 && c.Count+1 < chunkSamples && cap(c.Data)-size >= plainSample
	if plain {
		c.Data = c.Data[:size+plainSample]
		putPlainSample((*[plainSample]byte)(c.Data[size:]), now, int(only), m.cells[only].Float)
		c.Last, m.position.At = Instant{Time: now}, Instant{Time: now}
		c.Count++
		if l.emitted += plainSample; l.emitted >= exchangeBytes {
			l.yield = true
		}
	} else {
		if only == withClearing {
			flags |= sampleClears
		}
		m.position.At = Max(Max(l.at, Instant{Time: now}), m.position.At.Next())
		l.appendSample(m, flags)
	}
	m.position.Seq++
}

func (l *Lane) emitPresent(m *member) {
	flags := byte(sampleQuiet)
	if slices.ContainsFunc(m.cells, func(c cell.Cell) bool { return c.Flags&cell.Cleared != 0 }) {
		flags |= sampleClears
	}
	l.appendSample(m, flags)
}

func (l *Lane) appendSample(m *member, flags byte) {
	if m.lost && !m.masked {
		flags |= sampleLost
	}
	box := &m.extra.export
	c, at := &box.chunk, m.position.At
	if c.Count == 0 {
		c.First, c.Seq = at, m.position.Seq+1
		box.renew(l.run.Virtual && l.journal == nil)
	}
	data := appendSample(c.Data, at, flags, m.date, m.cells, l.frame.Stamp)
	count, emitted := c.Count+1, l.emitted+len(data)-len(c.Data)
	c.Data, c.Last, c.Count, l.emitted = data, at, count, emitted
	if count >= chunkSamples || emitted >= exchangeBytes {
		l.yield = true
	}
}

// findUpstream lists the exported members, and the members that their watermarks depend on.
func (l *Lane) findUpstream() {
	l.exports, l.upstream = l.exports[:0], l.upstream[:0]
	needed := make([]bool, len(l.members))
	for i := len(l.members) - 1; i >= 0; i-- {
		m := &l.members[i]
		if m.exported || m.extra != nil && m.extra.export.chunk.Count > 0 {
			l.exports, needed[i] = append(l.exports, m), true
		}
		if !needed[i] {
			continue
		}
		l.upstream = append(l.upstream, m)
		for _, in := range m.inputs {
			if from := in.from.member; from != nil && m.clock == nil && !in.delayed {
				needed[from.index] = true
			}
		}
	}
	slices.Reverse(l.upstream)
}

// watermark returns the earliest instant at which a member could still write. The watermarks of
// the members before it must be up to date.
func (l *Lane) watermark(m *member) Instant {
	switch {
	case m.over(), m.state == Holding && !l.run.Virtual:
		return l.nextOperation(m)
	case l.next >= 0 && l.due[m.node] != 0:
		return l.at
	}
	mark := Min(Min(m.nextEvent(), l.earliestLastStep(m)), l.nextOperation(m))
	if m.clock != nil {
		return mark
	}
	if !l.run.Virtual && m.shape().Traits.Has(agents.Live) {
		mark = Min(mark, Max(Instant{Time: l.now}, l.passed.Next()))
	}
	if m.follows() {
		mark = Min(mark, m.earliestArrival())
	}
	for i := range m.inputs {
		switch in := &m.inputs[i]; {
		case in.delayed:
		case in.from.feed != nil:
			mark = Min(mark, in.from.feed.earliest())
		default:
			mark = Min(mark, in.from.mark)
		}
	}
	return mark
}

// publish puts the new samples and watermarks in the response.
func (l *Lane) publish() {
	if l.script == nil || !l.script.unmarked || l.hasOwnWork() {
		for _, m := range l.upstream {
			m.mark = l.watermark(m)
		}
	}
	chunks := l.chunks[:0]
	for _, m := range l.exports {
		box, flow := &m.extra.export, Flow{Index: int(m.index), Mark: Max(m.mark, m.position.At.Next())}
		if l.resp.Done && l.resp.Between {
			flow.Mark = Max(flow.Mark, l.end)
		}
		if c := &box.chunk; c.Count > 0 {
			chunks = append(chunks, *c)
			last := len(chunks) - 1
			chunks[last].Data = slices.Clip(c.Data)
			flow.Chunks = chunks[last : last+1 : last+1]
			box.size, c.Data, c.Count = len(c.Data), c.Data[len(c.Data):], 0
		} else if flow.Mark == box.mark {
			continue
		}
		box.mark = flow.Mark
		l.resp.Flows = append(l.resp.Flows, flow)
	}
	l.chunks = chunks
}
