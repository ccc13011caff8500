package signal

import (
	"math"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/tsdlplatform/tsdl-platform/agents/agenttest"
)

func draw(a *agenttest.Agent, n int) []float64 {
	values := make([]float64, n)
	for i := range values {
		a.Step(time.Second)
		values[i] = a.Get("value").Float
	}
	return values
}

func TestNoiseHasItsMeanAndStd(t *testing.T) {
	mean, std := stat.MeanStdDev(draw(agenttest.Start(t, noiseClass, param("mean", "5"), param("std", "2")), 20_000), nil)
	if math.Abs(mean-5) > 0.05 || math.Abs(std-2) > 0.05 {
		t.Errorf("got mean %v and std %v", mean, std)
	}
}

func TestNoiseDependsOnTheNameAndSurvivesARestart(t *testing.T) {
	want := draw(agenttest.Start(t, noiseClass), 6)
	a := agenttest.Start(t, noiseClass)
	got := draw(a, 3)
	a.Resume(a.Save())
	expect(t, append(got, draw(a, 3)...), want...)
	if slices.Equal(draw(agenttest.Start(t, noiseClass, agenttest.Name("other")), 6), want) {
		t.Error("two agents drew the same numbers")
	}
}
