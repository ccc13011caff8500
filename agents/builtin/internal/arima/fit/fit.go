// Package fit estimates ARIMA models by exact Gaussian maximum likelihood, and forecasts with them.
package fit

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// rounding is the spread, relative to the greatest value, below which a series counts as constant.
const rounding = 1e-14

// A Series is values that have been checked, ready for models of any order.
type Series struct {
	// values are below 1 in size, so that no square overflows. The real ones are 2^exponent times these.
	values   []float64
	exponent int
}

// NewSeries copies the values. It refuses those that no model can fit.
func NewSeries(values []float64) (Series, error) {
	if len(values) == 0 {
		return Series{}, errors.New("the series is empty")
	}
	for i, v := range values {
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return Series{}, fmt.Errorf("value %d of the series' %d is %v", i+1, len(values), v)
		}
	}
	s := Series{values: make([]float64, len(values))}
	_, s.exponent = math.Frexp(floats.Norm(values, math.Inf(1)))
	for i, v := range values {
		s.values[i] = math.Ldexp(v, -s.exponent)
	}
	if len(values) > 1 && constant(s.values) {
		return Series{}, fmt.Errorf("the series is constant: all %d values are %v", len(values), values[0])
	}
	return s, nil
}

func constant(w []float64) bool { return floats.Max(w)-floats.Min(w) < rounding }

// A Model is a fitted ARIMA model. With w as the series after D differences, less Mean,
//
//	w[t] = AR[0] w[t-1] + … + e[t] + MA[0] e[t-1] + …
//
// where the shocks e are independent and normal. Mean is zero unless D is.
type Model struct {
	Order  Order
	AR, MA []float64
	// Variance is that of the shocks.
	Mean, Variance float64
	LogLik, AIC    float64

	// What follows is in the scale of Series.values.
	exponent int
	ar       vector
	estimate estimate
	// last holds the last value of the series, and then that of its differences.
	last [maxDifferences]float64
}

// Fit returns the most likely stationary and invertible model of an order. The same series always
// gives the same model.
func (s Series) Fit(o Order) (*Model, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	if need := o.D + o.parameters() + 2; len(s.values) < need {
		return nil, fmt.Errorf("the series is too short for the order %v, which needs %d values, not %d", o, need, len(s.values))
	}
	m, w := &Model{Order: o, exponent: s.exponent}, slices.Clone(s.values)
	for d := range o.D {
		m.last[d] = w[len(w)-1]
		w = floats.SubTo(make([]float64, len(w)-1), w[1:], w[:len(w)-1])
	}
	if constant(w) {
		return nil, fmt.Errorf("the series is constant once it is differenced for the order %v", o)
	}
	n, centre := float64(len(w)), 0.0
	if o.D == 0 { // a mean that dwarfs the spread would cost the sums of squares their digits
		centre = floats.Sum(w) / n
		floats.AddConst(-centre, w)
	}

	best := processAt(surface{o, w}.summit(), o.P)
	m.ar, m.estimate = best.ar, best.estimate(w, o.D == 0)
	if math.IsInf(m.estimate.logLik, 0) {
		return nil, fmt.Errorf("the series has too little noise for the order %v", o)
	}
	m.estimate.mean += centre
	m.AR, m.MA = best.ar[:o.P], best.ma[:o.Q]
	m.Mean, m.Variance = math.Ldexp(m.estimate.mean, s.exponent), math.Ldexp(m.estimate.variance, 2*s.exponent)
	m.LogLik = m.estimate.logLik - n*float64(s.exponent)*math.Ln2
	m.AIC = 2*float64(o.parameters()) - 2*m.LogLik
	return m, nil
}

// Forecast returns the expected values of the steps that follow the series.
func (m *Model) Forecast(steps int) []float64 {
	forecast, state, last := make([]float64, steps), m.estimate.state, m.last
	for t := range forecast {
		w := state[0]
		for i := range len(state) - 1 {
			state[i] = state[i+1] + m.ar[i]*w
		}
		w += m.estimate.mean
		for d := m.Order.D - 1; d >= 0; d-- {
			last[d] += w
			w = last[d]
		}
		forecast[t] = math.Ldexp(w, m.exponent)
	}
	return forecast
}
