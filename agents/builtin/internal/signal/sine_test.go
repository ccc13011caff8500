package signal

import (
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents/agenttest"
)

func TestSine(t *testing.T) {
	a := agenttest.Start(t, sineClass, param("amplitude", "2"), param("frequency", "0.25"), param("offset", "10"))
	var got []float64
	for _, dt := range []time.Duration{0, time.Second, time.Second, time.Second, 100_000*time.Hour + time.Second} {
		a.Step(dt)
		got = append(got, a.Get("value").Float)
	}
	expect(t, got, 10, 12, 10, 8, 10)
}
