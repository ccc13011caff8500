package signal

import (
	"math"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/agents/agenttest"
)

func TestEWMAOutlivesBadSamplesAndUpdates(t *testing.T) {
	a := agenttest.Start(t, ewmaClass, param("alpha", "0.5"))
	expect(t, feed(a, "value", math.NaN(), 10, 20, math.Inf(1), 25), math.NaN(), 10, 15, math.Inf(1), 20)
	a.Update(param("alpha", "0.1"))
	expect(t, feed(a, "value", 30), 21)
}

func TestEWMAMatchesPandas(t *testing.T) {
	a := agenttest.Start(t, ewmaClass, param("alpha", "0.2"))
	expect(t, feed(a, "value", reference(t, "value")...), reference(t, "ewma_0.2")...)
}
