package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

const fleetSize = 20_000

func keyedFleet(b *bench) error {
	devices := sized(b, fleetSize, 500)
	return mix{
		about: grouped(devices) + " devices in no order, through 5 keyed agents", period: time.Millisecond, instants: sized(b, 2_000_000, 40_000), limit: 4,
		model:  func(last time.Duration) string { return fleetModel(devices, last) },
		byHand: func() handWritten { return newHandFleet(devices) },
	}.measure(b)
}

// fleetModel counts how often a room gets warmer than it has lately been. Each millisecond, a hash of the time picks the room that reports.
func fleetModel(devices int, last time.Duration) string {
	return model("fleet",
		agent("rooms", "expr", time.Millisecond, parameter("n", "int(t * 1000 + 0.5)"), parameter("hash", "n * n % 1000003 * 7919 + n"),
			parameter("id", fmt.Sprintf(`"room-" + string(hash %% %d)`, devices)), parameter("raw", "hash % 1021")),
		keyedAgent("celsius", "expr", 0, "rooms", "raw", parameter("value", "x * 0.0107 - 2")),
		keyedAgent("smooth", "ewma", 0, "celsius", "value"),
		keyedAgent("usual", "window", 0, "celsius", "value", parameter("size", fmt.Sprint(loopWindow))),
		keyedAgent("rise", "expr", 0, "smooth", "value", input("usual", "mean", "mean"), parameter("value", "x - mean")),
		keyedAgent("warm", "threshold", 0, "rise", "value", parameter("above", "2"), parameter("hysteresis", "0.5")),
		agent("alarms", "total", 0, input("warm", "event", "x"), parameter("mode", "sum")),
		resultSink(last, input("rise", "value", "rise"), input("alarms", "value", "alarms")))
}

// keyedAgent takes the key from the producer of its first input. It has no shards if their number is zero.
func keyedAgent(name, class string, shards int, producer, attribute string, body ...string) string {
	options := ` key="id"`
	if shards > 0 {
		options += fmt.Sprintf(` shards="%d"`, shards)
	}
	text := agent(name, class, 0, input(producer, "id", "id"), input(producer, attribute, "x"), strings.Join(body, ""))
	return strings.Replace(text, " class=", options+" class=", 1)
}

// A handFleet is the fleet, written by hand.
type handFleet struct {
	source stepper
	report handReport
	rooms  map[string]*handRoom
	latest *handRoom
	alarms float64
}

type handRoom struct {
	celsius handCelsius
	smooth  handEWMA
	usual   handWindow
	rise    handDifference
	warm    handThreshold
	steps   [5]stepper
}

func newHandFleet(devices int) *handFleet {
	h := &handFleet{report: handReport{devices: int64(devices)}, rooms: map[string]*handRoom{}}
	h.source = &h.report
	return h
}

func newHandRoom(raw *int64) *handRoom {
	r := new(handRoom)
	r.celsius.raw = raw
	r.smooth = handEWMA{x: &r.celsius.value, alpha: 0.2}
	r.usual.x = &r.celsius.value
	r.rise = handDifference{a: &r.smooth.value, b: &r.usual.mean}
	r.warm = handThreshold{x: &r.rise.value, above: 2, hysteresis: 0.5}
	r.steps = [...]stepper{&r.celsius, &r.smooth, &r.usual, &r.rise, &r.warm}
	return r
}

func (h *handFleet) instant(elapsed time.Duration) {
	h.report.n = elapsed.Milliseconds()
	h.source.step()
	room := h.rooms[h.report.id]
	if room == nil {
		room = newHandRoom(&h.report.raw)
		h.rooms[h.report.id] = room
	}
	wasWarm := room.warm.active
	stepAll(room.steps[:])
	if room.warm.active && !wasWarm {
		h.alarms++
	}
	h.latest = room
}

func (h *handFleet) results() []float64 { return []float64{h.latest.rise.value, h.alarms} }

type handReport struct {
	devices, n, raw int64
	id              string
}

func (r *handReport) step() {
	hash := r.n*r.n%1000003*7919 + r.n
	r.id, r.raw = "room-"+strconv.FormatInt(hash%r.devices, 10), hash%1021
}

type handCelsius struct {
	raw   *int64
	value float64
}

func (c *handCelsius) step() { c.value = float64(*c.raw)*0.0107 - 2 }

type handDifference struct {
	a, b  *float64
	value float64
}

func (d *handDifference) step() { d.value = *d.a - *d.b }
