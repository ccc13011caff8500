package keyed

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/cell"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/internal/wire"
)

// sliceBuckets is how many of the table's buckets one slice of a scan covers. That takes a lane about a tenth of a millisecond.
const sliceBuckets = 512

// errCursor says that a cursor is damaged, or from before the group last started.
var errCursor = errors.New("it has restarted meanwhile")

// An Inspector is a [Group] whose instances can be read between two steps.
type Inspector interface {
	// Columns describes a row: the attributes, then the key, and then the inputs that are held for each key.
	Columns() []Column
	// Row returns that of the instance whose key is the given text.
	Row(key string) (*Row, error)
	// Rows passes on those of some instances, each only for the call. It begins with an empty cursor, and returns one
	// after the last. The group may step between two calls.
	Rows(cursor []byte, each func(*Row)) (next []byte, err error)
	// Alarms lists some of the instances that are alarms and not normal, with a cursor as for Rows. Alarm is for one key.
	Alarms(cursor []byte) (alarms []spec.Alarm, next []byte, err error)
	Alarm(key string) []spec.Alarm
}

var _ Inspector = (*group)(nil)

// A Column names one of a row's values: the key, an attribute or, if Name is empty, what the group's Input last brought for that key.
type Column struct {
	Name  string
	Input int
}

// A Row holds one instance's values, in the order of [Inspector.Columns]. Dates has the own time of each, or zero.
type Row struct {
	Cells []cell.Cell
	Dates []int64
}

func (g *group) Columns() []Column {
	var columns []Column
	for _, s := range g.slots[g.firstAttribute:] {
		columns = append(columns, Column{Name: s.Name})
	}
	columns = append(columns, Column{Name: g.Label})
	for i := range g.inputs {
		if in := &g.inputs[i]; in.Source == spec.Held {
			columns = append(columns, Column{Input: in.Index})
		}
	}
	return columns
}

func (g *group) newRow() *Row {
	return &Row{Cells: make([]cell.Cell, len(g.slots)+1), Dates: make([]int64, len(g.slots)+1)}
}

// read fills a row with what readers see of an instance. The key gets the time of its latest attribute.
func (g *group) read(e *instance, row *Row) {
	attributes := len(g.slots) - g.firstAttribute
	row.Cells[attributes], row.Dates[attributes] = g.table.key(e), 0
	for i := range e.slots {
		at := i - g.firstAttribute
		if at < 0 {
			at = attributes + 1 + i
		}
		c := &row.Cells[at]
		c.Kind, row.Dates[at] = g.slots[i].Kind, e.slots[i].date()
		e.slots[i].load(c)
		if at < attributes && e.agent == nil {
			c.Flags |= cell.Lost
		}
		if key := &row.Cells[attributes]; at < attributes && c.Time > key.Time {
			key.Time, row.Dates[attributes] = c.Time, row.Dates[at]
		}
	}
	g.mask(e, row.Cells)
}

func (g *group) Row(key string) (*Row, error) {
	if _, err := agents.ParseValue(agents.Type(g.table.kind), key); err != nil {
		return nil, err
	}
	e := g.lookUp(key)
	if e == nil {
		return nil, fmt.Errorf("it has no key %q", key)
	}
	row := g.newRow()
	g.read(e, row)
	return row, nil
}

func (g *group) Rows(cursor []byte, each func(*Row)) (next []byte, err error) {
	row := g.newRow()
	return g.table.scan(cursor, func(e *instance) {
		g.read(e, row)
		each(row)
	})
}

func (g *group) Alarm(key string) (alarms []spec.Alarm) {
	if e := g.lookUp(key); e != nil {
		return appendAlarm(nil, e)
	}
	return nil
}

func (g *group) Alarms(cursor []byte) (alarms []spec.Alarm, next []byte, err error) {
	next, err = g.table.scan(cursor, func(e *instance) { alarms = appendAlarm(alarms, e) })
	return alarms, next, err
}

func appendAlarm(alarms []spec.Alarm, e *instance) []spec.Alarm {
	if agent, ok := e.agent.(spec.Alarmer); ok {
		if alarm := agent.Alarm(); alarm.State != spec.Normal {
			alarm.Key = e.keyText()
			return append(alarms, alarm)
		}
	}
	return alarms
}

// scan visits one slice of the instances. It begins with an empty cursor, and returns one at the end.
//
// Between slices, keys come and go and the table grows, which moves the others. So a slice is not a range of buckets, but
// the keys whose hash led into that range when the scan began. A key that is there throughout is visited exactly once.
func (t *table) scan(cursor []byte, visit func(*instance)) (next []byte, err error) {
	size, from := uint64(len(t.buckets)), uint64(0)
	if len(cursor) > 0 {
		r := wire.Reader{Data: cursor}
		id := r.Uint()
		size, from = r.Uint(), r.Uint()
		if r.Err != nil || id != t.id || from >= size || uint64(len(t.buckets))%size != 0 {
			return nil, errCursor
		}
	}
	to, mask := min(from+sliceBuckets, size), uint64(len(t.buckets)-1)
	for base := uint64(0); base <= mask; base += size {
		for i := base + from; i < base+to || t.buckets[i&mask].instance != nil; i++ {
			b := &t.buckets[i&mask]
			if home := i - (i-b.hash)&mask; b.instance != nil && home >= base+from && home < base+to {
				visit(b.instance)
			}
		}
	}
	if to == size {
		return nil, nil
	}
	return binary.AppendUvarint(binary.AppendUvarint(binary.AppendUvarint(nil, t.id), size), to), nil
}
