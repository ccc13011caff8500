package lane

import (
	"time"
	"unsafe"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/cell"
)

// A node is one stop on an instant's way through the lane. For most members on a short path, it is all that the lane reads.
type node struct {
	last  int64 // the time of the last step
	steps uint64
	// due is its flag among the lane's.
	due *byte
	// in holds the cells of the first two inputs, and out that of the first attribute. Readers are the flags of the first two
	// nodes which that triggers. What a member lacks of these is a spare, so that using them needs no test.
	in      [2]*cell.Cell
	out     *cell.Cell
	readers [2]*byte
	formula *cell.Formula
	path    path
	// prepares says that a step needs more beforehand than in and view. A calculated member then has a spare for its first input.
	prepares bool
	// concludes says that a step needs more afterwards than out, readers and shadow. Several says that it may, for a further attribute.
	concludes, several bool
	// forks says that a calculated member concludes, or has a second reader.
	forks bool
	// followsUp says that the member is paced or flushed.
	followsUp bool
	// place is its own index. Index is that of the member, or the complement of that of the feed.
	place, index int32

	agent agents.Agent
	// view is that of one of the first two inputs, or nil.
	view *cell.View
	// shadow is that of out, if that may be cast at once.
	shadow  *cell.Cell
	resumed time.Duration // as in its ticks
	member  *member
}

// A path is a way to step a member. Each has the effect of the general one, cut down to what its
// members need while their inputs are good and the instant is not a late one.
type path uint8

const (
	general path = iota
	// A direct member is running and has stepped. Nothing times, guards or saves its steps, and none of its inputs can be late.
	direct
	// A calculated member is direct, and its step is a [cell.Formula].
	calculated
)

// spareCell is a cell that is good, and never written.
var spareCell cell.Cell

// flagNodes gives the nodes their flags. Just beyond the last, it puts one more that takes no step.
func (l *Lane) flagNodes() {
	l.nodes = append(l.nodes, node{})
	all := l.nodes
	l.nodes, l.due = all[:len(all)-1], make([]byte, len(all))
	for i := range all {
		all[i].place, all[i].due = int32(i), &l.due[i]
	}
}

// next takes no load, so the processor can begin on the nodes ahead.
func (n *node) next() *node { return (*node)(unsafe.Add(unsafe.Pointer(n), unsafe.Sizeof(*n))) }

// classify chooses a member's path. Call it whenever that may change.
func (l *Lane) classify(m *member) {
	n := &l.nodes[m.node]
	n.agent, n.member, n.path = m.in.Agent, m, general
	if n.steps == 0 || m.state != Running || m.lost || m.masked || m.outside || m.guarded || m.savesItself || l.metered(m) || l.inGap(m) || m.wasAway() {
		return
	}
	for _, in := range m.inputs {
		if !l.run.Virtual && in.from.feed != nil && in.from.feed.wait > 0 {
			return
		}
	}
	_, flushes := n.agent.(agents.Flusher)
	n.path, n.followsUp = direct, flushes || m.paced
	n.takeInputs(m)
	l.takeReaders(n, m)
	if agent, ok := n.agent.(cell.Calculator); ok && agent.Formula() != nil {
		n.path, n.formula = calculated, agent.Formula()
		if n.prepares || m.viewed || n.formula.Reads != nil || len(m.inputs) > 1 && len(n.formula.Ops) == 0 {
			n.prepares, n.in[0] = true, &spareCell
		}
		n.concludes = n.concludes || m.shadows != nil || n.formula.Results != nil
		n.forks = n.concludes || len(m.readers) > 1
	}
}

func (n *node) takeInputs(m *member) {
	n.in, n.view, n.prepares = [2]*cell.Cell{&spareCell, &spareCell}, nil, m.paced || len(m.inputs) > len(n.in)
	for i, in := range m.inputs {
		if i < len(n.in) {
			n.in[i] = in.cell
		}
		if in.view != nil {
			n.view, n.prepares = in.view, n.prepares || n.view != nil
		}
	}
	if n.prepares {
		n.view = nil
	}
}

func (l *Lane) takeReaders(n *node, m *member) {
	spare := &l.due[len(l.nodes)]
	n.out, n.readers, n.shadow, n.several = &spareCell, [2]*byte{spare, spare}, nil, len(m.cells) > 1
	if n.concludes = len(m.cells) == 0 || m.cells[0].Kind == cell.Floats || m.exported; n.concludes {
		return
	}
	n.out, n.concludes = &m.cells[0], n.followsUp
	taken := 0
	for _, r := range m.readers {
		if r.attribute == 0 {
			n.readers[taken%len(n.readers)] = &l.due[r.node]
			taken++
		}
	}
	n.concludes = n.concludes || taken > len(n.readers)
	if m.shadows != nil && m.shadows[0] != nil {
		if m.node >= m.lastDelayed && n.out.Kind <= cell.Bool {
			n.shadow = m.shadows[0]
		} else {
			n.concludes = true
		}
	}
}
