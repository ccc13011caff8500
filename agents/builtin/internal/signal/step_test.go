package signal

import (
	"testing"

	"github.com/tsdlplatform/tsdl-platform/agents/agenttest"
)

func TestStepWakesItselfForTheJump(t *testing.T) {
	a := agenttest.Start(t, stepClass, param("before", "3"))
	a.Next()
	a.Update(param("at", "2500"))
	var got []float64
	for a.Next() {
		got = append(got, a.Elapsed().Seconds(), a.Get("value").Float)
	}
	expect(t, got, 0, 3, 2.5, 1)
}
