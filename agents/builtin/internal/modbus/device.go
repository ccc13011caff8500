package modbus

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/simonvetter/modbus"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

// retryPause is the least time between two attempts on a device that has failed.
const retryPause = 250 * time.Millisecond

// A device holds the parameters that both classes have, and their connection. One goroutine uses
// it at a time.
type device struct {
	Address   string        `param:"address" required:"true" doc:"The device, as host or host:port. The default port is 502."`
	Unit      uint8         `param:"unit" default:"1" doc:"The unit identifier, which picks a device behind a gateway."`
	WordOrder string        `param:"word-order" default:"high-first" enum:"high-first low-first" doc:"Which half of a 32-bit value has the lower address."`
	Timeout   time.Duration `param:"timeout" default:"1s" min:"1ms" max:"3s" doc:"How long to wait for a connection or an answer."`

	hostPort string
	client   *modbus.ModbusClient // nil while disconnected
	dial     *dial                // the attempt under way, if any
	// connections counts the connections that have been opened.
	connections int
	failure     error
	failedAt    time.Time
}

// A dial is an attempt to connect. The library cannot cancel one, and ends it after five seconds.
type dial struct {
	client    *modbus.ModbusClient
	result    chan error
	abandoned chan struct{}
}

func (d *device) check(s *agents.Shape) error {
	var errs []error
	if s.Virtual {
		errs = append(errs, errors.New("a Modbus device can be used only in real time"))
	}
	if s.Secret("registers") {
		errs = append(errs, agents.BadParam("registers", "it cannot come from the environment"))
	}
	if !s.Secret("address") {
		errs = append(errs, d.parseAddress())
	}
	return errors.Join(errs...)
}

func (d *device) parseAddress() error {
	text := strings.TrimPrefix(d.Address, "tcp://")
	if u, err := url.Parse("tcp://" + text); err == nil && u.Host == text && u.Hostname() != "" {
		port := cmp.Or(u.Port(), "502")
		strayColon := text[0] != '[' && strings.Contains(u.Hostname(), ":")
		if n, err := strconv.ParseUint(port, 10, 16); err == nil && n > 0 && !strayColon {
			d.hostPort = net.JoinHostPort(u.Hostname(), port)
			return nil
		}
	}
	return agents.BadParam("address", "%q is not a host, or a host and port such as plc1:502", d.Address)
}

// do makes a request, and connects first if need be. Since devices hang up on idle clients, a
// request that finds an old connection broken is repeated on a new one.
func (d *device) do(request func(*modbus.ModbusClient) error) error {
	if d.client == nil && time.Since(d.failedAt) < retryPause {
		return d.failure
	}
	old := d.client != nil
	err := d.try(request)
	if old && lost(err) && !errors.Is(err, modbus.ErrRequestTimedOut) {
		err = d.try(request)
	}
	if lost(err) {
		d.failure, d.failedAt = err, time.Now()
	}
	return err
}

func (d *device) try(request func(*modbus.ModbusClient) error) error {
	if d.client == nil {
		if err := d.connect(); err != nil {
			return err
		}
	}
	err := request(d.client)
	if lost(err) {
		d.disconnect()
	}
	return err
}

func (d *device) connect() error {
	if d.dial == nil {
		client, err := modbus.NewClient(&modbus.ClientConfiguration{
			URL: "tcp://" + d.hostPort, Timeout: d.Timeout, Logger: log.New(io.Discard, "", 0),
		})
		if err != nil {
			return err
		}
		d.dial = &dial{client, make(chan error), make(chan struct{})}
		go d.dial.run()
	}
	select {
	case err := <-d.dial.result:
		client := d.dial.client
		if d.dial = nil; err != nil {
			return err
		}
		d.client = client
		d.connections++
		return client.SetUnitId(d.Unit)
	case <-time.After(d.Timeout):
		return fmt.Errorf("no connection within %s", d.Timeout)
	}
}

func (d *dial) run() {
	select {
	case d.result <- d.client.Open():
	case <-d.abandoned:
		d.client.Close()
	}
}

func (d *device) disconnect() {
	if d.dial != nil {
		close(d.dial.abandoned)
	}
	if d.client != nil {
		d.client.Close()
	}
	d.client, d.dial = nil, nil
}

// describe names the device in an error, and the register if the device has refused just that.
func (d *device) describe(err error, at *register) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, io.EOF):
		return fmt.Errorf("device %s: it hung up", d.Address)
	case lost(err):
		return fmt.Errorf("device %s: %w", d.Address, err)
	}
	return fmt.Errorf("device %s: %s (%s): %w", d.Address, at.name, at, err)
}

// refusals are a device's answers to a request that it cannot carry out.
var refusals = []modbus.Error{
	modbus.ErrIllegalFunction, modbus.ErrIllegalDataAddress, modbus.ErrIllegalDataValue,
	modbus.ErrServerDeviceFailure, modbus.ErrAcknowledge, modbus.ErrServerDeviceBusy, modbus.ErrMemoryParityError,
}

// lost reports whether an error means that the device is out of reach.
func lost(err error) bool {
	answer, _ := errors.AsType[modbus.Error](err)
	return err != nil && !slices.Contains(refusals, answer)
}

// readWords reads n neighbouring words or bits.
func readWords(client *modbus.ModbusClient, t table, address, n int) ([]uint16, error) {
	read := client.ReadCoils
	switch t {
	case holding:
		return client.ReadRegisters(uint16(address), uint16(n), modbus.HOLDING_REGISTER)
	case input:
		return client.ReadRegisters(uint16(address), uint16(n), modbus.INPUT_REGISTER)
	case discrete:
		read = client.ReadDiscreteInputs
	}
	bits, err := read(uint16(address), uint16(n))
	words := make([]uint16, len(bits))
	for i, bit := range bits {
		words[i] = bitWord(bit)
	}
	return words, err
}

func writeWords(client *modbus.ModbusClient, r *register, words [2]uint16) error {
	switch {
	case r.table == coil:
		return client.WriteCoil(uint16(r.address), words[0] != 0)
	case r.format.words == 1:
		return client.WriteRegister(uint16(r.address), words[0])
	}
	return client.WriteRegisters(uint16(r.address), words[:])
}
