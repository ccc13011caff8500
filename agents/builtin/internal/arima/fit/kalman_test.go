package fit

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// dense works from the covariance matrix of the whole series, which it builds from the response to one shock.
func dense(t *testing.T, m process, w []float64, withMean bool) (logLik, next float64) {
	n, response := len(w), make([]float64, 5000)
	response[0] = 1
	copy(response[1:], m.ma[:m.q])
	for i := range response {
		for j := range min(i, m.p) {
			response[i] += m.ar[j] * response[i-1-j]
		}
		if math.Abs(response[i]) < 1e-100 { // subnormal numbers are slow
			response[i] = 0
		}
	}
	gamma := make([]float64, n+1)
	for lag := range gamma {
		gamma[lag] = floats.Dot(response[lag:], response[:len(response)-lag])
	}
	covariance := mat.NewSymDense(n, nil)
	for i := range n {
		for j := i; j < n; j++ {
			covariance.SetSym(i, j, gamma[j-i])
		}
	}
	var factor mat.Cholesky
	if !factor.Factorize(covariance) {
		t.Fatalf("%+v is not stationary", m)
	}
	solve := func(v []float64) []float64 {
		var x mat.VecDense
		if err := factor.SolveVecTo(&x, mat.NewVecDense(n, v)); err != nil {
			t.Fatal(err)
		}
		return x.RawVector().Data
	}
	mean, centred := 0.0, slices.Clone(w)
	if withMean {
		weights := solve(slices.Repeat([]float64{1}, n))
		mean = floats.Dot(weights, w) / floats.Sum(weights)
	}
	floats.AddConst(-mean, centred)
	solved := solve(centred)
	variance := floats.Dot(centred, solved) / float64(n)
	slices.Reverse(gamma)
	return -(float64(n)*(math.Log(2*math.Pi*variance)+1) + factor.LogDet()) / 2, mean + floats.Dot(gamma[:n], solved)
}

func TestTheFilterAgreesWithTheDenseLikelihood(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	w := simulate(Model{AR: []float64{0.6}, Mean: 1, Variance: 2}, 70, 1)
	for _, p := range []int{0, 1, 2, 3, maxLag} {
		for _, q := range []int{0, 1, 2, 3, maxLag} {
			for _, withMean := range []bool{false, true} {
				x := make([]float64, p+q)
				for i := range x {
					x[i] = random.Float64() - 0.5
				}
				if q == 1 && p%2 == 1 {
					x[p] = -math.Pi / 2 // a unit root, with which the filter never converges
				}
				m := processAt(x, p)
				got := m.estimate(w, withMean)
				logLik, next := dense(t, m, w, withMean)
				if !(math.Abs(got.logLik-logLik) < 1e-5 && math.Abs(got.mean+got.state[0]-next) < 1e-5) {
					t.Errorf("p=%d q=%d mean=%v: got %v and %v, want %v and %v", p, q, withMean, got.logLik, got.mean+got.state[0], logLik, next)
				}
			}
		}
	}
}

func TestTheFilterAllocatesNothing(t *testing.T) {
	s, x := surface{Order{2, 0, 1}, simulate(Model{Variance: 1}, 100, 1)}, []float64{0.5, 0.2, -0.4}
	if n := testing.AllocsPerRun(10, func() { s.at(x) }); n > 0 {
		t.Errorf("%v allocations", n)
	}
}
