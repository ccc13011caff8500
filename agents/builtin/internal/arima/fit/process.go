package fit

import "math"

// A vector has room for the longest state, and for a zero after it.
type vector [maxLag + 2]float64

// A process is a stationary, invertible ARMA process whose shocks e have variance 1:
//
//	w[t] = ar[0] w[t-1] + ar[1] w[t-2] + … + e[t] + ma[0] e[t-1] + ma[1] e[t-2] + …
//
// Element i of its state is the part of w[t+i] that is due to e[t] and to values and shocks before t.
type process struct {
	p, q   int
	ar, ma vector
	// partials are the partial autocorrelations of the autoregressive part.
	partials vector
}

// edge keeps the roots of both polynomials off the unit circle.
const edge = 1 - 1e-8

// processAt maps any point to a process, by way of partial autocorrelations. The first p coordinates
// are autoregressive. The likelihood of a series that was differenced too often peaks at the edge of
// invertibility, so the others go through a sine, which gets there in a finite step.
func processAt(x []float64, p int) process {
	m := process{p: p, q: len(x) - p}
	for i := range m.p {
		m.partials[i] = edge * math.Tanh(x[i])
		m.ar.extend(i, m.partials[i])
	}
	for i := range m.q {
		m.ma.extend(i, -edge*math.Sin(x[p+i]))
	}
	for i := range m.q {
		m.ma[i] = -m.ma[i]
	}
	return m
}

// extend is a step of the Durbin-Levinson recursion: it turns n autoregressive coefficients into n+1.
func (v *vector) extend(n int, partial float64) {
	old := *v
	for i := range n {
		v[i] -= partial * old[n-1-i]
	}
	v[n] = partial
}

// size is the length of the state.
func (m *process) size() int { return max(m.p, m.q+1) }

// shock returns what a shock of 1 adds to the state.
func (m *process) shock() vector {
	v := vector{1}
	copy(v[1:], m.ma[:])
	return v
}

// autocovariances returns those of lags 0 to size. It finds them for the autoregressive part alone,
// which needs no system of equations, and then applies the moving average.
func (m *process) autocovariances() (gamma vector) {
	var pure [2*maxLag + 2]float64
	var ar vector
	unexplained := 1.0
	for _, partial := range m.partials[:m.p] {
		unexplained /= (1 - partial) * (1 + partial)
	}
	pure[0] = unexplained
	for lag := 1; lag <= m.size()+m.q; lag++ {
		for i := range min(lag-1, m.p) {
			pure[lag] += ar[i] * pure[lag-1-i]
		}
		if lag <= m.p {
			partial := m.partials[lag-1]
			pure[lag] += partial * unexplained
			unexplained *= (1 - partial) * (1 + partial)
			ar.extend(lag-1, partial)
		}
	}
	shock := m.shock()
	for lag := range m.size() + 1 {
		for i := range m.q + 1 {
			for j := range m.q + 1 {
				gamma[lag] += shock[i] * shock[j] * pure[max(lag+i-j, j-i-lag)]
			}
		}
	}
	return gamma
}

// stateCovariance returns the upper triangle of the state's stationary covariance.
func (m *process) stateCovariance() (c [len(vector{})]vector) {
	size, gamma, shock := m.size(), m.autocovariances(), m.shock()
	response := shock // of w[t+i] to e[t]
	for i := range size {
		for j := range i {
			response[i] += m.ar[j] * response[i-1-j]
		}
	}
	for i := range size {
		for j := i; j < size; j++ {
			c[0][i] += m.ar[j]*gamma[j-i+1] + shock[j]*response[j-i]
		}
	}
	for i := size - 1; i > 0; i-- {
		for j := i; j < size; j++ {
			c[i][j] = c[i+1][j+1] + m.ar[i]*m.ar[j]*c[0][0] + m.ar[i]*c[0][j+1] + m.ar[j]*c[0][i+1] + shock[i]*shock[j]
		}
	}
	return c
}
