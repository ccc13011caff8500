package modbus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/silence"
)

// A device holds the parameters that both classes have, and their share of a line. One goroutine
// uses it at a time.
type device struct {
	Address   string        `param:"address" required:"true" destination:"address" doc:"The device, as host or host:port, or its serial port, as rtu:///dev/ttyUSB0 or rtu://COM3. The default TCP port is 502."`
	Unit      uint8         `param:"unit" default:"1" doc:"The unit identifier, which picks a device on a serial line or behind a gateway."`
	WordOrder string        `param:"word-order" default:"high-first" enum:"high-first low-first" doc:"Which word of a 32-bit or 64-bit value has the lowest address."`
	Timeout   time.Duration `param:"timeout" default:"1s" min:"1ms" max:"3s" doc:"How long to wait for a connection or an answer."`
	Baud      int           `param:"baud" default:"19200" min:"300" max:"4000000" doc:"The speed of a serial line, in bits a second."`
	Parity    string        `param:"parity" default:"even" enum:"even odd none" doc:"The parity of a serial line."`
	StopBits  int           `param:"stop-bits" default:"1" min:"1" max:"2" doc:"The stop bits of a serial line."`

	address address
	line    *line // nil while disconnected
	// breaks counts the line's breaks while the device has used it, of which the line had counted lineBreaks.
	breaks, lineBreaks int64
	// safeValues counts a writer's registers that have one.
	safeValues int64
	// turnTime is how long its last answered turn took, and silent tells that a later one was not answered.
	turnTime time.Duration
	silent   bool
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
	if _, serial := d.address.(serialAddress); serial && d.Unit == 0 && !s.Secret("unit") {
		errs = append(errs, agents.BadParam("unit", "on a serial line, 0 addresses all units and none answers; give the unit's own number"))
	}
	return errors.Join(errs...)
}

func (d *device) parseAddress() error {
	if port, serial := strings.CutPrefix(d.Address, "rtu://"); serial {
		if !path.IsAbs(port) && !serialNames.MatchString(port) || strings.Contains(port, "?") {
			return agents.BadParam("address", "%q is not a serial port such as rtu:///dev/ttyUSB0 or rtu://COM3", d.Address)
		}
		d.address = serialAddress{path.Clean(port), d.Baud, d.Parity, d.StopBits}
		return nil
	}
	text := strings.TrimPrefix(d.Address, "tcp://")
	if u, err := url.Parse("tcp://" + text); err == nil && u.Host == text && u.Hostname() != "" {
		strayColon := text[0] != '[' && strings.Contains(u.Hostname(), ":")
		if port, err := strconv.ParseUint(cmp.Or(u.Port(), "502"), 10, 16); err == nil && port > 0 && !strayColon {
			d.address = tcpAddress(net.JoinHostPort(strings.ToLower(u.Hostname()), strconv.Itoa(int(port))))
			return nil
		}
	}
	return agents.BadParam("address", "%q is not a host, a host and port such as plc1:502, or a serial port such as rtu:///dev/ttyUSB0", d.Address)
}

// A caller makes a request, and returns the data of its answer.
type caller func(request) ([]byte, error)

// do waits for its turn on the line, and has it to itself for the requests that use makes.
func (d *device) do(ctx context.Context, urgent bool, use func(caller) error) error {
	if d.line == nil {
		d.line = joinLine(d.address.name())
		d.lineBreaks = d.line.breaks.Load()
		d.line.safeValues.Add(d.safeValues)
	}
	turn := func(ctx context.Context) error {
		began := time.Now()
		err := use(func(r request) ([]byte, error) {
			r.unit, r.timeout, r.urgent = d.Unit, d.Timeout, urgent
			return d.line.call(ctx, d.address, &r)
		})
		switch took := time.Since(began); {
		case err == nil || refused(err):
			d.turnTime, d.silent = took, false
		case unanswered(err) || took > max(urgentWait, 2*d.turnTime):
			d.silent = true
		}
		breaks := d.line.breaks.Load()
		d.breaks, d.lineBreaks = d.breaks+breaks-d.lineBreaks, breaks
		return err
	}
	if urgent {
		return d.line.turns.takeUrgently(ctx, d.turnTime, d.silent, turn)
	}
	return d.line.turns.take(ctx, turn)
}

// readWords reads n neighbouring words or bits.
func (d *device) readWords(ctx context.Context, t table, address, n int) (words []uint16, err error) {
	err = d.do(ctx, false, func(call caller) error {
		answer, err := call(readRequest(t, address, n))
		if err == nil {
			words = unpack(t, answer, n)
		}
		return err
	})
	return words, err
}

func (d *device) disconnect() {
	if d.line != nil {
		d.line.safeValues.Add(-d.safeValues)
		d.line.leave()
		d.line = nil
	}
}

// describe names the device in the error of a request, and the register unless the whole device is out of reach.
func (d *device) describe(err error, at *register) error {
	switch {
	case err == nil:
		return nil
	case refused(err):
		return d.blame(at, err)
	case unanswered(err):
		return silence.Mark(d.blame(at, err))
	}
	return fmt.Errorf("device %s: %w", d.Address, err)
}

func (d *device) blame(r *register, err error) error {
	return fmt.Errorf("device %s: %s (%s): %w", d.Address, r.name, r, err)
}
