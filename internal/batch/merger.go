package batch

import (
	"unsafe"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/cell"
	"github.com/tsdlplatform/tsdl-platform/internal/instant"
	"github.com/tsdlplatform/tsdl-platform/internal/port"
	"github.com/tsdlplatform/tsdl-platform/internal/wire"
)

// Merger returns a class of the given name whose inputs are batches. It writes the items of one
// instant in key order, one in each round.
func Merger(name string) agents.Class { return agents.Define[merger](name, "") }

type merger struct {
	Params  []agents.Param  `param:"*"`
	Batches []agents.Input  `input:"*"`
	Outputs []agents.Output `output:"*"`
	Queue   Queue           `state:"merger.queue"`

	env        agents.Env
	attributes []*cell.Cell
	items      []keyedItem
}

type keyedItem struct {
	key  cell.Cell
	data []byte
}

func (m *merger) Start(env agents.Env) error {
	m.env, m.attributes = env, port.Cells(m.Outputs)
	env.Drop(m.Queue.Fit(port.Layout(env.Shape().Attributes)))
	return nil
}

func (m *merger) Begin(at instant.Instant) { m.Queue.At = at }
func (m *merger) Next() instant.Instant    { return m.Queue.Next() }

func (m *merger) Step(agents.Tick) error {
	if item := m.sole(); item != nil {
		return write(item, m.attributes, m.env)
	}
	m.items = m.items[:0]
	m.collect(m.Queue.TakeDue())
	for i := range m.Batches {
		if m.Batches[i].Fresh() {
			m.collect(bytesOf(m.Batches[i].Text()))
		}
	}
	m.Queue.pushInOrder(m.items)
	return m.Queue.Pop(m.attributes, m.env)
}

// sole returns the item if this instant has only one, as most do. That needs neither an order nor the queue.
func (m *merger) sole() []byte {
	if len(m.Queue.Waiting)+len(m.Queue.Deferred) > 0 {
		return nil
	}
	var r wire.Reader
	for i := range m.Batches {
		if in := &m.Batches[i]; in.Fresh() {
			if r.Data != nil {
				return nil
			}
			r.Data = bytesOf(in.Text())
		}
	}
	if item := r.Bytes(); len(item) > 0 && item[0] != losses && len(r.Data) == 0 {
		return item
	}
	return nil
}

// bytesOf spares a copy of a batch that is only read.
func bytesOf(batch string) []byte { return unsafe.Slice(unsafe.StringData(batch), len(batch)) }

// collect adds a batch to the items of this instant.
func (m *merger) collect(batch []byte) {
	for r := (wire.Reader{Data: batch}); len(r.Data) > 0; {
		data := r.Bytes()
		item := wire.Reader{Data: data}
		if kind, key := readHead(&item); kind == losses {
			m.env.Drop(int(item.Uint()))
			m.env.Skip(int(item.Uint()))
		} else {
			m.items = append(m.items, keyedItem{key, data})
		}
	}
}
