package keyed

import (
	"reflect"
	"unsafe"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/state"
)

// A block is one piece of memory for an instance, its agent and its slots. Apart, each would cost a sample a miss of the cache.
type block struct {
	typ   reflect.Type
	slots int
	// These are in bytes. There is no room for an agent that all instances share, or that only its class can make.
	slotsAt, agentAt, agentSize uintptr
}

func (g *group) newBlock() block {
	fields := []reflect.StructField{
		{Name: "Instance", Type: reflect.TypeFor[instance]()},
		{Name: "Agent", Type: g.agentType},
		{Name: "Slots", Type: reflect.ArrayOf(len(g.slots), reflect.TypeFor[slot]())},
	}
	if g.formulas || g.preset {
		fields[1].Type = reflect.TypeFor[struct{}]()
	}
	typ := reflect.StructOf(fields)
	return block{typ: typ, slots: len(g.slots), slotsAt: typ.Field(2).Offset, agentAt: typ.Field(1).Offset, agentSize: fields[1].Type.Size()}
}

func (b *block) allocate() *instance {
	start := reflect.New(b.typ).UnsafePointer()
	e := (*instance)(start)
	if b.slots > 0 {
		e.slots = unsafe.Slice((*slot)(unsafe.Add(start, b.slotsAt)), b.slots)
	}
	return e
}

// newAgent makes an instance's next agent, if possible in its block.
func (g *group) newAgent(e *instance) (agents.Agent, *state.Kept, error) {
	if g.block.agentSize > 0 {
		agent, _ := reflect.TypeAssert[agents.Agent](reflect.NewAt(g.agentType, unsafe.Add(unsafe.Pointer(e), g.block.agentAt)))
		if e.flags&housed == 0 || g.prototype.Erase(agent) {
			e.flags |= housed
			return g.prototype.MakeAgent(agent, e.restore)
		}
	}
	return g.prototype.NewAgent(e.restore)
}
