package modbus

import (
	"fmt"
	"io"
	"log"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/simonvetter/modbus"

	"github.com/tsdlplatform/tsdl-platform/agents/agenttest"
	"github.com/tsdlplatform/tsdl-platform/internal/harness"
)

// A plc is the library's server, with 300 addresses in each table of unit 7.
type plc struct {
	t       *testing.T
	address string
	server  *modbus.ModbusServer
	// silence, while locked, keeps every request from being answered.
	silence sync.RWMutex
	// delay is how long a request takes.
	delay time.Duration

	mu       sync.Mutex
	tables   map[table]*[300]uint16
	requests []string
}

// newPLC makes a test parallel, and returns a device that is not yet plugged in.
func newPLC(t *testing.T) *plc {
	t.Parallel()
	return unpluggedPLC(t)
}

func unpluggedPLC(t *testing.T) *plc {
	p := &plc{t: t, address: harness.FreeAddress(t), tables: map[table]*[300]uint16{coil: {}, discrete: {}, holding: {}, input: {}}}
	t.Cleanup(p.unplug)
	return p
}

func (p *plc) plug() *plc {
	var err error
	p.server, err = modbus.NewServer(&modbus.ServerConfiguration{URL: "tcp://" + p.address, MaxClients: 100, Logger: log.New(io.Discard, "", 0)}, p)
	harness.Must(p.t, err)
	// A program that another test is just starting holds a copy of the last listener for a moment.
	harness.Await(p.t, "the device's port", p.server.Start)
	return p
}

func (p *plc) unplug() {
	if p.server != nil {
		_ = p.server.Stop()
	}
}

func (p *plc) options(registers string, more ...agenttest.Option) []agenttest.Option {
	return append([]agenttest.Option{
		agenttest.RealTime(), agenttest.Param("address", p.address), agenttest.Param("unit", "7"),
		agenttest.Param("timeout", "3s"), agenttest.Param("registers", registers),
	}, more...)
}

func (p *plc) set(t table, address int, words ...uint16) {
	p.mu.Lock()
	defer p.mu.Unlock()
	copy(p.tables[t][address:], words)
}

func (p *plc) await(t table, address int, words ...uint16) {
	p.t.Helper()
	eventually(p.t, fmt.Sprintf("%s %d to hold %v", t, address, words), func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		return slices.Equal(p.tables[t][address:address+len(words)], words)
	})
}

// history returns and forgets the requests so far.
func (p *plc) history() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	requests := p.requests
	p.requests = nil
	return requests
}

func (p *plc) handle(unit uint8, t table, address, n uint16, written []uint16) ([]uint16, error) {
	time.Sleep(p.delay)
	p.silence.RLock()
	defer p.silence.RUnlock()
	p.mu.Lock()
	defer p.mu.Unlock()
	if unit != 7 || int(address)+int(n) > len(p.tables[t]) {
		return nil, modbus.ErrIllegalDataAddress
	}
	if len(written) > 0 {
		p.requests = append(p.requests, fmt.Sprintf("write %s %d %v", t, address, written))
	} else {
		p.requests = append(p.requests, fmt.Sprintf("read %s %d+%d", t, address, n))
	}
	copy(p.tables[t][address:], written)
	return slices.Clone(p.tables[t][address : address+n]), nil
}

func (p *plc) handleBits(unit uint8, t table, address, n uint16, written []bool) (bits []bool, err error) {
	var words []uint16
	for _, bit := range written {
		words = append(words, map[bool]uint16{true: 1}[bit])
	}
	words, err = p.handle(unit, t, address, n, words)
	for _, word := range words {
		bits = append(bits, word != 0)
	}
	return bits, err
}

func (p *plc) HandleCoils(r *modbus.CoilsRequest) ([]bool, error) {
	return p.handleBits(r.UnitId, coil, r.Addr, r.Quantity, r.Args)
}

func (p *plc) HandleDiscreteInputs(r *modbus.DiscreteInputsRequest) ([]bool, error) {
	return p.handleBits(r.UnitId, discrete, r.Addr, r.Quantity, nil)
}

func (p *plc) HandleHoldingRegisters(r *modbus.HoldingRegistersRequest) ([]uint16, error) {
	return p.handle(r.UnitId, holding, r.Addr, r.Quantity, r.Args)
}

func (p *plc) HandleInputRegisters(r *modbus.InputRegistersRequest) ([]uint16, error) {
	return p.handle(r.UnitId, input, r.Addr, r.Quantity, nil)
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}
