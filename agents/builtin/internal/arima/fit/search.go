package fit

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize"
)

const (
	// surveyed is how much of a long series the restarts see.
	surveyed = 2000
	// finalists is how many of their peaks are then climbed on all of it.
	finalists = 3
	// tolerance is the gain in log-likelihood that counts as none.
	tolerance = 1e-5
)

// A surface is the likelihood of a series, over the points that processAt takes.
type surface struct {
	Order
	w []float64
}

type peak struct {
	x      []float64
	logLik float64
}

func (s surface) at(x []float64) estimate {
	m := processAt(x, s.P)
	return m.estimate(s.w, s.D == 0)
}

// summit returns the highest point that it finds. A moving average can give the surface several peaks.
func (s surface) summit() []float64 {
	if s.P+s.Q == 0 {
		return nil
	}
	starts := s.restarts()
	if len(s.w) > 2*surveyed {
		peaks := surface{s.Order, s.w[len(s.w)-surveyed:]}.peaks(starts)
		starts = nil
		for _, p := range peaks[:min(len(peaks), finalists)] {
			starts = append(starts, p.x)
		}
	}
	return s.peaks(append(starts, s.yuleWalker()))[0].x
}

// peaks climbs from each start, and returns the different ends, highest first.
func (s surface) peaks(starts [][]float64) []peak {
	peaks := make([]peak, len(starts))
	for i, x := range starts {
		peaks[i] = s.climb(x)
	}
	slices.SortStableFunc(peaks, func(a, b peak) int { return cmp.Compare(b.logLik, a.logLik) })
	return slices.CompactFunc(peaks, func(a, b peak) bool { return math.Abs(a.logLik-b.logLik) < 100*tolerance })
}

// climb returns the highest point that it sees while it follows the slope.
func (s surface) climb(start []float64) peak {
	const step = 1e-5
	n := float64(len(s.w))
	best := peak{slices.Clone(start), math.Inf(-1)}
	cost := func(x []float64) float64 {
		logLik := s.at(x).logLik
		if logLik > best.logLik {
			best.logLik = logLik
			copy(best.x, x)
		}
		return -logLik / n
	}
	probe := make([]float64, len(start))
	gradient := func(slope, x []float64) {
		copy(probe, x)
		for i := range x {
			probe[i] = x[i] + step
			ahead := cost(probe)
			probe[i] = x[i] - step
			slope[i] = (ahead - cost(probe)) / (2 * step)
			probe[i] = x[i]
		}
	}
	minimise(optimize.Problem{Func: cost, Grad: gradient}, start, tolerance/n)
	return best
}

// minimise runs BFGS until three iterations in a row gain less than enough, or rounding leaves no way
// down. It does without optimize.Minimize, whose goroutines cost as much as a short series' likelihood.
func minimise(p optimize.Problem, start []float64, enough float64) {
	at := &optimize.Location{X: slices.Clone(start), F: p.Func(start), Gradient: make([]float64, len(start))}
	p.Grad(at.Gradient, at.X)
	search := optimize.LinesearchMethod{NextDirectioner: &optimize.BFGS{}, Linesearcher: &optimize.Bisection{}}
	sloped := func() bool {
		slope := floats.Norm(at.Gradient, 1)
		return slope > 10*enough && !math.IsInf(slope+at.F, 0)
	}
	if !sloped() {
		return
	}
	last, stalled := at.F, 0
	op, err := search.Init(at)
	for budget := 300 + 150*len(start); err == nil && budget > 0; budget-- {
		if op&optimize.FuncEvaluation != 0 {
			at.F = p.Func(at.X)
		}
		if op&optimize.GradEvaluation != 0 {
			p.Grad(at.Gradient, at.X)
		}
		if op == optimize.MajorIteration {
			if stalled++; last-at.F > enough {
				last, stalled = at.F, 0
			}
			if stalled == 3 || !sloped() {
				return
			}
		}
		op, err = search.Iterate(at)
	}
}

// yuleWalker returns the autoregression that has the series' own autocovariances.
func (s surface) yuleWalker() []float64 {
	var gamma, ar vector
	for lag := range s.P + 1 {
		gamma[lag] = floats.Dot(s.w[lag:], s.w[:len(s.w)-lag])
	}
	x, unexplained := make([]float64, s.P+s.Q), gamma[0]
	for i := range s.P {
		partial := gamma[i+1]
		for j := range i {
			partial -= ar[j] * gamma[i-j]
		}
		partial = min(max(partial/unexplained, -edge), edge)
		unexplained *= 1 - partial*partial
		ar.extend(i, partial)
		x[i] = math.Atanh(partial)
	}
	return x
}

// restarts returns starting points beyond Yule-Walker's, which is enough for an autoregression.
func (s surface) restarts() (starts [][]float64) {
	if s.Q == 0 {
		return nil
	}
	// Narrow peaks lie where a root of each polynomial is near the unit circle, and the two almost cancel.
	for _, root := range []float64{0.98, 0.8, -0.8, -0.98} {
		x := make([]float64, s.P+s.Q)
		x[0] = math.Atanh(root)
		x[s.P] = -math.Asin(root)
		starts = append(starts, x)
	}
	// With two terms in each, those roots can also be complex, at any frequency.
	for angle := math.Pi / 16; angle < math.Pi && min(s.P, s.Q) >= 2; angle += math.Pi / 8 {
		x := make([]float64, s.P+s.Q)
		x[0], x[1] = math.Atanh(math.Cos(angle)), math.Atanh(-0.9)
		x[s.P], x[s.P+1] = -math.Asin(math.Cos(angle)), math.Asin(0.95)
		starts = append(starts, x)
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range min(4*(s.P+s.Q-1), 16) {
		x := make([]float64, s.P+s.Q)
		for i := range x {
			x[i] = 2.8*random.Float64() - 1.4
		}
		starts = append(starts, x)
	}
	return starts
}
