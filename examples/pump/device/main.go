// Device simulates a tank with a pump and an unreliable level sensor, as a Modbus TCP server.
// Input register 0 is the level in mm, and holding register 0 the pump's speed in tenths of a percent.
package main

import (
	"flag"
	"fmt"
	"log"
	"sync"
	"time"

	"github.com/simonvetter/modbus"
)

// In metres a second: the rise at the pump's full speed, and the fall at a level of 1 m.
const (
	fill  = 0.5
	drain = 0.1
)

type device struct {
	mu    sync.Mutex
	level float64
	speed uint16
	lost  bool
}

func main() {
	address := flag.String("listen", "127.0.0.1:5020", "the address to serve")
	cycle := flag.Duration("cycle", 20*time.Second, "the sensor is lost for the last quarter of each cycle")
	limit := flag.Duration("for", 0, "end after this long")
	flag.Parse()
	if *cycle < time.Second || *cycle > time.Minute {
		log.Fatal("-cycle must be from 1s to 1m")
	}
	d := new(device)
	server, err := modbus.NewServer(&modbus.ServerConfiguration{URL: "tcp://" + *address, MaxClients: 8}, d)
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		log.Fatal(err)
	}
	start, step := time.Now(), *cycle/20
	for now := range time.Tick(step) {
		elapsed := now.Sub(start)
		if *limit > 0 && elapsed > *limit {
			return
		}
		fmt.Println(d.advance(step, elapsed%*cycle >= *cycle*3/4))
	}
}

// advance moves the water, and describes the result.
func (d *device) advance(dt time.Duration, lost bool) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	speed, sensor := float64(d.speed)/10, "ok"
	d.level += (fill*speed/100 - drain*d.level) * dt.Seconds()
	if d.lost = lost; lost {
		sensor = "lost"
	}
	return fmt.Sprintf("level %.2f m, sensor %s, pump %.0f%%", d.level, sensor, speed)
}

func (d *device) HandleInputRegisters(r *modbus.InputRegistersRequest) ([]uint16, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case r.Addr != 0 || r.Quantity != 1:
		return nil, modbus.ErrIllegalDataAddress
	case d.lost:
		return nil, modbus.ErrServerDeviceFailure
	}
	return []uint16{uint16(d.level * 1000)}, nil
}

func (d *device) HandleHoldingRegisters(r *modbus.HoldingRegistersRequest) ([]uint16, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if r.Addr != 0 || r.Quantity != 1 {
		return nil, modbus.ErrIllegalDataAddress
	}
	if r.IsWrite {
		d.speed = min(r.Args[0], 1000)
	}
	return []uint16{d.speed}, nil
}

func (*device) HandleCoils(*modbus.CoilsRequest) ([]bool, error) {
	return nil, modbus.ErrIllegalFunction
}

func (*device) HandleDiscreteInputs(*modbus.DiscreteInputsRequest) ([]bool, error) {
	return nil, modbus.ErrIllegalFunction
}
