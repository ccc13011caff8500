package main

import (
	"fmt"
	"math"
	"strings"
	"time"
)

const (
	loopCount  = 125
	loopPeriod = 10 * time.Millisecond
	loopWindow = 50
)

func controlLoops(b *bench) error {
	return mix{
		about: fmt.Sprint(loopCount, " control loops of 8 agents"), period: loopPeriod, instants: sized(b, 100_000, 5_000), limit: 3,
		model: func(last time.Duration) string {
			return model("loops", loopsOf(0, loopCount), loopResults(last, 0, loopCount-1))
		},
		byHand: func() handWritten { return newHandLoops(loopCount) },
	}.measure(b)
}

func loopFrequency(loop int) float64 { return 0.05 + 0.001*float64(loop) }

// loopsOf returns the control loops with the numbers from first up to end. In each, a controller makes a spring follow a sine.
func loopsOf(first, end int) string {
	var text strings.Builder
	for i := first; i < end; i++ {
		name := func(stem string) string { return fmt.Sprint(stem, i) }
		measured := fmt.Sprintf(`<input name=%q attribute="value" as="measured" delay="true" initial="0"/>`, name("smooth"))
		text.WriteString(agent(name("target"), "sine", loopPeriod, parameter("frequency", fmt.Sprint(loopFrequency(i)))) +
			agent(name("pid"), "pid", 0, input(name("target"), "value", "setpoint"), measured,
				parameter("kp", "2"), parameter("ki", "0.5"), parameter("kd", "0.05")) +
			agent(name("valve"), "expr", 0, input(name("pid"), "value", "u"), parameter("value", "clamp(u, -2.0, 2.0)")) +
			agent(name("plant"), "statespace", 0, input(name("valve"), "value", "u"),
				parameter("a", "0 1; -4 -3"), parameter("b", "0; 4"), parameter("c", "1 0")) +
			agent(name("sensor"), "expr", 0, input(name("plant"), "y0", "y"), input(name("target"), "value", "r"), parameter("value", "y + 0.01 * r")) +
			agent(name("smooth"), "ewma", 0, input(name("sensor"), "value", "x")) +
			agent(name("recent"), "window", 0, input(name("smooth"), "value", "x"), parameter("size", fmt.Sprint(loopWindow))) +
			agent(name("high"), "threshold", 0, input(name("recent"), "mean", "x"), parameter("above", "0.2"), parameter("hysteresis", "0.05")))
	}
	return text.String()
}

// loopResults is the sink for some of the loops.
func loopResults(last time.Duration, loops ...int) string {
	var inputs []string
	for _, i := range loops {
		inputs = append(inputs, input(fmt.Sprint("recent", i), "mean", fmt.Sprint("mean", i)), input(fmt.Sprint("high", i), "active", fmt.Sprint("high", i)))
	}
	return resultSink(last, inputs...)
}

// handLoops are the loops, written by hand.
type handLoops struct {
	seconds float64
	steps   []stepper
	means   []*handWindow
	alarms  []*handThreshold
}

func newHandLoops(n int) *handLoops {
	h := new(handLoops)
	for i := range n {
		smooth := new(handEWMA)
		target := &handSine{seconds: &h.seconds, frequency: loopFrequency(i)}
		pid := &handPID{setpoint: &target.value, measured: &smooth.value, kp: 2, ki: 0.5, kd: 0.05, dt: loopPeriod.Seconds()}
		valve := &handClamp{u: &pid.value}
		plant := newHandSpring(&valve.value, loopPeriod.Seconds())
		sensor := &handSensor{y: &plant.x[0], r: &target.value}
		recent := &handWindow{x: &smooth.value}
		high := &handThreshold{x: &recent.mean, above: 0.2, hysteresis: 0.05}
		smooth.x, smooth.alpha = &sensor.value, 0.2
		h.steps = append(h.steps, target, pid, valve, plant, sensor, smooth, recent, high)
		h.means, h.alarms = append(h.means, recent), append(h.alarms, high)
	}
	return h
}

func (h *handLoops) instant(elapsed time.Duration) {
	h.seconds = elapsed.Seconds()
	stepAll(h.steps)
}

func (h *handLoops) results() (values []float64) {
	for _, i := range []int{0, len(h.means) - 1} {
		values = append(values, h.means[i].mean, number(h.alarms[i].active))
	}
	return values
}

func number(truth bool) float64 {
	if truth {
		return 1
	}
	return 0
}

type handSine struct {
	seconds          *float64
	frequency, value float64
}

func (s *handSine) step() {
	cycles := s.frequency * *s.seconds
	s.value = math.Sin(2 * math.Pi * (cycles - math.Floor(cycles)))
}

type handPID struct {
	setpoint, measured    *float64
	kp, ki, kd, dt        float64
	integral, last, value float64
	started               bool
}

func (p *handPID) step() {
	measured := *p.measured
	e, slope := *p.setpoint-measured, 0.0
	if p.started {
		slope = (measured - p.last) / p.dt
		p.integral += p.ki * e * p.dt
	}
	p.last, p.started, p.value = measured, true, p.kp*e-p.kd*slope+p.integral
}

type handClamp struct {
	u     *float64
	value float64
}

func (c *handClamp) step() { c.value = min(max(*c.u, -2), 2) }

type handSpring struct {
	u    *float64
	held float64
	x    [2]float64
	// over takes the state and the input to the state one period later.
	over [2][3]float64
}

// newHandSpring sums the series of the exponential of the system's matrix.
func newHandSpring(u *float64, dt float64) *handSpring {
	system := [3][3]float64{{0, 1, 0}, {-4, -3, 4}}
	term := [2][3]float64{{1, 0, 0}, {0, 1, 0}}
	s := &handSpring{u: u, over: term}
	for n := 1.0; n < 12; n++ {
		for i, row := range term {
			for j := range row {
				term[i][j] = (row[0]*system[0][j] + row[1]*system[1][j]) * dt / n
				s.over[i][j] += term[i][j]
			}
		}
	}
	return s
}

func (s *handSpring) step() {
	a, b := &s.over[0], &s.over[1]
	s.x[0], s.x[1] = a[0]*s.x[0]+a[1]*s.x[1]+a[2]*s.held, b[0]*s.x[0]+b[1]*s.x[1]+b[2]*s.held
	s.held = *s.u
}

type handSensor struct {
	y, r  *float64
	value float64
}

func (s *handSensor) step() { s.value = *s.y + 0.01**s.r }

type handEWMA struct {
	x            *float64
	alpha, value float64
	started      bool
}

func (e *handEWMA) step() {
	if e.started {
		e.value += e.alpha * (*e.x - e.value)
	} else {
		e.value, e.started = *e.x, true
	}
}

type handWindow struct {
	x           *float64
	ring        [loopWindow]float64
	next, count int
	sum, mean   float64
}

func (w *handWindow) step() {
	w.sum += *w.x - w.ring[w.next]
	w.ring[w.next] = *w.x
	w.next, w.count = (w.next+1)%loopWindow, min(w.count+1, loopWindow)
	w.mean = w.sum / float64(w.count)
}

type handThreshold struct {
	x                 *float64
	above, hysteresis float64
	active            bool
}

func (t *handThreshold) step() {
	limit := t.above
	if t.active {
		limit -= t.hysteresis
	}
	t.active = *t.x > limit
}
