package modbus

import (
	"cmp"
	"sync"
	"time"

	"github.com/simonvetter/modbus"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/wakeup"
)

// probeInterval is how often an idle sender makes sure that its connection is still there.
const probeInterval = time.Second

// A sender writes the latest value of each register from a goroutine of its own, so that a slow
// device never builds up a backlog of steps.
type sender struct {
	device    *device
	registers []register
	env       agents.Env
	work      wakeup.Signal
	done      chan struct{}

	mu    sync.Mutex
	slots []slot
}

type slot struct {
	words [2]uint16
	// filled tells that there is a value, and due that the device has yet to get it.
	filled, due bool
}

func startSender(d *device, registers []register, env agents.Env) *sender {
	s := &sender{
		device: d, registers: registers, env: env, slots: make([]slot, len(registers)),
		work: wakeup.New(), done: make(chan struct{}),
	}
	go s.run()
	return s
}

// set has a value sent if it is new, or if repeat is true. A value that it overtakes is dropped.
func (s *sender) set(i int, words [2]uint16, repeat bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	old := s.slots[i]
	if old.filled && old.words == words && (old.due || !repeat) {
		return
	}
	if old.due {
		s.env.Drop(1)
	}
	s.slots[i] = slot{words, true, true}
	s.work.Raise()
}

func (s *sender) withdraw(i int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.slots[i].due {
		s.env.Drop(1)
	}
	s.slots[i] = slot{}
}

// stop makes a last attempt, and returns the number of values that are still due.
func (s *sender) stop() int {
	close(s.work)
	<-s.done
	return s.due()
}

func (s *sender) run() {
	defer close(s.done)
	defer s.device.disconnect()
	timer := time.NewTimer(probeInterval)
	defer timer.Stop()
	for open := true; open; {
		select {
		case _, open = <-s.work:
		case <-timer.C:
		}
		if !open {
			if s.due() == 0 {
				return
			}
			s.device.failedAt = time.Time{} // the last attempt need not wait its turn
		}
		err := s.send()
		s.env.Outage(err)
		if timer.Reset(probeInterval); lost(err) {
			timer.Reset(retryPause)
		}
	}
}

// send writes what is due. It reads instead if nothing is, since to repeat a write might repeat a command.
func (s *sender) send() error {
	var refusal error
	known := s.device.connections
	err := s.device.do(func(client *modbus.ModbusClient) error {
		if s.device.connections != known {
			s.renew() // the device may have restarted
		}
		if s.due() == 0 {
			_, err := readWords(client, s.registers[0].table, s.registers[0].address, s.registers[0].format.words)
			return err
		}
		for i := range s.registers {
			err := s.sendSlot(client, i)
			if lost(err) {
				return err
			}
			refusal = cmp.Or(refusal, s.device.describe(err, &s.registers[i]))
		}
		return nil
	})
	if lost(err) {
		return s.device.describe(err, nil)
	}
	return refusal
}

func (s *sender) sendSlot(client *modbus.ModbusClient, i int) error {
	s.mu.Lock()
	taken := s.slots[i]
	s.slots[i].due = false
	s.mu.Unlock()
	if !taken.due {
		return nil
	}
	err := writeWords(client, &s.registers[i], taken.words)
	if err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.slots[i].due = s.slots[i].filled
	}
	return err
}

func (s *sender) renew() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range s.slots {
		s.slots[i].due = s.slots[i].filled
	}
}

func (s *sender) due() (n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, slot := range s.slots {
		if slot.due {
			n++
		}
	}
	return n
}
