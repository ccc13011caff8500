package main

import (
	"math"
	"time"
)

// handStations are the stations, written by hand. Each step is named after an agent of the example.
type handStations struct {
	clock    scanClock
	stations []*handStation
	steps    []stepper
}

type scanClock struct {
	seconds float64
	now     time.Time
}

type handStation struct {
	*scanClock
	dayLevel, nightLevel, manualSpeed      handSetpoint[float64]
	automatic                              handSetpoint[bool]
	inflow, level, target, speed, integral float64
	reset, cheap, levelStale               bool
	// needed is how many pumps should run.
	needed                                       int
	rising, blind                                onDelay
	twoBeforeOne, threeBeforeOne, threeBeforeTwo bool
	pumps                                        [3]handPump
	high, unknown, newDay                        bool
	highLevel                                    handAlarm
	dayPower, nightPower                         float64
	today                                        int
	dayEnergy, nightEnergy                       handTotal
}

type handPump struct {
	station                         *handStation
	unit                            int
	fault, turning, driveStale      bool
	call, silent, ready, prime, run bool
	load, kw, percent               float64
	state                           pumpState
	tripped                         bool
	entered, running                float64
	hours                           handTotal
	stalled                         onDelay
}

type pumpState int

const (
	pumpStopped pumpState = iota
	pumpPriming
	pumpStarting
	pumpRunning
	pumpResting
	pumpTripped
)

func newHandStations(count int) *handStations {
	h := new(handStations)
	for i := range count {
		s := &handStation{scanClock: &h.clock, inflow: stationInflow(i), level: 2.3}
		s.dayLevel.set, s.nightLevel.set, s.manualSpeed.set, s.automatic.set = 2, 1, 50, true
		s.highLevel = handAlarm{x: &s.high, delay: 5 * time.Second}
		s.dayEnergy = handTotal{x: &s.dayPower, reset: &s.newDay, per: time.Hour.Seconds()}
		s.nightEnergy = handTotal{x: &s.nightPower, reset: &s.newDay, per: time.Hour.Seconds()}
		h.steps = append(h.steps, &s.dayLevel, &s.nightLevel, &s.automatic, &s.manualSpeed, resetStep{s})
		for j := range s.pumps {
			s.pumps[j] = handPump{station: s, unit: j + 1}
			h.steps = append(h.steps, driveStep{&s.pumps[j]})
		}
		h.steps = append(h.steps, levelStep{s}, cheapStep{s}, targetStep{s}, speedStep{s}, demandStep{s}, orderStep{s}, dutyStep{s})
		for j := range s.pumps {
			p := &s.pumps[j]
			p.hours = handTotal{x: &p.running, per: 1}
			h.steps = append(h.steps, sequenceStep{p}, statusStep{p}, &p.hours, commandStep{p},
				&handAlarm{x: &p.tripped}, &handAlarm{x: &p.silent, delay: 3 * time.Second})
		}
		h.steps = append(h.steps, wellStep{s}, &s.highLevel, &handAlarm{x: &s.unknown, delay: 3 * time.Second},
			powerStep{s}, calendarStep{s}, &s.dayEnergy, &s.nightEnergy)
		h.stations = append(h.stations, s)
	}
	return h
}

func (h *handStations) instant(elapsed time.Duration) {
	h.clock = scanClock{elapsed.Seconds(), stationsStart.Add(elapsed)}
	stepAll(h.steps)
}

func (h *handStations) results() (values []float64) {
	for _, s := range []*handStation{h.stations[0], h.stations[len(h.stations)-1]} {
		values = append(values, s.level, s.pumps[0].hours.value, s.pumps[2].hours.value, s.dayEnergy.last, s.nightEnergy.value, number(s.highLevel.active))
	}
	return values
}

type (
	resetStep    struct{ *handStation }
	levelStep    struct{ *handStation }
	cheapStep    struct{ *handStation }
	targetStep   struct{ *handStation }
	speedStep    struct{ *handStation }
	demandStep   struct{ *handStation }
	orderStep    struct{ *handStation }
	dutyStep     struct{ *handStation }
	wellStep     struct{ *handStation }
	powerStep    struct{ *handStation }
	calendarStep struct{ *handStation }
	driveStep    struct{ *handPump }
	sequenceStep struct{ *handPump }
	statusStep   struct{ *handPump }
	commandStep  struct{ *handPump }
)

func (s resetStep) step() { s.reset = int(s.seconds)%900 == 0 }

func (s levelStep) step() {
	rise := s.inflow*(1+math.Sin(s.seconds/300)) - 0.08*(s.pumps[0].load+s.pumps[1].load+s.pumps[2].load)
	s.level = min(max(s.level+0.5*rise, 0), 4)
}

func (s cheapStep) step() {
	hour := s.now.Hour()
	s.cheap = hour >= 22 || hour < 6
}

func (s targetStep) step() {
	s.target = s.dayLevel.value
	if s.cheap {
		s.target = s.nightLevel.value
	}
}

func (s speedStep) step() {
	const kp, ki, low, high = -60, -2, 30, 100
	e := s.target - s.level
	switch direct := kp * e; {
	case !s.automatic.value:
		s.speed = min(max(s.manualSpeed.value, low), high)
		s.integral = s.speed - direct
	case !s.levelStale:
		s.integral = min(max(s.integral+ki*e*scanSeconds, min(s.integral, low-direct)), max(s.integral, high-direct))
		s.speed = min(max(direct+s.integral, low), high)
	}
}

func (s demandStep) step() {
	for next := s.next(); next != s.needed; next = s.next() {
		s.needed, s.rising, s.blind = next, onDelay{}, onDelay{}
	}
}

func (s demandStep) next() int {
	switch {
	case s.needed == 0 && s.level > s.target+0.2, s.needed == 2 && s.level < s.target:
		return 1
	case s.needed == 1 && s.rising.held(s.level > s.target+0.6, 10*time.Second):
		return 2
	case s.needed == 1 && s.level < s.target-0.4, s.blind.held(s.levelStale, 3*time.Second):
		return 0
	}
	return s.needed
}

func (s orderStep) step() {
	if s.needed == 0 {
		one, two, three := s.pumps[0].hours.value, s.pumps[1].hours.value, s.pumps[2].hours.value
		s.twoBeforeOne, s.threeBeforeOne, s.threeBeforeTwo = two < one, three < one, three < two
	}
}

func (s dutyStep) step() {
	one, two, three, needed := &s.pumps[0], &s.pumps[1], &s.pumps[2], float64(s.needed)
	one.call = one.ready && needed > number(two.ready && s.twoBeforeOne)+number(three.ready && s.threeBeforeOne)
	two.call = two.ready && needed > number(one.ready && !s.twoBeforeOne)+number(three.ready && s.threeBeforeTwo)
	three.call = three.ready && needed > number(one.ready && !s.threeBeforeOne)+number(two.ready && !s.threeBeforeTwo)
}

func (s wellStep) step() { s.high, s.unknown = s.level > 3.5, s.levelStale }

func (s powerStep) step() {
	s.dayPower, s.nightPower = s.pumps[0].kw+s.pumps[1].kw+s.pumps[2].kw, 0
	if s.cheap {
		s.dayPower, s.nightPower = 0, s.dayPower
	}
}

func (s calendarStep) step() {
	year, month, day := s.now.Date()
	today := year*10000 + int(month)*100 + day
	s.today, s.newDay = today, today != s.today
}

func (p driveStep) step() {
	p.fault = int(p.station.seconds)%3600 == 700*p.unit
	p.turning, p.load = p.run && !p.fault, 0
	if p.turning {
		p.load = p.percent / 100
	}
	p.kw = 22 * p.load * p.load * p.load
}

func (p sequenceStep) step() {
	for next := p.next(); next != p.state; next = p.next() {
		p.state, p.entered, p.stalled = next, p.station.seconds, onDelay{}
	}
	p.running, p.tripped = number(p.state == pumpRunning), p.state == pumpTripped
}

func (p sequenceStep) next() pumpState {
	switch state, stay := p.state, p.station.seconds-p.entered; {
	case p.fault:
		return pumpTripped
	case state == pumpStopped && p.call:
		return pumpPriming
	case state == pumpPriming && !p.call, state == pumpResting && stay >= 10, state == pumpTripped && p.station.reset:
		return pumpStopped
	case state == pumpPriming && stay >= 2:
		return pumpStarting
	case (state == pumpStarting || state == pumpRunning) && !p.call:
		return pumpResting
	case state == pumpStarting && p.turning:
		return pumpRunning
	case state == pumpStarting && stay >= 5, state == pumpRunning && p.stalled.held(!p.turning, 2*time.Second):
		return pumpTripped
	}
	return p.state
}

func (p statusStep) step() { p.silent, p.ready = p.driveStale, !p.tripped && !p.driveStale }

func (p commandStep) step() {
	p.prime, p.run, p.percent = p.state == pumpPriming, p.state == pumpStarting || p.state == pumpRunning, 0
	if p.run {
		p.percent = p.station.speed
	}
}

type handSetpoint[T any] struct{ set, value T }

func (s *handSetpoint[T]) step() { s.value = s.set }

// An onDelay counts the scans for which a condition has been true.
type onDelay struct{ scans time.Duration }

func (d *onDelay) held(condition bool, delay time.Duration) bool {
	if !condition {
		d.scans = 0
		return false
	}
	d.scans++
	return (d.scans-1)*scanPeriod >= delay
}

type handAlarm struct {
	x                      *bool
	delay                  time.Duration
	timer                  onDelay
	active, unacknowledged bool
}

func (a *handAlarm) step() {
	active := a.timer.held(*a.x, a.delay)
	a.active, a.unacknowledged = active, a.unacknowledged || active && !a.active
}

type handTotal struct {
	x                      *float64
	reset                  *bool
	per, rate, value, last float64
}

func (t *handTotal) step() {
	t.value += t.rate * scanSeconds / t.per
	t.rate = *t.x
	if t.reset != nil && *t.reset {
		t.last, t.value = t.value, 0
	}
}
