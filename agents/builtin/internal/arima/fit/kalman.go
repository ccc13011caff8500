package fit

import "math"

// settled is how close to 1 the variance of a prediction must be for the filter to count as converged.
const settled = 1e-12

// A filter is a Kalman filter. It is linear in the data, so filtering a series of ones alongside
// tells what any mean would have done, and the best one follows by least squares.
type filter struct {
	process
	// The predicted states, for the series and for the ones.
	state, unit vector
	// Sums of products of the standardised prediction errors: v for the series, u for the ones.
	vv, vu, uu float64
	// logDet is the logarithm of the determinant of the series' covariance.
	logDet float64
}

// An estimate is the best that one process can do for a series.
type estimate struct {
	// logLik is -Inf where rounding leaves no answer.
	logLik, mean, variance float64
	// state is that of the series less its mean, predicted for the step after the last.
	state vector
}

// estimate gives the exact Gaussian likelihood, maximised over the variance and, if asked, the mean.
func (m *process) estimate(w []float64, withMean bool) estimate {
	f := filter{process: *m}
	if rest := f.converge(w); max(m.p, m.q) <= 2 && !withMean {
		f.coastShort(rest)
	} else {
		f.coast(rest)
	}
	e, n := estimate{state: f.state}, float64(len(w))
	if withMean {
		e.mean = f.vu / f.uu
		for i := range e.state {
			e.state[i] -= e.mean * f.unit[i]
		}
	}
	e.variance = (f.vv - e.mean*f.vu) / n
	e.logLik = -(n*(math.Log(2*math.Pi*e.variance)+1) + f.logDet) / 2
	if math.IsNaN(e.logLik) || math.IsInf(e.logLik, 0) {
		e.logLik = math.Inf(-1)
	}
	return e
}

// converge runs the full filter until its gain stops changing, and returns the rest of the series.
func (f *filter) converge(w []float64) []float64 {
	size, shock, c := f.size(), f.shock(), f.stateCovariance()
	det := 1.0 // the part that is not yet in logDet, since a logarithm costs more than a step
	for len(w) > 0 {
		first := c[0]
		variance := first[0]
		if math.Abs(variance-1) < settled {
			break
		}
		if !(variance > 0.999) { // only rounding can make a prediction surer than a shock
			f.logDet = math.NaN()
			return nil
		}
		if det *= variance; det > 1e100 {
			f.logDet, det = f.logDet+math.Log(det), 1
		}
		weight := 1 / variance
		v, u := w[0]-f.state[0], 1-f.unit[0]
		f.vv += v * v * weight
		f.vu += v * u * weight
		f.uu += u * u * weight
		for i := range size {
			gain := first[i+1] * weight
			f.state[i] = f.state[i+1] + f.ar[i]*w[0] + gain*v
			f.unit[i] = f.unit[i+1] + f.ar[i] + gain*u
			for j := i; j < size; j++ {
				c[i][j] = c[i+1][j+1] - gain*first[j+1] + shock[i]*shock[j]
			}
		}
		w = w[1:]
	}
	f.logDet += math.Log(det)
	return w
}

// coast is the converged filter, whose gain is the moving average's coefficients.
func (f *filter) coast(w []float64) {
	n := max(f.p, f.q)
	vv, vu, uu, state, unit := f.vv, f.vu, f.uu, f.state[0], f.unit[0]
	for _, y := range w {
		v, u := y-state, 1-unit
		vv += v * v
		vu += v * u
		uu += u * u
		state = f.state[1] + f.ar[0]*y + f.ma[0]*v
		unit = f.unit[1] + f.ar[0] + f.ma[0]*u
		for i := 1; i < n; i++ {
			f.state[i] = f.state[i+1] + f.ar[i]*y + f.ma[i]*v
			f.unit[i] = f.unit[i+1] + f.ar[i] + f.ma[i]*u
		}
	}
	f.vv, f.vu, f.uu, f.state[0], f.unit[0] = vv, vu, uu, state, unit
}

// coastShort is coast for up to two lags and no mean, which fits in registers.
func (f *filter) coastShort(w []float64) {
	vv, s0, s1 := f.vv, f.state[0], f.state[1]
	ar0, ar1, ma0, ma1 := f.ar[0], f.ar[1], f.ma[0], f.ma[1]
	for _, y := range w {
		v := y - s0
		vv += v * v
		s0, s1 = s1+ar0*y+ma0*v, ar1*y+ma1*v
	}
	f.vv, f.state[0], f.state[1] = vv, s0, s1
}
