package main

import (
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

// seaLevel is the inlet pressure of the linear models, in kPa.
const seaLevel = 100.56

// A point is the engine's linear model around a steady state. With x the spool speeds and u the
// fuel flow, each less its steady value, dx/dt = a x + b u.
type point struct {
	thrust, fuel, lp, hp float64
	a                    [2][2]float64
	b                    [2]float64
}

// points run from idle to full thrust. They come from the development repository of NASA's TTECTrA
// tool, jcchin/TTECTrA_dev.
var points = []point{
	{6600, 0.404745, 2362.01, 11879.4, [2][2]float64{{-3.93451, 2.40822}, {1.33625, -6.694}}, [2]float64{5277.72, 14961}},
	{14200, 0.762356, 3255.55, 12708, [2][2]float64{{-5.50507, 2.98617}, {2.46444, -9.81274}}, [2]float64{4608.66, 13709.5}},
	{21800, 1.18788, 3927.53, 13356.8, [2][2]float64{{-6.89836, 3.93515}, {5.40857, -15.6917}}, [2]float64{4317.82, 12450.1}},
	{29400, 1.68307, 4495.28, 13893.4, [2][2]float64{{-8.36909, 4.44226}, {7.19155, -20.0727}}, [2]float64{3974.64, 12085.8}},
	{37000, 2.24553, 4977.75, 14370.1, [2][2]float64{{-7.95228, 3.54064}, {5.42974, -19.8851}}, [2]float64{3636, 11276.8}},
}

// pointAt blends the two points around a low-pressure spool speed.
func pointAt(lp float64) point {
	i := 1
	for i < len(points)-1 && points[i].lp < lp {
		i++
	}
	p, q := points[i-1], points[i]
	w := min(max((lp-p.lp)/(q.lp-p.lp), 0), 1)
	mix := func(from, to float64) float64 { return from + w*(to-from) }
	p.thrust, p.fuel, p.lp, p.hp = mix(p.thrust, q.thrust), mix(p.fuel, q.fuel), mix(p.lp, q.lp), mix(p.hp, q.hp)
	for row := range 2 {
		p.a[row] = [2]float64{mix(p.a[row][0], q.a[row][0]), mix(p.a[row][1], q.a[row][1])}
		p.b[row] = mix(p.b[row], q.b[row])
	}
	return p
}

// Engine is a two-spool turbofan.
type Engine struct {
	Pressure float64             `param:"pressure" default:"100.56" min:"20" max:"110" doc:"Inlet pressure, in kPa."`
	Fuel     agents.In[float64]  `input:"fuel" doc:"Fuel flow, in lbm/s."`
	LP       agents.Out[float64] `output:"lp" doc:"Speed of the low-pressure spool, in rpm."`
	HP       agents.Out[float64] `output:"hp" doc:"Speed of the high-pressure spool, in rpm."`
	Thrust   agents.Out[float64] `output:"thrust" doc:"In lbf."`
	// AboveIdle holds the two speeds less their idle values, so that the zero state is idle.
	AboveIdle [2]float64 `state:"above-idle"`
}

var _ agents.Agent = (*Engine)(nil)

// Step integrates by Euler's method, a millisecond at a time, so that it stays stable over missed ticks.
func (e *Engine) Step(t agents.Tick) error {
	// At δ times the pressure, the engine acts as on 1/δ of the fuel, with δ times the acceleration.
	delta := e.Pressure / seaLevel
	for left := t.Dt; left > 0; left -= time.Millisecond {
		lp, hp := e.speeds()
		p := pointAt(lp)
		for row := range 2 {
			rate := p.a[row][0]*(lp-p.lp) + p.a[row][1]*(hp-p.hp) + p.b[row]*(e.Fuel.Get()/delta-p.fuel)
			e.AboveIdle[row] += delta * rate * min(left, time.Millisecond).Seconds()
		}
	}
	lp, hp := e.speeds()
	e.LP.Set(lp)
	e.HP.Set(hp)
	e.Thrust.Set(delta * pointAt(lp).thrust)
	return nil
}

func (e *Engine) speeds() (lp, hp float64) {
	return points[0].lp + e.AboveIdle[0], points[0].hp + e.AboveIdle[1]
}

var engine = agents.Define[Engine]("engine", "Simulates a two-spool turbofan, which starts at idle.")
